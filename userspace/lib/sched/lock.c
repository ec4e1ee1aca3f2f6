// SPDX-License-Identifier: MIT
/*
 * Waiting for a scheduler's lock.
 *
 * The lock is a futex that is released by a plain store. A pthread mutex has an atomic operation
 * there too, which makes a call half as slow again. The price is that an unlock can overlook a thread
 * that is just going to sleep, so such a thread wakes after RECHECK_NS at the latest.
 *
 * Most calls hold the lock for less time than it takes to move it and the wheel to another CPU's
 * cache. So a thread that finds it taken stays away for some microseconds, in which the holder can
 * make many calls at full speed, and sleeps only if that keeps failing.
 *
 * The lock is not fair: a thread that unlocks it in the middle of long work would have it back before
 * a waiter had woken. So a waiter holds a mutex, the turnstile, and long work passes through the
 * turnstile before it goes on. That also means that only one thread at a time sleeps on the futex.
 */
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scheduler.h"

#define BACKOFF_NS (4 * TWHEEL_USEC)
#define TRIES 8
#define RECHECK_NS (200 * TWHEEL_USEC)

int twheel_futex_wait(uint32_t *word, uint32_t value, int64_t timeout_ns)
{
	long timeout[2] = { MIN(timeout_ns / TWHEEL_SEC, INT32_MAX), timeout_ns % TWHEEL_SEC };
	long result = syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, timeout);

	return result && errno == EINTR ? -EINTR : 0;
}

void twheel_futex_wake(uint32_t *word, int count)
{
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count);
}

static bool try_after_backoff(struct twheel_sched *sched)
{
	for (int tries = 0; tries < TRIES; tries++) {
		int64_t until_ns = twheel_now(CLOCK_MONOTONIC_RAW) + BACKOFF_NS;

		while (twheel_now(CLOCK_MONOTONIC_RAW) < until_ns)
			;
		if (sched_trylock(sched))
			return true;
	}
	return false;
}

static void lock_or_sleep(struct twheel_sched *sched)
{
	while (__atomic_exchange_n(&sched->lock, LOCKED_WITH_WAITER, __ATOMIC_ACQUIRE) != UNLOCKED)
		twheel_futex_wait(&sched->lock, LOCKED_WITH_WAITER, RECHECK_NS);
	__atomic_store_n(&sched->lock, LOCKED, __ATOMIC_RELAXED);
}

void twheel_sched_lock_contended(struct twheel_sched *sched)
{
	pthread_mutex_lock(&sched->turnstile);
	if (!try_after_backoff(sched))
		lock_or_sleep(sched);
	pthread_mutex_unlock(&sched->turnstile);
}

void twheel_sched_yield(struct twheel_sched *sched)
{
	sched_unlock(sched);
	pthread_mutex_lock(&sched->turnstile);
	lock_or_sleep(sched);
	pthread_mutex_unlock(&sched->turnstile);
}
