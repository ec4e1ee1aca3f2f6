// SPDX-License-Identifier: MIT
#include "abuse.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tasks.h"

static int started;

static void announce(void)
{
	CHECK(!eventfd_write(started, 1));
}

static void read_for_ever(int fd)
{
	announce();
	for (;;)
		drain(fd);
}

static void nanosecond_periods(int timers)
{
	int fd = open_queue();

	apply_range(fd, ARM(0, .interval_ns = 1), timers);
	read_for_ever(fd);
}

static void a_reader_that_never_reads(int timers)
{
	apply_range(open_queue(), ARM(0, .time_ns = MSEC, .interval_ns = 1), timers);
	announce();
	pause();
}

static void one_instant_then_close(int timers)
{
	announce();
	for (;;) {
		int fd = open_queue();

		apply_range(fd,
			    ARM(0, .time_ns = now() + timers * USEC, .clock = CLOCK_MONOTONIC,
				.flags = TWHEEL_F_ABS),
			    timers);
		await_expired(fd, timers);
		close(fd);
	}
}

static void deadlines_just_past(int timers)
{
	int fd = open_queue();

	announce();
	for (int i = 0;; i++) {
		int clock = all_clocks[i % CLOCK_COUNT];

		CHECK_GE(arm_at(fd, i % timers, clock, now_on(clock) + random_below(USEC) - 500),
			 0);
	}
}

static void thousands_of_queues(int timers)
{
	const struct rlimit plenty = { 8192, 8192 };
	int *queues = map_before_hole(timers * sizeof(*queues));

	CHECK(!setrlimit(RLIMIT_NOFILE, &plenty));
	for (int i = 0; i < timers; i++)
		queues[i] = open_queue();
	announce();
	for (;;) {
		int64_t instant = now() + 20 * MSEC;

		for (int i = 0; i < timers; i++)
			CHECK_GE(arm_at(queues[i], 0, CLOCK_MONOTONIC, instant), 0);
		sleep_until(instant + MSEC);
	}
}

static void one_cell_kept_just_ahead(int timers)
{
	int fd = open_queue();
	atomic_int_least64_t *cell = map_cells(fd, 1);

	apply_range(fd, ARM(0, .time_ns = MSEC, .flags = TWHEEL_F_CELL), timers);
	announce();
	for (;;) {
		struct twheel_event event;

		*cell = now() + 3 * MSEC;
		read_events(fd, &event, 1);
	}
}

static void the_largest_calls(int timers)
{
	struct twheel_op *ops = map_before_hole(timers * sizeof(*ops));
	int fd = open_queue();

	for (int i = 0; i < timers; i++)
		ops[i] = ARM(i, .time_ns = i % 2 * HOUR);
	announce();
	for (;;) {
		CHECK_EQ(submit(fd, ops, timers, NULL), timers);
		CHECK_EQ(list(fd, NULL, ops, timers, 0), timers);
		CHECK_EQ(list(fd, NULL, ops, timers, TWHEEL_LIST_TAKE), timers);
	}
}

const struct abuse abuses[ABUSE_COUNT] = {
	{ "1 ns periods", nanosecond_periods, 100000 },
	{ "a reader that never reads", a_reader_that_never_reads, 100000 },
	{ "one instant, then close", one_instant_then_close, 1000000 },
	{ "deadlines just past", deadlines_just_past, 1000 },
	{ "thousands of queues", thousands_of_queues, 4000 },
	{ "one cell kept just ahead", one_cell_kept_just_ahead, 100000 },
	{ "the largest calls", the_largest_calls, 300000 },
};

pid_t start_abuse(const struct abuse *abuse, int timers)
{
	pid_t pid;

	started = eventfd(0, 0);
	pid = start_child(abuse->run, timers);
	CHECK(readable(started, PATIENCE));
	close(started);
	return pid;
}
