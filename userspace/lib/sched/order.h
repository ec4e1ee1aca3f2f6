/* SPDX-License-Identifier: MIT */
/*
 * Tasks by deadline, then by turn: the order within a tick that the wheel does not keep. Each
 * clock has a heap of its own, because a clock step reorders tasks between clocks but never within
 * one. They are arrays, so that no single step takes more than O(log n).
 *
 * An item of a heap is a run: a sorted list of one chunk's slots. Tasks mostly come in order, or
 * in reverse, and then make few runs.
 */
#ifndef TWHEEL_SCHED_ORDER_H
#define TWHEEL_SCHED_ORDER_H

#include "slots.h"

#define CLOCKS 3

struct heap_item {
	int64_t deadline_ns;
	struct slot *slot;
};

struct heap {
	struct heap_item *items;
	size_t count, capacity;
	struct slot *head, *tail; /* of the latest run, or NULL */
};

struct order {
	struct heap heaps[CLOCKS];
};

static inline int clock_number(int clock)
{
	return clock == CLOCK_BOOTTIME ? 2 : clock;
}

static inline int clock_id(int number)
{
	return number == 2 ? CLOCK_BOOTTIME : number;
}

static inline bool order_has_any(const struct order *order)
{
	return order->heaps[0].count | order->heaps[1].count | order->heaps[2].count;
}

/* Takes address space, and no memory yet, so that inserting cannot fail. */
int twheel_order_reserve(struct order *order, int clock, size_t count);

void twheel_order_trim(struct order *order);
void twheel_order_destroy(struct order *order);

void twheel_order_insert(struct order *order, struct slot *slot);
void twheel_order_remove(struct order *order, struct slot *slot);

/* These return NULL if there is none. The second is whichever is cheapest to remove. */
struct slot *twheel_order_first(const struct order *order, const struct twheel_manual *manual);
struct slot *twheel_order_any(const struct order *order);

static inline struct slot *order_first(const struct order *order,
				       const struct twheel_manual *manual)
{
	const struct heap *usual = &order->heaps[clock_number(CLOCK_MONOTONIC)];

	if (likely(usual->count && !order->heaps[clock_number(CLOCK_REALTIME)].count &&
		   !order->heaps[clock_number(CLOCK_BOOTTIME)].count))
		return usual->items->slot;
	return twheel_order_first(order, manual);
}

#endif
