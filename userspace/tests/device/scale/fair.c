// SPDX-License-Identifier: MIT
/*
 * How late one process's lone timers are, on every tick of a neighbour's life: while it arms a
 * million timers on the same CPU, or $TWHEEL_NEIGHBOUR_TIMERS, while those come due, and while it
 * reads and closes them.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../support/users.h"
#include "../timing/timing.h"

#define MAX_QUEUES 16000

/*
 * The page allocator empties a CPU's list of free pages in one piece, which can take 1 ms after any
 * program has freed much memory. A high value keeps the list short, and 0 is the default.
 */
#define FREE_LIST_DIVISOR "/proc/sys/vm/percpu_pagelist_high_fraction"

struct neighbour {
	void (*live)(void);
	bool tables;
	uid_t user;
	int queues, processes; /* in all; 0 is 1 */
};

static struct neighbour neighbour;
static int queues, timers_each; /* in each of its processes */
static int fds[MAX_QUEUES];
static struct table *tables[MAX_QUEUES];

/* Arming takes less than a stage. */
static int64_t born, stage;

struct progress {
	atomic_int finished;
	atomic_int_least64_t longest_read_ns;
};

static struct progress *shared;

static void arm_all(int clock, int64_t deadline_ns, uint16_t flags)
{
	for (int q = 0; q < queues; q++) {
		if (neighbour.tables && !tables[q])
			tables[q] = new_table(fds[q], clock, timers_each);
		if (neighbour.tables)
			table_arm_range(tables[q], 0, timers_each, deadline_ns);
		else
			apply_range(fds[q],
				    ARM(0, .time_ns = deadline_ns, .clock = clock,
					.flags = TWHEEL_F_ABS | flags),
				    timers_each);
	}
	CHECK_LE(now(), born + stage);
}

/* Leaves the kernel alone with the work for a while, and reads what came. */
static void expect_events(int each)
{
	static struct twheel_event events[256];

	sleep_until(born + stage + stage / 3);
	for (int q = 0; q < queues; q++) {
		int total = 0;

		while (readable(fds[q], total < each ? PATIENCE : 0)) {
			int64_t start = now();
			ssize_t size = read(fds[q], events, sizeof(events));
			int64_t took = now() - start;

			CHECK(size > 0 || errno == EAGAIN);
			total += size < 0 ? 0 : size / sizeof(*events);
			if (took > shared->longest_read_ns)
				shared->longest_read_ns = took;
		}
		CHECK_EQ(total, each);
	}
}

static void due_at_once(void)
{
	arm_all(CLOCK_MONOTONIC, born + stage, 0);
	expect_events(timers_each);
}

/* Its memory is still that of the peak. */
static void emptied_and_asked(void)
{
	int64_t due_in;

	due_at_once();
	CHECK_EQ(configure(fds[0], CONFIG(.resolution_ns = SEC)), 0);
	CHECK_EQ(call(fds[0], TWHEEL_IOC_DUE_IN, &due_in), 0);
	CHECK_EQ(due_in, TWHEEL_NEVER);
}

static void passed_by_a_step(void)
{
	arm_all(CLOCK_REALTIME, now_on(CLOCK_REALTIME) + 2 * HOUR, 0);
	become(0);
	step_wall_clock(3 * HOUR);
	expect_events(timers_each);
}

static void stepped_back(void)
{
	long long backlogs;

	arm_all(CLOCK_REALTIME, now_on(CLOCK_REALTIME) + stage, 0);
	backlogs = counter("exhausted");
	/*
	 * Whole laps of the second level, so that the wheel reaches their slot as soon as before.
	 */
	step_wall_clock(-round_up(24 * HOUR, TICK << 17));
	/* This one is earlier than where the wheel had got to. */
	if (neighbour.tables)
		table_arm(tables[0], 0, now_on(CLOCK_REALTIME) + 5 * MSEC);
	else
		CHECK_GE(arm_at(fds[0], 0, CLOCK_REALTIME, now_on(CLOCK_REALTIME) + 5 * MSEC), 0);
	expect_events(1);
	CHECK_GE(counter("exhausted") - backlogs, 10);
}

static void rearmed_for_later(void)
{
	arm_all(CLOCK_MONOTONIC, born + stage, 0);
	arm_all(CLOCK_MONOTONIC, born + HOUR, 0);
	expect_events(0);
}

static void postponed_through_cells(void)
{
	atomic_int_least64_t *cell = map_cells(fds[0], 1);

	arm_all(CLOCK_MONOTONIC, born + stage, TWHEEL_F_CELL);
	*cell = born + HOUR;
	expect_events(0);
}

static void cancelled(void)
{
	arm_all(CLOCK_MONOTONIC, born + stage, 0);
	for (int i = 0; i < timers_each; i++)
		CHECK(table_cancel(tables[0], i));
	expect_events(0);
}

/* One survivor in each page. */
static void compacted(void)
{
	long long idle, peak;

	join_new_cgroup();
	idle = cgroup_bytes();
	arm_all(CLOCK_MONOTONIC, born + HOUR, 0);
	peak = cgroup_bytes() - idle;
	for (int first = 0; first < timers_each; first += 50)
		apply_range(fds[0], CANCEL(first + 1), 49);
	for (int64_t end = now() + 5 * SEC + stage;
	     now() < end && cgroup_bytes() - idle > peak / 30;)
		sleep_for(100 * MSEC);
	printf("# a fiftieth of the timers keep %lld of %lld KiB\n", (cgroup_bytes() - idle) / 1024,
	       peak / 1024);
	CHECK_LE(cgroup_bytes() - idle, peak / 15);
	CHECK_COUNTS(fds[0], timers_each / 50, 0);
}

