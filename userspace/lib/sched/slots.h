/* SPDX-License-Identifier: MIT */
/*
 * The memory of a scheduler's tasks, and their handles. Each task has a slot that never moves. A
 * handle holds the slot's generation, which counts the tasks that have ended in it, above the
 * slot's index plus one.
 */
#ifndef TWHEEL_SCHED_SLOTS_H
#define TWHEEL_SCHED_SLOTS_H

#include "../cron/history.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define CHUNK_SLOTS 1024U

/* What only a task with a period or a cron expression needs. */
struct repeat {
	twheel_callback *callback;
	int64_t interval_ns;
	const struct twheel_cron *cron;
	struct cron_history ran[]; /* one if there is a @cron, and otherwise none */
};

/* This fills one cache line. */
struct task {
	struct twheel_timeout timeout; /* armed while the task is pending; first, for casts */
	uint64_t handle; /* 0 while the slot is free */
	union {
		twheel_callback *callback;
		struct repeat *repeat; /* if @repeats */
	};
	void *arg;
	uint8_t clock; /* an index of the scheduler's clocks */
	bool repeats;
};

struct chunk_pages {
	/* A free slot is all zeros, so a page of them can go back to the system. */
	struct task tasks[CHUNK_SLOTS];
	struct outcomes {
		uint32_t generation;
		uint32_t cancelled; /* bit n: the task n + 1 generations ago was cancelled */
	} outcomes[CHUNK_SLOTS];
};

struct chunk {
	struct chunk_pages *pages;
	uint64_t used[CHUNK_SLOTS / 64]; /* a bit for each slot with a task or in @available */
};

struct slots {
	struct chunk *chunks;
	uint32_t size; /* in slots */

	/* The current pass over the slots; see slots.c. */
	uint32_t word; /* how many words of used bits it has searched */
	uint32_t found; /* how many free slots it has found in them */
	uint64_t available; /* the free slots of the last such word that are not yet handed out */
};

void twheel_slots_destroy(struct slots *slots);

/* Finds more slots for @slots->available. Fails without memory. */
bool twheel_slots_advance(struct slots *slots, uint32_t nr_tasks);

/* The state of a handle without a task: TWHEEL_EXPIRED, TWHEEL_CANCELLED or TWHEEL_ABSENT. */
int twheel_slots_outcome(const struct slots *slots, uint64_t handle);

/* Gives back the pages of a chunk on which no slot is in use. */
void twheel_slots_trim(const struct chunk *chunk);

static inline bool task_is_pending(const struct task *task)
{
	return twheel_local_armed(&task->timeout);
}

static inline struct task *slots_task(const struct slots *slots, uint32_t index)
{
	return &slots->chunks[index / CHUNK_SLOTS].pages->tasks[index % CHUNK_SLOTS];
}

static inline struct outcomes *slots_outcomes(const struct slots *slots, uint32_t index)
{
	return &slots->chunks[index / CHUNK_SLOTS].pages->outcomes[index % CHUNK_SLOTS];
}

static inline uint64_t *slots_used_word(const struct slots *slots, uint32_t index)
{
	return &slots->chunks[index / CHUNK_SLOTS].used[index % CHUNK_SLOTS / 64];
}

/* False only for a free slot. Unlike reading the slot, this touches no page that was given back. */
static inline bool slots_is_used(const struct slots *slots, uint32_t index)
{
	return *slots_used_word(slots, index) >> index % 64 & 1;
}

static inline struct task *slots_find(const struct slots *slots, uint64_t handle)
{
	uint32_t index = handle - 1;

	if (unlikely(index >= slots->size))
		return NULL;
	/* Most callers need this next, and the two cache misses can overlap. */
	__builtin_prefetch(slots_outcomes(slots, index));
	return likely(slots_task(slots, index)->handle == handle) ? slots_task(slots, index) : NULL;
}

/* Returns a zeroed task, or NULL without memory. About @nr_tasks slots are in use already. */
static inline struct task *slots_alloc(struct slots *slots, uint32_t nr_tasks)
{
	struct task *task;
	uint32_t index;

	if (unlikely(!slots->available) && !twheel_slots_advance(slots, nr_tasks))
		return NULL;
	index = (slots->word - 1) * 64 + __builtin_ctzll(slots->available);
	slots->available &= slots->available - 1;
	task = slots_task(slots, index);
	task->handle = (uint64_t)slots_outcomes(slots, index)->generation << 32 | (index + 1);
	/* Later tasks will most likely get the slots that follow. */
	__builtin_prefetch(task + 8, 1);
	return task;
}

static inline void slots_release(struct slots *slots, struct task *task, bool cancelled)
{
	uint32_t index = task->handle - 1;
	struct outcomes *outcomes = slots_outcomes(slots, index);

	*task = (struct task){};
	outcomes->cancelled = outcomes->cancelled << 1 | cancelled;
	/* A slot that runs out of generations stays marked as used, so no handle comes twice. */
	if (likely(++outcomes->generation != UINT32_MAX))
		*slots_used_word(slots, index) &= ~(1ULL << index % 64);
}

#endif
