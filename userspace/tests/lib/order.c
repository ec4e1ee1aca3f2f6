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

/* The counts leave the inbox at odd places, and the last is enough for stripes. */
TEST(order_of_table_entries_for_one_instant)
{
	static const uint32_t counts[] = { 8, 500, 101, 1500, 40000 };
	struct twheel_table *table;

	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, 40000, 0), 0);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		/* On a slow machine the deadline may pass first, so try again with a later one. */
		for (int64_t delay = 20 * MS;; delay *= 4) {
			int64_t deadline = monotonic_now() + delay;
			struct twheel_event event;

			for (uint32_t place = 0; place < counts[i]; place++)
				CHECK_EQ(twheel_table_arm(table, number_of(place, counts[i]),
							  deadline),
					 0);
			if (monotonic_now() < deadline)
				break;
			for (uint32_t place = 0; place < counts[i]; place++)
				CHECK_EQ(twheel_read(twheel_table_queue(table), &event, 1,
						     PATIENCE),
					 1);
		}
		expect_in_order(twheel_table_queue(table), counts[i]);
	}
	twheel_table_close(table);
}

TEST(order_of_keyed_timers_for_one_instant_survives_cancels)
{
	const uint32_t count = 30;
	struct twheel *queue = open_queue();
	struct twheel_op ops[3 * 30];

	/* One call, so one instant. Every other timer is cancelled again. */
	for (uint32_t place = 0; place < count; place++) {
		ops[2 * place] = twheel_op_arm(number_of(place, count), 0, 600 * MS);
		ops[2 * place + 1] = twheel_op_arm(count + place, 0, 600 * MS);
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
		ops[place] = twheel_op_arm(number_of(place, count), 0, 600 * MS);
	CHECK_EQ(twheel_apply_many(queue, ops, count, NULL), count);
	expect_in_order(queue, count);
	twheel_close(queue);
}
