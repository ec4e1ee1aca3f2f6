// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Changing wheel sets, compaction and a new secret, none of which a queue's user may notice. */
#include <linux/sched/signal.h>

#include "support.h"

#define PEAK 5000
#define EVERY 125

static void shrink_now(struct twheel_queue *queue)
{
	while (flush_delayed_work(&queue->shrink) && queue->pool.capacity > 2 * queue->count + 63)
		;
}

static int list_one(struct twheel_queue *queue, u64 *cursor, struct twheel_op *op)
{
	struct kvec buffer = { op, sizeof(*op) };
	struct iov_iter to;

	iov_iter_kvec(&to, ITER_DEST, &buffer, 1, sizeof(*op));
	return twheel_queue_list(queue, &to, cursor);
}

static void survivors_keep_their_events_deadlines_and_listing(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	u8 listed[PEAK / EVERY] = {};
	struct twheel_event event;
	struct twheel_op op;
	u64 cursor = 0;
	int key;

	for (key = 0; key < PEAK; key++)
		KUNIT_ASSERT_EQ(test, ARM(queue, .key = key, .time_ns = key % 2 * HOUR), 0);
	KUNIT_EXPECT_PTR_EQ(test, queue->wheelset->owner, queue);
	for (key = 0; key < PEAK; key++)
		if (key % EVERY)
			cancel(queue, key);
	for (key = 0; list_one(queue, &cursor, &op); key++) {
		listed[op.key / EVERY]++;
		if (key == 10)
			shrink_now(queue);
	}
	KUNIT_EXPECT_NULL(test, memchr_inv(listed, 1, sizeof(listed)));
	KUNIT_EXPECT_EQ(test, queue->pool.pages.count, 1);
	KUNIT_EXPECT_EQ(test, queue->index.pages.count, 1);
	flush_delayed_work(&queue->shrink);
	KUNIT_EXPECT_NULL(test, queue->wheelset->owner);

	for (key = 0; key < PEAK; key += 2 * EVERY) {
		KUNIT_ASSERT_EQ(test, collect(twheel_queue_read, queue, &event, sizeof(event)), 1);
		KUNIT_ASSERT_EQ(test, event.key, key);
	}
	KUNIT_EXPECT_FALSE(test, twheel_queue_ready(queue));
	pretend(queue, ktime_get_ns() + 2 * HOUR);
	for (key = EVERY; key < PEAK; key += 2 * EVERY)
		KUNIT_ASSERT_EQ(test, cancel(queue, key), TWHEEL_EXPIRED);
}

/* With this secret, keys below 2^32 all have the hash 0, once their bytes are swapped. */
static void give_secret_away(struct twheel_queue *queue)
{
	queue->index.secret[0] = 1;
	queue->index.secret[1] = 1;
}

static void timers_fill_the_pool_in_order_and_find_their_queue(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	unsigned int key;

	for (key = 0; key < PEAK; key++) {
		KUNIT_ASSERT_EQ(test, ARM(queue, .key = key, .time_ns = HOUR), TWHEEL_ABSENT);
		KUNIT_ASSERT_EQ(test, twheel_pool_at(&queue->pool, key)->key, key);
		KUNIT_ASSERT_PTR_EQ(test, twheel_pool_owner(twheel_pool_at(&queue->pool, key)),
				    queue);
	}
}

static void timers_of_one_hash_are_listed_once_each(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	u8 listed[10] = {};
	struct twheel_op op;
	u64 cursor = 0, key;

	give_secret_away(queue);
	for (key = 0; key < sizeof(listed); key++)
		ARM(queue, .key = swab64(key), .time_ns = HOUR);
	while (list_one(queue, &cursor, &op)) {
		key = swab64(op.key);
		if (key >= sizeof(listed))
			continue;
		listed[key]++;
		/* Neither a cancel nor an arm may hide a timer that has yet to be listed. */
		if (key % 2)
			cancel(queue, op.key);
		else
			ARM(queue, .key = swab64(key + 100), .time_ns = HOUR);
	}
	KUNIT_EXPECT_NULL(test, memchr_inv(listed, 1, sizeof(listed)));
}

