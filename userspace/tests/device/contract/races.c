// SPDX-License-Identifier: MIT
/* Calls that race with expiry and with each other. Each needs two CPUs to mean much. */
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "../support/tasks.h"

#define RACES 100000
#define ROUND 500
#define LAST_KEY UINT64_MAX

static atomic_uchar outcomes[RACES];

static void record_outcome(uint64_t key)
{
	CHECK(key < RACES);
	CHECK_EQ(atomic_fetch_add(&outcomes[key], 1), 0);
}

static void check_outcomes(int count)
{
	for (int key = 0; key < count; key++)
		CHECK_EQ(outcomes[key], 1);
}

static long read_until_last_key(struct task *task)
{
	struct twheel_event events[32];
	long delivered = 0;

	run_on_cpu(0);
	for (;;) {
		int got = read_events(task->fd, events, ARRAY_SIZE(events));

		CHECK_GE(got, 1);
		for (int i = 0; i < got; i++, delivered++) {
			if (events[i].key == LAST_KEY)
				return delivered;
			record_outcome(events[i].key);
		}
	}
}

/* A queue on CPU 0, with a reader there, for a caller on CPU 1. */
static struct task *start_remote_reader(void)
{
	int fd = open_blocking_queue();

	run_on_cpu(0);
	CHECK_EQ(arm(fd, LAST_KEY, TWHEEL_NEVER), TWHEEL_ABSENT);
	run_on_cpu(1);
	return start_task(read_until_last_key, fd, NULL);
}

TEST(race_cancel_against_expiry_has_one_outcome)
{
	struct task *reader = start_remote_reader();
	int fd = reader->fd, states[3] = { 0 };

	for (int first = 0; first < RACES; first += ROUND) {
		struct twheel_op cancels[ROUND];
		int32_t results[ROUND];

		for (int i = 0; i < ROUND; i++)
			cancels[i] = CANCEL(first + ROUND - 1 - i);
		apply_range(fd, ARM(first, .time_ns = 1 + random_below(3 * MSEC)), ROUND);
		for (int64_t end = now() + random_below(2 * MSEC); now() < end;)
			;
		CHECK_EQ(submit(fd, cancels, ROUND, results), ROUND);
		for (int i = 0; i < ROUND; i++) {
			states[results[i]]++;
			if (results[i] != TWHEEL_ABSENT)
				record_outcome(cancels[i].key);
		}
	}
	CHECK_EQ(arm(fd, LAST_KEY, 0), TWHEEL_PENDING);
	CHECK_EQ(finish_task(reader), states[TWHEEL_ABSENT]);
	check_outcomes(RACES);
	CHECK_COUNTS(fd, 0, 0);
	printf("# cancelled while pending: %d, while expired: %d, too late: %d\n",
	       states[TWHEEL_PENDING], states[TWHEEL_EXPIRED], states[TWHEEL_ABSENT]);
}

TEST(race_take_against_read_has_one_outcome)
{
	struct task *reader = start_task(read_until_last_key, open_blocking_queue(), NULL);
	struct twheel_op taken[40];
	int fd = reader->fd, written;

	run_on_cpu(1);
	for (int first = 0; first < 30 * ROUND; first += ROUND) {
		apply_range(fd, ARM(first, .time_ns = random_below(2 * MSEC)), ROUND);
		while ((written = list(fd, NULL, taken, ARRAY_SIZE(taken), TWHEEL_LIST_TAKE)) > 0)
			for (int i = 0; i < written; i++)
				record_outcome(taken[i].key);
		CHECK_EQ(written, 0);
	}
	CHECK_EQ(arm(fd, LAST_KEY, 0), TWHEEL_ABSENT);
	finish_task(reader);
	check_outcomes(30 * ROUND);
}

