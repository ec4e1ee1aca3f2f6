/* SPDX-License-Identifier: MIT */
/*
 * Tasks by deadline, then by sequence: the order within a tick that the wheel does not keep.
 * Each clock has a heap of its own, because a clock step reorders tasks between clocks but
 * never within one. They are pairing heaps, linked through the slots, so that putting a task
 * in order is O(1) and cannot fail.
 */
#ifndef TWHEEL_SCHED_ORDER_H
#define TWHEEL_SCHED_ORDER_H

#include "slots.h"

struct order {
	uint32_t roots[3];
};

void twheel_order_insert(struct order *order, struct slots *slots, struct slot *slot);
void twheel_order_remove(struct order *order, struct slots *slots, struct slot *slot);

/* Returns NULL if there is none. */
struct slot *twheel_order_first(const struct order *order, struct slots *slots);

#endif
