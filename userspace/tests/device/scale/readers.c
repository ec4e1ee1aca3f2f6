// SPDX-License-Identifier: MIT
/* Real-time threads wake on time beside a real-time task that keeps the kernel's workers waiting. */
#include <sched.h>
#include <sys/epoll.h>
#include <twheel.h>
#include <unistd.h>

#include "../support/guest.h"

#define THREADS 100

static int64_t deadline;

static void run_at_priority(int priority)
{
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

/* Arms @count timers, and keeps the CPU until well after they are due. */
static void arm_and_spin(int fd, int count)
{
	run_at_priority(1);
	deadline = round_up(now() + 5 * MSEC, MSEC);
	apply_range(fd,
		    ARM(0, .time_ns = deadline, .clock = CLOCK_MONOTONIC, .flags = TWHEEL_F_ABS),
		    count);
	while (now() < deadline + 20 * MSEC)
		;
}

static long read_through_the_library(struct task *task)
{
	struct twheel_event event;

	run_at_priority(2);
	CHECK_EQ(twheel_read(task->context, &event, 1, task->fd % 2 ? PATIENCE : TWHEEL_NEVER), 1);
	return now() - deadline;
}

TEST(readers_in_the_library_wake_on_time_however_many)
{
	struct task *tasks[THREADS];
	struct twheel *queue;

	require_icount();
	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0), 0);
	for (int i = 0; i < THREADS; i++)
		await_sleep(tasks[i] = start_task(read_through_the_library, i, queue));
	arm_and_spin(twheel_fd(queue), THREADS);
	for (int i = 0; i < THREADS; i++)
		CHECK_LE(finish_task(tasks[i]), 5 * MSEC);
}

static long read_at_ordinary_priority(struct task *task)
{
	struct twheel_event event;

	return twheel_read(task->context, &event, 1, PATIENCE);
}

TEST(readers_with_real_time_priority_do_not_wait_behind_an_ordinary_one)
{
	struct task *ordinary, *real_time;
	struct twheel *queue;

	require_icount();
	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0), 0);
	await_sleep(ordinary = start_task(read_at_ordinary_priority, 0, queue));
	await_sleep(real_time = start_task(read_through_the_library, 0, queue));
	arm_and_spin(twheel_fd(queue), 2);
	CHECK_LE(finish_task(real_time), MSEC);
	CHECK_EQ(finish_task(ordinary), 1);
}

static long wait_in_epoll(struct task *task)
{
	struct epoll_event event;

	run_at_priority(2);
	CHECK_EQ(epoll_wait(task->fd, &event, 1, -1), 1);
	return now() - deadline;
}

TEST(pollers_wake_on_time_again_once_the_others_have_left)
{
	struct epoll_event wanted = { .events = EPOLLIN };
	int fd = open_queue(), epolls[THREADS];
	struct task *task;

	require_icount();
	for (int i = 0; i < THREADS; i++) {
		epolls[i] = epoll_create1(0);
		CHECK(!epoll_ctl(epolls[i], EPOLL_CTL_ADD, fd, &wanted));
	}
	for (int i = 1; i < THREADS; i++)
		close(epolls[i]);
	task = start_task(wait_in_epoll, epolls[0], NULL);
	await_sleep(task);
	arm_and_spin(fd, 1);
	CHECK_LE(finish_task(task), MSEC);
}