static void run_neighbour(int unused)
{
	become(neighbour.user);
	for (int q = 0; q < queues; q++)
		fds[q] = open_queue();
	neighbour.live();
	for (int q = 0; q < queues; q++) {
		if (tables[q])
			close_table(tables[q]);
		else
			CHECK(!close(fds[q]));
	}
	shared->finished++;
	pause();
}

/* A keyed timer and a table's take turns. */
static int64_t worst_lateness(int fd, struct table *table, int64_t *when)
{
	int64_t worst = 0, end = born + 3 * stage + 20 * SEC;

	for (int turn = 0; shared->finished < neighbour.processes; turn++) {
		int64_t tick = round_up(now() + 20 * USEC, TICK), late;
		struct twheel_event event;

		if (turn % 2)
			table_arm(table, 0, tick);
		else
			arm_at(fd, 0, CLOCK_MONOTONIC, tick);
		CHECK_EQ(read_events(turn % 2 ? table->fd : fd, &event, 1), 1);
		late = now() - tick;
		CHECK(late >= 0 && tick < end);
		if (late > worst) {
			worst = late;
			*when = tick - born;
		}
	}
	return worst;
}

static void keep_free_lists_short(void)
{
	WRITE(FREE_LIST_DIVISOR, "1000000");
	/*
	 * Otherwise the free pages of earlier programs would be drained in the middle of the test.
	 */
	for (int step = 0; step < 200; step++)
		WRITE("/proc/sys/vm/stat_refresh", "1");
}

static void live_beside(struct neighbour who)
{
	const char *setting = getenv("TWHEEL_NEIGHBOUR_TIMERS");
	const struct rlimit files = { MAX_QUEUES + 100, MAX_QUEUES + 100 };
	const struct sched_param priority = { .sched_priority = 10 };
	long timers = setting ? strtol(setting, NULL, 10) : 1000000;
	struct table *table = new_table(open_blocking_queue(), CLOCK_MONOTONIC, 1);
	int fd = open_blocking_queue();
	int64_t worst, when = 0;

	neighbour = who;
	neighbour.processes += !who.processes;
	neighbour.queues += !who.queues;
	queues = neighbour.queues / neighbour.processes;
	timers_each = timers / neighbour.queues;
	shared = map_before_hole(sizeof(*shared));
	set_limit(INT32_MAX);
	keep_free_lists_short();
	CHECK(!setrlimit(RLIMIT_NOFILE, &files) && !reserve(table->fd, 0, 1));
	require_icount();
	CHECK(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority));
	stage = timers * (who.tables ? 400 : 800) +
		neighbour.queues * (who.tables ? 100 : 25) * USEC + neighbour.processes * 2 * MSEC;
	born = round_up(now(), TICK);
	for (int i = 0; i < neighbour.processes; i++)
		start_child(run_neighbour, -1);
	WRITE(COUNTERS "reset", "1");
	worst = worst_lateness(fd, table, &when);
	WRITE(FREE_LIST_DIVISOR, "0");
	printf("# %ld timers: %lld us late at worst, %lld ms in; longest callback %lld us", timers,
	       worst / USEC, when / MSEC, counter("longest_ns") / USEC);
	if (neighbour.processes == 1)
		printf(", longest read %lld us", shared->longest_read_ns / USEC);
	printf("\n");
	CHECK_LE(worst, ON_TIME);
	/* With several processes, one's read can span the others' time slices. */
	CHECK(neighbour.processes > 1 || shared->longest_read_ns < 10 * MSEC);
}

#define FAIR_TEST(name, ...)                                         \
	static const struct neighbour with_##name = { __VA_ARGS__ }; \
	GUEST_TEST_TIMEOUT(fair_beside_##name, 3600)                 \
	{                                                            \
		live_beside(with_##name);                            \
	}

FAIR_TEST(keys_due_at_once, .live = emptied_and_asked)
FAIR_TEST(keys_passed_by_a_step, .live = passed_by_a_step)
FAIR_TEST(keys_stepped_back, .live = stepped_back)
FAIR_TEST(keys_rearmed_for_later, .live = rearmed_for_later)
FAIR_TEST(keys_postponed_through_cells, .live = postponed_through_cells)
FAIR_TEST(keys_being_compacted, .live = compacted)

FAIR_TEST(a_table_due_at_once, .live = due_at_once, .tables = true)
FAIR_TEST(a_table_passed_by_a_step, .live = passed_by_a_step, .tables = true)
FAIR_TEST(a_table_stepped_back, .live = stepped_back, .tables = true)
FAIR_TEST(a_table_rearmed_for_later, .live = rearmed_for_later, .tables = true)
FAIR_TEST(a_table_cancelled, .live = cancelled, .tables = true)

FAIR_TEST(4000_queues_of_the_same_user, .live = due_at_once, .queues = 4000)
FAIR_TEST(16000_queues_of_another_user, .live = due_at_once, .queues = 16000, .user = USER)
/* Each of these processes needs only one quantum. */
FAIR_TEST(4000_tables_of_the_same_user, .live = due_at_once, .tables = true, .queues = 4000)
FAIR_TEST(2000_tables_of_another_user, .live = passed_by_a_step, .tables = true, .queues = 2000,
	  .user = USER)
FAIR_TEST(200_processes_of_another_user, .live = due_at_once, .queues = 2000, .processes = 200,
	  .user = USER)
/* Processes that come due on the same tick may each have a short quantum first, of about 4 us. */
FAIR_TEST(150_processes_of_the_same_user, .live = due_at_once, .queues = 150, .processes = 150)
