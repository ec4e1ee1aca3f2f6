// SPDX-License-Identifier: MIT
/* The manual clock, under queues, tables and schedulers. */
#include "support.h"

#define DAY (24 * HOUR)
#define NEW_YEAR (1767225600 * SEC) /* of 2026 */

static struct twheel *open_on(struct twheel_manual *manual)
{
	struct twheel *queue;

	CHECK_EQ(twheel_manual_open(&queue, manual), 0);
	return queue;
}

static void advance(struct twheel_manual *manual, int64_t by_ns)
{
	CHECK_EQ(twheel_manual_advance(manual, by_ns), 0);
}

static void check_due_in(struct twheel_manual *manual, struct twheel *queue, int64_t delay_ns,
			 uint64_t key)
{
	struct twheel_event event;

	CHECK_EQ(twheel_due_in(queue), delay_ns);
	advance(manual, delay_ns - 1);
	CHECK(!readable(twheel_fd(queue), 0));
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
	advance(manual, 1);
	CHECK(readable(twheel_fd(queue), 0));
	CHECK_EQ(twheel_due_in(queue), 0);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 1);
	CHECK_EQ(event.key, key);
	CHECK_EQ(event.deadline_ns, twheel_queue_now(queue, event.clock));
	CHECK(!readable(twheel_fd(queue), 0));
}

TEST(manual_clock_moves_only_when_told)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR), *other;
	struct twheel *queue = open_on(manual), *real = open_queue();
	int64_t real_ns = monotonic_now();
	struct twheel_event event;

	CHECK_EQ(twheel_arm(queue, 1, 0, MS), TWHEEL_ABSENT);
	CHECK_EQ(twheel_read(queue, &event, 1, 10 * MS), 0);
	CHECK_EQ(twheel_manual_now(manual, CLOCK_MONOTONIC), SEC);
	advance(manual, DAY);
	CHECK_EQ(twheel_manual_step(manual, -HOUR), 0);
	CHECK_EQ(twheel_queue_now(queue, CLOCK_BOOTTIME), SEC + DAY);
	CHECK_EQ(twheel_queue_now(queue, CLOCK_REALTIME), NEW_YEAR + 23 * HOUR);
	CHECK_GE(twheel_queue_now(real, CLOCK_MONOTONIC), real_ns + 10 * MS);
	CHECK_LE(twheel_now(CLOCK_MONOTONIC), real_ns + HOUR);

	CHECK_EQ(twheel_manual_advance(manual, -1), -EINVAL);
	CHECK_EQ(twheel_manual_advance(manual, TWHEEL_NEVER), -EINVAL);
	CHECK_EQ(twheel_manual_step(manual, INT64_MIN), -EINVAL);
	CHECK_EQ(twheel_manual_now(manual, CLOCK_TAI), -EINVAL);
	CHECK_EQ(twheel_queue_now(real, CLOCK_TAI), -EINVAL);
	CHECK_EQ(twheel_manual_new(&other, -1), -EINVAL);
	/* The queue keeps the clock. */
	twheel_manual_free(manual);
	twheel_manual_free(NULL);
	CHECK_EQ(twheel_queue_now(queue, CLOCK_MONOTONIC), SEC + DAY);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 1);
	twheel_close(queue);
	twheel_close(real);
}

TEST(manual_queue_is_readable_at_each_deadline_and_not_before)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR);
	struct twheel_op wall = twheel_op_arm_at(3, 0, CLOCK_REALTIME, NEW_YEAR + 400 * DAY);
	struct twheel *queue = open_on(manual);
	struct twheel_event event;

	CHECK_EQ(twheel_due_in(queue), TWHEEL_NEVER);
	CHECK_EQ(twheel_arm(queue, 1, 0, 7 * MS), TWHEEL_ABSENT);
	CHECK_EQ(twheel_arm(queue, 2, 0, 30 * MINUTE), TWHEEL_ABSENT);
	CHECK_EQ(twheel_apply(queue, &wall), TWHEEL_ABSENT);
	check_due_in(manual, queue, 7 * MS, 1);
	CHECK_EQ(twheel_manual_step(manual, -DAY), 0);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
	check_due_in(manual, queue, 30 * MINUTE - 7 * MS, 2);
	check_due_in(manual, queue, 401 * DAY - 30 * MINUTE, 3);
	CHECK_EQ(twheel_due_in(queue), TWHEEL_NEVER);
	twheel_close(queue);
	twheel_manual_free(manual);
}

