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
 *
 * A slot is first in, first out. Following one list costs a cache miss at each step, so a wheel
 * with many nodes can be given stripes: each slot then adds its nodes to eight lists in rotation,
 * and takes them back in the same rotation, so eight misses overlap. The price is that deleting a
 * node from a stripe moves the later nodes of that stripe ahead of their neighbours.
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

#define TWHEEL_WHEEL_STRIPES 8

/* Later than every real tick. */
#define TWHEEL_TICK_NONE U64_MAX

/**
 * struct twheel_slot - the nodes for a span of ticks
 * @nodes: those that are in no stripe. Its next is NULL while the slot is empty.
 * @earliest: the lowest tick that was added since the slot was empty
 */
struct twheel_slot {
	struct list_head nodes;
	u64 earliest;
};

/**
 * struct twheel_stripes - the nodes that a slot has gained since the wheel got stripes
 * @lists: the nodes
 * @in: the list for the next node that is added, modulo the number of lists
 * @out: the list from which the next node is taken, likewise
 */
struct twheel_stripes {
	struct list_head lists[TWHEEL_WHEEL_STRIPES];
	unsigned int in;
	unsigned int out;
};

/**
 * struct twheel_wheel - the wheel of one clock
 * @cursor: every node for an earlier tick has expired
 * @next: there is no work before this tick
 * @soonest: no node expires before this tick; any work until then is cascading ahead of time
 * @slots: all levels, finest first
 * @stripes: for the first @nr_striped slots
 * @occupied: a bit for each slot that holds a node
 * @nr_slots: of all levels
 * @end: no slot from here on is occupied, which shortens the searches of @occupied
 * @nr_striped: 0 until twheel_wheel_set_stripes()
 * @mask: N - 1
 * @step: log2(N / 2)
 * @rings: the first slot of the level for a tick, by the log2 of its distance from the cursor
 * @shifts: log2 of the width of that level's slots
 */
struct twheel_wheel {
	u64 cursor;
	u64 next;
	u64 soonest;
	struct twheel_slot *slots;
	struct twheel_stripes *stripes;
	unsigned long *occupied;
	unsigned long nr_slots;
	unsigned long end;
	unsigned long nr_striped;
	unsigned long mask;
	unsigned int step;
	u16 rings[64];
	u8 shifts[64];
};

size_t twheel_wheel_bytes(unsigned int size, u64 last_tick);
void twheel_wheel_init(struct twheel_wheel *wheel, unsigned int size, u64 last_tick, void *memory);
void twheel_stripes_init(struct twheel_stripes *stripes, unsigned long count);
void twheel_wheel_list_emptied(struct twheel_wheel *wheel, const struct list_head *list);
void twheel_wheel_end_drain(struct twheel_wheel *wheel, struct twheel_slot *slot);
struct twheel_slot *twheel_wheel_next_slot(struct twheel_wheel *wheel, u64 now);
u64 twheel_wheel_slot_end(const struct twheel_wheel *wheel, const struct twheel_slot *slot);

/* Stripes the first @count slots, once. Nodes that are there already stay ahead of later ones. */
static inline void twheel_wheel_set_stripes(struct twheel_wheel *wheel,
					    struct twheel_stripes *stripes, unsigned long count)
{
	wheel->stripes = stripes;
	wheel->nr_striped = count;
}

/* Whether @list is the head of a slot's list, on a wheel without stripes, and not a node. */
static inline bool twheel_wheel_is_slot(const struct twheel_wheel *wheel,
					const struct list_head *list)
{
	return (unsigned long)list - (unsigned long)wheel->slots <
	       wheel->nr_slots * sizeof(*wheel->slots);
}

/* Tells the wheel the time, which may have stepped either way. Call it before adding nodes. */
static inline void twheel_wheel_sync(struct twheel_wheel *wheel, u64 now)
{
	/* After a step back, the occupied slots stand for earlier ticks than before. */
	if (unlikely(now < wheel->cursor))
		wheel->next = min(wheel->next, now);
	wheel->cursor = min(now, max(wheel->cursor, wheel->next));
}

/* As twheel_wheel_sync(), but it never moves the cursor forward. */
static inline void twheel_wheel_rewind(struct twheel_wheel *wheel, u64 now)
{
	twheel_wheel_sync(wheel, min(now, wheel->cursor));
}

/* A slot opens when it first has work: at its tick on level 0, and a slot early on the others. */
static inline u64 twheel_wheel_slot_opens(u64 position, unsigned int shift)
{
	return shift ? (position - 1) << shift : position;
}

/* As list_add_tail(), whose hardened form would wait for a cache miss on the old tail. */
static __always_inline void twheel_list_append(struct list_head *list, struct list_head *node)
{
	struct list_head *tail = list->prev;

	node->next = list;
	node->prev = tail;
	list->prev = node;
	WRITE_ONCE(tail->next, node);
}

