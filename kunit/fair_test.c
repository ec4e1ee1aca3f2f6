// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Round robin, in a tree with one group of many leaves and one of a single leaf. */
#include <kunit/test.h>

#include "fair.h"

#define MANY 100

struct tree {
	struct twheel_fair_entity root, busy_user, quiet_user, many[MANY], one;
	bool jumped;
};

static int plant(struct kunit *test)
{
	struct tree *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);
	struct twheel_wheelset *wheelset =
		(struct twheel_wheelset *)t; /* only ever compared with NULL */
	int i;

	if (!t)
		return -ENOMEM;
	twheel_fair_init(&t->root, NULL, NULL);
	twheel_fair_init(&t->busy_user, &t->root, NULL);
	twheel_fair_init(&t->quiet_user, &t->root, NULL);
	twheel_fair_init(&t->one, &t->quiet_user, wheelset);
	for (i = 0; i < MANY; i++) {
		twheel_fair_init(&t->many[i], &t->busy_user, wheelset);
		twheel_fair_set(&t->many[i], 1000 + i);
	}
	test->priv = t;
	return 0;
}

static struct twheel_fair_entity *pick(struct tree *t, s64 now)
{
	t->jumped = false;
	return twheel_fair_pick(&t->root, now, &t->jumped);
}

static void the_root_knows_the_earliest_time(struct kunit *test)
{
	struct tree *t = test->priv;
	int i;

	twheel_fair_set(&t->one, 5000);
	for (i = 0; i < MANY; i++) {
		KUNIT_ASSERT_EQ(test, twheel_fair_next(&t->root), 1000 + i);
		KUNIT_ASSERT_NULL(test, pick(t, 999 + i));
		twheel_fair_set(&t->many[i], i % 2 ? TWHEEL_NEVER : 9000);
	}
	KUNIT_EXPECT_EQ(test, twheel_fair_next(&t->root), 5000);
}

static void a_crowd_gets_every_other_quantum_and_shares_them(struct kunit *test)
{
	struct tree *t = test->priv;
	int entities[MANY] = {}, i;

	twheel_fair_set(&t->one, 2000);
	for (i = 0; i < 4 * MANY; i++) {
		struct twheel_fair_entity *entity = pick(t, 2000);

		KUNIT_ASSERT_PTR_EQ(test, entity->parent, &t->busy_user);
		entities[entity - t->many]++;
		KUNIT_ASSERT_PTR_EQ(test, pick(t, 2000), &t->one);
	}
	for (i = 0; i < MANY; i++)
		KUNIT_EXPECT_GE(test, entities[i], 3);
}

static void a_newcomer_goes_first_but_cannot_starve_the_ring(struct kunit *test)
{
	struct tree *t = test->priv;
	int i, ring_picks = 0;

	pick(t, 2000);
	for (i = 0; i < 200; i++) {
		twheel_fair_set(&t->one, 2000);
		if (pick(t, 2000) == &t->one)
			KUNIT_ASSERT_TRUE(test, t->jumped);
		else
			ring_picks++;
	}
	KUNIT_EXPECT_EQ(test, ring_picks, 200 / 65);
}

static void many_short_jobs_do_not_keep_their_group_in_front(struct kunit *test)
{
	struct tree *t = test->priv;

	twheel_fair_set(&t->one, 2000);
	twheel_fair_requeue(pick(t, 1999), TWHEEL_NEVER, 1999);
	KUNIT_EXPECT_PTR_EQ(test, pick(t, 2000), &t->one);
}

static void a_backlog_outlasts_a_step_back(struct kunit *test)
{
	struct tree *t = test->priv;

	KUNIT_ASSERT_PTR_EQ(test, pick(t, 1000), &t->many[0]);
	KUNIT_EXPECT_PTR_EQ(test, pick(t, 1), &t->many[0]);
	twheel_fair_set(&t->many[0], TWHEEL_NEVER);
	KUNIT_EXPECT_NULL(test, pick(t, 1));
	KUNIT_EXPECT_EQ(test, twheel_fair_next(&t->root), 1001);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_root_knows_the_earliest_time),
	KUNIT_CASE(a_crowd_gets_every_other_quantum_and_shares_them),
	KUNIT_CASE(a_newcomer_goes_first_but_cannot_starve_the_ring),
	KUNIT_CASE(many_short_jobs_do_not_keep_their_group_in_front),
	KUNIT_CASE(a_backlog_outlasts_a_step_back),
	{},
};

static struct kunit_suite fair_suite = {
	.name = "twheel_fair",
	.init = plant,
	.test_cases = cases,
};

kunit_test_suite(fair_suite);
