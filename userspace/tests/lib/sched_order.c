// SPDX-License-Identifier: MIT
/* Tasks run by deadline and then in the order scheduled, whatever their kind or their number. */
#include "support.h"

#define DAY (24 * HOUR)

/* Each task's argument is its number in the order scheduled. */
static struct twheel_task last;
static int ran;

static void check_order(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_GE(task->deadline_ns, last.deadline_ns);
	if (task->deadline_ns == last.deadline_ns)
		CHECK_THAT((uintptr_t)task->arg, >, (uintptr_t)last.arg);
	last = *task;
	ran++;
}

TEST(sched_order_of_a_one_shot_and_a_periodic_task_with_one_delay)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);

	for (intptr_t round = 0; round < 200; round++) {
		uint64_t periodic;

		last = (struct twheel_task){};
		ran = 0;
		for (intptr_t i = 0; i < 2; i++)
			CHECK_EQ((i + round) % 2 ? twheel_sched_every(sched, MS, HOUR, check_order,
								      (void *)i, &periodic) :
						   twheel_sched_after(sched, MS, check_order,
								      (void *)i, NULL),
				 0);
		while (ran < 2)
			CHECK_GE(twheel_sched_dispatch(sched, PATIENCE), 1);
		CHECK_EQ(twheel_sched_cancel(sched, periodic), TWHEEL_PENDING);
	}
	twheel_sched_free(sched);
}

static void schedule_and_cancel_a_million(struct twheel_sched *sched, int64_t due_ns)
{
	static uint64_t handles[1000000];

	for (size_t i = 0; i < ARRAY_SIZE(handles); i++)
		CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, due_ns, must_not_run, NULL,
					 &handles[i]),
			 0);
	for (size_t i = 0; i < ARRAY_SIZE(handles); i++)
		CHECK_EQ(twheel_sched_cancel(sched, handles[i]), TWHEEL_PENDING);
}

TEST(sched_scale_order_holds_after_a_million_cancels)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_task periodic = { .callback = check_order, .clock = CLOCK_MONOTONIC };
	int64_t start_ns = monotonic_now(), due_ns;

	/* A rehearsal shows how far off the deadline must be for the cancels to come before it. */
	schedule_and_cancel_a_million(sched, TWHEEL_NEVER);
	due_ns = monotonic_now() + (monotonic_now() - start_ns) * 3 / 2;
	schedule_and_cancel_a_million(sched, due_ns);
	periodic.deadline_ns = due_ns + 3 * MS;
	periodic.interval_ns = HOUR;
	CHECK_EQ(twheel_sched_add(sched, &periodic, NULL), 0);
	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, due_ns + MS, check_order, NULL, NULL), 0);
	while (ran < 2)
		CHECK_GE(twheel_sched_dispatch(sched, PATIENCE), 1);
	twheel_sched_free(sched);
}

static void serve_all(struct twheel_sched *sched, bool takes)
{
	struct twheel_task task;

	while (!twheel_due_in(twheel_sched_queue(sched))) {
		if (!takes)
			CHECK_GE(twheel_sched_dispatch_some(sched, 7, 0), 0);
		else if (twheel_sched_take(sched, &task, 1, 0) == 1)
			check_order(sched, &task);
	}
}

/* The clocks agree, so every task ties with hundreds of others, on all clocks and of all kinds. */
static void check_repeats_keep_their_place(bool takes)
{
	struct twheel_manual *manual = new_manual(SEC);
	struct twheel_sched *sched = new_manual_sched(manual, takes ? TWHEEL_SCHED_DELAY_QUEUE :
								      TWHEEL_SCHED_LOOP);
	struct twheel_cron *cron = parse_cron("*/2 * * * * ?");
	intptr_t number = 1;
	int expected = 0;

	last = (struct twheel_task){};
	ran = 0;
	for (int second = 2; second <= 13; second++) {
		for (int i = 0; i < 300; i++) {
			int period = test_random() % 5;
			struct twheel_task task = {
				.callback = takes ? NULL : check_order,
				.arg = (void *)number++,
				.clock = period == 4 ? CLOCK_REALTIME : all_clocks[i % CLOCK_COUNT],
				.deadline_ns = second * SEC,
				.interval_ns = period % 4 * SEC,
				.cron = period == 4 ? cron : NULL,
			};

			CHECK_EQ(twheel_sched_add(sched, &task, NULL), 0);
			expected += 1 + (task.cron ? 6 - second / 2 :
					 period	   ? (13 - second) / period :
						     0);
		}
		CHECK_EQ(twheel_manual_advance(manual, SEC), 0);
		serve_all(sched, takes);
	}
	CHECK_EQ(ran, expected);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
	twheel_cron_free(cron);
}

TEST(sched_order_of_ties_is_kept_by_tasks_that_repeat)
{
	check_repeats_keep_their_place(false);
	check_repeats_keep_their_place(true);
}

