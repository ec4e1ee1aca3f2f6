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

		wheel->by_distance[log].slots = wheel->slots + level * size;
		wheel->by_distance[log].shift = level * wheel->step;
	}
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
	unsigned long first, end = 0;

	wheel->next = TWHEEL_TICK_NONE;
	while ((first = find_next_bit(wheel->occupied, wheel->nr_slots, end)) < wheel->nr_slots) {
		unsigned int shift = (first >> (wheel->step + 1)) * wheel->step;
		unsigned long start = first & ~wheel->mask, slot;
		u64 position = wheel->cursor >> shift, opens;

		end = start + wheel->mask + 1;
		slot = find_next_bit(wheel->occupied, end, start + (position & wheel->mask));
		if (slot == end)
			slot = first;
		position += (slot - position) & wheel->mask;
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
