// SPDX-License-Identifier: MIT
/* The scheduler on the test's own thread. Deadlines in the past make one batch of many tasks. */
#include "support.h"

static uint64_t schedule_at(struct twheel_sched *sched, int64_t deadline_ns,
			    twheel_callback *callback, void *arg)
{
	uint64_t handle = 0;

	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, deadline_ns, callback, arg, &handle), 0);
	CHECK(handle);
	return handle;
}

static void copy_task(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_GE(twheel_now(task->clock), task->deadline_ns);
	*(struct twheel_task *)task->arg = *task;
}

TEST(sched_runs_a_task_on_each_clock)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_task ran, pending;
	uint64_t handle;

	for (size_t i = 0; i < ARRAY_SIZE(all_clocks); i++) {
		int64_t due_ns = twheel_now(all_clocks[i]) + 10 * MS;

		CHECK_EQ(twheel_sched_at(sched, all_clocks[i], due_ns, copy_task, &ran, &handle),
			 0);
		CHECK_EQ(twheel_sched_get(sched, handle, &pending), TWHEEL_PENDING);
		CHECK_EQ(pending.deadline_ns, due_ns);
		CHECK(readable(twheel_sched_fd(sched), PATIENCE));
		CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
		CHECK_EQ(ran.handle, handle);
		CHECK_EQ(ran.clock, all_clocks[i]);
		CHECK_EQ(ran.deadline_ns, due_ns);
		CHECK_EQ(twheel_sched_get(sched, handle, NULL), TWHEEL_EXPIRED);
		CHECK_EQ(twheel_sched_cancel(sched, handle), TWHEEL_EXPIRED);
		CHECK_EQ(twheel_sched_reset(sched, handle, 0), TWHEEL_EXPIRED);
		CHECK_EQ(twheel_sched_count(sched), 0);
	}
	twheel_sched_free(sched);
	twheel_sched_free(NULL);
}

TEST(sched_dispatch_times_out_and_is_interrupted)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int64_t start_ns = monotonic_now();

	CHECK_EQ(twheel_sched_after(sched, TWHEEL_NEVER, must_not_run, NULL, NULL), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 20 * MS), 0);
	CHECK_GE(monotonic_now(), start_ns + 20 * MS);
	keep_interrupting();
	CHECK_EQ(twheel_sched_dispatch(sched, TWHEEL_NEVER), -EINTR);
	twheel_sched_free(sched);
}

static void check_order(struct twheel_sched *sched, const struct twheel_task *task)
{
	static struct twheel_task last = { .deadline_ns = INT64_MIN };

	CHECK_GE(task->deadline_ns, last.deadline_ns);
	if (task->deadline_ns == last.deadline_ns)
		CHECK_THAT((uintptr_t)task->arg, >, (uintptr_t)last.arg);
	last = *task;
}

TEST(sched_batch_runs_by_deadline_then_as_scheduled)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);

	for (intptr_t i = 0; i < 3000; i++)
		schedule_at(sched, test_random() % 100, check_order, (void *)i);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 3000);
	twheel_sched_free(sched);
}

static void check_turn(struct twheel_sched *sched, const struct twheel_task *task)
{
	static intptr_t turn;

	CHECK_EQ((uintptr_t)task->arg, turn++);
}

TEST(sched_batch_is_ordered_across_clocks)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);

	for (intptr_t turn = 8; turn >= 0; turn--) {
		int clock = all_clocks[turn % 3];
		int64_t due_ns = twheel_now(clock) - (9 - turn) * HOUR;

		CHECK_EQ(twheel_sched_at(sched, clock, due_ns, check_turn, (void *)turn, NULL), 0);
	}
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 9);
	twheel_sched_free(sched);
}

static void check_not_overtaken(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_GE(task->deadline_ns, *(int64_t *)task->arg);
	*(int64_t *)task->arg = task->deadline_ns;
	twheel_sched_cancel(sched, task->handle);
}

