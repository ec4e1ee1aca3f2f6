// SPDX-License-Identifier: MIT
/* Clocks, deadlines and periods. Nothing here bounds lateness: see ../timing. */
#include "../support/ledger.h"

TEST(time_a_delay_counts_from_the_call)
{
	int fd = open_queue();

	for (int i = 0; i < CLOCK_COUNT; i++) {
		int asked = all_clocks[i], used = asked == CLOCK_REALTIME ? CLOCK_MONOTONIC : asked;
		int64_t delay = 3 * MSEC + 7, before = now_on(used), after;
		struct twheel_event event;

		CHECK_EQ(apply(fd, ARM(1, .time_ns = delay, .clock = asked)), TWHEEL_ABSENT);
		after = now_on(used);
		event = next_event(fd);
		CHECK_EQ(event.clock, used);
		CHECK_GE(event.deadline_ns, before + delay);
		CHECK_LE(event.deadline_ns, after + delay);
	}
}

TEST(time_deadlines_come_unrounded_in_tick_order_on_every_clock)
{
	struct ledger *ledger = new_ledger(open_queue(), 3000);

	for (int i = 0; i < 3000; i++) {
		int clock = all_clocks[i % CLOCK_COUNT];

		ledger_add(ledger, clock, now_on(clock) + random_below(700 * MSEC));
	}
	ledger_settle(ledger);
}

TEST(time_a_resolution_holds_timers_to_its_multiples)
{
	int fd = open_queue();
	struct ledger *ledger;

	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 70 * MSEC)), 0);
	ledger = new_ledger(fd, 300);
	for (int i = 0; i < 300; i++) {
		int clock = all_clocks[i % CLOCK_COUNT];

		ledger_add(ledger, clock, now_on(clock) + random_below(300 * MSEC));
	}
	ledger_settle(ledger);
}

TEST(time_short_timers_are_never_early)
{
	int fd = open_queue();

	for (int i = 0; i < 200; i++) {
		int64_t start = now();

		CHECK_EQ(arm(fd, i, MSEC), TWHEEL_ABSENT);
		while (!readable(fd, 0))
			;
		CHECK_GE(now(), start + MSEC);
		CHECK_EQ(next_event(fd).key, i);
	}
}

TEST(time_what_has_passed_expires_within_the_call)
{
	static const int64_t past[] = { 0, -1, -46 * MSEC, -HOUR, INT64_MIN };
	int fd = open_queue();

	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = HOUR)), 0);
	for (int c = 0; c < CLOCK_COUNT; c++) {
		int clock = all_clocks[c];

		for (size_t i = 0; i < ARRAY_SIZE(past); i++) {
			CHECK_EQ(apply(fd, ARM(1, .time_ns = past[i], .clock = clock)), 0);
			CHECK_EQ(arm_at(fd, 2, clock, past[i]), TWHEEL_ABSENT);
			CHECK_EQ(arm_at(fd, 3, clock, now_on(clock)), TWHEEL_ABSENT);
			CHECK_COUNTS(fd, 0, 3);
			CHECK_EQ(deadline_of(fd, 2), past[i]);
			CHECK_EQ(drain(fd), 3);
		}
	}
}

TEST(time_the_largest_delay_stays_pending)
{
	static const int64_t far[] = { TWHEEL_NEVER, TWHEEL_NEVER - 1, TWHEEL_NEVER - MSEC };
	int fd = open_queue(), key = 0;

	for (int c = 0; c < CLOCK_COUNT; c++) {
		for (size_t i = 0; i < ARRAY_SIZE(far); i++, key += 2) {
			CHECK_EQ(apply(fd, ARM(key, .time_ns = far[i], .clock = all_clocks[c])), 0);
			CHECK_EQ(deadline_of(fd, key), TWHEEL_NEVER);
			CHECK_EQ(arm_at(fd, key + 1, all_clocks[c], far[i]), TWHEEL_ABSENT);
			CHECK_EQ(deadline_of(fd, key + 1), far[i]);
		}
	}
	CHECK(!readable(fd, 20 * MSEC));
	while (key--)
		CHECK_EQ(cancel(fd, key), TWHEEL_PENDING);
}

