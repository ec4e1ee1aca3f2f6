// SPDX-License-Identifier: MIT
/* twheel_due_in() on the real clocks. */
#include "support.h"

/* For a timer that is due at @due_ns; it may be rounded up to a tick. */
static void check_due_at(const struct twheel *queue, int64_t due_ns)
{
	int64_t before_ns = monotonic_now(), left_ns = twheel_due_in(queue);

	CHECK_GE(left_ns, due_ns - monotonic_now());
	CHECK_LE(left_ns, due_ns - before_ns + 2 * MS);
}

TEST(due_in_tells_of_the_earliest_timer_on_any_clock)
{
	struct twheel *queue = open_queue();
	int64_t due_ns = monotonic_now() + 2 * HOUR;
	struct twheel_op op = twheel_op_arm_at(1, 0, CLOCK_MONOTONIC, due_ns);

	CHECK_EQ(twheel_due_in(queue), TWHEEL_NEVER);
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	check_due_at(queue, due_ns);
	op = twheel_op_arm_at(2, 0, CLOCK_REALTIME, twheel_now(CLOCK_REALTIME) + HOUR);
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	CHECK_GE(twheel_due_in(queue), HOUR - PATIENCE);
	CHECK_LE(twheel_due_in(queue), HOUR + MS);
	CHECK_EQ(twheel_arm(queue, 3, 0, 0), TWHEEL_ABSENT);
	CHECK_EQ(twheel_due_in(queue), 0);
	twheel_close(queue);
}

TEST(due_in_covers_a_schedulers_table_queue_batch_and_stop)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	const struct twheel *queue = twheel_sched_queue(sched);
	struct twheel_task task = { .callback = must_not_run, .clock = CLOCK_MONOTONIC };
	int ran = 0;

	CHECK_EQ(twheel_due_in(queue), TWHEEL_NEVER);
	for (int hours = 3; hours > 0; hours--) {
		task.deadline_ns = monotonic_now() + hours * HOUR;
		task.interval_ns = hours == 2 ? HOUR : 0;
		CHECK_EQ(twheel_sched_add(sched, &task, NULL), 0);
		check_due_at(queue, task.deadline_ns);
	}
	for (int i = 0; i < 2; i++)
		CHECK_EQ(twheel_sched_after(sched, 0, count_run, &ran, NULL), 0);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(twheel_due_in(queue), 0);
		CHECK_EQ(twheel_sched_dispatch_some(sched, 1, 0), 1);
	}
	check_due_at(queue, task.deadline_ns);
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), 3);
	CHECK_EQ(twheel_due_in(queue), 0);
	twheel_sched_free(sched);
}

TEST(due_in_drives_a_loop_that_only_sleeps)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int ran = 0;

	for (int i = 1; i <= 5; i++)
		CHECK_EQ(twheel_sched_after(sched, i * 20 * MS, count_run, &ran, NULL), 0);
	while (ran < 5) {
		int64_t left_ns = twheel_due_in(twheel_sched_queue(sched));

		CHECK_GE(left_ns, 0);
		CHECK_LE(left_ns, 101 * MS);
		sleep_for(left_ns);
		CHECK_GE(twheel_sched_dispatch(sched, 0), 0);
	}
	twheel_sched_free(sched);
}

TEST(due_in_is_exact_for_a_table_whose_deadlines_fall)
{
	int64_t due_ns = monotonic_now() + 9 * HOUR;
	struct twheel_table *table;

	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, 3000, 0), 0);
	CHECK_EQ(twheel_due_in(twheel_table_queue(table)), TWHEEL_NEVER);
	for (uint32_t entry = 0; entry < 3000; entry++) {
		due_ns -= 10 * MS;
		CHECK_EQ(twheel_table_arm(table, entry, due_ns), TWHEEL_ABSENT);
		if (entry % 7 == 6)
			check_due_at(twheel_table_queue(table), due_ns);
	}
	twheel_table_close(table);
}
