// SPDX-License-Identifier: MIT
/* What a scheduler owes to those around it: children, other threads, the event loop, the system. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "support.h"

struct inheritance {
	struct twheel_sched *sched;
	enum twheel_sched_mode mode;
	uint64_t handle;
};

static void try_everything(void *arg)
{
	const struct inheritance *from = arg;
	twheel_callback *callback = from->mode == TWHEEL_SCHED_DELAY_QUEUE ? NULL : must_not_run;
	struct twheel_sched *sched = from->sched;
	struct twheel_task task;
	struct twheel_info info;
	uint64_t cursor = 0;

	CHECK_EQ(twheel_sched_after(sched, MS, callback, NULL, NULL), -ECHILD);
	CHECK_EQ(twheel_sched_every(sched, MS, MS, callback, NULL, NULL), -ECHILD);
	CHECK_EQ(twheel_sched_reset(sched, from->handle, HOUR), -ECHILD);
	CHECK_EQ(twheel_sched_cancel(sched, from->handle), -ECHILD);
	CHECK_EQ(twheel_sched_cancel_sync(sched, from->handle), -ECHILD);
	CHECK_EQ(twheel_prevent(sched, from->handle), 0);
	CHECK_EQ(twheel_sched_get(sched, from->handle, &task), -ECHILD);
	CHECK_EQ(twheel_sched_list(sched, &cursor, &task, 1), -ECHILD);
	CHECK_EQ(twheel_get_info(twheel_sched_queue(sched), &info), -ECHILD);
	CHECK_EQ(twheel_sched_count(sched), 0);
	if (from->mode == TWHEEL_SCHED_LOOP)
		CHECK_EQ(twheel_sched_dispatch(sched, PATIENCE), -ECHILD);
	if (!callback) {
		CHECK_EQ(twheel_sched_take(sched, &task, 1, PATIENCE), -ECHILD);
		CHECK_EQ(twheel_sched_peek(sched, &task), -ECHILD);
	}
	CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), -ECHILD);
	twheel_sched_free(sched);
}

TEST(sched_refuses_a_forked_child_and_leaves_the_parent_alone)
{
	for (int mode = TWHEEL_SCHED_LOOP; mode <= TWHEEL_SCHED_DELAY_QUEUE; mode++) {
		struct inheritance from = { .sched = new_sched(mode), .mode = mode };
		bool takes = mode == TWHEEL_SCHED_DELAY_QUEUE;
		struct twheel_task task;
		int ran = 0;

		CHECK_EQ(twheel_sched_after(from.sched, HOUR, takes ? NULL : count_run, &ran,
					    &from.handle),
			 0);
		CHECK(passes_in_child(try_everything, &from));
		CHECK(!readable(twheel_sched_fd(from.sched), 20 * MS));
		CHECK_EQ(twheel_sched_reset(from.sched, from.handle, 5 * MS), TWHEEL_PENDING);
		if (takes)
			CHECK_EQ(twheel_sched_take(from.sched, &task, 1, PATIENCE), 1);
		else if (mode == TWHEEL_SCHED_LOOP)
			CHECK_EQ(twheel_sched_dispatch(from.sched, PATIENCE), 1);
		else
			wait_for_count(&ran, 1);
		twheel_sched_free(from.sched);
	}
}

static void fork_here(struct twheel_sched *sched, const struct twheel_task *task)
{
	*(pid_t *)task->arg = fork();
}

TEST(sched_child_of_a_callback_runs_no_more_of_the_batch)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);
	int ran = 0, result, status;
	pid_t child = -1;

	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 1, fork_here, &child, NULL), 0);
	CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, 2, count_run, &ran, NULL), 0);
	result = twheel_sched_dispatch(sched, 0);
	twheel_sched_free(sched);
	if (!child)
		_exit(result != -ECHILD || ran);
	CHECK_EQ(result, 2);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

TEST(sched_stop_makes_the_descriptor_readable_until_it_is_reported)
{
	for (int mode = TWHEEL_SCHED_LOOP; mode <= TWHEEL_SCHED_DELAY_QUEUE; mode++) {
		struct twheel_sched *sched = new_sched(mode);
		struct twheel_task task;

		CHECK(!readable(twheel_sched_fd(sched), 0));
		CHECK_EQ(twheel_sched_stop(sched, NULL, NULL), 0);
		CHECK(readable(twheel_sched_fd(sched), 0));
		if (mode == TWHEEL_SCHED_LOOP)
			CHECK_EQ(twheel_sched_dispatch(sched, 0), -ESHUTDOWN);
		if (mode == TWHEEL_SCHED_DELAY_QUEUE)
			CHECK_EQ(twheel_sched_take(sched, &task, 1, 0), -ESHUTDOWN);
		CHECK_EQ(readable(twheel_sched_fd(sched), 0), mode == TWHEEL_SCHED_THREAD);
		twheel_sched_free(sched);
	}
}

static void check_turn(struct twheel_sched *sched, const struct twheel_task *task)
{
	static intptr_t turn;

	CHECK_EQ((uintptr_t)task->arg, turn++);
}

TEST(sched_budget_splits_a_batch_and_keeps_its_order)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_LOOP);

	for (intptr_t i = 1049; i >= 0; i--)
		CHECK_EQ(twheel_sched_at(sched, CLOCK_MONOTONIC, i, check_turn, (void *)i, NULL),
			 0);
	CHECK_EQ(twheel_sched_dispatch_some(sched, 0, 0), -EINVAL);
	for (int left = 1050; left > 0; left -= 100) {
		CHECK(readable(twheel_sched_fd(sched), 0));
		CHECK_EQ(twheel_sched_dispatch_some(sched, 100, 0), left < 100 ? left : 100);
	}
	CHECK(!readable(twheel_sched_fd(sched), 0));
	CHECK_EQ(twheel_sched_dispatch_some(sched, 100, 0), 0);
	twheel_sched_free(sched);
}

#define TAKERS 64

static struct {
	struct twheel_sched *sched;
	int started, taken;
	long sleeps;
} pool;

static long sleeps_so_far(void)
{
	struct rusage usage;

	CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
	return usage.ru_nvcsw;
}

static void *take_until_stopped(void *unused)
{
	long before = sleeps_so_far();
	struct twheel_task task;
	int result;

	count_up(&pool.started);
	while ((result = twheel_sched_take(pool.sched, &task, 1, TWHEEL_NEVER)) == 1)
		count_up(&pool.taken);
	CHECK_EQ(result, -ESHUTDOWN);
	__atomic_add_fetch(&pool.sleeps, sleeps_so_far() - before, __ATOMIC_RELAXED);
	return NULL;
}

static void start_takers(pthread_t *takers)
{
	pool.sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	for (int i = 0; i < TAKERS; i++) {
		takers[i] = start_thread(take_until_stopped, NULL);
		wait_for_count(&pool.started, i + 1);
	}
}

TEST(delay_queue_task_wakes_about_one_of_many_takers)
{
	const int tasks = 500;
	pthread_t takers[TAKERS];

	start_takers(takers);
	for (int i = 0; i < tasks; i++) {
		CHECK_EQ(twheel_sched_put(pool.sched, MS, NULL, NULL), 0);
		wait_for_count(&pool.taken, i + 1);
	}
	CHECK_EQ(twheel_sched_stop(pool.sched, NULL, NULL), 0);
	for (int i = 0; i < TAKERS; i++)
		join_thread(takers[i]);
	printf("# %ld sleeps for %d tasks\n", pool.sleeps, tasks);
	/* On a busy machine a taker may also sleep on the lock, once coming and once going. */
	CHECK_LE(pool.sleeps, 3 * (tasks + 2 * TAKERS));
	twheel_sched_free(pool.sched);
}