static void schedule_in_the_past(struct twheel_sched *sched, const struct twheel_task *task)
{
	uint64_t handle;

	for (intptr_t i = 1; i <= 1000; i++)
		CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 1 + i % 3, check_order, (void *)i,
					 &handle),
			 0);
	CHECK_EQ(twheel_sched_cancel(sched, handle), TWHEEL_PENDING);
}

TEST(sched_order_puts_a_callbacks_overdue_tasks_in_the_next_batch)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int others = 0;

	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 10, schedule_in_the_past, NULL, NULL), 0);
	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 20, count_run, &others, NULL), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 2);
	CHECK_EQ(others, 1);
	CHECK(readable(twheel_sched_fd(sched), 0));
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 999);
	twheel_sched_free(sched);
}

static void move_overdue_tasks(struct twheel_sched *sched, const struct twheel_task *task)
{
	uint64_t handle;

	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 1, must_not_run, NULL, &handle), 0);
	CHECK_EQ(twheel_sched_reset(sched, handle, HOUR), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 1, count_run, task->arg, &handle), 0);
	CHECK_EQ(twheel_sched_reset_at(sched, handle, CLOCK_BOOTTIME, 2), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_reset_at(sched, handle, CLOCK_MONOTONIC, 3), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 1, count_run, task->arg, &handle), 0);
	CHECK_EQ(twheel_sched_reset_at(sched, handle, CLOCK_MONOTONIC, 2), TWHEEL_PENDING);
}

TEST(sched_order_lets_a_task_that_waits_for_the_next_batch_be_reset)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int runs = 0;

	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 10, move_overdue_tasks, &runs, NULL), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 1);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 2);
	CHECK_EQ(runs, 2);
	CHECK_EQ(twheel_sched_count(sched), 1);
	twheel_sched_free(sched);
}

/* Lets the clock run to the next task, and returns its deadline. */
static int64_t take_next(struct twheel_manual *manual, struct twheel_sched *sched)
{
	struct twheel_task task;

	while (twheel_sched_take(sched, &task, 1, 0) != 1)
		CHECK_EQ(twheel_manual_advance(manual, twheel_due_in(twheel_sched_queue(sched))),
			 0);
	return task.deadline_ns;
}

TEST(sched_cron_after_a_step_back_does_as_the_manual_shows)
{
	struct twheel_manual *manual = new_manual(8 * HOUR);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_DELAY_QUEUE);
	struct twheel_cron *cron = parse_cron("@hourly");
	const int hours[] = { 9, 10, 6, 7, 8, 11 };

	CHECK_EQ(twheel_sched_cron(sched, cron, NULL, NULL, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(hours); i++) {
		if (i == 2)
			CHECK_EQ(twheel_manual_step(manual, -270 * MINUTE), 0);
		CHECK_EQ(take_next(manual, sched), hours[i] * HOUR);
	}
	twheel_sched_free(sched);
	twheel_manual_free(manual);
	twheel_cron_free(cron);
}

/* Each jump leaves a gap in the history, as a night's suspend or a step of the clock does. */
static void check_no_repeat_after_jumps(int (*jump)(struct twheel_manual *, int64_t))
{
	struct twheel_manual *manual = new_manual(DAY);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_DELAY_QUEUE);
	struct twheel_cron *cron = parse_cron("@hourly");
	bool has_run[32 * 24] = {};
	int64_t hour;

	CHECK_EQ(twheel_sched_cron(sched, cron, NULL, NULL, NULL), 0);
	for (int day = 0; day < 30; day++) {
		CHECK_EQ(jump(manual, DAY), 0);
		has_run[take_next(manual, sched) / HOUR] = true;
	}
	CHECK_EQ(twheel_manual_step(manual, -30 * DAY), 0);
	while ((hour = take_next(manual, sched) / HOUR) < 31 * 24)
		CHECK(!has_run[hour]);
	CHECK_LE(hour, 31 * 24 + 1);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
	twheel_cron_free(cron);
}

TEST(sched_cron_repeats_nothing_after_many_suspends_or_steps)
{
	check_no_repeat_after_jumps(twheel_manual_advance);
	check_no_repeat_after_jumps(twheel_manual_step);
}

TEST(sched_cron_that_first_ran_at_once_resumes_when_a_wrong_clock_is_put_right)
{
	struct twheel_manual *manual = new_manual(4000 * DAY);
	struct twheel_sched *sched = new_manual_sched(manual, TWHEEL_SCHED_DELAY_QUEUE);
	struct twheel_cron *cron = parse_cron("@hourly");
	struct twheel_task at_once = { .cron = cron, .clock = CLOCK_REALTIME, .deadline_ns = 1 };

	CHECK_EQ(twheel_sched_add(sched, &at_once, NULL), 0);
	CHECK_EQ(take_next(manual, sched), 1);
	CHECK_EQ(twheel_manual_step(manual, -3000 * DAY), 0);
	CHECK_EQ(take_next(manual, sched), 1000 * DAY + HOUR);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
	twheel_cron_free(cron);
}