/* As list_del(), without the hardening. It leaves the pointers in @node as they were. */
static __always_inline void twheel_list_unlink(struct list_head *node)
{
	__list_del(node->prev, node->next);
}

/* Adds @node for @tick, which must be after the cursor. */
static __always_inline void twheel_wheel_add(struct twheel_wheel *wheel, struct list_head *node,
					     u64 tick)
{
	unsigned long log = BITS_PER_LONG == 64 ? __fls(tick - wheel->cursor) :
						  ilog2(tick - wheel->cursor);
	unsigned int shift = wheel->shifts[log];
	u64 position = tick >> shift;
	struct twheel_slot *slot;
	struct list_head *list;
	unsigned long index;

	/* At the very end of a level's reach, the ring comes round to the cursor's own slot. */
	if (unlikely(position - (wheel->cursor >> shift) > wheel->mask)) {
		shift = wheel->shifts[++log];
		position = tick >> shift;
	}
	index = wheel->rings[log] + (position & wheel->mask);
	slot = &wheel->slots[index];
	list = &slot->nodes;
	if (unlikely(!list->next)) {
		INIT_LIST_HEAD(list);
		slot->earliest = TWHEEL_TICK_NONE;
		__set_bit(index, wheel->occupied);
		wheel->end = max(wheel->end, index + 1);
		wheel->next = min(wheel->next, twheel_wheel_slot_opens(position, shift));
	}
	if (unlikely(tick < slot->earliest)) {
		slot->earliest = tick;
		wheel->soonest = min(wheel->soonest, tick);
	}
	if (index < wheel->nr_striped) {
		struct twheel_stripes *stripes = &wheel->stripes[index];

		list = &stripes->lists[stripes->in++ % TWHEEL_WHEEL_STRIPES];
	}
	twheel_list_append(list, node);
}

/* @node may also be on a list that is not the wheel's. */
static __always_inline void twheel_wheel_del(struct twheel_wheel *wheel, struct list_head *node)
{
	struct list_head *prev = node->prev, *next = node->next;

	__list_del(prev, next);
	if (unlikely(prev == next))
		twheel_wheel_list_emptied(wheel, prev);
}

/* The list whose first node is the next to leave the slot, or NULL. */
static __always_inline struct list_head *twheel_slot_next_list(struct twheel_slot *slot,
							       struct twheel_stripes *stripes)
{
	int i;

	if (!list_empty(&slot->nodes))
		return &slot->nodes;
	for (i = 0; stripes && i < TWHEEL_WHEEL_STRIPES; i++) {
		struct list_head *list = &stripes->lists[stripes->out++ % TWHEEL_WHEEL_STRIPES];

		if (likely(!list_empty(list)))
			return list;
	}
	return NULL;
}

/**
 * twheel_wheel_drain() - expire or cascade the nodes of a slot
 * @wheel: the wheel
 * @slot: from twheel_wheel_next_slot()
 * @budget: decremented for each node, and by the callbacks as they see fit; stops at 0
 * @tick_of: returns a node's true tick
 * @expire: takes over a node whose tick has come
 * @prefetch_for: NULL, or prefetches what @tick_of will need beyond the node itself
 * @context: for the callbacks
 *
 * It ends, because no node hashes back to the slot that it leaves.
 *
 * Return: how many nodes it visited.
 */
static __always_inline unsigned int twheel_wheel_drain(
	struct twheel_wheel *wheel, struct twheel_slot *slot, int *budget,
	u64 (*tick_of)(struct list_head *node, void *context),
	void (*expire)(struct list_head *node, void *context),
	void (*prefetch_for)(const struct list_head *node), void *context)
{
	unsigned long index = slot - wheel->slots;
	struct twheel_stripes *stripes = index < wheel->nr_striped ? &wheel->stripes[index] : NULL;
	unsigned int visited = 0;
	struct list_head *list;

	for (; *budget > 0 && (list = twheel_slot_next_list(slot, stripes)); --*budget, visited++) {
		struct list_head *node = list->next;
		u64 tick;

		/*
		 * The next node's prev is left stale until the drain ends. That store would miss
		 * the cache, and a barrier in a callback would wait for it.
		 */
		list->next = node->next;
		prefetchw(node->next);
		if (prefetch_for && stripes) {
			/* The node that is half a rotation ahead is in the cache by now. */
			list = &stripes->lists[(stripes->out + TWHEEL_WHEEL_STRIPES / 2) %
					       TWHEEL_WHEEL_STRIPES];
			if (likely(!list_empty(list)))
				prefetch_for(list->next);
		}
		tick = tick_of(node, context);
		if (tick > wheel->cursor)
			twheel_wheel_add(wheel, node, tick);
		else
			expire(node, context);
	}
	twheel_wheel_end_drain(wheel, slot);
	return visited;
}

#endif
