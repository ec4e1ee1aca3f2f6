// SPDX-License-Identifier: MIT
/*
 * Threads that sleep until a scheduler has work. So that a task wakes only one of them, one thread
 * polls the descriptor and the others, its followers, wait for a condition. A thread that leaves
 * while nobody polls wakes one follower to take over.
 *
 * The condition is a futex, not a pthread_cond_t, because a signal handler must end the wait.
 */
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../saturate.h"
#include "scheduler.h"

struct sleeper {
	struct twheel_sched *sched;
	bool polls;
	uint32_t wakeups; /* the value of follower_wakeups when it went to sleep */
};

/* Sleeps as a follower. Like ppoll(), it can be cancelled, and any signal handler ends it. */
static int follow(const struct sleeper *sleeper, int64_t left_ns)
{
	int64_t seconds = left_ns / TWHEEL_SEC;
	/* A futex wait without a time-out would restart after a handler with SA_RESTART. */
	long left[2] = { seconds < INT32_MAX ? seconds : INT32_MAX, left_ns % TWHEEL_SEC };
	bool interrupted;
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	interrupted = syscall(SYS_futex, &sleeper->sched->follower_wakeups, FUTEX_WAIT_PRIVATE,
			      sleeper->wakeups, left) &&
		      errno == EINTR;
	pthread_setcanceltype(type, NULL);
	return interrupted ? -EINTR : 0;
}

static void end_sleep(const struct sleeper *sleeper)
{
	sched_lock(sleeper->sched);
	if (sleeper->polls)
		sleeper->sched->has_poller = false;
	else
		sleeper->sched->followers--;
}

/* Unlocks first, or the follower would only wake to wait for the lock. */
void twheel_sched_end_wait(struct twheel_sched *sched)
{
	bool wake = sched->followers && !sched->has_poller;

	if (wake)
		__atomic_add_fetch(&sched->follower_wakeups, 1, __ATOMIC_RELAXED);
	sched_unlock(sched);
	if (wake)
		syscall(SYS_futex, &sched->follower_wakeups, FUTEX_WAKE_PRIVATE, 1);
}

/* A thread that is cancelled in its sleep must not leave the others without a poller. */
static void abandon_sleep(void *arg)
{
	const struct sleeper *sleeper = arg;

	end_sleep(sleeper);
	twheel_sched_end_wait(sleeper->sched);
}

static int sleep_unlocked(struct twheel_sched *sched, int64_t left_ns)
{
	struct sleeper sleeper = { sched, !sched->has_poller, sched->follower_wakeups };
	int error;

	sched->followers += !sleeper.polls;
	sched->has_poller = true;
	sched_unlock(sched);
	pthread_cleanup_push(abandon_sleep, &sleeper);
	error = sleeper.polls ? twheel_wait_readable(sched->facade.fd, left_ns) :
				follow(&sleeper, left_ns);
	pthread_cleanup_pop(0);
	end_sleep(&sleeper);
	return error;
}

int twheel_sched_wait(struct twheel_sched *sched, int64_t timeout_ns,
		      int (*attempt)(struct twheel_sched *sched, void *context), void *context)
{
	int64_t until_ns = 0;
	int result = 0;

	if (timeout_ns > 0)
		until_ns = saturating_add(twheel_now(CLOCK_MONOTONIC), timeout_ns);
	while (!result) {
		int64_t left_ns;

		twheel_repeat_replan(sched);
		twheel_trim(sched);
		result = sched->stop_error ? 0 : attempt(sched, context);
		if (result)
			break;
		/* Unless a poller must still wake for a stop, clear it so that no loop spins. */
		if (!sched->has_poller)
			sched->stop_unreported = false;
		result = twheel_wakeup_acknowledge(sched) ?: sched->stop_error;
		left_ns = until_ns ? until_ns - twheel_now(CLOCK_MONOTONIC) : 0;
		if (result || left_ns <= 0)
			break;
		result = sleep_unlocked(sched, left_ns);
	}
	return result;
}
