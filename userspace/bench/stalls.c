// SPDX-License-Identifier: MIT
/* The worst that a large queue does to its caller, and to others on its CPU. */
#include <errno.h>
#include <pthread.h>

#include "bench.h"

#define NEIGHBOUR_TIMERS 10
#define NEIGHBOUR_PERIOD (10 * TWHEEL_MSEC)
#define FAR (5 * TWHEEL_SEC)
#define STORM_QUEUES 4000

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

static struct twheel *open_queue(void)
{
	struct twheel *queue;

	LIBRARY(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0));
	return queue;
}

static struct twheel_info info_of(struct twheel *queue)
{
	struct twheel_info info;

	LIBRARY(twheel_get_info(queue, &info));
	return info;
}

/* The first tick that is at least @delay away. */
static int64_t tick_after(struct twheel *queue, int64_t delay)
{
	int64_t tick = info_of(queue).tick_ns;

	return (now_ns() + delay + tick - 1) / tick * tick;
}

/* Arms keys 0 to @count - 1 like @model, in the largest calls that there are. */
static void arm_all(struct twheel *queue, struct twheel_op model, size_t count)
{
	struct twheel_op *ops = allocate(count, sizeof(*ops));

	for (size_t i = 0; i < count; i++) {
		ops[i] = model;
		ops[i].key = i;
	}
	for (size_t done = 0; done < count;)
		done += LIBRARY(twheel_apply_many(queue, ops + done,
						  smaller(count - done, TWHEEL_MAX_BATCH), NULL));
}

static void read_all(struct twheel *queue, size_t count)
{
	struct twheel_event events[256];

	while (count)
		count -= LIBRARY(twheel_read(queue, events, smaller(count, ARRAY_SIZE(events)),
					     TWHEEL_NEVER));
}

/* How late each real-time neighbour has been at worst, since that was last taken. */
static int64_t worst_on_wheel, worst_asleep;

static void note_lateness(int64_t *worst, int64_t deadline)
{
	int64_t late = now_ns() - deadline;

	if (late > __atomic_load_n(worst, __ATOMIC_RELAXED))
		__atomic_store_n(worst, late, __ATOMIC_RELAXED);
}

static double take_us(int64_t *worst)
{
	return __atomic_exchange_n(worst, 0, __ATOMIC_RELAXED) / 1e3;
}

/* Its 10 ms timers are staggered by a millisecond, so that no stall falls between two. */
static void *neighbour_on_wheel(void *unused)
{
	struct twheel *queue = open_queue();
	int64_t first = tick_after(queue, NEIGHBOUR_PERIOD);
	struct twheel_op op = twheel_op_arm_at(0, 0, CLOCK_MONOTONIC, first);
	struct twheel_event event;

	op.interval_ns = NEIGHBOUR_PERIOD;
	for (; op.key < NEIGHBOUR_TIMERS; op.key++, op.time_ns += TWHEEL_MSEC)
		LIBRARY(twheel_apply(queue, &op));
	for (;;) {
		LIBRARY(twheel_read(queue, &event, 1, TWHEEL_NEVER));
		note_lateness(&worst_on_wheel, event.deadline_ns);
	}
	return NULL;
}

/* This one shares only the CPU with the large queue, and not the wheel. */
static void *neighbour_asleep(void *unused)
{
	for (;;) {
		int64_t deadline = now_ns() + TWHEEL_MSEC;

		sleep_until(deadline);
		note_lateness(&worst_asleep, deadline);
	}
	return NULL;
}

/* Lets the neighbour catch up first. */
static void report_neighbour(const char *metric)
{
	sleep_until(now_ns() + 2 * NEIGHBOUR_PERIOD);
	report(metric, take_us(&worst_on_wheel), "us");
}

static void start_real_time(void *(*neighbour)(void *))
{
	struct sched_param priority = { .sched_priority = 50 };
	pthread_attr_t attributes;
	pthread_t thread;

	avoid_huge_pages();
	pthread_attr_init(&attributes);
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
	pthread_attr_setschedparam(&attributes, &priority);
	errno = pthread_create(&thread, &attributes, neighbour, NULL);
	if (errno)
		fail("cannot start a real-time thread, which needs CAP_SYS_NICE: %m");
	sleep_until(now_ns() + 10 * NEIGHBOUR_PERIOD);
}

