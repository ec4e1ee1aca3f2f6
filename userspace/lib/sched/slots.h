/* SPDX-License-Identifier: MIT */
/*
 * Where a scheduler keeps its tasks. A handle is a slot's generation above its index, and is
 * also the task's key in the queue. The array moves as it grows, so links are indices, with 0
 * for none, and a pointer to a slot is good only until the next twheel_slots_alloc().
 */
#ifndef TWHEEL_SCHED_SLOTS_H
#define TWHEEL_SCHED_SLOTS_H

#include <stdbool.h>
#include <twheel.h>

enum slot_state {
	SLOT_FREE,
	SLOT_ARMED, /* pending, on the wheel */
	SLOT_READY, /* pending, in the batch that is being run */
	SLOT_LAST_RUN, /* expired, but its callback may yet reset it */
};

struct slot {
	int64_t deadline_ns;
	uint64_t sequence; /* breaks ties between deadlines */
	uint32_t child, next, previous; /* in a heap; @next also links the free slots */
	uint32_t generation;
	uint32_t cancelled; /* bit n: how the task n + 1 generations ago ended */
	uint8_t state;
	uint8_t clock;
	twheel_callback *callback;
	void *arg;
	int64_t interval_ns;
	const struct twheel_cron *cron;
};

struct slots {
	struct slot *at;
	uint32_t used, capacity;
	uint32_t first_free, last_free, free_count;
};

static inline uint32_t slot_index(const struct slots *slots, const struct slot *slot)
{
	return slot - slots->at;
}

static inline uint64_t slot_handle(const struct slots *slots, const struct slot *slot)
{
	return (uint64_t)slot->generation << 32 | slot_index(slots, slot);
}

static inline bool slot_is_pending(const struct slot *slot)
{
	return slot->state == SLOT_ARMED || slot->state == SLOT_READY;
}

/* Returns NULL without memory. */
struct slot *twheel_slots_alloc(struct slots *slots);
void twheel_slots_release(struct slots *slots, struct slot *slot, bool cancelled);

/* Returns the handle's state, and sets *@found if it still has a slot, or else to NULL. */
int twheel_slots_find(struct slots *slots, uint64_t handle, struct slot **found);

void twheel_slots_describe(const struct slots *slots, const struct slot *slot,
			   struct twheel_task *task);

#endif
