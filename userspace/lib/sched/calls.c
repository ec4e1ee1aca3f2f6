// SPDX-License-Identifier: MIT
/*
 * The calls on one task. They deal with one that is on the table, and leave the rest to task.c.
 *
 * Each is compiled twice. Most schedulers are @plain: they have no cap, and a real clock that tells
 * calls apart. One test finds that out, along with that it is neither stopped nor a parent's.
 */
#include <errno.h>

#include "../saturate.h"
#include "../table.h"
#include "scheduler.h"

#define FORCED __attribute__((always_inline))
#define APART __attribute__((noinline))

static inline FORCED bool is_plain(const struct twheel_sched *sched)
{
	return likely(__atomic_load_n(&sched->plain_in, __ATOMIC_RELAXED) == twheel_forks);
}

static bool is_open(const struct twheel_sched *sched)
{
	return __atomic_load_n(&sched->open_in, __ATOMIC_RELAXED) == twheel_forks;
}

/* A plain call leaves waiting to the other kind, and so saves no registers for it. */
static inline FORCED bool enter(struct chunk *chunk, bool plain)
{
	if (unlikely(!chunk))
		return false;
	if (plain)
		return likely(chunk_trylock(chunk));
	chunk_lock(chunk);
	return true;
}

static inline FORCED bool is_on_table(const struct chunk *chunk, uint64_t handle)
{
	uint32_t place = handle % CHUNK_SLOTS;

	return likely(chunk->marks[place].generation == (uint32_t)(handle >> 32)) &&
	       likely(chunk->slots[place].state == SLOT_ON_TABLE);
}

/* The entry has memory, so this fails only if the descriptor is broken, as a dispatch will say. */
static inline FORCED void arm_and_unlock(struct chunk *chunk, uint32_t entry, int64_t deadline_ns)
{
	if (deadline_ns <= 0)
		__builtin_unreachable();
	table_arm(chunk->table, entry, deadline_ns);
	chunk_unlock(chunk);
}

/* Here and below, @deadline_ns is after @now_ns. */
static inline FORCED bool add_on_table(struct twheel_sched *sched, bool plain, int64_t now_ns,
				       int64_t deadline_ns, twheel_callback *callback, void *arg,
				       uint64_t *handle)
{
	struct chunk *chunk = __atomic_load_n(&sched->lanes[twheel_caller.lane], __ATOMIC_ACQUIRE);
	uint32_t place;

	if (unlikely(!callback) || !enter(chunk, plain))
		return false;
	place = chunk_next(chunk);
	if (unlikely(place == CHUNK_SLOTS) ||
	    unlikely(!(chunk->usable >> place / TABLE_BLOCK & 1)) ||
	    (!plain && !sched_admit(sched))) {
		chunk_unlock(chunk);
		return false;
	}
	chunk_take(chunk);
	chunk->slots[place] = (struct slot){
		.deadline_ns = deadline_ns,
		.turn = plain ? caller_turn(now_ns) : sched_turn(sched, now_ns),
		.callback = callback,
		.arg = arg,
		.state = SLOT_ON_TABLE,
		.clock = CLOCK_MONOTONIC,
	};
	if (handle)
		*handle = chunk_handle(chunk, place);
	arm_and_unlock(chunk, chunk->first_index + place, deadline_ns);
	return true;
}

static inline FORCED bool reset_on_table(struct twheel_sched *sched, bool plain, uint64_t handle,
					 int64_t now_ns, int64_t deadline_ns)
{
	struct chunk *chunk = sched_chunk(sched, handle);
	struct slot *slot;

	if (!enter(chunk, plain))
		return false;
	if (!is_on_table(chunk, handle)) {
		chunk_unlock(chunk);
		return false;
	}
	slot = &chunk->slots[handle % CHUNK_SLOTS];
	slot->deadline_ns = deadline_ns;
	slot->turn = plain ? caller_turn(now_ns) : sched_turn(sched, now_ns);
	arm_and_unlock(chunk, handle, deadline_ns);
	return true;
}

/* A sum that overflows comes out negative, and so not after @now_ns. */
static inline FORCED int64_t wrapping_add(int64_t now_ns, int64_t delay_ns)
{
	return (uint64_t)now_ns + delay_ns;
}

