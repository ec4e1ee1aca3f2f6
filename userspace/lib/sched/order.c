// SPDX-License-Identifier: MIT
#include "order.h"

#include "../saturate.h"

static uint32_t *root_of(struct order *order, const struct slot *slot)
{
	return &order->roots[slot->clock == CLOCK_BOOTTIME ? 2 : slot->clock];
}

static bool precedes(const struct slot *a, const struct slot *b)
{
	if (a->deadline_ns != b->deadline_ns)
		return a->deadline_ns < b->deadline_ns;
	return a->sequence < b->sequence;
}

/* Joins two heaps. A root's @next and @previous mean nothing; a first child's is its parent. */
static uint32_t meld(struct slot *at, uint32_t a, uint32_t b)
{
	uint32_t parent, child;

	if (!a || !b)
		return a | b;
	parent = precedes(&at[a], &at[b]) ? a : b;
	child = parent == a ? b : a;
	at[child].previous = parent;
	at[child].next = at[parent].child;
	if (at[child].next)
		at[at[child].next].previous = child;
	at[parent].child = child;
	return parent;
}

/* In pairs from the left, then into one from the right. */
static uint32_t meld_siblings(struct slot *at, uint32_t first)
{
	uint32_t pairs = 0, root = 0;

	while (first) {
		uint32_t second = at[first].next;
		uint32_t rest = second ? at[second].next : 0;
		uint32_t pair = meld(at, first, second);

		at[pair].next = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		uint32_t rest = at[pairs].next;

		root = meld(at, root, pairs);
		pairs = rest;
	}
	return root;
}

void twheel_order_insert(struct order *order, struct slots *slots, struct slot *slot)
{
	uint32_t *root = root_of(order, slot);

	slot->child = 0;
	*root = meld(slots->at, *root, slot_index(slots, slot));
}

void twheel_order_remove(struct order *order, struct slots *slots, struct slot *slot)
{
	uint32_t *root = root_of(order, slot), index = slot_index(slots, slot);
	uint32_t orphans = meld_siblings(slots->at, slot->child);
	struct slot *at = slots->at;

	if (index == *root) {
		*root = orphans;
		return;
	}
	if (at[slot->previous].child == index)
		at[slot->previous].child = slot->next;
	else
		at[slot->previous].next = slot->next;
	if (slot->next)
		at[slot->next].previous = slot->previous;
	*root = meld(at, *root, orphans);
}

static int64_t time_left(const struct slot *slot)
{
	return saturating_sub(slot->deadline_ns, twheel_now(slot->clock));
}

struct slot *twheel_order_first(const struct order *order, struct slots *slots)
{
	struct slot *first = NULL;

	for (size_t i = 0; i < sizeof(order->roots) / sizeof(*order->roots); i++) {
		struct slot *root;

		if (!order->roots[i])
			continue;
		root = &slots->at[order->roots[i]];
		if (!first || time_left(root) < time_left(first))
			first = root;
	}
	return first;
}
