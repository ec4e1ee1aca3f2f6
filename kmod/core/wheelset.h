/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A wheel set is one wheel for each clock. A wheel's timers expire in tick order, so a burst delays
 * the later timers of its own wheel and of no other. The host decides which queues share one.
 */
#ifndef TWHEEL_WHEELSET_H
#define TWHEEL_WHEELSET_H

#include "base.h"
#include "host.h"
#include "wheel.h"

/**
 * struct twheel_wheelset - wheels that are run as one
 * @base: whose lock guards it
 * @owner: the only queue that may use it, or NULL if it is shared. A table's wheel set is its own.
 * @tick_ns: of its wheels
 * @scheduled: each wheel will be run by this tick; 0 while it has work now
 * @wheels: a table's wheel set has slots only for the table's clock
 */
struct twheel_wheelset {
	struct twheel_base *base;
	struct twheel_queue *owner;
	u64 tick_ns;
	u64 scheduled[TWHEEL_CLOCKS];
	struct twheel_wheel wheels[TWHEEL_CLOCKS];
};

int twheel_wheelset_init(struct twheel_wheelset *wheelset, struct twheel_base *base, u64 tick_ns,
			 unsigned long clocks, unsigned int wheel_size, gfp_t gfp);
void twheel_wheelset_destroy(struct twheel_wheelset *wheelset);

#endif
