// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel's half of a table, with the program's half played a step at a time. */
#include "core/table/table.h"

#include "support.h"

static int open_table(struct kunit *test)
{
	struct twheel_table_layout layout = {
		.version = TWHEEL_TABLE_VERSION,
		.clock = CLOCK_MONOTONIC,
		.entries = TWHEEL_MAX_ENTRIES,
	};

	return open_queue(test)					     ?:
		       twheel_table_setup(test->priv, &layout, NULL) ?:
		       twheel_table_reserve(test->priv, 0, 8);
}

static struct twheel_entry *entry_at(struct twheel_queue *queue, u32 number)
{
	return twheel_table_entry(queue->table, number);
}

/* Arms an entry and puts it in the inbox, but calls nobody. */
static void announce(struct twheel_queue *queue, u32 number, s64 deadline)
{
	entry_at(queue, number)->deadline_ns = deadline;
	queue->table->front->inbox[number % TWHEEL_INBOX_SIZE] = number + 1;
}

static void arm(struct twheel_queue *queue, u32 number, s64 deadline)
{
	announce(queue, number, deadline);
	twheel_table_flush(queue, deadline);
}

static void set_allowance(struct twheel_queue *queue, unsigned int postponements)
{
	spin_lock_bh(&queue->base->lock);
	queue->base->allowance = postponements;
	spin_unlock_bh(&queue->base->lock);
}

static void nodes_and_entries_find_each_other(struct kunit *test)
{
	/* In the middle, the two kinds of page fall into step again. */
	const u32 count = 3 * TWHEEL_ENTRIES_PER_PAGE;
	const u32 starts[] = { 0, TWHEEL_NODES_PER_PAGE / 2 * TWHEEL_ENTRIES_PER_PAGE - count / 3,
			       TWHEEL_MAX_ENTRIES - count };
	struct twheel_queue *queue = test->priv;
	u32 number;
	int i;

	for (i = 0; i < ARRAY_SIZE(starts); i++) {
		KUNIT_ASSERT_EQ(test, twheel_table_reserve(queue, starts[i], count), 0);
		for (number = starts[i]; number < starts[i] + count; number++) {
			struct list_head *node = twheel_table_node(queue->table, number);
			struct twheel_entry *first =
				entry_at(queue, number - number % TWHEEL_ENTRIES_PER_PAGE);

			KUNIT_ASSERT_EQ(test, twheel_node_number(node), number);
			KUNIT_ASSERT_TRUE(test, PAGE_ALIGNED(first));
			KUNIT_ASSERT_PTR_EQ(test, twheel_node_entry(node),
					    first + number % TWHEEL_ENTRIES_PER_PAGE);
		}
		KUNIT_EXPECT_NULL(test, entry_at(queue, i ? starts[i] - 1 : count));
	}
}

static void a_flush_only_lowers_look_by(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	const s64 *look_by = &queue->table->front->header.look_by_ns;
	s64 now = ktime_get_ns(), first;

	arm(queue, 0, now + 2 * HOUR);
	first = *look_by;
	KUNIT_EXPECT_EQ(test, first, now + 2 * HOUR);
	arm(queue, 1, now + 9 * HOUR);
	KUNIT_EXPECT_EQ(test, *look_by, first);
	pretend(queue, first + HOUR / 4);
	KUNIT_EXPECT_EQ(test, *look_by, TWHEEL_NEVER);
}

static void a_late_look_keeps_tick_order(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	s64 now = ktime_get_ns();
	struct list_head *node;
	u32 expected = 4;

	arm(queue, 2, now + 4 * HOUR);
	announce(queue, 1, now + 5 * HOUR);
	announce(queue, 3, now + 3 * HOUR);
	pretend(queue, now + 6 * HOUR);
	list_for_each(node, &queue->expired)
		KUNIT_EXPECT_EQ(test, twheel_node_number(node), --expected);
	KUNIT_EXPECT_EQ(test, expected, 1);
}

