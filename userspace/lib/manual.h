/* SPDX-License-Identifier: MIT */
/* Manual clocks, which move only when the program says so, and reading the time. */
#ifndef TWHEEL_MANUAL_H
#define TWHEEL_MANUAL_H

#include <pthread.h>
#include <stdbool.h>
#include <twheel.h>

struct twheel_listener {
	struct twheel_listener *next, *previous; /* first, for insque() */

	/* This is called under the clock's lock, which must therefore be taken before a queue's. */
	void (*moved)(struct twheel_listener *listener, bool stepped);
};

struct twheel_manual {
	unsigned int forks;

	pthread_mutex_t lock; /* guards all that follows */
	int64_t monotonic_ns, realtime_ns; /* these are also read without it */
	bool freed; /* twheel_manual_free() has been called */
	struct twheel_listener listeners; /* only the list's head */
};

/* Returns 0, or -ECHILD. */
int twheel_manual_listen(struct twheel_manual *manual, struct twheel_listener *listener);
void twheel_manual_unlisten(struct twheel_manual *manual, struct twheel_listener *listener);

/* Reads @clock, which must be valid, on @manual or, if that is NULL, on the machine. */
static inline int64_t clock_read(const struct twheel_manual *manual, int clock)
{
	struct timespec now;

	if (__builtin_expect(!!manual, 0))
		return __atomic_load_n(clock == CLOCK_REALTIME ? &manual->realtime_ns :
								 &manual->monotonic_ns,
				       __ATOMIC_ACQUIRE);
	clock_gettime(clock, &now);
	return now.tv_sec * TWHEEL_SEC + now.tv_nsec;
}

static inline bool is_clock(int clock)
{
	return clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME;
}

#endif