TEST(manual_clock_also_drives_batches_cells_and_tables)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR);
	struct twheel_op op = twheel_op_arm(1, 0, HOUR);
	struct twheel *queue = open_on(manual);
	struct twheel_table *table;
	struct twheel_batch *batch;
	struct twheel_event event;
	struct twheel_cell cell;

	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .cells = 1 }), 0);
	CHECK_EQ(twheel_batch_new(&batch, queue), 0);
	CHECK_EQ(twheel_batch_add(batch, &op), 0);
	advance(manual, MINUTE);
	CHECK_EQ(twheel_batch_flush(batch), 0);
	check_due_in(manual, queue, 59 * MINUTE, 1);

	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	CHECK_EQ(twheel_cell_reset(queue, &cell, &op), TWHEEL_ABSENT);
	twheel_cell_touch(&cell, twheel_queue_now(queue, CLOCK_MONOTONIC) + 2 * HOUR);
	advance(manual, HOUR);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
	check_due_in(manual, queue, HOUR, 1);

	CHECK_EQ(twheel_manual_table_open(&table, manual, CLOCK_REALTIME, 1000), 0);
	CHECK_EQ(twheel_table_arm(table, 5, NEW_YEAR + DAY), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, 6, NEW_YEAR + 4 * HOUR), TWHEEL_ABSENT);
	check_due_in(manual, twheel_table_queue(table), HOUR, 6);
	check_due_in(manual, twheel_table_queue(table), 20 * HOUR, 5);
	twheel_table_close(table);
	twheel_batch_free(batch);
	twheel_close(queue);
	twheel_manual_free(manual);
}

TEST(manual_snapshot_is_restored_as_after_a_reboot)
{
	struct twheel_manual *before = new_manual(NEW_YEAR),
			     *after = new_manual(NEW_YEAR + 2 * DAY);
	struct twheel *saved = open_on(before), *restored = open_on(after);

	enter_scratch_directory();
	advance(before, DAY);
	CHECK_EQ(twheel_arm(saved, 1, 0, DAY + HOUR), TWHEEL_ABSENT);
	CHECK_EQ(twheel_save(saved, "timers", NULL, 0), 1);
	CHECK_EQ(twheel_restore(restored, "timers", 0, NULL, 0), 1);
	check_due_in(after, restored, HOUR, 1);
	twheel_close(saved);
	twheel_close(restored);
	twheel_manual_free(before);
	twheel_manual_free(after);
}

static uint64_t fingerprint;

static void note(uint64_t value)
{
	fingerprint = fingerprint * 1000003 + value;
}

static void note_task(struct twheel_sched *sched, const struct twheel_task *task)
{
	note(task->handle);
}

static uint64_t play(void)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);
	struct twheel *queues[2] = { open_on(manual) };
	struct twheel_table *table;
	struct twheel_event event;

	CHECK_EQ(twheel_manual_table_open(&table, manual, CLOCK_MONOTONIC, 5000), 0);
	queues[1] = twheel_table_queue(table);
	fingerprint = 0;
	test_seed(1);
	for (int i = 0; i < 5000; i++) {
		int64_t delay_ns = test_random() % 20 * MINUTE;
		int clock = all_clocks[i % CLOCK_COUNT];

		CHECK_GE(twheel_arm(queues[0], test_random(), 0, delay_ns), 0);
		CHECK_GE(twheel_table_arm(table, i,
					  twheel_manual_now(manual, CLOCK_MONOTONIC) + delay_ns),
			 0);
		CHECK_EQ(twheel_sched_at(sched, clock, twheel_manual_now(manual, clock) + delay_ns,
					 note_task, NULL, NULL),
			 0);
		if (i % 500 < 499)
			continue;
		advance(manual, 7 * MINUTE);
		CHECK_GE(twheel_sched_dispatch(sched, 0), 1);
		for (int j = 0; j < 2; j++)
			while (twheel_read(queues[j], &event, 1, 0) == 1)
				note(event.key);
	}
	twheel_table_close(table);
	twheel_close(queues[0]);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
	return fingerprint;
}

