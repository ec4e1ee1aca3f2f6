// SPDX-License-Identifier: MIT
/* A scheduler's tasks take nothing of the user's limit on timers, during a peak or after it. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../support.h"

#define NOBODY 65534
#define LIMIT_PATH "/sys/module/twheel/parameters/max_user_timers"

/* The most timers that a small queue counts as, with pages of 4 KiB. */
#define QUEUE_COST 140L

/*
 * The test named full_size_* has the module's default limit, and is meant for a guest of 1 GiB.
 * The others shrink the limit and the number of tasks alike, so as to be quick.
 */
#define SHRINK 16
#define LIMIT_OF_1_GIB 1000000

static long limit;
static int divisor;
static uint64_t handles[2 * LIMIT_OF_1_GIB];

static void set_limit(long timers)
{
	FILE *file = fopen(LIMIT_PATH, "w");

	CHECK(file && fprintf(file, "%ld\n", timers) > 0 && !fclose(file));
}

static void become_nobody(void *run)
{
	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 8192, 8192 }), 0);
	CHECK_EQ(setuid(NOBODY), 0);
	(*(void (**)(void))run)();
}

static void as_nobody(void (*run)(void), int shrink)
{
	FILE *file = fopen(LIMIT_PATH, "r");
	char line[32];
	bool passed;
	long usual;

	require_guest();
	CHECK(file && fgets(line, sizeof(line), file) && !fclose(file));
	usual = atol(line);
	divisor = shrink;
	limit = shrink > 1 ? LIMIT_OF_1_GIB / shrink : usual;
	set_limit(limit);
	CHECK_EQ(chmod("/dev/twheel", 0666), 0);
	passed = passes_in_child(become_nobody, &run);
	CHECK_EQ(chmod("/dev/twheel", 0600), 0);
	set_limit(usual);
	CHECK(passed);
}

static struct twheel_sched *new_kernel_sched(void)
{
	struct twheel_sched *sched;

	CHECK_EQ(twheel_sched_new(&sched, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_KERNEL, NULL), 0);
	return sched;
}

/* Arms timers in @queue until the user has no more, and returns how many that took. */
static long use_up_limit(struct twheel *queue)
{
	struct twheel_op ops[256];
	long armed = 0;

	for (;;) {
		int result;

		for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
			ops[i] = twheel_op_arm(armed + i, 0, HOUR);
		result = twheel_apply_many(queue, ops, ARRAY_SIZE(ops), NULL);
		if (result == -EDQUOT)
			return armed;
		CHECK_GE(result, 1);
		armed += result;
	}
}

static void check_limit_is_free(int schedulers)
{
	struct twheel *queue = open_queue();

	CHECK_GE(use_up_limit(queue), limit - (schedulers + 1) * QUEUE_COST);
	twheel_close(queue);
}

static void schedule(struct twheel_sched *sched, long count, int64_t delay_ns, int *ran)
{
	CHECK_LE(count, ARRAY_SIZE(handles));
	for (long i = 0; i < count; i++)
		CHECK_EQ(twheel_sched_after(sched, delay_ns, count_run, ran, &handles[i]), 0);
}

static void run_all(struct twheel_sched *sched)
{
	while (twheel_sched_count(sched))
		CHECK_GE(twheel_sched_dispatch(sched, PATIENCE), 1);
}

/* Cancels all but every @nth task, and goes on for long enough that memory is given back. */
static void cancel_most(struct twheel_sched *sched, long count, int nth)
{
	for (long i = 0; i < count; i++)
		if (i % nth)
			CHECK_EQ(twheel_sched_cancel(sched, handles[i]), TWHEEL_PENDING);
	CHECK_EQ(twheel_sched_dispatch(sched, 1100 * MS), 0);
}

static void burst_beyond_the_limit(void)
{
	struct twheel_sched *sched = new_kernel_sched();
	long count = 2 * limit < (long)ARRAY_SIZE(handles) ? 2 * limit : (long)ARRAY_SIZE(handles);
	int ran = 0;

	schedule(sched, count, 100 * MS, &ran);
	check_limit_is_free(1);
	run_all(sched);
	CHECK_EQ(ran, count);
	check_limit_is_free(1);
}

