// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The wheel on a fake clock, against a model that scans every timer. */
#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/sched.h>

#include "core/wheel.h"

#define TIMERS 96
#define LAST_TICK (1ULL << 50)

struct fake_timer {
	struct list_head node;
	u64 tick; /* 0 if not armed */
	u64 expired_at;
	unsigned int place; /* in the order of expiry */
};

struct fixture {
	struct kunit *test;
	struct twheel_wheel wheel;
	struct fake_timer timers[TIMERS];
	unsigned int used;
	unsigned int expired;
	u64 now;
};

static const unsigned int sizes[] = { 8, 16, 64, 512, 4096 };

static void describe_size(const unsigned int *size, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "%u slots", *size);
}

KUNIT_ARRAY_PARAM(size, sizes, describe_size);

static struct fixture *set_up(struct kunit *test)
{
	unsigned int size = *(const unsigned int *)test->param_value;
	void *memory = kunit_kzalloc(test, twheel_wheel_bytes(size, LAST_TICK), GFP_KERNEL);
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, f && memory);
	f->test = test;
	twheel_wheel_init(&f->wheel, size, LAST_TICK, memory);
	return f;
}

static void add_stripes(struct fixture *f)
{
	unsigned long count = 3 * (f->wheel.mask + 1);
	struct twheel_stripes *stripes = kunit_kcalloc(f->test, count, sizeof(*stripes),
						       GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(f->test, stripes);
	twheel_stripes_init(stripes, count);
	twheel_wheel_set_stripes(&f->wheel, stripes, count);
}

static u64 earliest(const struct fixture *f)
{
	u64 tick = TWHEEL_TICK_NONE;
	unsigned int i;

	for (i = 0; i < f->used; i++)
		if (f->timers[i].tick)
			tick = min(tick, f->timers[i].tick);
	return tick;
}

static u64 tick_of(struct list_head *node, void *context)
{
	return container_of(node, struct fake_timer, node)->tick;
}

static void expire(struct list_head *node, void *context)
{
	struct fake_timer *timer = container_of(node, struct fake_timer, node);
	struct fixture *f = context;

	KUNIT_ASSERT_LE_MSG(f->test, timer->tick, f->now, "early");
	KUNIT_ASSERT_EQ_MSG(f->test, timer->tick, earliest(f), "out of order, or twice");
	timer->tick = 0;
	timer->expired_at = f->now;
	timer->place = f->expired++;
}

static void arm(struct fixture *f, unsigned int i, u64 delay)
{
	f->used = max(f->used, i + 1);
	f->timers[i].tick = f->now + delay;
	twheel_wheel_sync(&f->wheel, f->now);
	twheel_wheel_add(&f->wheel, &f->timers[i].node, f->timers[i].tick);
}

static void cancel(struct fixture *f, unsigned int i)
{
	if (f->timers[i].tick)
		twheel_wheel_del(&f->wheel, &f->timers[i].node);
	f->timers[i].tick = 0;
}

static void run(struct fixture *f, int budget)
{
	struct twheel_slot *slot;

	twheel_wheel_sync(&f->wheel, f->now);
	while ((slot = twheel_wheel_next_slot(&f->wheel, f->now)) && budget > 0) {
		int before = budget;

		KUNIT_ASSERT_NOT_NULL(f->test, slot->nodes.next);
		KUNIT_ASSERT_LE(f->test,
				twheel_wheel_drain(&f->wheel, slot, &budget, tick_of, expire, NULL,
						   f),
				before);
	}
	if (!slot)
		KUNIT_ASSERT_GT(f->test, f->wheel.next, f->now);
}

/* Sleeps as the hrtimer would, until the wheel is empty. Returns how often it woke. */
static unsigned int run_out(struct fixture *f)
{
	unsigned int wake_ups = 0;

	for (; f->wheel.next != TWHEEL_TICK_NONE; wake_ups++) {
		f->now = max(f->now, f->wheel.next);
		run(f, INT_MAX);
	}
	KUNIT_ASSERT_EQ_MSG(f->test, earliest(f), TWHEEL_TICK_NONE, "lost");
	return wake_ups;
}

/* As likely to be near as far. */
static u64 random_distance(struct rnd_state *random, unsigned int max_bits)
{
	u64 bits = (u64)prandom_u32_state(random) << 32 | prandom_u32_state(random);

	return 1 + (bits & (BIT_ULL(prandom_u32_state(random) % max_bits) - 1));
}

static void random_step(struct fixture *f, struct rnd_state *random, unsigned int bits, int budget)
{
	unsigned int i = prandom_u32_state(random) % TIMERS;
	unsigned int choice = prandom_u32_state(random) % 100;
	u64 distance = random_distance(random, bits);

	if (choice < 35) {
		cancel(f, i);
		arm(f, i, distance);
	} else if (choice < 40) {
		cancel(f, i);
	} else if (choice < 45) {
		if (f->timers[i].tick)
			f->timers[i].tick += distance;
	} else if (choice < 47) {
		f->now -= min(f->now, distance);
	} else if (choice < 55) {
		f->now += distance;
	} else if (choice < 65) {
		if (f->wheel.next != TWHEEL_TICK_NONE)
			f->now = max(f->now, f->wheel.next);
	} else {
		run(f, budget);
	}
	KUNIT_ASSERT_LE_MSG(f->test, f->wheel.next, earliest(f), "would oversleep");
	KUNIT_ASSERT_LE_MSG(f->test, f->wheel.soonest, earliest(f), "would oversleep");
}

static void random_operations(struct kunit *test)
{
	static const int budgets[] = { 1, 7, INT_MAX };
	struct fixture *f = set_up(test);
	struct rnd_state random;
	unsigned int seed, step;

	for (seed = 0; seed < 12; seed++) {
		unsigned int bits = 6 + 10 * (seed % 4);

		prandom_seed_state(&random, seed);
		f->now = random_distance(&random, 44);
		for (step = 0; step < 4000; step++) {
			if (seed == 5 && step == 2000)
				add_stripes(f);
			random_step(f, &random, bits, budgets[seed % 3]);
		}
		run_out(f);
		cond_resched();
	}
	KUNIT_EXPECT_GT(test, f->expired, 5000);
}

static void expect_on_time(struct fixture *f, u64 start, u64 delay)
{
	unsigned int levels = DIV_ROUND_UP(f->wheel.nr_slots, f->wheel.mask + 1);

	f->now = start;
	arm(f, 0, delay);
	KUNIT_ASSERT_LE(f->test, run_out(f), levels + 1);
	KUNIT_ASSERT_EQ_MSG(f->test, f->timers[0].expired_at, start + delay, "from %llu", start);
}

/* A tick under, at and over each lap and each level's reach, from every place in a lap. */
static void boundaries(struct kunit *test)
{
	struct fixture *f = set_up(test);
	u64 size = f->wheel.mask + 1, place, width;
	int off;

	for (place = 0; place < size; place++) {
		for (off = -1; off <= 1; off++) {
			expect_on_time(f, place, 2 * size + off);
			expect_on_time(f, place, 3 * size + off);
			for (width = 1; width * size < LAST_TICK / 4; width *= size / 2) {
				expect_on_time(f, place, width * size + off);
				expect_on_time(f, place * width + width - 1,
					       width * (size - 1) + off);
			}
		}
		cond_resched();
	}
}

static void three_laps_in_one_slot(struct kunit *test)
{
	static const unsigned int laps[] = { 3, 0, 1 };
	struct fixture *f = set_up(test);
	u64 size = f->wheel.mask + 1;
	int i;

	for (i = 0; i < 3; i++)
		arm(f, i, laps[i] * size + 5);
	run_out(f);
	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, f->timers[i].expired_at, laps[i] * size + 5);
}

