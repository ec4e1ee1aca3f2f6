// SPDX-License-Identifier: MIT
/* The calls on one task. They deal with one that is on the table, and leave the rest to task.c. */
#include <errno.h>

#include "../saturate.h"
#include "../table.h"
#include "scheduler.h"

#define FORCED __attribute__((always_inline))

/* Locks @chunk, unless there is none, or the scheduler is stopped or a parent's. */
static inline FORCED bool enter(struct twheel_sched *sched, struct chunk *chunk)
{
	if (unlikely(!chunk))
		return false;
	if (unlikely(!chunk_trylock(chunk))) {
		if (sched_is_inherited(sched))
			return false;
		twheel_chunk_wait(chunk);
	}
	/* A stop sweeps this chunk after it has refused, so it either meets the task or we it. */
	if (likely(__atomic_load_n(&sched->accepts_in, __ATOMIC_RELAXED) == twheel_forks))
		return true;
	chunk_unlock(chunk);
	return false;
}

static inline FORCED bool is_on_table(const struct chunk *chunk, uint64_t handle)
{
	uint32_t place = handle % CHUNK_SLOTS;

	return likely(chunk->marks[place].generation == handle >> 32 &&
		      chunk->slots[place].state == SLOT_ON_TABLE);
}

/* Here and below, @deadline_ns is after @now_ns. */
static inline FORCED bool add_on_table(struct twheel_sched *sched, int64_t now_ns,
				       int64_t deadline_ns, twheel_callback *callback, void *arg,
				       uint64_t *handle)
{
	struct chunk *chunk = __atomic_load_n(&sched->lanes[twheel_caller.lane], __ATOMIC_ACQUIRE);
	struct slot *slot;
	uint32_t place, entry;

	if (unlikely(!callback) || !enter(sched, chunk))
		return false;
	if (unlikely(!chunk->table) || !sched_admit(sched))
		goto unlock;
	place = chunk_take(chunk);
	if (unlikely(place == CHUNK_SLOTS))
		goto dismiss;
	slot = &chunk->slots[place];
	*slot = (struct slot){
		.deadline_ns = deadline_ns,
		.turn = sched_turn(sched, now_ns),
		.callback = callback,
		.arg = arg,
		.state = SLOT_ON_TABLE,
		.clock = CLOCK_MONOTONIC,
	};
	entry = chunk->first_index + place;
	if (unlikely((table_has(chunk->table, entry) ?
			      table_arm(chunk->table, entry, deadline_ns) :
			      twheel_table_arm(chunk->table, entry, deadline_ns)) < 0))
		goto release;
	if (handle)
		*handle = chunk_handle(chunk, place);
	chunk_unlock(chunk);
	return true;

release:
	chunk_release(chunk, place, true);
dismiss:
	sched_dismiss(sched);
unlock:
	chunk_unlock(chunk);
	return false;
}

static inline FORCED bool reset_on_table(struct twheel_sched *sched, uint64_t handle,
					 int64_t now_ns, int64_t deadline_ns)
{
	struct chunk *chunk = sched_chunk(sched, handle);
	bool moved;

	if (!enter(sched, chunk))
		return false;
	moved = is_on_table(chunk, handle) && table_arm(chunk->table, handle, deadline_ns) >= 0;
	if (likely(moved)) {
		chunk->slots[handle % CHUNK_SLOTS].deadline_ns = deadline_ns;
		chunk->slots[handle % CHUNK_SLOTS].turn = sched_turn(sched, now_ns);
	}
	chunk_unlock(chunk);
	return moved;
}

int twheel_sched_add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle)
{
	bool wants_callback = sched->mode != TWHEEL_SCHED_DELAY_QUEUE;

	if (!is_clock(task->clock) || task->interval_ns < 0 || (task->interval_ns && task->cron) ||
	    wants_callback != !!task->callback || task->reserved)
		return -EINVAL;
	if (wants_callback && task->clock == CLOCK_MONOTONIC && !task->interval_ns && !task->cron) {
		int64_t now_ns = sched_now(sched, CLOCK_MONOTONIC);

		if (task->deadline_ns > now_ns && add_on_table(sched, now_ns, task->deadline_ns,
							       task->callback, task->arg, handle))
			return 0;
	}
	return twheel_task_add(sched, task, handle);
}