/* The loop does not sleep, so that the tick often comes in the middle of a dispatch. */
TEST(sched_repeating_task_does_not_overtake_one_of_its_tick)
{
	struct twheel_sched *sched;
	int64_t last_ns = 0;

	CHECK_EQ(twheel_sched_new(&sched, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_PROCESS, NULL), 0);
	for (int round = 0; round < 50; round++) {
		struct twheel_task repeating = {
			.callback = check_not_overtaken,
			.arg = &last_ns,
			.clock = CLOCK_MONOTONIC,
			.deadline_ns = (monotonic_now() / MS + 2) * MS,
			.interval_ns = HOUR,
		};

		schedule_at(sched, repeating.deadline_ns - 1, check_not_overtaken, &last_ns);
		CHECK_EQ(twheel_sched_add(sched, &repeating, NULL), 0);
		while (twheel_sched_count(sched))
			CHECK_GE(twheel_sched_dispatch(sched, 0), 0);
	}
	twheel_sched_free(sched);
}

static void meddle(struct twheel_sched *sched, const struct twheel_task *task)
{
	const uint64_t *later = task->arg;

	CHECK_EQ(twheel_sched_cancel(sched, later[0]), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_cancel_sync(sched, later[1]), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_reset(sched, later[2], HOUR), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_cancel_sync(sched, task->handle), TWHEEL_EXPIRED);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), -EALREADY);
	/* Enough to move the slots. */
	for (int i = 0; i < 500; i++)
		CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, NULL), 0);
}

TEST(sched_callback_cancels_and_resets_later_ones_of_its_batch)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	uint64_t later[3];
	int ran = 0;

	later[0] = schedule_at(sched, 2, must_not_run, NULL);
	CHECK_EQ(twheel_sched_every(sched, 0, 1, must_not_run, NULL, &later[1]), 0);
	later[2] = schedule_at(sched, 2, must_not_run, NULL);
	schedule_at(sched, 3, count_run, &ran);
	schedule_at(sched, 1, meddle, later);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 2);
	CHECK_EQ(ran, 1);
	/* The in-process back end may still have a wake-up booked. */
	sleep_for(10 * MS);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 0);
	CHECK(!readable(twheel_sched_fd(sched), 10 * MS));
	CHECK_EQ(twheel_sched_get(sched, later[0], NULL), TWHEEL_CANCELLED);
	CHECK_EQ(twheel_sched_get(sched, later[2], NULL), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_count(sched), 501);
	twheel_sched_free(sched);
}

static void retry_twice(struct twheel_sched *sched, const struct twheel_task *task)
{
	if (++*(int *)task->arg < 3)
		CHECK_EQ(twheel_sched_reset(sched, task->handle, 0), TWHEEL_PENDING);
}

TEST(sched_callback_resets_its_own_task_into_the_next_batch)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int runs = 0;
	uint64_t handle = schedule_at(sched, 0, retry_twice, &runs);

	for (int i = 0; i < 3; i++) {
		CHECK_EQ(twheel_sched_get(sched, handle, NULL), TWHEEL_PENDING);
		CHECK_EQ(twheel_sched_dispatch(sched, 0), 1);
	}
	CHECK_EQ(twheel_sched_get(sched, handle, NULL), TWHEEL_EXPIRED);
	twheel_sched_free(sched);
}

TEST(sched_reset_moves_a_task_both_ways)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int64_t due_ns = twheel_now(CLOCK_REALTIME) + 10 * MS;
	struct twheel_task ran;
	uint64_t handle = schedule_at(sched, 0, copy_task, &ran);

	CHECK_EQ(twheel_sched_reset(sched, handle, HOUR), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_dispatch(sched, 5 * MS), 0);
	CHECK_EQ(twheel_sched_reset_at(sched, handle, CLOCK_REALTIME, due_ns), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
	CHECK_EQ(ran.deadline_ns, due_ns);
	twheel_sched_free(sched);
}

