// SPDX-License-Identifier: MIT
#include "support.h"

static struct twheel_batch *new_batch(struct twheel *queue)
{
	struct twheel_batch *batch;

	CHECK_EQ(twheel_batch_new(&batch, queue), 0);
	return batch;
}

static void add(struct twheel_batch *batch, struct twheel_op op)
{
	CHECK_EQ(twheel_batch_add(batch, &op), 0);
}

TEST(batch_applies_nothing_until_it_is_flushed)
{
	struct twheel *queue = open_queue();
	struct twheel_batch *batch = new_batch(queue);

	CHECK_EQ(twheel_batch_flush(batch), 0);
	for (int key = 0; key < 5000; key++)
		add(batch, twheel_op_arm(key, 0, HOUR));
	add(batch, twheel_op_cancel(7));
	CHECK_EQ(twheel_batch_count(batch), 5001);
	CHECK_EQ(timers_in(queue), 0);
	CHECK_EQ(twheel_batch_flush(batch), 0);
	CHECK_EQ(twheel_batch_count(batch), 0);
	CHECK_EQ(timers_in(queue), 4999);

	add(batch, twheel_op_cancel(8));
	twheel_batch_free(batch);
	twheel_batch_free(NULL);
	CHECK_EQ(timers_in(queue), 4999);
	twheel_close(queue);
}

TEST(batch_delay_counts_from_when_it_was_added)
{
	struct twheel *queue = open_queue();
	struct twheel_batch *batch = new_batch(queue);

	for (size_t i = 0; i < ARRAY_SIZE(all_clocks); i++) {
		int clock = all_clocks[i] == CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
		struct twheel_op op = twheel_op_arm(1, 0, HOUR);
		int64_t before_ns = twheel_now(clock), after_ns;

		op.clock = all_clocks[i];
		add(batch, op);
		after_ns = twheel_now(clock);
		add(batch, twheel_op_arm(2, 0, TWHEEL_NEVER));
		sleep_for(5 * MS);
		CHECK_EQ(twheel_batch_flush(batch), 0);
		CHECK_EQ(twheel_get(queue, 1, &op), TWHEEL_PENDING);
		CHECK_EQ(op.clock, clock);
		CHECK_GE(op.time_ns, before_ns + HOUR);
		CHECK_LE(op.time_ns, after_ns + HOUR);
		CHECK_EQ(twheel_get(queue, 2, &op), TWHEEL_PENDING);
		CHECK_EQ(op.time_ns, TWHEEL_NEVER);
	}
	twheel_batch_free(batch);
	twheel_close(queue);
}

TEST(batch_keeps_what_a_failure_held_up)
{
	struct twheel *queue = open_configured((struct twheel_config){ .max_timers = 1 });
	struct twheel_batch *batch = new_batch(queue);
	struct twheel_op op;

	add(batch, twheel_op_arm(1, 0, HOUR));
	add(batch, twheel_op_arm(2, 0, HOUR));
	add(batch, twheel_op_cancel(1));
	CHECK_EQ(twheel_batch_flush(batch), -ENOSPC);
	CHECK_EQ(twheel_batch_flush(batch), -ENOSPC);
	CHECK_EQ(twheel_batch_count(batch), 2);
	CHECK_EQ(twheel_batch_pop(batch, &op), 1);
	CHECK_EQ(op.key, 2);
	add(batch, op);
	CHECK_EQ(twheel_batch_flush(batch), 0);
	CHECK_EQ(twheel_batch_pop(batch, &op), 0);
	CHECK_EQ(twheel_get(queue, 1, &op), TWHEEL_ABSENT);
	CHECK_EQ(twheel_get(queue, 2, &op), TWHEEL_PENDING);
	twheel_batch_free(batch);
	twheel_close(queue);
}

TEST(batch_may_be_longer_than_one_call)
{
	struct twheel *queue = open_queue();
	struct twheel_batch *batch = new_batch(queue);

	for (unsigned int i = 0; i < TWHEEL_MAX_BATCH; i++)
		add(batch, twheel_op_cancel(1));
	add(batch, twheel_op_arm(1, 0, HOUR));
	CHECK_EQ(twheel_batch_flush(batch), 0);
	CHECK_EQ(timers_in(queue), 1);
	twheel_batch_free(batch);
	twheel_close(queue);
}