static int64_t deadline_after(const struct twheel_sched *sched, int64_t delay_ns)
{
	return saturating_add(sched_now(sched, CLOCK_MONOTONIC), delay_ns);
}

int twheel_sched_add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle)
{
	bool wants_callback = sched->mode != TWHEEL_SCHED_DELAY_QUEUE;

	if (!is_clock(task->clock) || task->interval_ns < 0 || (task->interval_ns && task->cron) ||
	    wants_callback != !!task->callback || task->reserved)
		return -EINVAL;
	if (wants_callback && task->clock == CLOCK_MONOTONIC && !task->interval_ns && !task->cron &&
	    is_open(sched)) {
		int64_t now_ns = sched_now(sched, CLOCK_MONOTONIC);

		if (task->deadline_ns > now_ns &&
		    add_on_table(sched, false, now_ns, task->deadline_ns, task->callback, task->arg,
				 handle))
			return 0;
	}
	return twheel_task_add(sched, task, handle);
}

static APART int add_once(struct twheel_sched *sched, int clock, int64_t deadline_ns,
			  twheel_callback *callback, void *arg, uint64_t *handle)
{
	struct twheel_task task = {
		.callback = callback,
		.arg = arg,
		.clock = clock,
		.deadline_ns = deadline_ns,
	};

	return twheel_sched_add(sched, &task, handle);
}

int twheel_sched_at(struct twheel_sched *sched, int clock, int64_t deadline_ns,
		    twheel_callback *callback, void *arg, uint64_t *handle)
{
	int64_t now_ns;

	if (unlikely(clock != CLOCK_MONOTONIC) || !is_plain(sched))
		return add_once(sched, clock, deadline_ns, callback, arg, handle);
	now_ns = clock_read(NULL, CLOCK_MONOTONIC);
	if (likely(deadline_ns > now_ns) &&
	    add_on_table(sched, true, now_ns, deadline_ns, callback, arg, handle))
		return 0;
	return add_once(sched, CLOCK_MONOTONIC, deadline_ns, callback, arg, handle);
}

int twheel_sched_after(struct twheel_sched *sched, int64_t delay_ns, twheel_callback *callback,
		       void *arg, uint64_t *handle)
{
	if (is_plain(sched)) {
		int64_t now_ns = clock_read(NULL, CLOCK_MONOTONIC);
		int64_t deadline_ns = wrapping_add(now_ns, delay_ns);

		if (likely(deadline_ns > now_ns) &&
		    add_on_table(sched, true, now_ns, deadline_ns, callback, arg, handle))
			return 0;
	}
	return add_once(sched, CLOCK_MONOTONIC, deadline_after(sched, delay_ns), callback, arg,
			handle);
}

int twheel_sched_put(struct twheel_sched *sched, int64_t delay_ns, void *arg, uint64_t *handle)
{
	return twheel_sched_after(sched, delay_ns, NULL, arg, handle);
}

int twheel_sched_every(struct twheel_sched *sched, int64_t delay_ns, int64_t interval_ns,
		       twheel_callback *callback, void *arg, uint64_t *handle)
{
	struct twheel_task task = {
		.callback = callback,
		.arg = arg,
		.clock = CLOCK_MONOTONIC,
		.deadline_ns = deadline_after(sched, delay_ns),
		.interval_ns = interval_ns,
	};

	return interval_ns > 0 ? twheel_sched_add(sched, &task, handle) : -EINVAL;
}

int twheel_sched_cron(struct twheel_sched *sched, const struct twheel_cron *cron,
		      twheel_callback *callback, void *arg, uint64_t *handle)
{
	struct twheel_task task = {
		.callback = callback,
		.arg = arg,
		.clock = CLOCK_REALTIME,
		.cron = cron,
	};

	if (!cron)
		return -EINVAL;
	task.deadline_ns = twheel_cron_next(cron, sched_now(sched, CLOCK_REALTIME));
	return task.deadline_ns == TWHEEL_NEVER ? -ERANGE : twheel_sched_add(sched, &task, handle);
}

