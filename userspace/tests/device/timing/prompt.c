// SPDX-License-Identifier: MIT
/* Each timer comes at its own tick. */
#include <unistd.h>

#include "timing.h"

#define SLOTS 512

TEST(prompt_short_timers_from_any_point_of_a_tick)
{
	int fd = open_queue();

	require_icount();
	for (int key = 0; key < 2000; key++) {
		int64_t start, deadline;

		sleep_for(random_below(TICK));
		start = now();
		CHECK_EQ(arm(fd, key, MSEC), TWHEEL_ABSENT);
		deadline = deadline_of(fd, key);
		CHECK_GE(deadline, start + MSEC);
		expect_on_time(fd, key, deadline);
	}
}

TEST(prompt_on_and_either_side_of_a_tick_on_every_clock)
{
	int fd = open_queue();

	require_icount();
	for (int c = 0; c < CLOCK_COUNT; c++) {
		for (int off = -1; off <= 1; off++) {
			int64_t deadline = round_up(now_on(all_clocks[c]), TICK) + 5 * TICK + off;

			CHECK_EQ(arm_at(fd, 1, all_clocks[c], deadline), TWHEEL_ABSENT);
			expect_on_time(fd, 1, deadline);
		}
	}
}

TEST(prompt_three_laps_of_one_slot)
{
	static const int armed[] = { 3, 0, 1 }, due[] = { 0, 1, 3 };
	int fd = open_queue();
	int64_t start;

	require_icount();
	start = now() + 10 * TICK;
	for (int i = 0; i < 3; i++)
		CHECK_EQ(arm_at(fd, armed[i], CLOCK_MONOTONIC, start + armed[i] * SLOTS * TICK), 0);
	for (int i = 0; i < 3; i++)
		expect_on_time(fd, due[i], start + due[i] * SLOTS * TICK);
}

GUEST_TEST(prompt_at_each_boundary_of_a_small_wheel)
{
	reload_module("wheel_size=8");
	require_icount();
	check_boundaries(8, 128, 13);
}

static long move_to_20_ms(struct task *task)
{
	int64_t *deadline = task->context;

	sleep_for(100 * MSEC);
	*deadline = now() + 20 * MSEC;
	return arm_at(task->fd, 1, CLOCK_MONOTONIC, *deadline);
}

TEST(prompt_when_brought_forward_under_a_reader)
{
	int fd = open_blocking_queue();
	struct twheel_event event;
	struct task *mover;
	int64_t deadline;

	require_icount();
	CHECK_EQ(arm(fd, 1, 10 * SEC), TWHEEL_ABSENT);
	mover = start_task(move_to_20_ms, fd, &deadline);
	CHECK_EQ(read_events(fd, &event, 1), 1);
	CHECK_LE(now(), round_up(deadline, TICK) + ON_TIME);
	CHECK_EQ(event.deadline_ns, deadline);
	CHECK_EQ(finish_task(mover), TWHEEL_PENDING);
	CHECK(!readable(fd, 11 * SEC));
}

TEST(prompt_when_moved_between_distances_and_clocks)
{
	static const int64_t delays[] = { 5 * MSEC, 300 * MSEC, 1300 * MSEC };
	int fd = open_queue();

	require_icount();
	for (int i = 0; i < 18; i++) {
		int clock = all_clocks[i < 9 ? 0 : 1 + i % 2];
		int64_t deadline = now_on(clock) + delays[i % 3];

		CHECK_EQ(arm(fd, 1, delays[i / 3 % 3]), TWHEEL_ABSENT);
		CHECK_EQ(arm_at(fd, 1, clock, deadline), TWHEEL_PENDING);
		expect_on_time(fd, 1, deadline);
	}
}

/* One queue shrinks onto the common wheel set, and one onto its process's. No call follows. */
TEST(prompt_after_a_queue_has_shrunk_in_the_background)
{
	const int peak = 5000;

	require_icount();
	for (int left = 1; left <= 100; left *= 100) {
		int64_t deadline = now() + 10 * SEC;
		int fd = open_queue();

		CHECK_EQ(arm_at(fd, 0, CLOCK_MONOTONIC, deadline), TWHEEL_ABSENT);
		apply_range(fd, ARM(1, .time_ns = HOUR), peak - 1);
		apply_range(fd, CANCEL(left), peak - left);
		CHECK(readable(fd, 11 * SEC));
		expect_on_time(fd, 0, deadline);
		CHECK(!close(fd));
	}
}

