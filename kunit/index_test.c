// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The index, over an array of timers. */
#include <kunit/test.h>
#include <linux/vmalloc.h>

#include "core/storage/index.h"

#define TIMERS 20000

struct fixture {
	struct twheel_index index;
	spinlock_t lock;
	unsigned int count;
	struct twheel_timer timers[TIMERS];
};

static int set_up(struct kunit *test)
{
	struct fixture *f = vzalloc(sizeof(*f));

	if (!f)
		return -ENOMEM;
	spin_lock_init(&f->lock);
	twheel_index_init(&f->index);
	test->priv = f;
	return 0;
}

static void tear_down(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (f)
		twheel_index_clear(&f->index);
	vfree(f);
}

static struct twheel_timer **find(struct fixture *f, u64 key)
{
	return twheel_index_find(twheel_index_bucket(&f->index, twheel_index_hash(&f->index, key)),
				 key);
}

static void insert(struct kunit *test, u64 key)
{
	struct fixture *f = test->priv;
	struct twheel_timer *timer = &f->timers[f->count++];

	KUNIT_ASSERT_EQ(test, twheel_index_reserve(&f->index, f->count, &f->lock), 0);
	timer->key = key;
	timer->hash = twheel_index_hash(&f->index, key);
	KUNIT_ASSERT_NULL(test, *find(f, key));
	twheel_index_link(twheel_index_bucket(&f->index, timer->hash), timer);
}

static void an_empty_index_finds_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_EXPECT_NULL(test, *find(f, 0));
	insert(test, 0);
	insert(test, U64_MAX);
	KUNIT_EXPECT_NOT_NULL(test, *find(f, 0));
	KUNIT_EXPECT_NOT_NULL(test, *find(f, U64_MAX));
	twheel_index_clear(&f->index);
	KUNIT_EXPECT_NULL(test, *find(f, 0));
}

static void keys_survive_growth_and_removal(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int key;

	for (key = 0; key < TIMERS; key++) {
		unsigned int pages = f->index.pages.count;

		insert(test, key);
		KUNIT_ASSERT_LE_MSG(test, f->index.pages.count, pages + 1, "grew by a leap");
		KUNIT_ASSERT_PTR_EQ(test, *find(f, key / 3), &f->timers[key / 3]);
	}
	for (key = 0; key < TIMERS; key += 2)
		twheel_index_unlink(find(f, key), *find(f, key));
	for (key = 0; key < TIMERS; key++) {
		struct twheel_timer *timer = &f->timers[key];

		KUNIT_ASSERT_PTR_EQ(test, *find(f, key), key % 2 ? timer : NULL);
	}
}

/* Counters, pointers and generations vary in only a few bits, at either end of the key. */
static void patterned_keys_spread_out(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int shift, i;

	/* Fixed, because a few secrets in a thousand do worse on keys that differ only at the top. */
	f->index.secret[0] = 0x2545f4914f6cdd1dULL;
	f->index.secret[1] = 0xd1342543de82ef95ULL;
	for (shift = 0; shift <= 48; shift += 8) {
		unsigned long steps = 0;

		for (i = 0; i < TIMERS; i++)
			insert(test, (u64)i << shift);
		for (i = 0; i < TIMERS; i++) {
			struct twheel_timer *timer;

			for (timer = &f->timers[i]; timer; timer = timer->next)
				steps++;
		}
		KUNIT_EXPECT_LT_MSG(test, steps, 2 * TIMERS, "keys shifted by %u", shift);
		twheel_index_clear(&f->index);
		f->count = 0;
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_empty_index_finds_nothing),
	KUNIT_CASE(keys_survive_growth_and_removal),
	KUNIT_CASE(patterned_keys_spread_out),
	{},
};

static struct kunit_suite index_suite = {
	.name = "twheel_index",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(index_suite);