TEST(manual_run_gives_the_same_order_every_time)
{
	uint64_t first = play();

	CHECK(first);
	CHECK_EQ(play(), first);
}

static void expire_ties(struct twheel_event *events, int count)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR);
	struct twheel_table *table;

	CHECK_EQ(twheel_manual_table_open(&table, manual, CLOCK_MONOTONIC, count), 0);
	for (int i = 0; i < count; i++)
		CHECK_EQ(twheel_table_arm(table, i, 2 * SEC), TWHEEL_ABSENT);
	advance(manual, SEC);
	CHECK_EQ(twheel_read(twheel_table_queue(table), events, count, 0), count);
	twheel_table_close(table);
	twheel_manual_free(manual);
}

TEST(manual_table_order_does_not_depend_on_earlier_tables)
{
	struct twheel_event first[21], again[ARRAY_SIZE(first)];

	expire_ties(first, ARRAY_SIZE(first));
	for (int run = 0; run < 40; run++) {
		expire_ties(again, ARRAY_SIZE(again));
		for (size_t i = 0; i < ARRAY_SIZE(first); i++)
			CHECK_EQ(again[i].key, first[i].key);
	}
}

static void check_turn(struct twheel_sched *sched, const struct twheel_task *task)
{
	static intptr_t turn;

	CHECK_EQ((uintptr_t)task->arg, turn++);
}

TEST(manual_ties_run_as_scheduled_across_clocks)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_LOOP);

	for (intptr_t i = 0; i < 30; i++) {
		int clock = all_clocks[i % CLOCK_COUNT];

		CHECK_EQ(twheel_sched_at(sched, clock, twheel_manual_now(manual, clock) + HOUR,
					 check_turn, (void *)i, NULL),
			 0);
	}
	CHECK_EQ(twheel_due_in(twheel_sched_queue(sched)), HOUR);
	advance(manual, HOUR);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 30);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
}

static void *take_one(void *sched)
{
	struct twheel_task task;

	CHECK_EQ(twheel_sched_take(sched, &task, 1, PATIENCE), 1);
	return NULL;
}

TEST(manual_advance_wakes_a_worker_and_a_taker)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_THREAD);
	struct twheel_sched *delays = new_manual_sched(manual, TWHEEL_SCHED_DELAY_QUEUE);
	pthread_t taker = start_thread(take_one, delays);
	int ran = 0;

	CHECK_EQ(twheel_sched_after(sched, DAY, count_up_task, &ran, NULL), 0);
	CHECK_EQ(twheel_sched_put(delays, DAY, NULL, NULL), 0);
	advance(manual, DAY - 1);
	sleep_for(20 * MS);
	CHECK_EQ(twheel_sched_count(sched) + twheel_sched_count(delays), 2);
	advance(manual, 1);
	wait_for_count(&ran, 1);
	join_thread(taker);
	twheel_sched_free(sched);
	twheel_sched_free(delays);
	twheel_manual_free(manual);
}

struct hourly {
	struct twheel_manual *manual;
	struct twheel_sched *sched;
	bool takes;
	int64_t last_ns;
};

static void note_firing(struct twheel_sched *sched, const struct twheel_task *task)
{
	((struct hourly *)task->arg)->last_ns = task->deadline_ns;
}

/* Serves what is due, and returns the deadline that ran, or 0. */
static int64_t serve(struct hourly *hourly)
{
	struct twheel_task task;

	hourly->last_ns = 0;
	if (!hourly->takes)
		CHECK_GE(twheel_sched_dispatch(hourly->sched, 0), 0);
	else if (twheel_sched_take(hourly->sched, &task, 1, 0) == 1)
		note_firing(hourly->sched, &task);
	return hourly->last_ns;
}

