// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <kunit/test.h>
#include <linux/module.h>

#include "core/ticks.h"

static void addition_saturates(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, twheel_time_add(5, -7), -2);
	KUNIT_EXPECT_EQ(test, twheel_time_add(1, TWHEEL_NEVER), TWHEEL_NEVER);
	KUNIT_EXPECT_EQ(test, twheel_time_add(TWHEEL_NEVER - 2, 1), TWHEEL_NEVER - 1);
	KUNIT_EXPECT_EQ(test, twheel_time_add(-1, S64_MIN), S64_MIN);
}

static void never_is_never_in_every_namespace(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, twheel_time_shift(TWHEEL_NEVER, -1000), TWHEEL_NEVER);
	KUNIT_EXPECT_EQ(test, twheel_time_shift(TWHEEL_NEVER - 1, -1000), TWHEEL_NEVER - 1001);
	KUNIT_EXPECT_EQ(test, twheel_time_shift(400, -1000), -600);
}

static void deadlines_round_up(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, twheel_time_ceil(0, 1000), 0);
	KUNIT_EXPECT_EQ(test, twheel_time_ceil(1, 1000), 1);
	KUNIT_EXPECT_EQ(test, twheel_time_ceil(1000, 1000), 1);
	KUNIT_EXPECT_EQ(test, twheel_time_ceil(1001, 1000), 2);
	/* A unit of more than 32 bits, and a sum of more than 63. */
	KUNIT_EXPECT_EQ(test, twheel_time_ceil(TWHEEL_NEVER, TWHEEL_MAX_RESOLUTION_NS), 2562048);
}

static void far_ticks_are_never(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, twheel_tick_time(7, 1000), 7000);
	KUNIT_EXPECT_EQ(test, twheel_tick_time(TWHEEL_NEVER / 1000 + 1, 1000), TWHEEL_NEVER);
	KUNIT_EXPECT_EQ(test, twheel_tick_time(U64_MAX, 1000), TWHEEL_NEVER);
}

static void periods_stay_on_their_grid(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, twheel_periods_passed(100, 30, 129), 0);
	KUNIT_EXPECT_EQ(test, twheel_periods_passed(100, 30, 130), 1);
	KUNIT_EXPECT_EQ(test, twheel_period_next(100, 30, 129), 130);
	KUNIT_EXPECT_EQ(test, twheel_period_next(100, 30, 130), 160);
	/* The clock stepped back. */
	KUNIT_EXPECT_EQ(test, twheel_periods_passed(100, 30, 10), 0);
	KUNIT_EXPECT_EQ(test, twheel_period_next(100, 30, 10), 130);
}

static void periods_at_the_extremes(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, twheel_periods_passed(S64_MIN, 1, 5), (1ULL << 63) + 5);
	KUNIT_EXPECT_EQ(test, twheel_period_next(S64_MIN, 1, 5), 6);
	KUNIT_EXPECT_EQ(test, twheel_period_next(S64_MIN, TWHEEL_NEVER, 5), TWHEEL_NEVER - 1);
	KUNIT_EXPECT_EQ(test, twheel_period_next(3, TWHEEL_NEVER, 5), TWHEEL_NEVER);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(addition_saturates),
	KUNIT_CASE(never_is_never_in_every_namespace),
	KUNIT_CASE(deadlines_round_up),
	KUNIT_CASE(far_ticks_are_never),
	KUNIT_CASE(periods_stay_on_their_grid),
	KUNIT_CASE(periods_at_the_extremes),
	{},
};

static struct kunit_suite ticks_suite = { .name = "twheel_ticks", .test_cases = cases };
kunit_test_suite(ticks_suite);

MODULE_DESCRIPTION("KUnit suites for twheel");
MODULE_LICENSE("Dual MIT/GPL");