TEST(race_another_cpu_brings_a_timer_forward_under_its_reader)
{
	int fd = open_blocking_queue();
	struct task *reader;

	run_on_cpu(0);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	reader = start_task(read_one_key, fd, NULL);
	await_sleep(reader);
	run_on_cpu(1);
	CHECK_EQ(arm(fd, 1, 20 * MSEC), TWHEEL_PENDING);
	CHECK_EQ(finish_task(reader), 1);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(race_cancels_as_timers_fire_leave_the_cap_exact)
{
	int fd = open_queue();

	CHECK_EQ(configure(fd, CONFIG(.max_timers = 11)), 0);
	for (int round = 0; round < 100; round++) {
		int64_t instant = round_up(now() + MSEC, MSEC);

		CHECK_EQ(try_range(fd,
				   ARM(0, .time_ns = instant, .clock = CLOCK_MONOTONIC,
				       .flags = TWHEEL_F_ABS),
				   12),
			 11);
		CHECK_EQ(arm(fd, 11, HOUR), -ENOSPC);
		while (now() < instant - 100 * USEC)
			;
		for (int key = 0; key < 10; key++)
			CHECK_GE(cancel(fd, key), TWHEEL_PENDING);
		CHECK_EQ(next_event(fd).key, 10);
		CHECK_COUNTS(fd, 0, 0);
	}
}

static long close_queues_as_they_fire(struct task *task)
{
	int notice = eventfd(0, 0);

	for (int round = 0; round < 60; round++) {
		int fd = open_queue();

		run_on_cpu(round);
		CHECK_EQ(set_eventfd(fd, notice), 0);
		apply_range(fd, ARM(0, .time_ns = random_below(4 * MSEC)), 300);
		run_on_cpu(round + 1);
		CHECK(!close(fd));
	}
	return 0;
}

TEST(race_close_against_expiry_spares_other_queues)
{
	struct task *closer = start_task(close_queues_as_they_fire, -1, NULL);
	int fd = open_queue();

	for (int key = 0; !closer->done; key++) {
		CHECK_EQ(arm(fd, key, MSEC), TWHEEL_ABSENT);
		CHECK_EQ(next_event(fd).key, key);
	}
	finish_task(closer);
}

/* Each empties the queue and arms it again, so that it keeps changing CPU. */
static long arm_and_cancel_on_one_cpu(struct task *task)
{
	int cpu = (intptr_t)task->context;

	run_on_cpu(cpu);
	for (int i = 0; i < 1500; i++) {
		CHECK_EQ(arm(task->fd, cpu, random_below(200 * USEC)), TWHEEL_ABSENT);
		CHECK_GE(cancel(task->fd, cpu), TWHEEL_PENDING);
	}
	return 0;
}

TEST(race_a_queue_moves_between_cpus_under_observers)
{
	int fd = open_queue(), notice = eventfd(0, 0);
	struct task *first = start_task(arm_and_cancel_on_one_cpu, fd, (void *)0);
	struct task *second = start_task(arm_and_cancel_on_one_cpu, fd, (void *)1);

	while (!first->done || !second->done) {
		struct twheel_info info = info_of(fd);

		CHECK_LE(info.pending + info.expired, 2);
		CHECK_LE(fdinfo_number(fd, "pending"), 2);
		CHECK_EQ(set_eventfd(fd, readable(fd, 0) ? notice : -1), 0);
	}
	finish_task(first);
	finish_task(second);
	CHECK_COUNTS(fd, 0, 0);
}

static long arm_one_by_one(struct task *task)
{
	run_on_cpu(1);
	for (int key = 0; key < 2000; key++)
		CHECK_EQ(arm(task->fd, key, key % 2 * random_below(MSEC)), TWHEEL_ABSENT);
	return 0;
}

TEST(race_an_edge_triggered_reader_misses_nothing)
{
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	int fd = open_queue(), epoll = epoll_create1(0);
	struct task *producer;
	size_t delivered = 0;

	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &edge));
	producer = start_task(arm_one_by_one, fd, NULL);
	run_on_cpu(0);
	while (delivered < 2000) {
		CHECK_EQ(epoll_wait(epoll, &edge, 1, PATIENCE / MSEC), 1);
		delivered += drain(fd);
	}
	finish_task(producer);
	CHECK_EQ(delivered, 2000);
}
