// SPDX-License-Identifier: MIT
/* Resolutions below the tick, and the time to the next event. */
#include "../support/ledger.h"

static int64_t resolution_after(int fd, uint64_t resolution_ns, uint32_t flags)
{
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = resolution_ns, .flags = flags)), 0);
	return info_of(fd).resolution_ns;
}

TEST(fine_flag_lets_one_call_go_below_the_tick)
{
	int fd = open_queue();

	CHECK(info_of(fd).features & TWHEEL_FEATURE_FINE);
	CHECK_EQ(resolution_after(fd, 0, TWHEEL_CONFIG_FINE), MSEC);
	CHECK_EQ(resolution_after(fd, 10 * USEC, 0), MSEC);
	CHECK_EQ(resolution_after(fd, 1, TWHEEL_CONFIG_FINE), 10 * USEC);
	CHECK_EQ(resolution_after(fd, 33333, TWHEEL_CONFIG_FINE), 33333);
	CHECK_EQ(resolution_after(fd, 0, 0), 33333);
	CHECK_EQ(resolution_after(fd, MSEC - 1, TWHEEL_CONFIG_FINE), MSEC - 1);
	CHECK_EQ(resolution_after(fd, 50 * USEC, 0), MSEC);
	CHECK_EQ(resolution_after(fd, MSEC + 1, TWHEEL_CONFIG_FINE), 2 * MSEC);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = MSEC, .flags = 2)), -EINVAL);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 1, .flags = TWHEEL_CONFIG_FINE)), -EBUSY);
	CHECK_EQ(info_of(fd).resolution_ns, 2 * MSEC);
}

static void settle_a_spread(struct ledger *ledger, int clock)
{
	for (size_t i = 0; i < ledger->capacity; i++)
		ledger_add(ledger, clock, now_on(clock) + random_below(100 * MSEC));
	ledger_settle(ledger);
}

/* One queue, so that each resolution follows another. */
TEST(fine_timers_are_never_early_and_in_order)
{
	static const int64_t resolutions[CLOCK_COUNT] = { 10 * USEC, 777777, 33333 };
	int fd = open_queue();

	for (int c = 0; c < CLOCK_COUNT; c++) {
		struct table *table = new_table(open_queue(), all_clocks[c], 500);

		resolution_after(fd, resolutions[c], TWHEEL_CONFIG_FINE);
		settle_a_spread(new_ledger(fd, 500), all_clocks[c]);
		CHECK_EQ(resolution_after(table->fd, resolutions[c], TWHEEL_CONFIG_FINE),
			 resolutions[c]);
		settle_a_spread(table_ledger(table), all_clocks[c]);
	}
	resolution_after(fd, MSEC, 0);
	settle_a_spread(new_ledger(fd, 500), CLOCK_MONOTONIC);
}

TEST(fine_queue_holds_the_farthest_deadlines)
{
	int fd = open_queue();

	resolution_after(fd, 10 * USEC, TWHEEL_CONFIG_FINE);
	for (int bits = 40; bits < 63; bits++)
		CHECK_EQ(arm(fd, bits, 1LL << bits), TWHEEL_ABSENT);
	CHECK_EQ(arm_at(fd, 1, CLOCK_MONOTONIC, TWHEEL_NEVER - 1), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 2, MSEC), TWHEEL_ABSENT);
	CHECK_EQ(next_event(fd).key, 2);
	CHECK_COUNTS(fd, 24, 0);
}

static int64_t due_in(int fd)
{
	int64_t ns = -1;

	CHECK_EQ(call(fd, TWHEEL_IOC_DUE_IN, &ns), 0);
	return ns;
}

static void expect_due_at(int fd, int clock, int64_t deadline_ns)
{
	int64_t before = now_on(clock), ns = due_in(fd), tick = round_up(deadline_ns, MSEC);

	CHECK_LE(ns, tick - before);
	CHECK_GE(ns, tick - now_on(clock));
}

TEST(due_in_is_the_time_to_this_queues_next_event)
{
	for (int c = 0; c < CLOCK_COUNT; c++) {
		int clock = all_clocks[c], fd = open_queue(), neighbour = open_queue();
		struct table *table = new_table(open_queue(), clock, 1);

		CHECK_EQ(arm(neighbour, 1, 10 * MINUTE), TWHEEL_ABSENT);
		CHECK_EQ(due_in(fd), TWHEEL_NEVER);
		CHECK_EQ(due_in(table->fd), TWHEEL_NEVER);
		for (int64_t distance = 1000 * HOUR; distance > HOUR / 2; distance /= 10) {
			int64_t deadline = now_on(clock) + distance;

			CHECK_EQ(arm_at(fd, distance, clock, deadline), TWHEEL_ABSENT);
			expect_due_at(fd, clock, deadline);
			table_arm(table, 0, deadline);
			expect_due_at(table->fd, clock, deadline);
		}
		CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
		table_arm(table, 0, 1);
		CHECK_EQ(due_in(fd), 0);
		CHECK_EQ(due_in(table->fd), 0);
	}
}
