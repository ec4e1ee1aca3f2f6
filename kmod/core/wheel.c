// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "wheel.h"

#include <linux/bitmap.h>

/* The coarsest level needs only the slots up to @last_tick. */
static unsigned long count_slots(unsigned int size, u64 last_tick)
{
	unsigned long slots = 0;

	for (; last_tick >= size; last_tick >>= ilog2(size / 2))
		slots += size;
	return slots + last_tick + 1;
}

/* The memory that a wheel needs. @size, the slots of a level, is a power of two. */
size_t twheel_wheel_bytes(unsigned int size, u64 last_tick)
{
	unsigned long slots = count_slots(size, last_tick);

	return slots * sizeof(struct twheel_slot) + BITS_TO_LONGS(slots) * sizeof(long);
}

/* @memory is zeroed, and becomes wheel->slots. */
void twheel_wheel_init(struct twheel_wheel *wheel, unsigned int size, u64 last_tick, void *memory)
{
	unsigned int log;

	*wheel = (struct twheel_wheel){
		.next = TWHEEL_TICK_NONE,
		.soonest = TWHEEL_TICK_NONE,
		.slots = memory,
		.nr_slots = count_slots(size, last_tick),
		.mask = size - 1,
		.step = ilog2(size / 2),
	};
	wheel->occupied = (unsigned long *)(wheel->slots + wheel->nr_slots);
	for (log = 1; log <= ilog2(last_tick) + 1U; log++) {
		unsigned int level = (log - 1) / wheel->step;

		wheel->rings[log] = level * size;
		wheel->shifts[log] = level * wheel->step;
	}
}

void twheel_stripes_init(struct twheel_stripes *stripes, unsigned long count)
{
	int i;

	for (; count--; stripes++) {
		for (i = 0; i < TWHEEL_WHEEL_STRIPES; i++)
			INIT_LIST_HEAD(&stripes->lists[i]);
		stripes->in = 0;
		stripes->out = 0;
	}
}

/* If @list belongs to a slot that has no node left, marks that slot empty. */
void twheel_wheel_list_emptied(struct twheel_wheel *wheel, const struct list_head *list)
{
	unsigned long address = (unsigned long)list;
	unsigned long index = (address - (unsigned long)wheel->slots) / sizeof(*wheel->slots);
	int i;

	if (index >= wheel->nr_slots) {
		index = (address - (unsigned long)wheel->stripes) / sizeof(*wheel->stripes);
		if (index >= wheel->nr_striped)
			return;
	}
	if (!list_empty(&wheel->slots[index].nodes))
		return;
	if (index < wheel->nr_striped) {
		struct twheel_stripes *stripes = &wheel->stripes[index];

		for (i = 0; i < TWHEEL_WHEEL_STRIPES; i++)
			if (!list_empty(&stripes->lists[i]))
				return;
		stripes->out = stripes->in;
	}
	wheel->slots[index].nodes.next = NULL;
	__clear_bit(index, wheel->occupied);
}

/* Points the first node of each of the slot's lists back at its head. */
void twheel_wheel_end_drain(struct twheel_wheel *wheel, struct twheel_slot *slot)
{
	unsigned long index = slot - wheel->slots;
	int i;

	slot->nodes.next->prev = &slot->nodes;
	for (i = 0; index < wheel->nr_striped && i < TWHEEL_WHEEL_STRIPES; i++) {
		struct list_head *list = &wheel->stripes[index].lists[i];

		list->next->prev = list;
	}
	twheel_wheel_list_emptied(wheel, &slot->nodes);
}

static unsigned int shift_of(const struct twheel_wheel *wheel, unsigned long slot)
{
	return (slot >> (wheel->step + 1)) * wheel->step;
}

/*
 * A position is a tick divided by the width of a level's slots. Returns the first one, from
 * @position on, that hashes to @slot.
 */
static u64 position_of(const struct twheel_wheel *wheel, unsigned long slot, u64 position)
{
	return position + ((slot - position) & wheel->mask);
}

/* Returns a level's next occupied slot from @position on, wrapping round to its lowest, @first. */
static unsigned long next_in_ring(const struct twheel_wheel *wheel, unsigned long first,
				  u64 position)
{
	unsigned long start = first & ~wheel->mask, end = min(start + wheel->mask + 1, wheel->end);
	unsigned long slot = find_next_bit(wheel->occupied, end, start + (position & wheel->mask));

	return slot < end ? slot : first;
}

/**
 * twheel_wheel_next_slot() - find the most urgent work, and advance the cursor to it
 * @wheel: the wheel
 * @now: the current tick, as given to twheel_wheel_sync()
 *
 * The cursor stops at the earliest tick of every occupied slot on every level. So a cascade that
 * falls behind holds back the expiry of later ticks, and ticks stay in order.
 *
 * Return: the slot to drain, or NULL if there is nothing to do before wheel->next.
 */
struct twheel_slot *twheel_wheel_next_slot(struct twheel_wheel *wheel, u64 now)
{
	struct twheel_slot *earliest = NULL, *open = NULL;
	unsigned long first, end = 0;

	wheel->next = TWHEEL_TICK_NONE;
	wheel->soonest = TWHEEL_TICK_NONE;
	/*
	 * Only the first occupied slot of each level matters. The one with the earliest tick is
	 * drained once that tick has come. Until then, the finest slot that has opened cascades
	 * ahead of time.
	 */
	while ((first = find_next_bit(wheel->occupied, wheel->end, end)) < wheel->end) {
		unsigned int shift = shift_of(wheel, first);
		unsigned long index = next_in_ring(wheel, first, wheel->cursor >> shift);
		u64 position = position_of(wheel, index, wheel->cursor >> shift);
		u64 opens = position ? twheel_wheel_slot_opens(position, shift) : 0;
		struct twheel_slot *slot = &wheel->slots[index];
		/*
		 * After the clock has stepped back, the slot's nodes may belong to a later lap. Its
		 * earliest tick would then hide the nodes of the slots after it.
		 */
		u64 tick = slot->earliest >> shift == position ? slot->earliest : position << shift;

		/* On a tie the finer slot wins, since it has the nodes that cascaded first. */
		if (tick < wheel->soonest) {
			wheel->soonest = tick;
			earliest = slot;
		}
		if (opens <= now && !open)
			open = slot;
		wheel->next = min(wheel->next, opens);
		end = (first | wheel->mask) + 1;
	}

	wheel->end = min(wheel->end, end);
	wheel->cursor = clamp(wheel->soonest, wheel->cursor, now);
	return wheel->soonest <= now ? earliest : open;
}

/* The first tick that is beyond @slot. */
u64 twheel_wheel_slot_end(const struct twheel_wheel *wheel, const struct twheel_slot *slot)
{
	unsigned int shift = shift_of(wheel, slot - wheel->slots);

	return (position_of(wheel, slot - wheel->slots, wheel->cursor >> shift) + 1) << shift;
}