/* Arms every timer for one distant tick, which it returns. */
static int64_t arm_for_one_tick(struct twheel *queue, struct twheel_op model, size_t count)
{
	model.time_ns = tick_after(queue, FAR * patience);
	arm_all(queue, model, count);
	retry_if_past(model.time_ns - FAR / 2);
	return model.time_ns;
}

static struct twheel_op plain_timer(void)
{
	return twheel_op_arm_at(0, 0, CLOCK_MONOTONIC, 0);
}

void run_neighbour(const struct job *job)
{
	struct twheel *queue = open_queue();
	int64_t due;

	start_real_time(neighbour_on_wheel);
	report_neighbour("alone");
	due = arm_for_one_tick(queue, plain_timer(), job->size);
	report_neighbour("arm");
	sleep_until(due - 3 * NEIGHBOUR_PERIOD);
	report_neighbour("cascade");
	twheel_close(queue);

	/* Afresh, because those timers would have come due in mid-close. */
	queue = open_queue();
	arm_for_one_tick(queue, plain_timer(), job->size);
	take_us(&worst_on_wheel);
	twheel_close(queue);
	report_neighbour("close");
}

void run_burst(const struct job *job)
{
	struct twheel *queue = open_queue();
	int64_t due;

	start_real_time(neighbour_on_wheel);
	start_real_time(neighbour_asleep);
	due = arm_for_one_tick(queue, plain_timer(), job->size);
	sleep_until(due - TWHEEL_MSEC);
	take_us(&worst_on_wheel);
	take_us(&worst_asleep);
	while (info_of(queue).expired < job->size)
		sleep_until(now_ns() + TWHEEL_MSEC / 2);
	report("expired", (now_ns() - due) / 1e3, "us");
	read_all(queue, job->size);
	report("read", (now_ns() - due) / 1e3, "us");
	report_neighbour("neighbour");
	report("sleeper", take_us(&worst_asleep), "us");
}

static void storm_of_periods(size_t size)
{
	struct twheel *queue = open_queue();
	struct twheel_op model = plain_timer();

	model.interval_ns = 1;
	arm_for_one_tick(queue, model, size);
	read_all(queue, 2 * size);
	twheel_close(queue);
}

static void storm_of_postponements(size_t size)
{
	struct twheel_config config = { .cells = 1 };
	struct twheel *queue = open_queue();
	struct twheel_op model = plain_timer();
	struct twheel_cell cell;

	LIBRARY(twheel_configure(queue, &config));
	LIBRARY(twheel_cell_alloc(queue, &cell));
	model.flags |= TWHEEL_F_CELL;
	model.cell = cell.index;
	twheel_cell_touch(&cell, arm_for_one_tick(queue, model, size) + TWHEEL_SEC);
	read_all(queue, size);
	twheel_close(queue);
}

static void *read_one(void *queue)
{
	read_all(queue, 1);
	return NULL;
}

/* Each has a reader to wake, which is the dearest thing that a callback does. */
static void storm_of_queues(size_t count)
{
	pthread_t *readers = allocate(count, sizeof(*readers));
	struct twheel_op op = plain_timer();
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	op.time_ns = now_ns() + FAR;
	for (size_t i = 0; i < count; i++) {
		struct twheel *queue = open_queue();

		LIBRARY(twheel_apply(queue, &op));
		LIBRARY(-pthread_create(&readers[i], &attributes, read_one, queue));
	}
	for (size_t i = 0; i < count; i++)
		pthread_join(readers[i], NULL);
}

/* Its one figure is the longest callback, which every job of the module reports. */
void run_storm(const struct job *job)
{
	if (wheel_counter("longest_ns") < 0)
		fail("cannot read /sys/kernel/debug/twheel, which needs root");
	storm_of_periods(job->size);
	storm_of_postponements(job->size);
	storm_of_queues(smaller(job->size, STORM_QUEUES));
}
