// SPDX-License-Identifier: MIT
/* The worst that a large queue does to its caller, and to another process on its CPU. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bench.h"

#define QUEUES 4000

void run_growth(const struct job *job)
{
	struct request *requests = make_requests(job->size, 10 * MINUTE_US, 20 * MINUTE_US);
	struct timers *timers = open_timers(job, job->size, 0);
	int64_t slowest = 0;

	avoid_huge_pages();
	for (size_t done = 0; done < job->size; done += job->batch) {
		int64_t took = timed(job->peer->arm, timers, requests + done,
				     smaller(job->batch, job->size - done));

		if (took > slowest)
			slowest = took;
	}
	report("slowest", slowest / 1e3, "us");
}

/* Has one timer, due on every tick, and keeps its worst lateness in shared memory. */
static _Noreturn void be_neighbour(int64_t *worst)
{
	struct twheel_event event;
	struct twheel_info info;
	struct twheel *queue;
	struct twheel_op op;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	LIBRARY(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0));
	LIBRARY(twheel_get_info(queue, &info));
	op = twheel_op_arm_at(0, 0, CLOCK_MONOTONIC, now_ns() / info.tick_ns * info.tick_ns);
	op.interval_ns = info.tick_ns;
	LIBRARY(twheel_apply(queue, &op));
	for (;;) {
		int64_t late;

		LIBRARY(twheel_read(queue, &event, 1, TWHEEL_NEVER));
		late = now_ns() - event.deadline_ns;
		if (late > __atomic_load_n(worst, __ATOMIC_RELAXED))
			__atomic_store_n(worst, late, __ATOMIC_RELAXED);
	}
}

/* In microseconds, since it was last taken. Lets the neighbour catch up first. */
static double take_worst(int64_t *worst)
{
	sleep_until(now_ns() + 20 * TWHEEL_MSEC);
	if (!__atomic_load_n(worst, __ATOMIC_RELAXED))
		fail("the neighbour's timer has stopped");
	return __atomic_exchange_n(worst, 0, __ATOMIC_RELAXED) / 1e3;
}

/* It is real-time, so that only the wheel can hold it up. */
static int64_t *start_neighbour(void)
{
	int64_t *worst = allocate_shared(1, sizeof(*worst));
	pid_t neighbour = SYSTEM(fork());

	if (!neighbour)
		be_neighbour(worst);
	if (sched_setscheduler(neighbour, SCHED_FIFO, &(struct sched_param){ 50 }))
		fail("cannot make a real-time process, which needs CAP_SYS_NICE: %m");
	sleep_until(now_ns() + 100 * TWHEEL_MSEC);
	take_worst(worst);
	return worst;
}

/* A whole millisecond, by which every timer can have been armed and re-armed. */
static int64_t far_enough(const struct job *job)
{
	return (now_ns() / TWHEEL_MSEC + (1000 + job->size / 1000) * patience) * TWHEEL_MSEC;
}

static void deliver_all(struct timers *timers)
{
	while (timers->expired < timers->capacity)
		timers->peer->turn(timers, true);
}

/* The same number of timers, spread over many queues and all due at one instant. */
static void expire_in_many_queues(const struct job *job, const struct request *requests)
{
	size_t count = smaller(job->size, QUEUES);
	struct timers **queues = allocate(count, sizeof(struct timers *));
	int64_t origin;

	for (size_t i = 0; i < count; i++)
		queues[i] = open_timers(job, job->size / count, 0);
	origin = far_enough(job);
	for (size_t i = 0; i < count; i++) {
		queues[i]->origin = origin;
		job->peer->arm(queues[i], requests, queues[i]->capacity);
	}
	retry_if_past(origin);
	for (size_t i = 0; i < count; i++)
		deliver_all(queues[i]);
}

void run_neighbour(const struct job *job)
{
	struct request *requests;
	struct timers *timers;
	int64_t *worst, first_due;

	avoid_huge_pages();
	worst = start_neighbour();
	report("alone", take_worst(worst), "us");
	requests = make_requests(job->size, 0, 0);
	timers = open_timers(job, job->size, 0);
	first_due = far_enough(job);
	take_worst(worst);

	timers->origin = first_due;
	job->peer->arm(timers, requests, job->size);
	report("arm", take_worst(worst), "us");
	timers->origin = first_due + 2 * TWHEEL_SEC;
	job->peer->rearm(timers, requests, job->size);
	retry_if_past(first_due);
	sleep_until(timers->origin - 100 * TWHEEL_MSEC);
	report("postponed", take_worst(worst), "us");
	deliver_all(timers);
	report("due", take_worst(worst), "us");
	expire_in_many_queues(job, requests);
	report("queues", take_worst(worst), "us");
}