static int64_t next_firing(struct hourly *hourly)
{
	do
		advance(hourly->manual, twheel_due_in(twheel_sched_queue(hourly->sched)));
	while (!serve(hourly));
	CHECK_EQ(hourly->last_ns, twheel_manual_now(hourly->manual, CLOCK_REALTIME));
	return hourly->last_ns;
}

static int64_t set_wall_clock(struct hourly *hourly, int64_t to_ns)
{
	int64_t by_ns = to_ns - twheel_manual_now(hourly->manual, CLOCK_REALTIME);

	CHECK_EQ(twheel_manual_step(hourly->manual, by_ns), 0);
	CHECK(readable(twheel_sched_fd(hourly->sched), 0));
	return serve(hourly);
}

static void check_wrong_clocks(enum twheel_sched_mode mode)
{
	const int64_t far_ns = NEW_YEAR + 3652 * DAY;
	struct twheel_cron *cron = parse_cron("@hourly");
	struct hourly hourly = { .manual = new_manual(NEW_YEAR) };

	hourly.sched = new_manual_sched(hourly.manual, mode);
	hourly.takes = mode == TWHEEL_SCHED_DELAY_QUEUE;
	CHECK_EQ(twheel_sched_cron(hourly.sched, cron, hourly.takes ? NULL : note_firing, &hourly,
				   NULL),
		 0);
	for (int hour = 1; hour <= 10; hour++)
		CHECK_EQ(next_firing(&hourly), NEW_YEAR + hour * HOUR);

	/* Ten years ahead runs the firing of 11:00 early, and then six that are not due. */
	CHECK_EQ(set_wall_clock(&hourly, far_ns), NEW_YEAR + 11 * HOUR);
	for (int hour = 1; hour <= 6; hour++)
		CHECK_EQ(next_firing(&hourly), far_ns + hour * HOUR);
	CHECK_EQ(set_wall_clock(&hourly, NEW_YEAR + 10 * HOUR), 0);
	CHECK_EQ(next_firing(&hourly), NEW_YEAR + 12 * HOUR);

	/* Back over firings that have run. */
	CHECK_EQ(set_wall_clock(&hourly, NEW_YEAR + 2 * HOUR), 0);
	CHECK_EQ(next_firing(&hourly), NEW_YEAR + 13 * HOUR);

	/* After a small step back it waits, though 15:00 and 16:00 have not run. */
	CHECK_EQ(set_wall_clock(&hourly, NEW_YEAR + 16 * HOUR), NEW_YEAR + 14 * HOUR);
	CHECK_EQ(set_wall_clock(&hourly, NEW_YEAR + 13 * HOUR), 0);
	CHECK_EQ(next_firing(&hourly), NEW_YEAR + 17 * HOUR);

	/* The ten years pass. */
	CHECK_EQ(set_wall_clock(&hourly, far_ns - 1), NEW_YEAR + 18 * HOUR);
	CHECK_EQ(next_firing(&hourly), far_ns);
	CHECK_EQ(next_firing(&hourly), far_ns + 7 * HOUR);
	twheel_sched_free(hourly.sched);
	twheel_manual_free(hourly.manual);
	twheel_cron_free(cron);
}

TEST(manual_cron_resumes_after_a_wrong_clock_and_repeats_nothing)
{
	check_wrong_clocks(TWHEEL_SCHED_LOOP);
	check_wrong_clocks(TWHEEL_SCHED_DELAY_QUEUE);
}

static void use_inherited(void *manual)
{
	struct twheel *queue;

	CHECK_EQ(twheel_manual_advance(manual, HOUR), -ECHILD);
	CHECK_EQ(twheel_manual_open(&queue, manual), -ECHILD);
	twheel_manual_free(manual);
}

TEST(manual_clock_refuses_a_forked_child)
{
	struct twheel_manual *manual = new_manual(NEW_YEAR);
	struct twheel *queue = open_on(manual);

	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	CHECK(passes_in_child(use_inherited, manual));
	check_due_in(manual, queue, HOUR, 1);
	twheel_close(queue);
	twheel_manual_free(manual);
}