static void two_idle_years(struct kunit *test)
{
	struct fixture *f = set_up(test);

	expect_on_time(f, 0, 1);
	expect_on_time(f, 2ULL * 365 * 86400 * 1000, 10000);
}

static void the_last_tick(struct kunit *test)
{
	struct fixture *f = set_up(test);

	expect_on_time(f, 0, LAST_TICK);
	expect_on_time(f, LAST_TICK - 1, 1);
}

static void cancelling_leaves_no_work(struct kunit *test)
{
	struct fixture *f = set_up(test);
	int i;

	for (i = 0; i < TIMERS; i++)
		arm(f, i, BIT_ULL(i / 2));
	for (i = 0; i < TIMERS; i++)
		cancel(f, i * 7 % TIMERS);
	KUNIT_EXPECT_EQ_MSG(test, run_out(f), 1, "only the wake-up that was scheduled");
}

static void a_far_slot_cascades_a_period_ahead(struct kunit *test)
{
	struct fixture *f = set_up(test);
	u64 width = (f->wheel.mask + 1) / 2;
	int i;

	for (i = 0; i < TIMERS; i++)
		arm(f, i, 5 * width + i % width);
	KUNIT_EXPECT_EQ(test, f->wheel.next, 4 * width);
	f->now = 4 * width;
	for (i = 0; i < TIMERS; i++)
		run(f, 1);
	KUNIT_EXPECT_EQ(test, f->wheel.next, 5 * width);
	KUNIT_EXPECT_EQ(test, f->expired, 0);
}

