/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A lane is a wheel for each clock. Its timers expire in tick order, so a burst holds up the rest
 * of its own lane and no other. The host decides which queues share one.
 */
#ifndef TWHEEL_LANE_H
#define TWHEEL_LANE_H

#include "base.h"
#include "clock.h"
#include "wheel.h"

struct twheel_queue;

/**
 * struct twheel_lane - wheels that are run as one
 * @base: whose lock guards it
 * @owner: the only queue that may use it, or NULL if it is shared. A table's lane is its own.
 * @tick_ns: of its wheels
 * @booked: each wheel will be run by this tick
 * @wheels: a table's lane has slots only for the table's clock
 */
struct twheel_lane {
	struct twheel_base *base;
	struct twheel_queue *owner;
	u64 tick_ns;
	u64 booked[TWHEEL_CLOCKS];
	struct twheel_wheel wheels[TWHEEL_CLOCKS];
};

int twheel_lane_init(struct twheel_lane *lane, struct twheel_base *base, struct twheel_queue *owner,
		     unsigned int wheel_size, gfp_t gfp);
void twheel_lane_destroy(struct twheel_lane *lane);
u64 twheel_lane_next(const struct twheel_lane *lane, enum twheel_clock clock);
bool twheel_lane_forget_if_empty(struct twheel_lane *lane, enum twheel_clock clock);
bool twheel_lane_run(struct twheel_lane *lane, enum twheel_clock clock, s64 now, int budget);

/* The host's: sees that the wheel is run at its next tick, and notes that in lane->booked. */
void twheel_lane_book(struct twheel_lane *lane, enum twheel_clock clock);

#endif
