// SPDX-License-Identifier: MIT
/* Steps of the wall clock, and time namespaces. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "../support.h"

static void step_clock(int64_t by_ns)
{
	int64_t to_ns = twheel_now(CLOCK_REALTIME) + by_ns;
	struct timespec to = { to_ns / TWHEEL_SEC, to_ns % TWHEEL_SEC };

	require_guest();
	CHECK_EQ(clock_settime(CLOCK_REALTIME, &to), 0);
}

static void arm_on_wall_clock(struct twheel *queue, uint64_t key, int64_t in_ns)
{
	struct twheel_op op = twheel_op_arm_at(key, 0, CLOCK_REALTIME,
					       twheel_now(CLOCK_REALTIME) + in_ns);

	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
}

static void *step_forward_soon(void *unused)
{
	sleep_for(50 * MS);
	step_clock(HOUR);
	return NULL;
}

TEST(step_forward_wakes_a_sleeping_reader)
{
	struct twheel *queue = open_queue();
	pthread_t stepper;

	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR / 2), TWHEEL_ABSENT);
	arm_on_wall_clock(queue, 2, HOUR);
	arm_on_wall_clock(queue, 3, 2 * HOUR);
	stepper = start_thread(step_forward_soon, NULL);
	CHECK(readable(twheel_fd(queue), PATIENCE));
	CHECK_EQ(next_event(queue).key, 2);
	join_thread(stepper);
	CHECK_EQ(info_of(queue).pending, 2);
	step_clock(-HOUR);
	twheel_close(queue);
}

TEST(step_back_holds_a_deadline_but_not_a_delay)
{
	struct twheel *queue = open_queue();
	struct twheel_event event;

	arm_on_wall_clock(queue, 1, 500 * MS);
	CHECK_EQ(twheel_arm(queue, 2, 0, 600 * MS), TWHEEL_ABSENT);
	step_clock(-HOUR);
	CHECK_EQ(next_event(queue).key, 2);
	CHECK_EQ(twheel_read(queue, &event, 1, 20 * MS), 0);
	arm_on_wall_clock(queue, 3, 20 * MS);
	CHECK_EQ(next_event(queue).key, 3);
	step_clock(HOUR);
	CHECK_EQ(next_event(queue).key, 1);
	twheel_close(queue);
}

TEST(step_back_makes_a_delay_queue_wait_again)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	struct twheel_task task;

	CHECK_EQ(twheel_sched_at(sched, CLOCK_REALTIME, twheel_now(CLOCK_REALTIME), NULL, sched,
				 NULL),
		 0);
	CHECK_EQ(twheel_sched_put(sched, HOUR / 2, NULL, NULL), 0);
	step_clock(-HOUR);
	CHECK_EQ(twheel_sched_take(sched, &task, 1, 20 * MS), 0);
	CHECK(!readable(twheel_sched_fd(sched), 0));
	CHECK_EQ(twheel_sched_peek(sched, &task), 1);
	CHECK(!task.arg);
	step_clock(HOUR);
	CHECK(readable(twheel_sched_fd(sched), PATIENCE));
	CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), 1);
	CHECK(task.arg == sched);
	twheel_sched_free(sched);
}

TEST(step_over_cron_firings_runs_once_and_never_again)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	struct twheel_cron *hourly = parse_cron("@hourly");
	int64_t to_ten_past_ns = HOUR / 6 - twheel_now(CLOCK_REALTIME) % HOUR;
	int ran = 0;

	step_clock(to_ten_past_ns);
	CHECK_EQ(twheel_sched_cron(sched, hourly, count_run, &ran, NULL), 0);
	step_clock(5 * HOUR);
	CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
	step_clock(-5 * HOUR);
	step_clock(5 * HOUR);
	CHECK_EQ(twheel_sched_dispatch(sched, 20 * MS), 0);
	step_clock(HOUR);
	CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
	step_clock(-6 * HOUR - to_ten_past_ns);
	twheel_sched_free(sched);
	twheel_cron_free(hourly);
}

static void wait_for_deadline(struct twheel_sched *sched, uint64_t handle, int64_t wanted_ns)
{
	int64_t limit_ns = monotonic_now() + PATIENCE;
	struct twheel_task task;

	do {
		CHECK_LE(monotonic_now(), limit_ns);
		sleep_for(MS);
		CHECK_EQ(twheel_sched_get(sched, handle, &task), TWHEEL_PENDING);
	} while (task.deadline_ns != wanted_ns);
}

/* Only the step itself can wake the worker. */
TEST(step_ten_years_ahead_and_back_does_not_silence_cron)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_THREAD);
	int64_t to_ten_past_ns = HOUR / 6 - twheel_now(CLOCK_REALTIME) % HOUR, hour_ns;
	struct twheel_cron *hourly = parse_cron("@hourly");
	const int64_t ten_years_ns = 3652 * 24 * HOUR;
	uint64_t handle;
	int ran = 0;

	step_clock(to_ten_past_ns);
	hour_ns = twheel_now(CLOCK_REALTIME) / HOUR * HOUR;
	CHECK_EQ(twheel_sched_cron(sched, hourly, count_run, &ran, &handle), 0);
	step_clock(ten_years_ns);
	wait_for_count(&ran, 1);
	wait_for_deadline(sched, handle, hour_ns + ten_years_ns + HOUR);
	sleep_for(50 * MS);
	step_clock(-ten_years_ns);
	/* The next firing has run already, early. */
	wait_for_deadline(sched, handle, hour_ns + 2 * HOUR);
	CHECK_EQ(count_of(&ran), 1);
	step_clock(2 * HOUR);
	wait_for_count(&ran, 2);
	twheel_sched_free(sched);
	step_clock(-2 * HOUR - to_ten_past_ns);
	twheel_cron_free(hourly);
}