/* Through two cascades, a few nodes at a time, and with stripes added halfway through the arms. */
static void one_tick_is_first_in_first_out(struct kunit *test)
{
	struct fixture *f = set_up(test);
	u64 size = f->wheel.mask + 1;
	int i;

	for (i = 0; i < TIMERS; i++) {
		if (i == TIMERS / 2)
			add_stripes(f);
		arm(f, i, size * size + 3);
	}
	while (f->expired < TIMERS) {
		f->now = max(f->now, f->wheel.next);
		run(f, 5);
	}
	for (i = 0; i < TIMERS; i++)
		KUNIT_EXPECT_EQ(test, f->timers[i].place, i);
}

static void an_unfinished_cascade_keeps_the_order(struct kunit *test)
{
	struct fixture *f = set_up(test);
	u64 width = (f->wheel.mask + 1) / 2;
	int i;

	for (i = 0; i < TIMERS; i++)
		arm(f, i, 5 * width + 1);
	f->now = 4 * width;
	run(f, TIMERS / 2);
	f->now = 5 * width + 1;
	run_out(f);
	for (i = 0; i < TIMERS; i++)
		KUNIT_EXPECT_EQ(test, f->timers[i].place, i);
}

static void a_late_cascade_holds_back_no_earlier_tick(struct kunit *test)
{
	struct fixture *f = set_up(test);
	u64 width = (f->wheel.mask + 1) / 2;
	int i;

	for (i = 1; i < TIMERS; i++)
		arm(f, i, 6 * width - 1);
	f->now = 5 * width - 1;
	run(f, 1);
	arm(f, 0, 2);
	f->now += 2;
	run(f, 1);
	KUNIT_EXPECT_EQ(test, f->timers[0].expired_at, f->now);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(random_operations, size_gen_params),
	KUNIT_CASE_PARAM(boundaries, size_gen_params),
	KUNIT_CASE_PARAM(three_laps_in_one_slot, size_gen_params),
	KUNIT_CASE_PARAM(two_idle_years, size_gen_params),
	KUNIT_CASE_PARAM(the_last_tick, size_gen_params),
	KUNIT_CASE_PARAM(cancelling_leaves_no_work, size_gen_params),
	KUNIT_CASE_PARAM(a_far_slot_cascades_a_period_ahead, size_gen_params),
	KUNIT_CASE_PARAM(one_tick_is_first_in_first_out, size_gen_params),
	KUNIT_CASE_PARAM(an_unfinished_cascade_keeps_the_order, size_gen_params),
	KUNIT_CASE_PARAM(a_late_cascade_holds_back_no_earlier_tick, size_gen_params),
	{},
};

static struct kunit_suite wheel_suite = { .name = "twheel_wheel", .test_cases = cases };
kunit_test_suite(wheel_suite);