static void *take_briefly(void *unused)
{
	struct twheel_task task;

	CHECK_EQ(twheel_sched_take(pool.sched, &task, 1, 100 * MS), 0);
	return NULL;
}

TEST(delay_queue_taker_that_gives_up_passes_the_watch_on)
{
	pthread_t brief[12], patient;

	pool.sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	for (size_t i = 0; i < ARRAY_SIZE(brief); i++)
		brief[i] = start_thread(take_briefly, NULL);
	sleep_for(30 * MS);
	patient = start_thread(take_until_stopped, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(brief); i++)
		join_thread(brief[i]);
	CHECK_EQ(twheel_sched_put(pool.sched, MS, NULL, NULL), 0);
	wait_for_count(&pool.taken, 1);
	twheel_sched_stop(pool.sched, NULL, NULL);
	join_thread(patient);
	twheel_sched_free(pool.sched);
}

TEST(delay_queue_taker_that_is_cancelled_passes_the_watch_on)
{
	pthread_t takers[TAKERS];

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	test_skip("the sanitizers lose track of a thread that is cancelled in ppoll()");
#endif
	start_takers(takers);
	for (int i = 0; i < TAKERS - 1; i++) {
		CHECK_EQ(pthread_cancel(takers[i]), 0);
		CHECK(join_thread(takers[i]) == PTHREAD_CANCELED);
	}
	CHECK_EQ(twheel_sched_put(pool.sched, MS, NULL, NULL), 0);
	wait_for_count(&pool.taken, 1);
	twheel_sched_stop(pool.sched, NULL, NULL);
	join_thread(takers[TAKERS - 1]);
	twheel_sched_free(pool.sched);
}

static void *take_with_a_cancel_pending(void *sched)
{
	struct twheel_task task;

	pthread_cancel(pthread_self());
	return (void *)(intptr_t)twheel_sched_take(sched, &task, 1, 0);
}

TEST(delay_queue_taker_is_not_cancelled_while_it_holds_the_lock)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_DELAY_QUEUE);
	struct twheel_cron *cron = parse_cron("@yearly");

	CHECK_EQ(twheel_sched_cron(sched, cron, NULL, NULL, NULL), 0);
	CHECK(join_thread(start_thread(take_with_a_cancel_pending, sched)) != PTHREAD_CANCELED);
	twheel_sched_free(sched);
	twheel_cron_free(cron);
}

TEST(delay_queue_signal_interrupts_a_taker_behind_many_others)
{
	pthread_t takers[TAKERS];
	struct twheel_task task;
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	start_takers(takers);
	pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
	keep_interrupting();
	CHECK_EQ(twheel_sched_take(pool.sched, &task, 1, TWHEEL_NEVER), -EINTR);
	twheel_sched_stop(pool.sched, NULL, NULL);
	for (int i = 0; i < TAKERS; i++)
		join_thread(takers[i]);
	twheel_sched_free(pool.sched);
}

static void spawn_as_the_manual_says(struct twheel_sched *sched, const struct twheel_task *task)
{
	char *const argv[] = { "sleep", "100", NULL };
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t child;
	int status;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	CHECK_EQ(posix_spawnp(&child, argv[0], NULL, &attributes, argv, environ), 0);
	posix_spawnattr_destroy(&attributes);
	CHECK_EQ(kill(child, SIGTERM), 0);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
	count_up(task->arg);
}

TEST(worker_can_spawn_a_program_that_obeys_sigterm)
{
	struct twheel_sched *sched = new_sched(TWHEEL_SCHED_THREAD);
	int ran = 0;

	CHECK_EQ(twheel_sched_after(sched, 0, spawn_as_the_manual_says, &ran, NULL), 0);
	wait_for_count(&ran, 1);
	twheel_sched_free(sched);
}
