// SPDX-License-Identifier: MIT
/* Threads that schedule tasks, and reset and cancel each other's. */
#include "support.h"

#define THREADS 3
#define ROUNDS 60000
#define WINDOW 512

static struct {
	struct twheel_sched *sched;
	struct job {
		uint64_t handle;
		int outcomes;
	} jobs[THREADS][ROUNDS];
	uint64_t recent[WINDOW]; /* handles, which any thread may act on */
} race;

static void hand_back_job(const struct twheel_task *task, void *unused)
{
	count_up(&((struct job *)task->arg)->outcomes);
}

static void run_job(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_GE(twheel_now(task->clock), task->deadline_ns);
	CHECK_EQ(((struct job *)task->arg)->handle, task->handle);
	hand_back_job(task, NULL);
}

/* Resets move a task between clocks, and into and out of the batch. */
static void meddle(uint64_t handle)
{
	int64_t delay_ns = test_random() % (2 * MS) - MS / 20;
	struct twheel_task task;

	if (twheel_sched_get(race.sched, handle, &task) != TWHEEL_PENDING)
		return;
	switch (test_random() % 16) {
	case 0:
		twheel_sched_reset_at(race.sched, handle, CLOCK_BOOTTIME,
				      twheel_now(CLOCK_BOOTTIME) + delay_ns);
		break;
	case 1 ... 6:
		twheel_sched_reset(race.sched, handle, delay_ns);
		break;
	case 7:
		if (twheel_sched_cancel_sync(race.sched, handle) == TWHEEL_PENDING)
			hand_back_job(&task, NULL);
		else
			CHECK_LE(count_of(&((struct job *)task.arg)->outcomes), 1);
		break;
	default:
		if (twheel_prevent(race.sched, handle))
			hand_back_job(&task, NULL);
	}
}

static void *add_and_meddle(void *arg)
{
	intptr_t number = (intptr_t)arg;

	test_seed(number);
	for (struct job *job = race.jobs[number]; job < race.jobs[number] + ROUNDS; job++) {
		int error = twheel_sched_after(race.sched, test_random() % (2 * MS), run_job, job,
					       &job->handle);

		CHECK(!error || error == -ESHUTDOWN);
		meddle(__atomic_exchange_n(&race.recent[test_random() % WINDOW], job->handle,
					   __ATOMIC_RELAXED));
		if (!number && job == &race.jobs[0][ROUNDS * 3 / 4])
			twheel_sched_stop(race.sched, hand_back_job, NULL);
	}
	return NULL;
}

TEST(sched_race_task_has_one_outcome_whichever_threads_meddle)
{
	pthread_t threads[THREADS];

	race.sched = new_sched(TWHEEL_SCHED_THREAD);
	for (intptr_t i = 0; i < THREADS; i++)
		threads[i] = start_thread(add_and_meddle, (void *)i);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	CHECK_EQ(twheel_sched_count(race.sched), 0);
	twheel_sched_free(race.sched);
	for (int i = 0; i < THREADS; i++)
		for (int j = 0; j < ROUNDS; j++)
			CHECK_EQ(race.jobs[i][j].outcomes, !!race.jobs[i][j].handle);
}

static void check_turn(struct twheel_sched *sched, const struct twheel_task *task)
{
	static intptr_t turn;

	CHECK_EQ((uintptr_t)task->arg, turn++);
}

static int64_t tie_ns;

static void *add_one(void *turn)
{
	CHECK_EQ(twheel_sched_at(race.sched, CLOCK_MONOTONIC, tie_ns, check_turn, turn, NULL), 0);
	return NULL;
}

TEST(sched_ties_from_many_threads_run_as_scheduled)
{
	race.sched = new_sched(TWHEEL_SCHED_LOOP);
	tie_ns = monotonic_now() + 300 * MS;
	for (intptr_t turn = 0; turn < 200; turn += 2) {
		join_thread(start_thread(add_one, (void *)turn));
		add_one((void *)(turn + 1));
	}
	sleep_until(tie_ns + 50 * MS);
	CHECK_EQ(twheel_sched_dispatch(race.sched, PATIENCE), 200);
	twheel_sched_free(race.sched);
}

static struct {
	struct twheel_manual *manual;
	uint64_t handles[WINDOW];
	int done;
} chase;

static void run_again(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_GE(twheel_manual_now(chase.manual, CLOCK_MONOTONIC), task->deadline_ns);
	CHECK_EQ(twheel_sched_reset(sched, task->handle, MS), TWHEEL_PENDING);
}

static void *postpone_at_random(void *sched)
{
	while (!count_of(&chase.done))
		twheel_sched_reset(sched, chase.handles[test_random() % WINDOW], MS);
	return NULL;
}

TEST(sched_race_task_reset_during_its_batch_does_not_run_early)
{
	struct twheel_sched *sched;
	pthread_t postponer;
	int64_t end_ns;

	chase.manual = new_manual(0);
	sched = new_manual_sched(chase.manual, TWHEEL_SCHED_LOOP);
	for (int i = 0; i < WINDOW; i++)
		CHECK_EQ(twheel_sched_after(sched, MS, run_again, NULL, &chase.handles[i]), 0);
	postponer = start_thread(postpone_at_random, sched);
	for (end_ns = monotonic_now() + SEC; monotonic_now() < end_ns;) {
		CHECK_EQ(twheel_manual_advance(chase.manual, MS), 0);
		CHECK_GE(twheel_sched_dispatch(sched, 0), 0);
	}
	count_up(&chase.done);
	join_thread(postponer);
	CHECK_EQ(twheel_sched_count(sched), WINDOW);
	twheel_sched_free(sched);
	twheel_manual_free(chase.manual);
}
