/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A base holds what the wheel sets of one CPU share: the lock, the allowance and the counters. */
#ifndef TWHEEL_BASE_H
#define TWHEEL_BASE_H

#include <linux/spinlock.h>

/* This is true when the core is compiled into libtwheel, where it has no interrupts to run in. */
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

	spinlock_t lock; /* guards what follows, the wheel sets, and their timers */
	unsigned int allowance; /* postponements left; the host renews it each second */
	unsigned int async_postponements; /* since the host last charged for them */
	struct twheel_stats stats;
};

/*
 * A postponement through shared memory costs its program no system call, so the work that it causes
 * is rationed. If this returns false, the timer counts as expired, and its reader puts it back on
 * the wheel. A queue with O_ASYNC may have no reader, so it is never refused, and the host
 * throttles its process instead.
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