TEST(time_far_timers_of_every_magnitude_can_be_brought_forward)
{
	int fd = open_queue();

	for (int bit = 42; bit < 63; bit++)
		CHECK_EQ(arm(fd, bit, 1LL << bit), TWHEEL_ABSENT);
	CHECK(!readable(fd, 20 * MSEC));
	for (int bit = 42; bit < 63; bit++) {
		CHECK_EQ(arm(fd, bit, MSEC), TWHEEL_PENDING);
		CHECK_EQ(next_event(fd).key, bit);
	}
}

static void arm_periodic(int fd, int clock, int64_t first, int64_t interval)
{
	CHECK_GE(apply(fd, ARM(1, .data = 9, .time_ns = first, .interval_ns = interval,
			       .clock = clock, .flags = TWHEEL_F_ABS)),
		 0);
}

TEST(periodic_timers_stay_on_their_grid)
{
	const int64_t interval = 2 * MSEC + 333;
	int fd = open_queue();

	for (int c = 0; c < CLOCK_COUNT; c++) {
		int64_t next = now_on(all_clocks[c]) + MSEC;

		arm_periodic(fd, all_clocks[c], next, interval);
		for (int i = 0; i < 20; i++) {
			struct twheel_event event = next_event(fd);

			CHECK_EQ(event.data, 9);
			CHECK_EQ(event.deadline_ns, next);
			next += event.overruns * interval;
			CHECK_LE(next, now_on(all_clocks[c]));
			next += interval;
			sleep_for(random_below(2 * interval));
		}
	}
}

TEST(periodic_timers_keep_one_event_and_count_overruns)
{
	int fd = open_queue();
	int64_t first = now() + MSEC, before;
	struct twheel_event event;

	arm_periodic(fd, CLOCK_MONOTONIC, first, MSEC);
	await_expired(fd, 1);
	sleep_for(30 * MSEC);
	CHECK_COUNTS(fd, 0, 1);
	CHECK_EQ(deadline_of(fd, 1), first);
	before = now();
	event = next_event(fd);
	CHECK_EQ(event.deadline_ns, first);
	CHECK_GE(event.overruns, (before - first) / MSEC);
	CHECK_LE(event.overruns, (now() - first) / MSEC);
}

TEST(periodic_timers_return_to_the_wheel_when_read)
{
	int64_t first = now() - 10 * HOUR - 30 * MINUTE;
	int fd = open_queue();

	arm_periodic(fd, CLOCK_MONOTONIC, first, HOUR);
	CHECK_EQ(next_event(fd).overruns, 10);
	CHECK_COUNTS(fd, 1, 0);
	CHECK_EQ(deadline_of(fd, 1), first + 11 * HOUR);
	CHECK_EQ(cancel(fd, 1), TWHEEL_PENDING);
}

TEST(periodic_arithmetic_saturates)
{
	int fd = open_queue();
	int64_t before = now();

	arm_periodic(fd, CLOCK_MONOTONIC, before - 10 * SEC, 1);
	CHECK_EQ(next_event(fd).overruns, UINT32_MAX);
	CHECK_GE(deadline_of(fd, 1), before);

	arm_periodic(fd, CLOCK_REALTIME, INT64_MIN, 1);
	CHECK_EQ(next_event(fd).overruns, UINT32_MAX);
	CHECK_GE(deadline_of(fd, 1), now_on(CLOCK_REALTIME) - PATIENCE);

	arm_periodic(fd, CLOCK_MONOTONIC, before, TWHEEL_NEVER);
	CHECK_EQ(next_event(fd).overruns, 0);
	CHECK_EQ(deadline_of(fd, 1), TWHEEL_NEVER);
	CHECK_COUNTS(fd, 1, 0);
}

TEST(periodic_grid_holds_from_the_earliest_time)
{
	int fd = open_queue();

	arm_periodic(fd, CLOCK_MONOTONIC, INT64_MIN, 1LL << 62);
	CHECK_EQ(next_event(fd).overruns, 2);
	CHECK_EQ(deadline_of(fd, 1), 1LL << 62);
}
