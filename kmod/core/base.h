/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A base is what the wheel sets of one CPU share: their lock, their allowance and their counters. */
#ifndef TWHEEL_BASE_H
#define TWHEEL_BASE_H

#include <linux/spinlock.h>

/* libtwheel's host has no interrupts: whenever a wheel set has work, it must wake its program. */
#ifndef TWHEEL_IN_PROCESS
#define TWHEEL_IN_PROCESS false
#endif

#define TWHEEL_LATENESS_BUCKETS 24

struct twheel_stats {
	u64 timers;
	u64 callbacks;
	u64 expiries;
	u64 cascades;
	u64 postponements;
	u64 flushes;
	u64 exhausted;
	u64 longest_ns;
	u64 lateness[TWHEEL_LATENESS_BUCKETS]; /* [i]: under 2^i microseconds past the tick */
};

struct twheel_base {
	u64 tick_ns;
	int cpu;

	spinlock_t lock; /* over what follows, the wheel sets, and the timers on them */
	unsigned int allowance; /* of postponements; the host renews it */
	unsigned int async_postponements; /* since the host last charged for them */
	struct twheel_stats stats;
};

/*
 * A postponement through shared memory has cost its user no system call, so they are rationed. One
 * that is refused is left to the queue's reader. A queue with O_ASYNC may have no reader, so it is
 * never refused: the host slows its process down instead.
 */
static inline bool twheel_base_may_postpone(struct twheel_base *base, bool async)
{
	if (unlikely(async)) {
		base->async_postponements++;
	} else if (!TWHEEL_IN_PROCESS) {
		if (unlikely(!base->allowance))
			return false;
		base->allowance--;
	}
	base->stats.postponements++;
	return true;
}

#endif
