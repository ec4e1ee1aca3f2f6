/* SPDX-License-Identifier: MIT */
/*
 * Where a scheduler keeps its tasks: in slots, which come in chunks that never move. Each chunk
 * has a lock and hands out its own slots. A slot's index is its entry in the table, and a handle,
 * which is the slot's generation above that index, is its key in the queue.
 */
#ifndef TWHEEL_SCHED_SLOTS_H
#define TWHEEL_SCHED_SLOTS_H

#include <stdbool.h>
#include <twheel.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define CHUNK_SLOTS 16384U
#define CHUNK_ALIGNMENT (1UL << 20)
#define MAX_CHUNKS ((1U << 31) / CHUNK_SLOTS) /* so that an int can count the tasks */

/*
 * Handles are never released, so a slot remembers how its last HISTORY tasks ended, and rests
 * behind RESTING others before each reuse. An outcome thus outlives HISTORY * RESTING new tasks.
 */
#define HISTORY 32
#define RESTING 1024

enum slot_state {
	SLOT_FREE,
	SLOT_LAST_RUN, /* expired, but its callback may yet reset it */
	SLOT_ON_TABLE, /* this and those below are pending */
	SLOT_KEYED,
	SLOT_ORDERED, /* in the batch that is being run, or in a delay queue */
};

/* A free slot means nothing but its state, so pages of them can go back to the system. */
struct slot {
	int64_t deadline_ns;
	uint64_t turn; /* breaks ties between deadlines */
	twheel_callback *callback;
	void *arg;
	union {
		int64_t interval_ns;
		struct firings *firings; /* if @is_cron */
	};
	uint32_t position; /* these two are order.c's, under the scheduler's lock alone */
	uint16_t next;
	uint8_t state;
	uint8_t clock : 7;
	bool is_cron : 1;
};

/* What stale handles need of a slot. */
struct mark {
	uint32_t generation;
	uint32_t cancelled; /* bit n: how the task n + 1 generations ago ended */
};

struct chunk {
	uint32_t lock; /* 0, 1, or 2 if a thread may be asleep on it */
	uint32_t first_index;
	struct twheel_table *table; /* NULL if its tasks cannot be on one */
	uint64_t usable; /* a bit for each TABLE_BLOCK of slots that calls.c may add tasks to */
	uint32_t live; /* slots in use; may be read without the lock */
	uint32_t fresh; /* this slot and those after it were never used */
	uint32_t oldest, nr_returned; /* of @returned, which is a ring */
	bool current; /* a lane takes its slots from here */

	/* Under the scheduler's lock alone. */
	unsigned int lane; /* that it last served */
	bool untidy; /* it may have pages to give back */
	bool used_table; /* it has been current since the table was opened */

	struct slot slots[CHUNK_SLOTS] __attribute__((aligned(64)));
	struct mark marks[CHUNK_SLOTS];
	uint16_t returned[CHUNK_SLOTS];
};

/* Zeroed pages that take no memory until they are touched, or NULL. */
void *twheel_map_zeroes(size_t size);

/* Gives back the whole pages of the range, which then read as zeroes. */
void twheel_discard(void *start, void *end);

struct chunk *twheel_chunk_new(uint32_t first_index);
void twheel_chunk_free(struct chunk *chunk);

/* Gives back the pages on which no slot is in use. */
void twheel_chunk_trim(struct chunk *chunk);

/* A pthread mutex here would take a sixth of the instructions of scheduling and cancelling. */
void twheel_chunk_wait(struct chunk *chunk);
void twheel_chunk_wake(struct chunk *chunk);

static inline bool chunk_trylock(struct chunk *chunk)
{
	uint32_t unlocked = 0;

	return __atomic_compare_exchange_n(&chunk->lock, &unlocked, 1, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static inline void chunk_lock(struct chunk *chunk)
{
	if (unlikely(!chunk_trylock(chunk)))
		twheel_chunk_wait(chunk);
}

/* If this fails, twheel_chunk_wake() must finish it. */
static inline bool chunk_unlock_quietly(struct chunk *chunk)
{
	return likely(!__atomic_sub_fetch(&chunk->lock, 1, __ATOMIC_RELEASE));
}

static inline void chunk_unlock(struct chunk *chunk)
{
	if (!chunk_unlock_quietly(chunk))
		twheel_chunk_wake(chunk);
}

static inline uint32_t chunk_live(const struct chunk *chunk)
{
	return __atomic_load_n(&chunk->live, __ATOMIC_RELAXED);
}

static inline struct chunk *slot_chunk(const struct slot *slot)
{
	return (struct chunk *)((char *)slot - (uintptr_t)slot % CHUNK_ALIGNMENT);
}

/* The rest need the chunk's lock. */

static inline uint64_t chunk_handle(const struct chunk *chunk, uint32_t place)
{
	return (uint64_t)chunk->marks[place].generation << 32 | (chunk->first_index + place);
}

static inline uint64_t slot_handle(const struct slot *slot)
{
	return chunk_handle(slot_chunk(slot), slot - slot_chunk(slot)->slots);
}

static inline uint32_t slot_index(const struct slot *slot)
{
	return (uint32_t)slot_handle(slot);
}

static inline bool slot_is_pending(const struct slot *slot)
{
	return slot->state >= SLOT_ON_TABLE;
}

static inline bool slot_repeats(const struct slot *slot)
{
	return slot->is_cron || slot->interval_ns;
}

/* The place of the slot that is next to be used, or CHUNK_SLOTS if none is ready. */
static inline uint32_t chunk_next(const struct chunk *chunk)
{
	return chunk->nr_returned > RESTING ? chunk->returned[chunk->oldest % CHUNK_SLOTS] :
					      chunk->fresh;
}

/* Takes that slot. */
static inline void chunk_take(struct chunk *chunk)
{
	if (chunk->nr_returned > RESTING) {
		chunk->nr_returned--;
		chunk->oldest++;
	} else {
		chunk->fresh++;
	}
	__atomic_store_n(&chunk->live, chunk->live + 1, __ATOMIC_RELAXED);
}

/* Returns whether the chunk has drained by another half, and may be worth trimming. */
static inline bool chunk_release(struct chunk *chunk, uint32_t place, bool cancelled)
{
	struct mark *mark = &chunk->marks[place];
	uint32_t live = chunk->live - 1;

	chunk->slots[place].state = SLOT_FREE;
	mark->cancelled = mark->cancelled << 1 | cancelled;
	/* Retire the slot, rather than let an old handle come to name a new task. */
	if (likely(++mark->generation != UINT32_MAX))
		chunk->returned[(chunk->oldest + chunk->nr_returned++) % CHUNK_SLOTS] = place;
	__atomic_store_n(&chunk->live, live, __ATOMIC_RELAXED);
	return unlikely(!(live & (live - 1))) && !chunk->current;
}

/* The slot of @handle, unless that has been released. */
static inline struct slot *chunk_find(struct chunk *chunk, uint64_t handle)
{
	uint32_t place = handle % CHUNK_SLOTS;
	struct slot *slot = &chunk->slots[place];

	return chunk->marks[place].generation == handle >> 32 && slot->state ? slot : NULL;
}

int twheel_chunk_state(struct chunk *chunk, uint64_t handle);

#endif