TEST(sched_periodic_task_stays_on_its_grid)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_task ran, next;
	uint64_t handle;

	CHECK_EQ(twheel_sched_every(sched, -35 * MS, 10 * MS, copy_task, &ran, &handle), 0);
	for (int i = 0; i < 6; i++) {
		CHECK_EQ(twheel_sched_get(sched, handle, &next), TWHEEL_PENDING);
		if (i)
			CHECK_EQ(next.deadline_ns, ran.deadline_ns + (ran.overruns + 1) * 10 * MS);
		CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
		CHECK_EQ(ran.deadline_ns, next.deadline_ns);
		CHECK_GE(ran.overruns, i ? 0 : 3);
	}
	CHECK_EQ(twheel_sched_cancel(sched, handle), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_dispatch(sched, 30 * MS), 0);
	twheel_sched_free(sched);
}

static void dawdle(struct twheel_sched *sched, const struct twheel_task *task)
{
	sleep_for(30 * MS);
}

TEST(sched_periods_missed_within_a_batch_are_counted_once)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_task ran, first;

	schedule_at(sched, 0, dawdle, NULL);
	CHECK_EQ(twheel_sched_every(sched, 0, 10 * MS, copy_task, &ran, NULL), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 2);
	first = ran;
	CHECK_GE(first.overruns, 3);
	CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
	CHECK_EQ(ran.deadline_ns, first.deadline_ns + (first.overruns + 1) * 10 * MS);
	twheel_sched_free(sched);
}

TEST(sched_tiny_periods_run_once_a_batch)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int ran = 0;

	for (int i = 0; i < 3000; i++)
		CHECK_EQ(twheel_sched_every(sched, 0, 1, count_run, &ran, NULL), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 3000);
	CHECK_EQ(twheel_sched_count(sched), 3000);
	twheel_sched_free(sched);
}

TEST(sched_cron_fires_when_its_expression_says)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_cron *cron = parse_cron("* * * * * ?");
	int64_t last_ns = twheel_now(CLOCK_REALTIME);
	struct twheel_task ran;
	uint64_t handle;

	CHECK_EQ(twheel_sched_cron(sched, cron, copy_task, &ran, &handle), 0);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
		CHECK_EQ(ran.clock, CLOCK_REALTIME);
		CHECK_EQ(ran.deadline_ns % TWHEEL_SEC, 0);
		CHECK_THAT(ran.deadline_ns, >, last_ns);
		last_ns = ran.deadline_ns;
	}
	CHECK_EQ(twheel_sched_cancel(sched, handle), TWHEEL_PENDING);
	twheel_cron_free(cron);
	twheel_sched_free(sched);
}

TEST(sched_cron_runs_now_if_reset_and_ends_with_its_last_firing)
{
	struct twheel_cron *far = parse_cron("0 0 0 1 1 ? 2099");
	struct twheel_cron *over = parse_cron("0 0 0 1 1 ? 2001");
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_task ran, next;
	uint64_t handle;

	CHECK_EQ(twheel_sched_cron(sched, over, copy_task, &ran, NULL), -ERANGE);
	CHECK_EQ(twheel_sched_cron(sched, far, copy_task, &ran, &handle), 0);
	CHECK_EQ(twheel_sched_reset(sched, handle, 0), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 1);
	CHECK_EQ(twheel_sched_get(sched, handle, &next), TWHEEL_PENDING);
	CHECK_EQ(next.deadline_ns, 4070908800 * TWHEEL_SEC);

	next.cron = over;
	next.deadline_ns = twheel_cron_next(over, 0);
	CHECK_EQ(twheel_sched_add(sched, &next, &handle), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 1);
	CHECK_EQ(twheel_sched_get(sched, handle, NULL), TWHEEL_EXPIRED);
	twheel_sched_free(sched);
	twheel_cron_free(far);
	twheel_cron_free(over);
}