static void a_long_chain_changes_the_secret(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	unsigned int generation = queue->index.generation, listed = 0;
	struct twheel_op op;
	u64 cursor = 0, key;

	give_secret_away(queue);
	for (key = 0; key < TWHEEL_INDEX_LONG_CHAIN; key++)
		ARM(queue, .key = swab64(key), .time_ns = HOUR);
	KUNIT_EXPECT_EQ(test, queue->index.generation, generation);
	for (; listed < 5; listed++)
		list_one(queue, &cursor, &op);
	KUNIT_EXPECT_EQ(test, ARM(queue, .key = swab64(key), .time_ns = HOUR), TWHEEL_ABSENT);
	KUNIT_EXPECT_GT(test, queue->index.generation, generation);

	/* The listing starts again, since it must miss nothing. */
	for (listed = 0; list_one(queue, &cursor, &op);)
		listed++;
	KUNIT_EXPECT_EQ(test, listed, TWHEEL_INDEX_LONG_CHAIN + 1);
	for (key = 0; key <= TWHEEL_INDEX_LONG_CHAIN; key++)
		KUNIT_ASSERT_EQ(test, state_of(queue, swab64(key)), TWHEEL_PENDING);
}

/* A kernel thread goes on running, but the module sees what it would of a task that is dying. */
static void be_killed(void)
{
	allow_signal(SIGKILL);
	send_sig(SIGKILL, current, 1);
}

static void a_rehash_that_is_killed_is_finished_by_the_next_call(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	int armed, found;
	u64 key;

	give_secret_away(queue);
	for (key = 0; key < TWHEEL_INDEX_LONG_CHAIN; key++)
		ARM(queue, .key = swab64(key), .time_ns = HOUR);
	be_killed();
	armed = ARM(queue, .key = swab64(key), .time_ns = HOUR);
	found = state_of(queue, 0);
	flush_signals(current);
	KUNIT_EXPECT_EQ(test, armed, -EINTR);
	KUNIT_EXPECT_EQ(test, found, -EINTR);
	for (key = 0; key < TWHEEL_INDEX_LONG_CHAIN; key++)
		KUNIT_ASSERT_EQ(test, state_of(queue, swab64(key)), TWHEEL_PENDING);
	KUNIT_EXPECT_EQ(test, state_of(queue, swab64(key)), TWHEEL_ABSENT);
}

struct holder {
	struct work_struct work;
	struct twheel_queue *queue;
	struct completion locked, done;
};

static void hold_mutex(struct work_struct *work)
{
	struct holder *holder = container_of(work, struct holder, work);

	mutex_lock(&holder->queue->mutex);
	complete(&holder->locked);
	wait_for_completion(&holder->done);
	mutex_unlock(&holder->queue->mutex);
}

static void a_wait_for_the_mutex_can_be_killed(struct kunit *test)
{
	struct holder holder = { .queue = test->priv };
	struct twheel_config config = {};
	struct twheel_info info;
	struct twheel_op op;
	u64 cursor = 0;

	init_completion(&holder.locked);
	init_completion(&holder.done);
	INIT_WORK_ONSTACK(&holder.work, hold_mutex);
	schedule_work(&holder.work);
	wait_for_completion(&holder.locked);
	be_killed();
	KUNIT_EXPECT_EQ(test, cancel(holder.queue, 0), -EINTR);
	KUNIT_EXPECT_EQ(test, state_of(holder.queue, 0), -EINTR);
	KUNIT_EXPECT_EQ(test, list_one(holder.queue, &cursor, &op), -EINTR);
	KUNIT_EXPECT_EQ(test, twheel_queue_info(holder.queue, &info), -EINTR);
	KUNIT_EXPECT_EQ(test, twheel_queue_configure(holder.queue, &config), -EINTR);
	flush_signals(current);
	complete(&holder.done);
	flush_work(&holder.work);
	destroy_work_on_stack(&holder.work);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(survivors_keep_their_events_deadlines_and_listing),
	KUNIT_CASE(timers_fill_the_pool_in_order_and_find_their_queue),
	KUNIT_CASE(timers_of_one_hash_are_listed_once_each),
	KUNIT_CASE(a_long_chain_changes_the_secret),
	KUNIT_CASE(a_rehash_that_is_killed_is_finished_by_the_next_call),
	KUNIT_CASE(a_wait_for_the_mutex_can_be_killed),
	{},
};

static struct kunit_suite memory_suite = {
	.name = "twheel_memory",
	.init = open_queue,
	.exit = close_queue,
	.test_cases = cases,
};

kunit_test_suite(memory_suite);
