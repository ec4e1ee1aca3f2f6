// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "wheel.h"

#include <linux/bitmap.h>

static unsigned long count_slots(unsigned int size, u64 last_tick)
{
	unsigned long slots = size;

	for (; last_tick >= size; last_tick >>= ilog2(size / 2))
		slots += size;
	return slots;
}

/* The memory that a wheel needs. @size, the slots of a level, is a power of two. */
size_t twheel_wheel_bytes(unsigned int size, u64 last_tick)
{
	unsigned long slots = count_slots(size, last_tick);

	return slots * sizeof(struct hlist_head) + BITS_TO_LONGS(slots) * sizeof(long);
}

/* @memory is zeroed, and becomes wheel->slots. */
void twheel_wheel_init(struct twheel_wheel *wheel, unsigned int size, u64 last_tick, void *memory)
{
	unsigned int log;

	wheel->cursor = 0;
	wheel->next = TWHEEL_TICK_NONE;
	wheel->nr_slots = count_slots(size, last_tick);
	wheel->slots = memory;
	wheel->occupied = (unsigned long *)(wheel->slots + wheel->nr_slots);
	wheel->mask = size - 1;
	wheel->step = ilog2(size / 2);
	for (log = 0; log <= ilog2(last_tick) + 1U; log++) {
		unsigned long level = log ? (log - 1) / wheel->step : 0;

		wheel->rings[log] = wheel->slots + level * size;
		wheel->shifts[log] = level * wheel->step;
	}
}

static unsigned int shift_of(const struct twheel_wheel *wheel, unsigned long slot)
{
	return (slot >> (wheel->step + 1)) * wheel->step;
}

/* The first position, from @position on, that @slot stands for. */
static u64 position_of(const struct twheel_wheel *wheel, unsigned long slot, u64 position)
{
	return position + ((slot - position) & wheel->mask);
}

/* The first occupied slot from @position on, round the ring whose lowest one is @first. */
static unsigned long next_in_ring(const struct twheel_wheel *wheel, unsigned long first,
				  u64 position)
{
	unsigned long start = first & ~wheel->mask, end = start + wheel->mask + 1;
	unsigned long slot = find_next_bit(wheel->occupied, end, start + (position & wheel->mask));

	return slot < end ? slot : first;
}

/* The lowest occupied slot of the finest level that has one, from @start, or nr_slots. */
static unsigned long next_ring(const struct twheel_wheel *wheel, unsigned long start)
{
	return find_next_bit(wheel->occupied, wheel->nr_slots, start);
}

/**
 * twheel_wheel_next_slot() - find the most urgent work, and advance the cursor to it
 * @wheel: the wheel
 * @now: the current tick, as given to twheel_wheel_sync()
 *
 * The cursor stops at the first tick of every occupied slot on every level. So a cascade that
 * falls behind holds expiry back, and ticks stay in order.
 *
 * Return: the slot to drain, or NULL if there is nothing to do before wheel->next.
 */
struct hlist_head *twheel_wheel_next_slot(struct twheel_wheel *wheel, u64 now)
{
	struct hlist_head *earliest = NULL, *open = NULL;
	u64 earliest_tick = TWHEEL_TICK_NONE;
	unsigned long first = 0;

	wheel->next = TWHEEL_TICK_NONE;
	/*
	 * Only the first occupied slot of each level matters. The one that starts earliest is drained
	 * once that tick has come. Until then the finest that is open may cascade ahead of time.
	 */
	for (; (first = next_ring(wheel, first)) < wheel->nr_slots;
	     first = (first | wheel->mask) + 1) {
		unsigned int shift = shift_of(wheel, first);
		unsigned long slot = next_in_ring(wheel, first, wheel->cursor >> shift);
		u64 position = position_of(wheel, slot, wheel->cursor >> shift), opens;

		if (position << shift < earliest_tick) {
			earliest_tick = position << shift;
			earliest = &wheel->slots[slot];
		}
		opens = position ? twheel_wheel_slot_opens(position, shift) : 0;
		if (opens <= now && !open)
			open = &wheel->slots[slot];
		wheel->next = min(wheel->next, opens);
	}

	wheel->cursor = clamp(earliest_tick, wheel->cursor, now);
	return earliest_tick <= now ? earliest : open;
}

/* The first tick that is beyond @slot. */
u64 twheel_wheel_slot_end(const struct twheel_wheel *wheel, const struct hlist_head *slot)
{
	unsigned int shift = shift_of(wheel, slot - wheel->slots);

	return (position_of(wheel, slot - wheel->slots, wheel->cursor >> shift) + 1) << shift;
}

/* The earliest tick of any node or, if @budget visits cannot find that, a tick before it. */
u64 twheel_wheel_first_tick(const struct twheel_wheel *wheel, int budget,
			    u64 (*tick_of)(struct hlist_node *node, void *context), void *context)
{
	u64 best = TWHEEL_TICK_NONE;
	unsigned long first = 0;

	for (; (first = next_ring(wheel, first)) < wheel->nr_slots;
	     first = (first | wheel->mask) + 1) {
		unsigned int shift = shift_of(wheel, first);
		u64 position = wheel->cursor >> shift, last = position + wheel->mask;

		for (;; position++) {
			unsigned long slot = next_in_ring(wheel, first, position);
			struct hlist_node *node = wheel->slots[slot].first;

			position = position_of(wheel, slot, position);
			if (position > last || position << shift >= best)
				break;
			for (; node && best > position << shift; node = node->next) {
				u64 tick = budget-- > 0 ? tick_of(node, context) :
							  position << shift;

				best = min(best, tick);
			}
		}
	}
	return best;
}