TEST(prompt_at_multiples_of_the_resolution)
{
	int fd = open_queue();
	struct ledger *ledger;

	require_icount();
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 70 * MSEC)), 0);
	ledger = new_ledger(fd, 90);
	for (int i = 0; i < 90; i++) {
		int clock = all_clocks[i % CLOCK_COUNT];

		ledger_add(ledger, clock, now_on(clock) + 100 * MSEC + random_below(3 * SEC));
	}
	CHECK_LE(ledger_settle(ledger), ON_TIME);
}

TEST(prompt_periods_do_not_drift)
{
	const int64_t interval = 3 * TICK + 333333;
	int fd = open_queue();
	int64_t first;

	require_icount();
	first = now() + interval;
	CHECK_EQ(apply(fd, ARM(1, .time_ns = first, .interval_ns = interval,
			       .clock = CLOCK_MONOTONIC, .flags = TWHEEL_F_ABS)),
		 TWHEEL_ABSENT);
	for (int period = 0; period < 500; period++)
		expect_on_time(fd, 1, first + period * interval);
}

TEST(prompt_after_the_last_postponement)
{
	int fd = open_queue();
	atomic_int_least64_t *cell = map_cells(fd, 1);

	require_icount();
	CHECK_EQ(apply(fd, ARM(1, .time_ns = 50 * MSEC, .flags = TWHEEL_F_CELL)), TWHEEL_ABSENT);
	for (int i = 0; i < 50; i++) {
		*cell = now() + 50 * MSEC + i * i * MSEC;
		CHECK(!readable(fd, 40 * MSEC));
	}
	expect_on_time(fd, 1, *cell);
}

#define NAMESPACE_OFFSET (24 * HOUR + 600 * USEC)

static void expect_on_the_hosts_tick(int fd)
{
	int64_t host_tick = round_up(now() - NAMESPACE_OFFSET, TICK) + 50 * TICK;

	CHECK_EQ(arm_at(fd, 1, CLOCK_MONOTONIC, host_tick + NAMESPACE_OFFSET - 700 * USEC), 0);
	CHECK(readable(fd, TWHEEL_NEVER));
	CHECK_GE(now() - NAMESPACE_OFFSET, host_tick);
	CHECK_LE(now() - NAMESPACE_OFFSET, host_tick + ON_TIME);
}

TEST(prompt_at_the_hosts_ticks_in_a_time_namespace)
{
	require_icount();
	unshare_time(NAMESPACE_OFFSET, 0);
	in_child(expect_on_the_hosts_tick, open_queue());
}

GUEST_TEST(prompt_after_the_clock_steps_back_an_hour)
{
	int fd = open_queue();
	int64_t wall;

	require_icount();
	wall = now_on(CLOCK_REALTIME) + 5 * SEC;
	CHECK_EQ(apply(fd, ARM(1, .time_ns = 5 * SEC, .clock = CLOCK_REALTIME)), TWHEEL_ABSENT);
	CHECK_EQ(arm_at(fd, 2, CLOCK_REALTIME, wall), TWHEEL_ABSENT);
	step_wall_clock(-HOUR);
	expect_on_time(fd, 1, deadline_of(fd, 1));

	wall = now_on(CLOCK_REALTIME) + SEC;
	CHECK_EQ(arm_at(fd, 3, CLOCK_REALTIME, wall), TWHEEL_ABSENT);
	expect_on_time(fd, 3, wall);
	CHECK(!readable(fd, SEC));
	step_wall_clock(HOUR);
	CHECK(readable(fd, 5 * TICK));
	CHECK_EQ(next_event(fd).key, 2);
}

GUEST_TEST(prompt_after_the_clock_steps_to_just_before_a_far_timer)
{
	int fd = open_queue();

	require_icount();
	for (int64_t distance = SEC; distance < 400 * 24 * HOUR; distance *= 7) {
		int64_t wall = now_on(CLOCK_REALTIME) + distance;

		CHECK_EQ(arm_at(fd, 1, CLOCK_REALTIME, wall), TWHEEL_ABSENT);
		step_wall_clock(distance - 100 * MSEC);
		expect_on_time(fd, 1, wall);
	}
}