TEST(sched_stale_handles_are_harmless_and_long_remembered)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int ran = 0;
	uint64_t expired = schedule_at(sched, 0, count_run, &ran);
	uint64_t cancelled = schedule_at(sched, 0, must_not_run, NULL);
	const uint64_t forged[] = { 0, 1ULL << 32, expired + (7ULL << 32), 12345, UINT64_MAX };

	CHECK_EQ(twheel_sched_cancel(sched, cancelled), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 1);
	for (size_t i = 0; i < ARRAY_SIZE(forged); i++)
		CHECK_EQ(twheel_sched_cancel_sync(sched, forged[i]), TWHEEL_ABSENT);
	for (int i = 0; i < 35000; i++) {
		uint64_t handle = schedule_at(sched, TWHEEL_NEVER, must_not_run, NULL);
		int first = twheel_sched_cancel(sched, expired);
		int second = twheel_sched_reset(sched, cancelled, 0);

		CHECK(first == TWHEEL_EXPIRED || (i >= 32768 && first == TWHEEL_ABSENT));
		CHECK(second == TWHEEL_CANCELLED || (i >= 32768 && second == TWHEEL_ABSENT));
		CHECK_EQ(twheel_sched_cancel(sched, handle), TWHEEL_PENDING);
	}
	CHECK_EQ(twheel_sched_get(sched, expired, NULL), TWHEEL_ABSENT);
	twheel_sched_free(sched);
}

static void take_the_last_place(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, NULL), 0);
	CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, NULL), -ENOSPC);
	CHECK_EQ(twheel_sched_reset(sched, task->handle, HOUR), -ENOSPC);
}

TEST(sched_has_its_own_resolution_and_cap)
{
	struct twheel_config config = { .resolution_ns = 50 * MS, .max_timers = 11 };
	int64_t boundary_ns = (monotonic_now() / (50 * MS) + 20) * 50 * MS;
	struct twheel_sched *sched;
	int ran = 0;

	CHECK_EQ(twheel_sched_new(&sched, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_BEST, &config), 0);
	schedule_at(sched, boundary_ns - 49 * MS, count_run, &ran);
	CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
	CHECK_GE(monotonic_now(), boundary_ns);
	for (int i = 0; i < 11; i++)
		schedule_at(sched, i, i ? count_run : take_the_last_place, &ran);
	CHECK_EQ(twheel_sched_after(sched, 0, must_not_run, NULL, NULL), -ENOSPC);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 11);
	CHECK_EQ(twheel_sched_count(sched), 1);
	twheel_sched_free(sched);
}

TEST(sched_has_a_fine_resolution_for_every_kind_of_task)
{
	struct twheel_config config = { .resolution_ns = 20 * USEC, .flags = TWHEEL_CONFIG_FINE };
	struct twheel_manual *manual = new_manual(0);
	struct twheel_sched *sched;
	int ran = 0;

	CHECK_EQ(twheel_manual_sched_new(&sched, manual, TWHEEL_SCHED_LOOP, &config), 0);
	CHECK_EQ(twheel_sched_after(sched, 30 * USEC, count_up_task, &ran, NULL), 0);
	CHECK_EQ(twheel_sched_every(sched, 30 * USEC, HOUR, count_up_task, &ran, NULL), 0);
	CHECK_EQ(twheel_manual_advance(manual, 39 * USEC), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 0);
	CHECK_EQ(twheel_manual_advance(manual, USEC), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 2);
	twheel_sched_free(sched);
	twheel_manual_free(manual);
}