__attribute__((noinline)) int twheel_sched_at(struct twheel_sched *sched, int clock,
					      int64_t deadline_ns, twheel_callback *callback,
					      void *arg, uint64_t *handle)
{
	struct twheel_task task = {
		.callback = callback,
		.arg = arg,
		.clock = clock,
		.deadline_ns = deadline_ns,
	};

	return twheel_sched_add(sched, &task, handle);
}

int twheel_sched_after(struct twheel_sched *sched, int64_t delay_ns, twheel_callback *callback,
		       void *arg, uint64_t *handle)
{
	int64_t now_ns = sched_now(sched, CLOCK_MONOTONIC), deadline_ns;

	if (likely(!__builtin_add_overflow(now_ns, delay_ns, &deadline_ns) && delay_ns > 0) &&
	    add_on_table(sched, now_ns, deadline_ns, callback, arg, handle))
		return 0;
	return twheel_sched_at(sched, CLOCK_MONOTONIC, saturating_add(now_ns, delay_ns), callback,
			       arg, handle);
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
		.deadline_ns = saturating_add(sched_now(sched, CLOCK_MONOTONIC), delay_ns),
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

int twheel_sched_reset_at(struct twheel_sched *sched, uint64_t handle, int clock,
			  int64_t deadline_ns)
{
	if (!is_clock(clock))
		return -EINVAL;
	if (clock == CLOCK_MONOTONIC) {
		int64_t now_ns = sched_now(sched, CLOCK_MONOTONIC);

		if (deadline_ns > now_ns && reset_on_table(sched, handle, now_ns, deadline_ns))
			return TWHEEL_PENDING;
	}
	return twheel_task_reset(sched, handle, clock, deadline_ns);
}

int twheel_sched_reset(struct twheel_sched *sched, uint64_t handle, int64_t delay_ns)
{
	int64_t now_ns = sched_now(sched, CLOCK_MONOTONIC), deadline_ns;

	if (likely(!__builtin_add_overflow(now_ns, delay_ns, &deadline_ns) && delay_ns > 0) &&
	    reset_on_table(sched, handle, now_ns, deadline_ns))
		return TWHEEL_PENDING;
	return twheel_task_reset(sched, handle, CLOCK_MONOTONIC, saturating_add(now_ns, delay_ns));
}

static __attribute__((noinline)) void report_drained(struct twheel_sched *sched,
						     struct chunk *chunk)
{
	twheel_sched_lock(sched);
	twheel_memory_drained(sched, chunk);
	twheel_sched_unlock(sched);
}

/* With @chunk locked. A task that is over needs no other lock. */
static __attribute__((noinline)) int cancel_elsewhere(struct twheel_sched *sched, uint64_t handle,
						      struct chunk *chunk)
{
	int state = twheel_chunk_state(chunk, handle);
	bool over = !chunk_find(chunk, handle);

	chunk_unlock(chunk);
	return over ? state : twheel_task_cancel(sched, handle);
}

int twheel_sched_cancel(struct twheel_sched *sched, uint64_t handle)
{
	struct chunk *chunk = sched_chunk(sched, handle);
	bool drained;

	if (!enter(sched, chunk))
		return twheel_task_cancel(sched, handle);
	if (!is_on_table(chunk, handle))
		return cancel_elsewhere(sched, handle, chunk);
	table_cancel(chunk->table, handle);
	drained = chunk_release(chunk, handle % CHUNK_SLOTS, true);
	sched_dismiss(sched);
	chunk_unlock(chunk);
	if (unlikely(drained))
		report_drained(sched, chunk);
	return TWHEEL_PENDING;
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
