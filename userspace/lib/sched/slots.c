// SPDX-License-Identifier: MIT
#include "slots.h"

#include <stdlib.h>

/*
 * Handles are never released, so a slot remembers how its last HISTORY tasks ended, and rests
 * behind RESTING others before each reuse. An outcome thus outlives HISTORY * RESTING new tasks.
 */
#define HISTORY 32
#define RESTING 1024

#define FIRST_CAPACITY 64
#define MAX_CAPACITY (1U << 31) /* so that an int can count the tasks */

static bool grow(struct slots *slots)
{
	uint32_t capacity = slots->capacity ? slots->capacity * 2 : FIRST_CAPACITY;
	struct slot *moved;

	if (slots->capacity == MAX_CAPACITY)
		return false;
	moved = reallocarray(slots->at, capacity, sizeof(*moved));
	if (!moved)
		return false;
	if (!slots->at)
		moved[slots->used++] = (struct slot){ 0 };
	slots->at = moved;
	slots->capacity = capacity;
	return true;
}

struct slot *twheel_slots_alloc(struct slots *slots)
{
	struct slot *slot;

	if (slots->free_count > RESTING) {
		slot = &slots->at[slots->first_free];
		slots->first_free = slot->next;
		slots->free_count--;
		__builtin_prefetch(&slots->at[slots->first_free]);
		return slot;
	}
	if (slots->used == slots->capacity && !grow(slots))
		return NULL;
	slot = &slots->at[slots->used++];
	*slot = (struct slot){ 0 };
	return slot;
}

void twheel_slots_release(struct slots *slots, struct slot *slot, bool cancelled)
{
	uint32_t index = slot_index(slots, slot);

	slot->state = SLOT_FREE;
	slot->cancelled = slot->cancelled << 1 | cancelled;
	/* Retire the slot, rather than let an old handle come to name a new task. */
	if (++slot->generation == UINT32_MAX)
		return;
	if (slots->free_count++)
		slots->at[slots->last_free].next = index;
	else
		slots->first_free = index;
	slots->last_free = index;
}

int twheel_slots_find(struct slots *slots, uint64_t handle, struct slot **found)
{
	uint32_t index = handle, generation = handle >> 32, age;
	struct slot *slot;

	*found = NULL;
	if (index >= slots->used)
		return TWHEEL_ABSENT;
	slot = &slots->at[index];
	age = slot->generation - generation;
	if (generation > slot->generation || age > HISTORY)
		return TWHEEL_ABSENT;
	if (age)
		return slot->cancelled >> (age - 1) & 1 ? TWHEEL_CANCELLED : TWHEEL_EXPIRED;
	if (slot->state == SLOT_FREE)
		return TWHEEL_ABSENT;
	*found = slot;
	return slot_is_pending(slot) ? TWHEEL_PENDING : TWHEEL_EXPIRED;
}

void twheel_slots_describe(const struct slots *slots, const struct slot *slot,
			   struct twheel_task *task)
{
	*task = (struct twheel_task){
		.handle = slot_handle(slots, slot),
		.callback = slot->callback,
		.arg = slot->arg,
		.deadline_ns = slot->deadline_ns,
		.interval_ns = slot->interval_ns,
		.cron = slot->cron,
		.clock = slot->clock,
	};
}
