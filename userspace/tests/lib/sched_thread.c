// SPDX-License-Identifier: MIT
/* The scheduler with its worker, and with other threads calling it. */
#include <signal.h>

#include "support.h"

static void check_worker(struct twheel_sched *sched, const struct twheel_task *task)
{
	sigset_t blocked;
	char name[16];

	CHECK_EQ(pthread_getname_np(pthread_self(), name, sizeof(name)), 0);
	CHECK_EQ(strcmp(name, "twheel"), 0);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	CHECK(sigismember(&blocked, SIGTERM) && !sigismember(&blocked, SIGSEGV));
	count_run(sched, task);
}

TEST(worker_starts_with_the_first_task_and_is_the_only_one)
{
	int threads = entries_in("/proc/self/task"), descriptors = entries_in("/proc/self/fd");
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_THREAD);
	sigset_t blocked;
	int ran = 0;

	CHECK_EQ(entries_in("/proc/self/task"), threads);
	CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, NULL), 0);
	CHECK_THAT(entries_in("/proc/self/task"), >, threads);
	threads = entries_in("/proc/self/task");
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	CHECK(!sigismember(&blocked, SIGTERM));
	for (int i = 1; i <= 3; i++) {
		CHECK_EQ(twheel_sched_after(sched, 5 * MS, check_worker, &ran, NULL), 0);
		wait_for_count(&ran, i);
	}
	CHECK_EQ(entries_in("/proc/self/task"), threads);
	CHECK_EQ(twheel_sched_dispatch(sched, 0), -EINVAL);
	twheel_sched_free(sched);
	CHECK_EQ(entries_in("/proc/self/fd"), descriptors);
}

static void *dispatch_until_stopped(void *sched)
{
	CHECK_EQ(twheel_sched_dispatch(sched, TWHEEL_NEVER), -ESHUTDOWN);
	return NULL;
}

TEST(worker_of_the_programs_own_is_woken_by_stop)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	pthread_t thread = start_thread(dispatch_until_stopped, sched);

	CHECK_EQ(twheel_sched_after(sched, HOUR, must_not_run, NULL, NULL), 0);
	sleep_for(20 * MS);
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), 1);
	join_thread(thread);
	twheel_sched_free(sched);
}

static void stop_from_within(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), 1);
	count_up(task->arg);
}

TEST(worker_may_stop_itself)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_THREAD);
	int ran = 0;

	CHECK_EQ(twheel_sched_every(sched, MS, MS, stop_from_within, &ran, NULL), 0);
	wait_for_count(&ran, 1);
	twheel_sched_free(sched);
	CHECK_EQ(ran, 1);
}

/* Counts on entry and on leaving. */
static void linger(struct twheel_sched *sched, const struct twheel_task *task)
{
	count_up(task->arg);
	sleep_for(50 * MS);
	twheel_sched_reset(sched, task->handle, 0);
	count_up(task->arg);
}

TEST(worker_callback_is_over_for_good_after_cancel_sync_or_stop)
{
	for (int i = 0; i < 4; i++) {
		struct twheel_sched *sched = new_sched(TWHEEL_SCHED_THREAD);
		int passages = 0, seen;
		struct twheel_task task = {
			.callback = linger,
			.arg = &passages,
			.interval_ns = i % 2 * MS,
		};
		uint64_t handle;

		CHECK_EQ(twheel_sched_add(sched, &task, &handle), 0);
		wait_for_count(&passages, 1);
		if (i < 2)
			CHECK_GE(twheel_sched_cancel_sync(sched, handle), TWHEEL_PENDING);
		else
			CHECK_GE(twheel_sched_stop(sched, NULL, NULL), 0);
		seen = count_of(&passages);
		CHECK_EQ(seen % 2, 0);
		CHECK_EQ(twheel_sched_count(sched), 0);
		sleep_for(20 * MS);
		twheel_sched_free(sched);
		CHECK_EQ(passages, seen);
	}
}

static void *stop_scheduler(void *sched)
{
	CHECK_GE(twheel_sched_stop(sched, NULL, NULL), 0);
	return NULL;
}

TEST(worker_callback_wakes_every_thread_that_waits_for_it)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_THREAD);
	pthread_t stoppers[4];
	int passages = 0;

	CHECK_EQ(twheel_sched_after(sched, 0, linger, &passages, NULL), 0);
	wait_for_count(&passages, 1);
	for (size_t i = 0; i < ARRAY_SIZE(stoppers); i++)
		stoppers[i] = start_thread(stop_scheduler, sched);
	for (size_t i = 0; i < ARRAY_SIZE(stoppers); i++)
		join_thread(stoppers[i]);
	CHECK_EQ(count_of(&passages) % 2, 0);
	twheel_sched_free(sched);
}

#define CALLERS 3
#define TASKS_EACH 2000

struct job {
	uint64_t handle;
	int outcomes;
};

static struct {
	struct twheel_sched *sched;
	struct job jobs[CALLERS][TASKS_EACH];
	int added;
} race;

static void finish_job(const struct twheel_task *task, void *unused)
{
	struct job *job = task->arg;

	CHECK_EQ(job->handle, task->handle);
	count_up(&job->outcomes);
}

static void run_job(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_GE(monotonic_now(), task->deadline_ns);
	finish_job(task, NULL);
}

static void *add_and_meddle(void *arg)
{
	struct job *jobs = race.jobs[(intptr_t)arg];

	test_seed((intptr_t)arg);
	for (int i = 0; i < TASKS_EACH; i++) {
		int64_t delay_ns = test_random() % (3 * MS);
		struct job *old = &jobs[i - test_random() % (i % 64 + 1)];

		if (twheel_sched_after(race.sched, delay_ns, run_job, &jobs[i], &jobs[i].handle)) {
			CHECK_EQ(jobs[i].handle, 0);
			continue;
		}
		count_up(&race.added);
		if (i % 3 == 0)
			twheel_sched_reset(race.sched, old->handle, delay_ns);
		if (i % 3 == 1 && twheel_sched_cancel(race.sched, old->handle) == TWHEEL_PENDING)
			count_up(&old->outcomes);
	}
	return NULL;
}

static void run_race(bool stop_midway)
{
	pthread_t callers[CALLERS];

	race.sched = new_sched(TWHEEL_SCHED_THREAD);
	for (intptr_t i = 0; i < CALLERS; i++)
		callers[i] = start_thread(add_and_meddle, (void *)i);
	wait_for_count(&race.added, stop_midway ? TASKS_EACH : CALLERS * TASKS_EACH);
	if (stop_midway)
		twheel_sched_stop(race.sched, finish_job, NULL);
	for (int i = 0; i < CALLERS; i++)
		join_thread(callers[i]);
	while (twheel_sched_count(race.sched))
		sleep_for(MS);
	twheel_sched_free(race.sched);
	for (int i = 0; i < CALLERS; i++)
		for (int j = 0; j < TASKS_EACH; j++)
			CHECK_EQ(race.jobs[i][j].outcomes, !!race.jobs[i][j].handle);
}

TEST(worker_task_runs_or_is_cancelled_never_both)
{
	run_race(false);
}

TEST(worker_task_has_one_outcome_when_stop_races_too)
{
	run_race(true);
}
