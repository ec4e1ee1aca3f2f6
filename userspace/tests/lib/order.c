// SPDX-License-Identifier: MIT
/* Timers that are armed together for one instant are read in that order. */
#include "support.h"

/* Not in the order of the numbers, which a walk through memory would also give. */
static uint32_t number_of(uint32_t place, uint32_t count)
{
	return place * 7ULL % count;
}

static void expect_in_order(struct twheel *queue, uint32_t count)
{
	struct twheel_event events[256];

	for (uint32_t place = 0; place < count;) {
		int got = twheel_read(queue, events, ARRAY_SIZE(events), PATIENCE);

		CHECK_GE(got, 1);
		for (int i = 0; i < got; i++)
			CHECK_EQ(events[i].key, number_of(place++, count));
	}
}

static void arm_together(struct twheel_table *table, uint32_t count, int64_t deadline)
{
	for (uint32_t place = 0; place < count; place++)
		CHECK_EQ(twheel_table_arm(table, number_of(place, count), deadline), TWHEEL_ABSENT);
}

/* The counts leave the inbox at odd places, and the last is enough for stripes. */
TEST(order_of_table_entries_for_one_instant_at_any_distance)
{
	static const uint32_t counts[] = { 8, 500, 101, 1500, 40000 };
	struct twheel_manual *manual;
	struct twheel_table *table;

	CHECK_EQ(twheel_manual_new(&manual, 0), 0);
	CHECK_EQ(twheel_manual_table_open(&table, manual, CLOCK_MONOTONIC, 40000), 0);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		for (int64_t delay = 20 * MS; delay < HOUR; delay *= 40) {
			arm_together(table, counts[i],
				     twheel_manual_now(manual, CLOCK_MONOTONIC) + delay);
			for (int step = 0; step < 4; step++) {
				CHECK_GE(twheel_due_in(twheel_table_queue(table)), 0);
				CHECK_EQ(twheel_manual_advance(manual, delay / 4), 0);
			}
			expect_in_order(twheel_table_queue(table), counts[i]);
			arm_together(table, counts[i],
				     twheel_manual_now(manual, CLOCK_MONOTONIC) + delay);
			for (int step = 0; step < 4; step++)
				CHECK_EQ(twheel_manual_advance(manual, delay / 4), 0);
			expect_in_order(twheel_table_queue(table), counts[i]);
		}
	}
	twheel_table_close(table);
	twheel_manual_free(manual);
}

TEST(order_of_keyed_timers_for_one_instant_survives_cancels)
{
	const uint32_t count = 30;
	struct twheel *queue = open_queue();
	struct twheel_op ops[3 * 30];

	/* One call, so one instant. Every other timer is cancelled again. */
	for (uint32_t place = 0; place < count; place++) {
		ops[2 * place] = twheel_op_arm(number_of(place, count), 0, 1500 * MS);
		ops[2 * place + 1] = twheel_op_arm(count + place, 0, 1500 * MS);
		ops[2 * count + place] = twheel_op_cancel(count + place);
	}
	CHECK_EQ(twheel_apply_many(queue, ops, ARRAY_SIZE(ops), NULL), ARRAY_SIZE(ops));
	expect_in_order(queue, count);
	twheel_close(queue);
}

/* On the module, a queue that grows past 63 timers moves to another wheel. */
TEST(order_of_keyed_timers_for_one_instant_survives_growth)
{
	const uint32_t count = 200, used = 60;
	struct twheel *queue = open_queue();
	struct twheel_op ops[200];

	/* The next timers then lie in memory in another order than they are armed in. */
	for (uint32_t key = 0; key < used; key++)
		CHECK_EQ(twheel_arm(queue, key, 0, HOUR), TWHEEL_ABSENT);
	for (uint32_t place = 0; place < used; place++)
		CHECK_EQ(twheel_cancel(queue, number_of(place, used)), TWHEEL_PENDING);
	for (uint32_t place = 0; place < count; place++)
		ops[place] = twheel_op_arm(number_of(place, count), 0, 1500 * MS);
	CHECK_EQ(twheel_apply_many(queue, ops, count, NULL), count);
	expect_in_order(queue, count);
	twheel_close(queue);
}