static void a_visit_follows_the_deadline(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	struct twheel_entry *entry = entry_at(queue, 0);
	s64 now = ktime_get_ns();

	arm(queue, 0, now + HOUR);
	KUNIT_EXPECT_EQ(test, entry->watch_ns, now + HOUR);
	entry->deadline_ns = now + 30 * HOUR;
	set_allowance(queue, 1);
	pretend(queue, now + 2 * HOUR);
	KUNIT_EXPECT_EQ(test, entry->watch_ns, now + 30 * HOUR);
	entry->deadline_ns = 0;
	pretend(queue, now + 31 * HOUR);
	KUNIT_EXPECT_EQ(test, entry->watch_ns, 0);
	KUNIT_EXPECT_EQ(test, queue->count, 0);
	KUNIT_EXPECT_FALSE(test, twheel_queue_ready(queue));
}

static void far_entries_cascade_freely_and_expire_on_their_tick(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	s64 deadline = ktime_get_ns() + 24 * 365 * 200 * HOUR;
	s64 due = twheel_time_ceil(deadline, queue->tick_ns) * queue->tick_ns;

	arm(queue, 0, deadline);
	arm(queue, 1, TWHEEL_NEVER);
	set_allowance(queue, 0);
	pretend(queue, due - 1);
	KUNIT_EXPECT_FALSE(test, twheel_queue_ready(queue));
	pretend(queue, due);
	KUNIT_EXPECT_PTR_EQ(test, queue->expired.next, twheel_table_node(queue->table, 0));
	KUNIT_EXPECT_TRUE(test, list_is_singular(&queue->expired));
}

static void a_read_puts_back_what_is_not_due(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	s64 now = ktime_get_ns();
	struct twheel_event events[4];
	u32 number;

	for (number = 0; number < 3; number++)
		arm(queue, number, 1 + number);
	entry_at(queue, 0)->deadline_ns = 0;
	entry_at(queue, 1)->deadline_ns = now + HOUR;
	KUNIT_ASSERT_EQ(test, collect(twheel_queue_read, queue, events, sizeof(events)), 1);
	KUNIT_EXPECT_EQ(test, events[0].key, 2);
	KUNIT_EXPECT_EQ(test, events[0].deadline_ns, 3);
	KUNIT_EXPECT_EQ(test, entry_at(queue, 2)->deadline_ns, 0);
	KUNIT_EXPECT_EQ(test, entry_at(queue, 1)->watch_ns, now + HOUR);
	KUNIT_EXPECT_EQ(test, queue->count, 1);
}

static void rubbish_in_the_inbox_is_passed_over(struct kunit *test)
{
	static const u32 rubbish[] = { U32_MAX,
				       TWHEEL_MAX_ENTRIES + 1,
				       TWHEEL_MAX_ENTRIES,
				       TWHEEL_ENTRIES_PER_PAGE + 1,
				       2,
				       2,
				       3 };
	struct twheel_queue *queue = test->priv;

	entry_at(queue, 1)->deadline_ns = S64_MIN;
	entry_at(queue, 2)->watch_ns = -1;
	memcpy(queue->table->front->inbox, rubbish, sizeof(rubbish));
	KUNIT_EXPECT_EQ(test, twheel_table_flush(queue, S64_MIN), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(queue->table->front->inbox, 0, sizeof(rubbish)));
	KUNIT_EXPECT_EQ(test, queue->count, 1);
	KUNIT_EXPECT_EQ(test, entry_at(queue, 2)->watch_ns, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(nodes_and_entries_find_each_other),
	KUNIT_CASE(a_flush_only_lowers_look_by),
	KUNIT_CASE(a_late_look_keeps_tick_order),
	KUNIT_CASE(a_visit_follows_the_deadline),
	KUNIT_CASE(far_entries_cascade_freely_and_expire_on_their_tick),
	KUNIT_CASE(a_read_puts_back_what_is_not_due),
	KUNIT_CASE(rubbish_in_the_inbox_is_passed_over),
	{},
};

static struct kunit_suite table_suite = {
	.name = "twheel_table",
	.init = open_table,
	.exit = close_queue,
	.test_cases = cases,
};

kunit_test_suite(table_suite);