TEST(sched_refuses_bad_arguments)
{
	struct twheel_config coarse = { .resolution_ns = 2 * HOUR }, cells = { .cells = 1 };
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP), *other;
	struct twheel_task task = { .callback = must_not_run, .interval_ns = -1 };
	int descriptors = entries_in("/proc/self/fd");

	CHECK_EQ(twheel_sched_new(&other, 3, TWHEEL_BACKEND_BEST, NULL), -EINVAL);
	CHECK_EQ(twheel_sched_new(&other, TWHEEL_SCHED_LOOP, 3, NULL), -EINVAL);
	CHECK_EQ(twheel_sched_new(&other, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_BEST, &coarse),
		 -EINVAL);
	CHECK_EQ(twheel_sched_new(&other, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_BEST, &cells), -EINVAL);
	CHECK_EQ(entries_in("/proc/self/fd"), descriptors);
	CHECK_EQ(twheel_sched_add(sched, &task, NULL), -EINVAL);
	task = (struct twheel_task){ .callback = must_not_run, .reserved = 1 };
	CHECK_EQ(twheel_sched_add(sched, &task, NULL), -EINVAL);
	CHECK_EQ(twheel_sched_at(sched, 256 + CLOCK_MONOTONIC, 0, must_not_run, NULL, NULL),
		 -EINVAL);
	CHECK_EQ(twheel_sched_reset_at(sched, 1, CLOCK_TAI, 0), -EINVAL);
	CHECK_EQ(twheel_sched_every(sched, 0, 0, must_not_run, NULL, NULL), -EINVAL);
	CHECK_EQ(twheel_sched_cron(sched, NULL, must_not_run, NULL, NULL), -EINVAL);
	CHECK_EQ(twheel_sched_put(sched, 0, NULL, NULL), -EINVAL);
	CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), -EINVAL);
	CHECK_EQ(twheel_sched_peek(sched, &task), -EINVAL);
	CHECK_EQ(twheel_sched_count(sched), 0);
	twheel_sched_free(sched);
}

static void move_to(const struct twheel_task *task, void *other)
{
	static int64_t last_ns;

	CHECK_THAT(task->deadline_ns, >, last_ns);
	last_ns = task->deadline_ns;
	CHECK_EQ(twheel_sched_add(other, task, NULL), 0);
}

static void stop_and_move(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_EQ(twheel_sched_stop(sched, move_to, task->arg), 4);
	CHECK_EQ(twheel_sched_reset(sched, task->handle, 0), -ESHUTDOWN);
}

TEST(sched_stop_from_a_callback_hands_back_the_rest_of_the_batch)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_sched *other = new_sched(TWHEEL_SCHED_LOOP);
	int ran = 0;
	uint64_t handle = schedule_at(sched, 3, count_run, &ran);

	schedule_at(sched, TWHEEL_NEVER, must_not_run, NULL);
	schedule_at(sched, 2, count_run, &ran);
	schedule_at(sched, 1, stop_and_move, other);
	CHECK_EQ(twheel_sched_every(sched, 0, HOUR, count_run, &ran, NULL), 0);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), 1);
	CHECK_EQ(ran, 0);
	CHECK_EQ(twheel_sched_get(sched, handle, NULL), TWHEEL_CANCELLED);
	CHECK_EQ(twheel_sched_dispatch(sched, TWHEEL_NEVER), -ESHUTDOWN);
	CHECK_EQ(twheel_sched_after(sched, 0, must_not_run, NULL, NULL), -ESHUTDOWN);
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), 0);
	CHECK_EQ(twheel_sched_dispatch(other, 0), 3);
	CHECK_EQ(twheel_sched_count(other), 2);
	twheel_sched_free(sched);
	twheel_sched_free(other);
}

TEST(sched_stop_leaves_the_descriptor_quiet)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);

	schedule_at(sched, 0, must_not_run, NULL);
	CHECK_EQ(twheel_sched_every(sched, 5 * MS, MS, must_not_run, NULL, NULL), 0);
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), 2);
	/* The in-process back end may still have a wake-up booked. */
	sleep_for(20 * MS);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), -ESHUTDOWN);
	CHECK(!readable(twheel_sched_fd(sched), 20 * MS));
	twheel_sched_free(sched);
}
