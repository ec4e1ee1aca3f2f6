// SPDX-License-Identifier: MIT
/* Running callbacks, for the program's own loop and on the worker thread. */
#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "task.h"

/* However small its budget, a call may sort this many tasks: about a millisecond's work. */
#define MIN_SORT_BUDGET 16384

void twheel_callback_wait(struct twheel_sched *sched, uint64_t handle)
{
	int cancel_state;

	/* A thread that was cancelled in this wait would end with the lock held. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (sched->running && (!handle || handle == sched->running) && !sched_in_callback(sched))
		pthread_cond_wait(&sched->callback_done, &sched->lock);
	pthread_setcancelstate(cancel_state, NULL);
}

/* Among many tasks, each callback would otherwise begin by waiting for a cache miss. */
static void prefetch_next(struct twheel_sched *sched)
{
	struct task *next;

	if (twheel_order_first(sched, true, &next) && next) {
		__builtin_prefetch(next->arg);
		__builtin_prefetch(slots_outcomes(&sched->slots, next->handle - 1));
	}
}

/* Returns false, and holds no lock, in a child that the callback has forked. */
static bool run_callback(struct twheel_sched *sched, struct task *task)
{
	struct twheel_task description;

	task_fire(sched, task, &description);
	prefetch_next(sched);
	sched->running = description.handle;
	sched->running_cancelled = false;
	sched_unlock(sched);

	description.callback(sched, &description);

	if (!sched_lock(sched))
		return false;
	/* The task has ended, unless it repeats or the callback has reset it. */
	if (task->handle == description.handle && !task_is_pending(task))
		task_release(sched, task);
	sched->running = 0;
	pthread_cond_broadcast(&sched->callback_done);
	return true;
}

/* A batch opens at a deadline rounded up to the resolution, so nearby tasks run together. */
static bool open_batch_if_due(struct twheel_sched *sched)
{
	twheel_order_read_clocks(sched);
	for (int i = 0; i < CLOCKS && !sched->in_batch; i++)
		if (sched->clocks[i].wake_ns <= sched->clocks[i].now_ns)
			twheel_wakeup_open_batch(sched);
	return sched->in_batch;
}

/* If the budget runs out, the batch stays open for the next call. */
static int run_batch(struct twheel_sched *sched, void *context)
{
	size_t budget = *(size_t *)context, ran = 0;
	size_t sorts = MAX(budget, MIN_SORT_BUDGET) / YIELD_EVERY;
	struct task *task;

	if (!sched->in_batch && !open_batch_if_due(sched))
		return 0;
	while (!sched->stop_error && sorts) {
		if (!twheel_order_first(sched, true, &task)) {
			sorts--;
			twheel_sched_yield(sched);
			continue;
		}
		if (!task) {
			twheel_wakeup_close_batch(sched);
			return ran;
		}
		if (ran == budget)
			break;
		if (!run_callback(sched, task))
			return -ECHILD;
		if (++ran % YIELD_EVERY == 0)
			twheel_sched_yield(sched);
	}
	twheel_wakeup_update(sched);
	return ran;
}

static int dispatch(struct twheel_sched *sched, size_t budget, int64_t timeout_ns)
{
	int result;

	if (!sched_lock(sched))
		return -ECHILD;
	if (sched->dispatching) {
		sched_unlock(sched);
		return -EALREADY;
	}
	sched->dispatching = true;
	sched->dispatcher = pthread_self();
	result = twheel_sched_wait(sched, timeout_ns, run_batch, &budget);
	if (queue_is_inherited(&sched->facade))
		return -ECHILD;
	sched->dispatching = false;
	/* Once the worker has failed, refuse new tasks. A stop still hands back the old ones. */
	if (sched->mode == TWHEEL_SCHED_THREAD && result < 0 && result != -EINTR &&
	    result != -ENOMEM)
		sched->stop_error = result;
	twheel_sched_end_wait(sched);
	return result;
}

int twheel_sched_dispatch_some(struct twheel_sched *sched, size_t budget, int64_t timeout_ns)
{
	if (sched->mode != TWHEEL_SCHED_LOOP || !budget)
		return -EINVAL;
	return dispatch(sched, budget, timeout_ns);
}

int twheel_sched_dispatch(struct twheel_sched *sched, int64_t timeout_ns)
{
	return twheel_sched_dispatch_some(sched, SIZE_MAX, timeout_ns);
}

static void *run_worker(void *sched)
{
	int result;

	pthread_setname_np(pthread_self(), "twheel");
	do
		result = dispatch(sched, SIZE_MAX, TWHEEL_NEVER);
	while (result >= 0 || result == -EINTR || result == -ENOMEM);
	return NULL;
}

int twheel_worker_start(struct twheel_sched *sched)
{
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	sigset_t blocked, before;
	int error;

	/* The program's signals are not for this thread, but a callback's faults are. */
	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	error = pthread_create(&sched->worker, NULL, run_worker, sched);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	sched->has_worker = !error;
	return -error;
}
