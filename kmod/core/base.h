/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A base is a wheel for each clock, and the lock over them and the timers on them. */
#ifndef TWHEEL_BASE_H
#define TWHEEL_BASE_H

#include <linux/spinlock.h>

#include "clock.h"
#include "wheel.h"

#define TWHEEL_LATENESS_BUCKETS 24

struct twheel_stats {
	u64 timers;
	u64 callbacks;
	u64 expiries;
	u64 cascades;
	u64 postponements;
	u64 exhausted;
	u64 longest_ns;
	u64 lateness[TWHEEL_LATENESS_BUCKETS]; /* [i]: under 2^i microseconds past the tick */
};

struct twheel_base {
	u64 tick_ns;
	int cpu;

	spinlock_t lock; /* over all that follows */
	struct twheel_wheel wheels[TWHEEL_CLOCKS];
	u64 booked[TWHEEL_CLOCKS]; /* the wheel will be run by this tick */
	s64 allowance_until;
	unsigned int allowance; /* of postponements by cells */
	struct twheel_stats stats;
};

int twheel_base_init(struct twheel_base *base, int cpu, u64 tick_ns, unsigned int wheel_size);
void twheel_base_destroy(struct twheel_base *base);
bool twheel_base_run(struct twheel_base *base, enum twheel_clock clock, s64 now, int budget);

/* Whoever calls twheel_base_run() provides these two. */

/* The base to which an empty queue, now on @base, should move. */
struct twheel_base *twheel_base_choose(struct twheel_base *base);

/* Sees that the wheel is run at its next tick, and notes that in base->booked. */
void twheel_base_book(struct twheel_base *base, enum twheel_clock clock);

#endif
