// SPDX-License-Identifier: MIT
/* In each layer: a timer that is far off, one that is due, and one that has been delivered. */
#include "support.h"

TEST(prevent_on_a_queue_succeeds_until_the_event_is_read)
{
	struct twheel *queue = open_queue();

	CHECK_EQ(twheel_arm(queue, 1, 0, 0), TWHEEL_ABSENT);
	CHECK_EQ(next_event(queue).key, 1);
	CHECK_EQ(twheel_arm(queue, 2, 0, 0), TWHEEL_ABSENT);
	CHECK_EQ(twheel_arm(queue, 3, 0, HOUR), TWHEEL_ABSENT);
	for (uint64_t key = 1; key <= 3; key++) {
		CHECK_EQ(twheel_prevent(queue, key), key > 1);
		CHECK_EQ(twheel_prevent(queue, key), 0);
	}
	CHECK_EQ(timers_in(queue), 0);
	twheel_close(queue);
}

TEST(prevent_on_a_table_succeeds_until_the_event_is_read)
{
	struct twheel_table *table;

	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, 4, 0), 0);
	CHECK_EQ(twheel_table_arm(table, 1, 1), TWHEEL_ABSENT);
	CHECK_EQ(next_event(twheel_table_queue(table)).key, 1);
	CHECK_EQ(twheel_table_arm(table, 2, 1), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, 3, TWHEEL_NEVER), TWHEEL_ABSENT);
	for (uint32_t entry = 1; entry <= 3; entry++) {
		CHECK_EQ(twheel_prevent(table, entry), entry > 1);
		CHECK_EQ(twheel_prevent(table, entry), 0);
	}
	CHECK_EQ(twheel_prevent(table, 4), 0);
	twheel_table_close(table);
}

TEST(prevent_on_a_scheduler_succeeds_until_the_callback_begins)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	uint64_t handles[3];
	int ran = 0;

	CHECK_EQ(twheel_sched_after(sched, 0, count_run, &ran, &handles[0]), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 1);
	CHECK_EQ(twheel_sched_after(sched, 0, must_not_run, NULL, &handles[1]), 0);
	CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, &handles[2]), 0);
	for (int i = 0; i < 3; i++) {
		CHECK_EQ(twheel_prevent(sched, handles[i]), i > 0);
		CHECK_EQ(twheel_prevent(sched, handles[i]), 0);
	}
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 0);
	twheel_sched_free(sched);
}
