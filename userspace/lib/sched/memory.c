// SPDX-License-Identifier: MIT
/* Which chunk a thread takes its slots from, and giving memory back after a peak. */
#include "../saturate.h"
#include "scheduler.h"

/* Long enough that a scheduler which keeps emptying does not keep faulting its pages in. */
#define TIDY_DELAY_NS TWHEEL_SEC

/* A chunk with fewer slots to hand out is not worth moving to. */
#define WORTHWHILE 256

_Thread_local struct twheel_caller twheel_caller FAST_TLS;

static unsigned int own_lane(void)
{
	static unsigned int threads;

	if (!twheel_caller.lane)
		twheel_caller.lane = 1 + __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED) % LANES;
	return twheel_caller.lane;
}

static struct twheel_table *table_for(const struct twheel_sched *sched, const struct chunk *chunk)
{
	return chunk->first_index < sched->table_entries ? sched->table : NULL;
}

static struct chunk *add_chunk(struct twheel_sched *sched)
{
	uint32_t number = sched->nr_chunks;
	struct chunk *chunk;

	if (number == MAX_CHUNKS ||
	    twheel_order_reserve(&sched->order, CLOCK_MONOTONIC, (size_t)number * CHUNK_SLOTS))
		return NULL;
	chunk = twheel_chunk_new(number * CHUNK_SLOTS);
	if (!chunk)
		return NULL;
	chunk->table = table_for(sched, chunk);
	__atomic_store_n(&sched->chunks[number], chunk, __ATOMIC_RELEASE);
	sched->nr_chunks++;
	return chunk;
}

static bool has_room(struct chunk *chunk)
{
	uint32_t ready;

	chunk_lock(chunk);
	ready = CHUNK_SLOTS - chunk->fresh;
	if (chunk->nr_returned > RESTING)
		ready += chunk->nr_returned - RESTING;
	chunk_unlock(chunk);
	return ready >= WORTHWHILE;
}

/* Another lane's thread may still be busy with its old chunk, unless that is half empty. */
static struct chunk *choose_chunk(struct twheel_sched *sched, unsigned int lane)
{
	for (uint32_t i = 1; i < sched->nr_chunks; i++) {
		struct chunk *chunk = sched->chunks[i];
		uint32_t most = chunk->lane == lane ? CHUNK_SLOTS - RESTING : CHUNK_SLOTS / 2;

		if (!chunk->current && chunk_live(chunk) < most && has_room(chunk))
			return chunk;
	}
	return add_chunk(sched);
}

static void set_current(struct chunk *chunk, bool current)
{
	chunk_lock(chunk);
	chunk->current = current;
	chunk_unlock(chunk);
	chunk->untidy = true;
	chunk->used_table = true;
}

struct slot *twheel_memory_take(struct twheel_sched *sched)
{
	/* A delay queue's threads all take the scheduler's lock anyway. */
	unsigned int lane = sched->mode == TWHEEL_SCHED_DELAY_QUEUE ? 1 : own_lane();

	for (;;) {
		struct chunk *chunk = sched->lanes[lane], *next;

		if (chunk) {
			uint32_t place;

			chunk_lock(chunk);
			place = chunk_next(chunk);
			if (place < CHUNK_SLOTS) {
				chunk_take(chunk);
				return &chunk->slots[place];
			}
			chunk_unlock(chunk);
		}
		next = choose_chunk(sched, lane);
		if (!next)
			return NULL;
		if (chunk)
			set_current(chunk, false);
		set_current(next, true);
		next->lane = lane;
		__atomic_store_n(&sched->lanes[lane], next, __ATOMIC_RELEASE);
	}
}

static size_t slots_in_use(const struct twheel_sched *sched)
{
	size_t count = 0;

	for (uint32_t i = 1; i < sched->nr_chunks; i++)
		count += chunk_live(sched->chunks[i]);
	return count;
}

static bool is_mostly_empty(const struct twheel_sched *sched)
{
	return slots_in_use(sched) <= (size_t)(sched->nr_chunks - 1) * (CHUNK_SLOTS / 4);
}

void twheel_memory_drained(struct twheel_sched *sched, struct chunk *chunk)
{
	chunk->untidy = true;
	if (sched->tidy_ns || sched->refusal || !is_mostly_empty(sched))
		return;
	sched->tidy_ns = saturating_add(sched_now(sched, CLOCK_MONOTONIC), TIDY_DELAY_NS);
	twheel_chores_book(sched);
}

static bool table_is_oversized(const struct twheel_sched *sched)
{
	size_t touched = 0;

	for (uint32_t i = 1; i < sched->nr_chunks; i++)
		if (sched->chunks[i]->used_table && !sched->chunks[i]->current)
			touched += CHUNK_SLOTS;
	return touched >= 2 * CHUNK_SLOTS && touched / 8 >= slots_in_use(sched);
}

/* After a failure the chunk stays on the old table, and its entries in the new are stale. */
static bool move_entries(struct chunk *chunk, struct twheel_table *table)
{
	for (uint32_t place = 0, left = chunk->live; left; place++) {
		const struct slot *slot = &chunk->slots[place];

		left -= slot->state != SLOT_FREE;
		if (slot->state == SLOT_ON_TABLE &&
		    twheel_table_arm(table, chunk->first_index + place, slot->deadline_ns) < 0)
			return false;
	}
	chunk->table = table;
	chunk->usable = 0;
	chunk->used_table = false;
	return true;
}

/*
 * A table keeps its pages, and its share of the user's limit, until it is closed. So the tasks
 * that are left move to a new one. Only the dispatcher does this, and no event is in its hands.
 */
static void renew_table(struct twheel_sched *sched)
{
	struct twheel_table *table;
	bool moved = true;

	if (!sched->old_table) {
		table = table_is_oversized(sched) ? twheel_sched_open_table(sched) : NULL;
		if (!table)
			return;
		sched->old_table = sched->table;
		sched->table = table;
	}
	table = sched->old_table;
	for (uint32_t i = 1; moved && i < sched->nr_chunks; i++) {
		struct chunk *chunk = sched->chunks[i];

		chunk_lock(chunk);
		moved = chunk->table != table || move_entries(chunk, sched->table);
		chunk_unlock(chunk);
		twheel_sched_pause(sched);
	}
	if (!moved)
		return;
	twheel_waiting_unwatch(&sched->waiting, twheel_fd(twheel_table_queue(table)));
	sched->old_table = NULL;
	twheel_sched_unlock(sched);
	twheel_table_close(table);
	twheel_sched_lock(sched);
}

void twheel_memory_tidy(struct twheel_sched *sched)
{
	if (!is_mostly_empty(sched))
		return;
	twheel_order_trim(&sched->order);
	for (uint32_t i = 1; i < sched->nr_chunks; i++) {
		struct chunk *chunk = sched->chunks[i];

		if (!chunk->untidy || chunk->current)
			continue;
		chunk->untidy = false;
		chunk_lock(chunk);
		twheel_chunk_trim(chunk);
		chunk_unlock(chunk);
		twheel_sched_pause(sched);
	}
	if (sched->table)
		renew_table(sched);
}
