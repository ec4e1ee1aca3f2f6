// SPDX-License-Identifier: MIT
/* A binary heap whose items know their positions. */
#include "item.h"

static bool precedes(const struct item *a, const struct item *b)
{
	int64_t first = a->state == ITEM_DYING ? a->death_order : a->due;
	int64_t second = a->state == ITEM_DYING ? b->death_order : b->due;

	return first != second ? first < second : a->number < b->number;
}

static void place(struct heap *heap, size_t position, struct item *item)
{
	heap->items[position] = item;
	if (!heap->is_temporary)
		item->position = position;
}

/* Fills the hole at @position, moving it up or down to where @item belongs. */
static void sift(struct heap *heap, size_t position, struct item *item)
{
	struct item **items = heap->items;

	while (position && precedes(item, items[(position - 1) / 2])) {
		place(heap, position, items[(position - 1) / 2]);
		position = (position - 1) / 2;
	}
	for (size_t child = 2 * position + 1; child < heap->count; child = 2 * position + 1) {
		child += child + 1 < heap->count && precedes(items[child + 1], items[child]);
		if (!precedes(items[child], item))
			break;
		place(heap, position, items[child]);
		position = child;
	}
	place(heap, position, item);
}

void heap_add(struct heap *heap, struct item *item)
{
	heap->items = fit_array(heap->items, &heap->capacity, heap->count + 1);
	sift(heap, heap->count++, item);
}

static void remove_at(struct heap *heap, size_t position)
{
	if (position < --heap->count)
		sift(heap, position, heap->items[heap->count]);
	heap->items = fit_array(heap->items, &heap->capacity, heap->count);
}

void heap_remove(struct heap *heap, struct item *item)
{
	remove_at(heap, item->position);
}

/* The next item in order is always a child of a visited item, so a second heap sorts those. */
void heap_walk(const struct heap *heap, bool (*visit)(void *context, struct item *item),
	       void *context)
{
	struct heap children = { .is_temporary = true };

	if (heap->count)
		heap_add(&children, heap->items[0]);
	while (children.count && visit(context, children.items[0])) {
		size_t left = 2 * (size_t)children.items[0]->position + 1;

		remove_at(&children, 0);
		for (size_t child = left; child < MIN(left + 2, heap->count); child++)
			heap_add(&children, heap->items[child]);
	}
	free(children.items);
}