static void check_restored(uint64_t key, int64_t wanted_ns)
{
	struct twheel *queue = open_queue();
	struct twheel_op op;

	CHECK_EQ(twheel_restore(queue, "timers", 0, NULL, 0), 2);
	CHECK_EQ(twheel_get(queue, key, &op), TWHEEL_PENDING);
	CHECK_EQ(op.time_ns, wanted_ns);
	CHECK_EQ(twheel_save(queue, "timers", NULL, 0), 2);
	twheel_close(queue);
}

static void restore_in_namespace(void *due_ns)
{
	check_restored(1, *(int64_t *)due_ns + 1000 * TWHEEL_SEC + 7);
	check_restored(2, *(int64_t *)due_ns - TWHEEL_SEC);
}

TEST(step_or_time_namespace_does_not_move_a_restored_delay)
{
	int64_t due_ns = twheel_now(CLOCK_BOOTTIME) + HOUR;
	struct twheel_op ops[] = { twheel_op_arm_at(1, 0, CLOCK_MONOTONIC, due_ns),
				   twheel_op_arm_at(2, 0, CLOCK_BOOTTIME, due_ns) };
	struct twheel *queue = open_queue();
	int own = open("/proc/self/ns/time", O_RDONLY);

	enter_scratch_directory();
	CHECK_EQ(twheel_apply_many(queue, ops, 2, NULL), 2);
	CHECK_EQ(twheel_save(queue, "timers", NULL, 0), 2);
	twheel_close(queue);
	step_clock(2 * HOUR);
	check_restored(1, due_ns);
	step_clock(-2 * HOUR);

	CHECK_EQ(unshare(CLONE_NEWTIME), 0);
	CHECK_GE(dprintf(open("/proc/self/timens_offsets", O_WRONLY),
			 "monotonic 1000 7\nboottime -1 0\n"),
		 0);
	CHECK(passes_in_child(restore_in_namespace, &due_ns));
	CHECK_EQ(setns(own, CLONE_NEWTIME), 0);
	check_restored(1, due_ns);
}

TEST(step_moves_a_tables_entries_both_ways)
{
	struct twheel_table *table;
	struct twheel_event event;
	struct twheel *queue;

	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_BEST, CLOCK_REALTIME, 2, 0), 0);
	queue = twheel_table_queue(table);
	CHECK_EQ(twheel_table_arm(table, 0, now_on(CLOCK_REALTIME) + HOUR), TWHEEL_ABSENT);
	step_clock(HOUR);
	CHECK(readable(twheel_fd(queue), PATIENCE));
	step_clock(-HOUR);
	CHECK_EQ(twheel_read(queue, &event, 1, 5 * MS), 0);
	CHECK_EQ(info_of(queue).pending, 1);
	CHECK_EQ(twheel_table_arm(table, 1, now_on(CLOCK_REALTIME) + 5 * MS), TWHEEL_ABSENT);
	CHECK_EQ(next_event(queue).key, 1);
	step_clock(HOUR);
	CHECK_EQ(next_event(queue).key, 0);
	step_clock(-HOUR);
	twheel_table_close(table);
}
