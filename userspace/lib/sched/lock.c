// SPDX-License-Identifier: MIT
/*
 * Waiting for a scheduler's lock.
 *
 * Most calls hold it for a few dozen nanoseconds, which is less than it takes to move the lock and
 * the wheel to another CPU's cache. So a thread that finds it taken stays away for some microseconds,
 * in which the holder can make many calls at full speed, and sleeps only if that keeps failing.
 *
 * A mutex is not fair: a thread that unlocks it in the middle of long work would have it back before
 * a waiter had woken. So a waiter holds a second mutex, the turnstile, and long work passes through
 * the turnstile before it goes on.
 */
#include "scheduler.h"

#define BACKOFF_NS (4 * TWHEEL_USEC)
#define TRIES 8

static bool try_after_backoff(struct twheel_sched *sched)
{
	for (int tries = 0; tries < TRIES; tries++) {
		int64_t until_ns = twheel_now(CLOCK_MONOTONIC_RAW) + BACKOFF_NS;

		while (twheel_now(CLOCK_MONOTONIC_RAW) < until_ns)
			;
		if (!pthread_mutex_trylock(&sched->lock))
			return true;
	}
	return false;
}

void twheel_sched_lock_contended(struct twheel_sched *sched)
{
	pthread_mutex_lock(&sched->turnstile);
	if (!try_after_backoff(sched))
		pthread_mutex_lock(&sched->lock);
	pthread_mutex_unlock(&sched->turnstile);
}

void twheel_sched_yield(struct twheel_sched *sched)
{
	sched_unlock(sched);
	pthread_mutex_lock(&sched->turnstile);
	pthread_mutex_lock(&sched->lock);
	pthread_mutex_unlock(&sched->turnstile);
}
