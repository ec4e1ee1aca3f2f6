// SPDX-License-Identifier: MIT
/* With nothing due there is no work, and an empty queue keeps no memory. */
#include <unistd.h>

#include "timing.h"

static long long callbacks_during(int64_t ns)
{
	long long before = counter("callbacks");

	sleep_for(ns);
	return counter("callbacks") - before;
}

TEST(quiet_with_nothing_armed)
{
	int fd = open_queue();

	require_icount();
	for (int c = 0; c < CLOCK_COUNT; c++) {
		CHECK_EQ(arm_at(fd, 1, all_clocks[c], now_on(all_clocks[c]) + 5 * MSEC), 0);
		next_event(fd);
	}
	CHECK_EQ(callbacks_during(10 * SEC), 0);
}

TEST(quiet_with_timers_that_never_come)
{
	int fd = open_queue();

	require_icount();
	for (int c = 0; c < CLOCK_COUNT; c++)
		CHECK_EQ(arm_at(fd, c, all_clocks[c], TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK_EQ(callbacks_during(3 * SEC), 0);
}

TEST(quiet_but_for_one_interrupt_after_cancel_or_close)
{
	int fd = open_queue();

	require_icount();
	for (int closing = 0; closing < 2; closing++) {
		for (int key = 0; key < 200; key++)
			CHECK_EQ(arm(fd, key, 200 * MSEC + key * 10 * MSEC), TWHEEL_ABSENT);
		if (closing)
			close(fd);
		else
			apply_range(fd, CANCEL(0), 200);
		CHECK_LE(callbacks_during(3 * SEC), 1);
	}
}

TEST(quiet_on_the_way_to_a_far_timer)
{
	const int most_levels = 4;
	int fd = open_blocking_queue();
	struct task *reader;
	long sleeps;

	require_icount();
	CHECK_EQ(arm(fd, 1, 10 * SEC), TWHEEL_ABSENT);
	reader = start_task(read_one_key, fd, NULL);
	sleeps = await_sleep(reader);
	CHECK_LE(callbacks_during(9 * SEC), most_levels);
	CHECK_EQ(await_sleep(reader), sleeps);
	CHECK_EQ(finish_task(reader), 1);
}

TEST(quiet_while_periodic_events_go_unread)
{
	int fd = open_queue();

	require_icount();
	apply_range(fd, ARM(0, .time_ns = MSEC, .interval_ns = 1), 100);
	await_expired(fd, 100);
	CHECK_EQ(callbacks_during(3 * SEC), 0);
}

TEST(quiet_between_multiples_of_the_resolution)
{
	int fd = open_queue();

	require_icount();
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 100 * MSEC)), 0);
	for (int key = 0; key < 20; key++)
		CHECK_EQ(arm(fd, key, (key + 1) * 10 * MSEC), TWHEEL_ABSENT);
	CHECK_LE(callbacks_during(SEC), 3);
	CHECK_COUNTS(fd, 0, 20);
}

TEST(memory_is_given_back_within_two_seconds_of_emptying)
{
	static struct twheel_op taken[1000];
	const int timers = 40000;
	int fd = open_queue();
	long long idle;

	require_icount();
	join_new_cgroup();
	idle = cgroup_bytes();
	for (int ending = 0; ending < 3; ending++) {
		apply_range(fd, ARM(0, .time_ns = 0), timers);
		CHECK_GE(cgroup_bytes() - idle, 2 * CGROUP_SLACK);
		if (ending == 0)
			apply_range(fd, CANCEL(0), timers);
		else if (ending == 1)
			CHECK_EQ(drain(fd), timers);
		else
			while (list(fd, NULL, taken, ARRAY_SIZE(taken), TWHEEL_LIST_TAKE) > 0)
				;
		sleep_for(2 * SEC);
		CHECK_LE(cgroup_bytes() - idle, CGROUP_SLACK / 2);
	}
}
