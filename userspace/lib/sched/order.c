// SPDX-License-Identifier: MIT
#include "../manual.h"
#include "../saturate.h"
#include "order.h"

#include <errno.h>
#include <sys/mman.h>

/* The children of an item are about one cache line. */
#define FAN_OUT 4

/* A run's head has its position in the heap. The others have this, and their predecessor's place. */
#define FOLLOWS (1U << 31)
#define NO_NEXT UINT16_MAX

int twheel_order_reserve(struct order *order, int clock, size_t count)
{
	struct heap *heap = &order->heaps[clock_number(clock)];
	size_t capacity = count > 2 * heap->capacity ? count : 2 * heap->capacity;
	size_t size = sizeof(*heap->items);
	void *items;

	if (count <= heap->capacity)
		return 0;
	if (heap->items)
		items = mremap(heap->items, heap->capacity * size, capacity * size, MREMAP_MAYMOVE);
	else
		items = twheel_map_zeroes(capacity * size);
	if (!items || items == MAP_FAILED)
		return -ENOMEM;
	heap->items = items;
	heap->capacity = capacity;
	return 0;
}

void twheel_order_trim(struct order *order)
{
	for (struct heap *heap = order->heaps; heap < order->heaps + CLOCKS; heap++)
		if (heap->items)
			twheel_discard(heap->items + heap->count, heap->items + heap->capacity);
}

void twheel_order_destroy(struct order *order)
{
	for (struct heap *heap = order->heaps; heap < order->heaps + CLOCKS; heap++)
		if (heap->items)
			munmap(heap->items, heap->capacity * sizeof(*heap->items));
}

static bool precedes(const struct heap_item *a, const struct heap_item *b)
{
	if (likely(a->deadline_ns != b->deadline_ns))
		return a->deadline_ns < b->deadline_ns;
	return a->slot->turn < b->slot->turn;
}

static void put(struct heap_item *items, size_t position, struct heap_item item)
{
	items[position] = item;
	item.slot->position = position;
}

static void sift_up(struct heap_item *items, size_t hole, struct heap_item item)
{
	while (hole && precedes(&item, &items[(hole - 1) / FAN_OUT])) {
		put(items, hole, items[(hole - 1) / FAN_OUT]);
		hole = (hole - 1) / FAN_OUT;
	}
	put(items, hole, item);
}

static void sift(struct heap *heap, size_t hole, struct heap_item item)
{
	struct heap_item *items = heap->items;
	size_t first, count = heap->count;

	while ((first = hole * FAN_OUT + 1) < count) {
		struct heap_item *end = items + (first + FAN_OUT < count ? first + FAN_OUT : count);
		struct heap_item *least = items + first;

		for (struct heap_item *child = least + 1; child < end; child++)
			if (precedes(child, least))
				least = child;
		if (!precedes(least, &item))
			break;
		put(items, hole, *least);
		hole = least - items;
	}
	sift_up(items, hole, item);
}

static struct heap_item item_of(struct slot *slot)
{
	return (struct heap_item){ slot->deadline_ns, slot };
}

static bool slot_precedes(const struct slot *a, const struct slot *b)
{
	return a->deadline_ns != b->deadline_ns ? a->deadline_ns < b->deadline_ns :
						  a->turn < b->turn;
}

static void join(struct slot *slot, struct slot *next)
{
	slot->next = next - slot_chunk(slot)->slots;
	next->position = FOLLOWS | (slot - slot_chunk(slot)->slots);
}

void twheel_order_insert(struct order *order, struct slot *slot)
{
	struct heap *heap = &order->heaps[clock_number(slot->clock)];
	bool near = heap->head && slot_chunk(heap->head) == slot_chunk(slot);
	size_t hole;

	slot->next = NO_NEXT;
	if (near && slot_precedes(heap->tail, slot)) {
		join(heap->tail, slot);
		heap->tail = slot;
		return;
	}
	if (near && slot_precedes(slot, heap->head)) {
		hole = heap->head->position;
		join(slot, heap->head);
	} else {
		hole = heap->count++;
		heap->tail = slot;
	}
	heap->head = slot;
	sift_up(heap->items, hole, item_of(slot));
}

void twheel_order_remove(struct order *order, struct slot *slot)
{
	struct heap *heap = &order->heaps[clock_number(slot->clock)];
	struct slot *slots = slot_chunk(slot)->slots;
	struct slot *next = slot->next == NO_NEXT ? NULL : &slots[slot->next];

	if (slot == heap->head)
		heap->head = next;
	if (slot->position & FOLLOWS) {
		struct slot *previous = &slots[slot->position & ~FOLLOWS];

		previous->next = slot->next;
		if (next)
			next->position = slot->position;
		if (slot == heap->tail)
			heap->tail = previous;
	} else if (next) {
		sift(heap, slot->position, item_of(next));
	} else if (slot->position != --heap->count) {
		sift(heap, slot->position, heap->items[heap->count]);
	}
}

static int64_t time_left(const struct slot *slot, const struct twheel_manual *manual)
{
	return saturating_sub(slot->deadline_ns, clock_read(manual, slot->clock));
}

static bool comes_sooner(const struct slot *a, const struct slot *b,
			 const struct twheel_manual *manual)
{
	int64_t a_ns = time_left(a, manual), b_ns = time_left(b, manual);

	return a_ns != b_ns ? a_ns < b_ns : a->turn < b->turn;
}

struct slot *twheel_order_first(const struct order *order, const struct twheel_manual *manual)
{
	struct slot *first = NULL;

	for (const struct heap *heap = order->heaps; heap < order->heaps + CLOCKS; heap++)
		if (heap->count && (!first || comes_sooner(heap->items->slot, first, manual)))
			first = heap->items->slot;
	return first;
}

struct slot *twheel_order_any(const struct order *order)
{
	for (const struct heap *heap = order->heaps; heap < order->heaps + CLOCKS; heap++)
		if (heap->count)
			return heap->items[heap->count - 1].slot;
	return NULL;
}