static void peak_with_long_lived_tasks(void)
{
	struct twheel_sched *sched = new_kernel_sched();

	schedule(sched, 770000 / divisor, HOUR, NULL);
	cancel_most(sched, 770000 / divisor, 40);
	check_limit_is_free(1);
}

static void cancelled_timeouts(void)
{
	struct twheel_sched *sched = new_kernel_sched();

	schedule(sched, 700000 / divisor, HOUR, NULL);
	cancel_most(sched, 700000 / divisor, 100);
	check_limit_is_free(1);
}

static void *schedule_and_exit(void *sched)
{
	static int ran;

	schedule(sched, 11000 / divisor, 100 * MS, &ran);
	return NULL;
}

static void threads_that_exit(void)
{
	struct twheel_sched *sched = new_kernel_sched();

	for (int i = 0; i < 64; i++)
		join_thread(start_thread(schedule_and_exit, sched));
	run_all(sched);
	check_limit_is_free(1);
}

static void idle_worker_forked_in_each_peak(void)
{
	struct twheel_sched *sched = new_kernel_sched();
	int until_exit[2];

	CHECK_EQ(pipe(until_exit), 0);
	for (int peak = 0; peak < 4; peak++) {
		schedule(sched, 700000 / divisor, HOUR, NULL);
		if (!fork())
			_exit(close(until_exit[1]) || read(until_exit[0], &peak, 1));
		cancel_most(sched, 700000 / divisor, 700000);
	}
	check_limit_is_free(1);
	close(until_exit[1]);
	while (wait(NULL) > 0)
		;
}

static void many_schedulers(void)
{
	static struct twheel_sched *scheds[2000];
	int count = ARRAY_SIZE(scheds) / divisor, ran = 0;

	for (int i = 0; i < count; i++) {
		scheds[i] = new_kernel_sched();
		schedule(scheds[i], 1, 100 * MS, &ran);
	}
	check_limit_is_free(count);
	for (int i = 0; i < count; i++)
		run_all(scheds[i]);
	CHECK_EQ(ran, count);
}

TEST(limit_and_burst_beyond_the_limit)
{
	as_nobody(burst_beyond_the_limit, SHRINK);
}

TEST(limit_and_peak_with_long_lived_tasks)
{
	as_nobody(peak_with_long_lived_tasks, SHRINK);
}

TEST(limit_and_cancelled_timeouts)
{
	as_nobody(cancelled_timeouts, SHRINK);
}

TEST(limit_and_threads_that_exit)
{
	as_nobody(threads_that_exit, SHRINK);
}

TEST(limit_and_idle_worker_forked_in_each_peak)
{
	as_nobody(idle_worker_forked_in_each_peak, SHRINK);
}

TEST(limit_and_many_schedulers)
{
	as_nobody(many_schedulers, SHRINK);
}

TEST(full_size_limit_in_all_those_cases)
{
	as_nobody(burst_beyond_the_limit, 1);
	as_nobody(peak_with_long_lived_tasks, 1);
	as_nobody(cancelled_timeouts, 1);
	as_nobody(threads_that_exit, 1);
	as_nobody(idle_worker_forked_in_each_peak, 1);
	as_nobody(many_schedulers, 1);
}

static void schedule_at_the_limit(void)
{
	struct twheel_sched *sched = new_kernel_sched(), *other;
	struct twheel_cron *cron = parse_cron("* * * * * ?");
	uint64_t handle;
	int ran = 0;

	use_up_limit(open_queue());
	CHECK_EQ(twheel_sched_new(&other, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_KERNEL, NULL), -EDQUOT);
	CHECK_EQ(twheel_sched_cron(sched, cron, count_run, &ran, &handle), 0);
	while (ran < 2)
		CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), 1);
	CHECK_EQ(twheel_sched_cancel(sched, handle), TWHEEL_PENDING);
	schedule(sched, 1000, MS, &ran);
	run_all(sched);
	CHECK_EQ(ran, 1002);
}

TEST(limit_refuses_a_new_scheduler_and_no_task)
{
	as_nobody(schedule_at_the_limit, 1000);
}
