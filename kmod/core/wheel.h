/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A hashed timing wheel with overlapping levels. It reads no clock, takes no lock and
 * allocates nothing.
 *
 * Every level is a ring of N slots, and a node for tick t hashes to (t >> shift) % N on the
 * finest level that reaches t. A slot is N/2 times as wide as one on the level below:
 *
 *	level	slot width	reach		(N = 512, ticks of 1 ms)
 *	0	1 ms		512 ms
 *	1	256 ms		131 s
 *	2	65.5 s		9.3 h
 *	3	4.7 h		99 days, and so on, up to the end of time
 *
 * Unlike kernel/time/timer.c, far nodes cascade inward, which costs a visit per level and buys
 * exact expiry at any distance. With N/2 rather than N, a level covers two slots of the next, so
 * a slot can cascade during the whole period before its first tick, a little at a time.
 *
 * A node's slot is only a lower bound. Its owner is asked for the true tick at each visit, which
 * is all it takes to support lazy postponement and clocks that step back.
 */
#ifndef TWHEEL_WHEEL_H
#define TWHEEL_WHEEL_H

#include <linux/bitops.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/prefetch.h>

#define TWHEEL_WHEEL_MIN_SIZE 8
#define TWHEEL_WHEEL_MAX_SIZE 4096

/* No tick. */
#define TWHEEL_TICK_NONE U64_MAX

/**
 * struct twheel_wheel - the wheel of one clock
 * @cursor: every node for an earlier tick has expired; never ahead of the clock
 * @next: there is no work before this tick
 * @slots: all levels, finest first
 * @occupied: a bit for each slot that holds a node
 * @nr_slots: of all levels
 * @mask: N - 1
 * @step: log2(N / 2)
 * @rings: the slots of the level for a tick, by the log2 of its distance from the cursor
 * @shifts: log2 of the width of those slots
 */
struct twheel_wheel {
	u64 cursor;
	u64 next;
	struct hlist_head *slots;
	unsigned long *occupied;
	unsigned long nr_slots;
	unsigned long mask;
	unsigned int step;
	struct hlist_head *rings[64];
	u8 shifts[64];
};

size_t twheel_wheel_bytes(unsigned int size, u64 last_tick);
void twheel_wheel_init(struct twheel_wheel *wheel, unsigned int size, u64 last_tick, void *memory);
struct hlist_head *twheel_wheel_next_slot(struct twheel_wheel *wheel, u64 now);
u64 twheel_wheel_slot_end(const struct twheel_wheel *wheel, const struct hlist_head *slot);
u64 twheel_wheel_first_tick(const struct twheel_wheel *wheel, int budget,
			    u64 (*tick_of)(struct hlist_node *node, void *context), void *context);

/* Tells the wheel the time, which may have stepped either way. Call it before adding nodes. */
static inline void twheel_wheel_sync(struct twheel_wheel *wheel, u64 now)
{
	/* Going back makes occupied slots stand for earlier ticks, so look at them again. */
	if (unlikely(now < wheel->cursor))
		wheel->next = min(wheel->next, now);
	wheel->cursor = min(now, max(wheel->cursor, wheel->next));
}

/* The tick from which a slot has work: its own on level 0, and a period early on the others. */
static inline u64 twheel_wheel_slot_opens(u64 position, unsigned int shift)
{
	return shift ? (position - 1) << shift : position;
}

/* @tick is after the cursor. Returns the slot. */
static __always_inline struct hlist_head *twheel_wheel_add(struct twheel_wheel *wheel,
							   struct hlist_node *node, u64 tick)
{
	unsigned long log = BITS_PER_LONG == 64 ? __fls(tick - wheel->cursor) :
						  ilog2(tick - wheel->cursor);
	unsigned int shift = wheel->shifts[log];
	u64 position = tick >> shift;
	struct hlist_head *slot;

	/* At the very end of a level's reach, the ring comes round to the cursor's own slot. */
	if (unlikely(position - (wheel->cursor >> shift) > wheel->mask)) {
		shift = wheel->shifts[++log];
		position = tick >> shift;
	}
	slot = &wheel->rings[log][position & wheel->mask];
	if (unlikely(!slot->first)) {
		__set_bit(slot - wheel->slots, wheel->occupied);
		wheel->next = min(wheel->next, twheel_wheel_slot_opens(position, shift));
	}
	hlist_add_head(node, slot);
	return slot;
}

static inline void twheel_wheel_del(struct twheel_wheel *wheel, struct hlist_node *node)
{
	if (!node->next) {
		unsigned long offset = (unsigned long)node->pprev - (unsigned long)wheel->slots;

		/* If it is also the first, it points back into the slot array. */
		if (offset / sizeof(*wheel->slots) < wheel->nr_slots)
			__clear_bit(offset / sizeof(*wheel->slots), wheel->occupied);
	}
	__hlist_del(node);
}

/**
 * twheel_wheel_drain() - expire or cascade the nodes of a slot
 * @wheel: the wheel
 * @slot: from twheel_wheel_next_slot()
 * @budget: decremented for each node, and by the callbacks as they see fit; stops at 0
 * @tick_of: returns a node's true tick
 * @expire: takes over a node whose tick has come
 * @context: for the callbacks
 *
 * Return: how many nodes it visited.
 */
static __always_inline unsigned int twheel_wheel_drain(
	struct twheel_wheel *wheel, struct hlist_head *slot, int *budget,
	u64 (*tick_of)(struct hlist_node *node, void *context),
	void (*expire)(struct hlist_node *node, void *context), void *context)
{
	struct hlist_node *node = slot->first, *next;
	unsigned int visited = 0;

	/* No node hashes back to the slot that it leaves, so the head is set once, at the end. */
	for (; node && *budget > 0; node = next, --*budget, visited++) {
		u64 tick;

		next = node->next;
		prefetchw(next);
		tick = tick_of(node, context);
		if (tick > wheel->cursor)
			twheel_wheel_add(wheel, node, tick);
		else
			expire(node, context);
	}
	slot->first = node;
	if (node)
		node->pprev = &slot->first;
	else
		__clear_bit(slot - wheel->slots, wheel->occupied);
	return visited;
}

#endif