static APART int reset_any(struct twheel_sched *sched, uint64_t handle, int clock,
			   int64_t deadline_ns)
{
	if (!is_clock(clock))
		return -EINVAL;
	if (clock == CLOCK_MONOTONIC && is_open(sched)) {
		int64_t now_ns = sched_now(sched, CLOCK_MONOTONIC);

		if (deadline_ns > now_ns &&
		    reset_on_table(sched, false, handle, now_ns, deadline_ns))
			return TWHEEL_PENDING;
	}
	return twheel_task_reset(sched, handle, clock, deadline_ns);
}

int twheel_sched_reset_at(struct twheel_sched *sched, uint64_t handle, int clock,
			  int64_t deadline_ns)
{
	int64_t now_ns;

	if (unlikely(clock != CLOCK_MONOTONIC) || !is_plain(sched))
		return reset_any(sched, handle, clock, deadline_ns);
	now_ns = clock_read(NULL, CLOCK_MONOTONIC);
	if (likely(deadline_ns > now_ns) &&
	    reset_on_table(sched, true, handle, now_ns, deadline_ns))
		return TWHEEL_PENDING;
	return reset_any(sched, handle, CLOCK_MONOTONIC, deadline_ns);
}

int twheel_sched_reset(struct twheel_sched *sched, uint64_t handle, int64_t delay_ns)
{
	if (is_plain(sched)) {
		int64_t now_ns = clock_read(NULL, CLOCK_MONOTONIC);
		int64_t deadline_ns = wrapping_add(now_ns, delay_ns);

		if (likely(deadline_ns > now_ns) &&
		    reset_on_table(sched, true, handle, now_ns, deadline_ns))
			return TWHEEL_PENDING;
	}
	return reset_any(sched, handle, CLOCK_MONOTONIC, deadline_after(sched, delay_ns));
}

/* These end a cancel that holds the chunk's lock, apart so that the usual one calls nothing. */

static APART int cancel_drained(struct twheel_sched *sched, struct chunk *chunk)
{
	chunk_unlock(chunk);
	twheel_sched_lock(sched);
	twheel_memory_drained(sched, chunk);
	twheel_sched_unlock(sched);
	return TWHEEL_PENDING;
}

static APART int cancel_contended(struct chunk *chunk)
{
	twheel_chunk_wake(chunk);
	return TWHEEL_PENDING;
}

/* A task that is over needs no other lock. */
static APART int cancel_elsewhere(struct twheel_sched *sched, uint64_t handle, struct chunk *chunk)
{
	int state = twheel_chunk_state(chunk, handle);
	bool over = !chunk_find(chunk, handle);

	chunk_unlock(chunk);
	return over ? state : twheel_task_cancel(sched, handle);
}

static inline FORCED int cancel_locked(struct twheel_sched *sched, bool plain, uint64_t handle,
				       struct chunk *chunk)
{
	if (!is_on_table(chunk, handle))
		return cancel_elsewhere(sched, handle, chunk);
	table_cancel(chunk->table, handle);
	if (!plain)
		sched_dismiss(sched);
	if (chunk_release(chunk, handle % CHUNK_SLOTS, true))
		return cancel_drained(sched, chunk);
	return chunk_unlock_quietly(chunk) ? TWHEEL_PENDING : cancel_contended(chunk);
}

static APART int cancel_any(struct twheel_sched *sched, uint64_t handle)
{
	struct chunk *chunk = sched_chunk(sched, handle);

	if (!is_open(sched) || !enter(chunk, false))
		return twheel_task_cancel(sched, handle);
	return cancel_locked(sched, false, handle, chunk);
}

int twheel_sched_cancel(struct twheel_sched *sched, uint64_t handle)
{
	struct chunk *chunk = sched_chunk(sched, handle);

	if (is_plain(sched) && enter(chunk, true))
		return cancel_locked(sched, true, handle, chunk);
	return cancel_any(sched, handle);
}

int twheel_sched_cancel_sync(struct twheel_sched *sched, uint64_t handle)
{
	int state = twheel_sched_cancel(sched, handle);

	/* Set under the chunk's lock before the callback, and cleared with a release after it. */
	if (__atomic_load_n(&sched->running, __ATOMIC_ACQUIRE) != handle || !handle ||
	    !twheel_sched_lock(sched))
		return state;
	while (sched->running == handle && !sched_in_callback(sched))
		pthread_cond_wait(&sched->callback_done, &sched->lock);
	twheel_sched_unlock(sched);
	return state;
}
