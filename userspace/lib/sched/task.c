// SPDX-License-Identifier: MIT
/* The life of any task, under the scheduler's lock: added, reset, fired and cancelled. */
#include <errno.h>
#include <stdlib.h>

#include "../table.h"
#include "scheduler.h"

_Static_assert(CHUNK_SLOTS / TABLE_BLOCK <= 64, "chunk->usable has a bit for each block");

/* Reading its event leaves the timer of a task that repeats in the queue. */
static bool has_key(const struct twheel_sched *sched, const struct slot *slot)
{
	return slot->state == SLOT_KEYED || (slot->state == SLOT_ORDERED && slot_repeats(slot) &&
					     sched->mode != TWHEEL_SCHED_DELAY_QUEUE);
}

/*
 * Reading a one-shot timer frees it, and arming it anew could fail where there is nobody to
 * tell. So a cron task's timer gets a period that never ends: it stays in the queue, where
 * replacing it needs no memory.
 */
static int arm_key(struct twheel_sched *sched, const struct slot *slot, int clock,
		   int64_t deadline_ns)
{
	struct twheel_op op = twheel_op_arm_at(slot_handle(slot), 0, clock, deadline_ns);

	op.interval_ns = slot->is_cron ? TWHEEL_NEVER : slot->interval_ns;
	sched->has_keys = true;
	return twheel_apply(sched->queue, &op);
}

static void disarm(struct twheel_sched *sched, const struct slot *slot)
{
	if (slot->state == SLOT_ON_TABLE)
		twheel_table_cancel(slot_chunk(slot)->table, slot_index(slot));
	else if (has_key(sched, slot))
		twheel_cancel(sched->queue, slot_handle(slot));
}

/*
 * Gives the task a timer in place of any that it has, and returns the state that goes with it. One
 * that is due already is keyed, and so has its event at once.
 */
static int arm(struct twheel_sched *sched, const struct slot *slot, int clock, int64_t deadline_ns,
	       int64_t now_ns)
{
	struct chunk *chunk = slot_chunk(slot);
	struct twheel_table *table = chunk->table;
	int error;

	if (sched->mode == TWHEEL_SCHED_DELAY_QUEUE)
		return SLOT_ORDERED;
	if (table && clock == CLOCK_MONOTONIC && deadline_ns > now_ns && !slot_repeats(slot) &&
	    twheel_table_arm(table, slot_index(slot), deadline_ns) >= 0) {
		chunk->usable |= 1ULL << (slot - chunk->slots) / TABLE_BLOCK;
		if (slot->state != SLOT_ON_TABLE)
			disarm(sched, slot);
		return SLOT_ON_TABLE;
	}
	error = arm_key(sched, slot, clock, deadline_ns);
	if (error < 0)
		return error;
	if (slot->state == SLOT_ON_TABLE)
		disarm(sched, slot);
	return SLOT_KEYED;
}

static void leave_order(struct twheel_sched *sched, struct slot *slot)
{
	if (slot->state == SLOT_ORDERED)
		twheel_order_remove(&sched->order, slot);
}

static void enter(struct twheel_sched *sched, struct slot *slot, enum slot_state state, int clock,
		  int64_t deadline_ns)
{
	slot->state = state;
	slot->clock = clock;
	slot->deadline_ns = deadline_ns;
	if (state == SLOT_ORDERED)
		twheel_order_insert(&sched->order, slot);
}

/* Takes now all that a task on @clock will need when it comes due. */
static int provide(struct twheel_sched *sched, int clock)
{
	size_t slots = (size_t)(sched->nr_chunks - 1) * CHUNK_SLOTS;

	return twheel_order_reserve(&sched->order, clock, slots) ?:
								   twheel_heads_ensure(sched, clock);
}

/* Arms a task, be it pending or not. A failure changes nothing. */
static int schedule(struct twheel_sched *sched, struct slot *slot, int clock, int64_t deadline_ns)
{
	int64_t now_ns = sched_now(sched, CLOCK_MONOTONIC);
	int state = provide(sched, clock);

	if (!state && slot->is_cron)
		state = provide(sched, CLOCK_REALTIME);
	if (!state)
		state = arm(sched, slot, clock, deadline_ns, now_ns);
	if (state < 0)
		return state;
	leave_order(sched, slot);
	slot->turn = sched_turn(sched, now_ns);
	enter(sched, slot, state, clock, deadline_ns);
	return 0;
}

void twheel_task_move(struct twheel_sched *sched, struct slot *slot, int clock, int64_t deadline_ns,
		      bool in_step)
{
	bool keyed = sched->mode != TWHEEL_SCHED_DELAY_QUEUE;

	if (keyed && !in_step)
		arm_key(sched, slot, clock, deadline_ns);
	leave_order(sched, slot);
	enter(sched, slot, keyed ? SLOT_KEYED : SLOT_ORDERED, clock, deadline_ns);
}

void twheel_task_order(struct twheel_sched *sched, struct slot *slot)
{
	enter(sched, slot, SLOT_ORDERED, slot->clock, slot->deadline_ns);
}

void twheel_task_release(struct twheel_sched *sched, struct slot *slot)
{
	struct chunk *chunk = slot_chunk(slot);
	bool cancelled = slot->state != SLOT_LAST_RUN;

	if (cancelled)
		sched_dismiss(sched);
	leave_order(sched, slot);
	if (slot->is_cron)
		free(slot->firings);
	if (chunk_release(chunk, slot - chunk->slots, cancelled))
		twheel_memory_drained(sched, chunk);
}

bool twheel_task_fire(struct twheel_sched *sched, struct slot *slot, struct twheel_task *task)
{
	twheel_task_describe(slot, task);
	if (slot_repeats(slot)) {
		if (twheel_repeat(sched, slot, task))
			return true;
		disarm(sched, slot);
	}
	twheel_order_remove(&sched->order, slot);
	slot->state = SLOT_LAST_RUN;
	sched_dismiss(sched);
	return false;
}

static int fill(struct twheel_sched *sched, struct slot *slot, const struct twheel_task *task)
{
	*slot = (struct slot){
		.callback = task->callback,
		.arg = task->arg,
		.interval_ns = task->interval_ns,
		.is_cron = task->cron,
	};
	if (task->cron) {
		slot->firings = twheel_firings_new(task->cron);
		if (!slot->firings)
			return -ENOMEM;
		twheel_chores_watch_wall_clock(sched);
	}
	return schedule(sched, slot, task->clock, task->deadline_ns);
}

static int add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle)
{
	int error = sched->refusal ?: twheel_worker_ensure(sched);
	struct slot *slot;

	if (error)
		return error;
	if (!sched_admit(sched))
		return -ENOSPC;
	slot = twheel_memory_take(sched);
	if (!slot) {
		sched_dismiss(sched);
		return -ENOMEM;
	}
	error = fill(sched, slot, task);
	if (error)
		twheel_task_release(sched, slot);
	else if (handle)
		*handle = slot_handle(slot);
	chunk_unlock(slot_chunk(slot));
	return error;
}

static int finish(struct twheel_sched *sched, int result)
{
	twheel_heads_update(sched);
	twheel_sched_unlock(sched);
	return result;
}

int twheel_task_add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle)
{
	return twheel_sched_lock(sched) ? finish(sched, add(sched, task, handle)) : -ECHILD;
}

/* Only the running task can be SLOT_LAST_RUN, so a callback revives none but its own. */
static int revive(struct twheel_sched *sched, struct slot *slot, int clock, int64_t deadline_ns)
{
	int error;

	if (!sched_in_callback(sched) || sched->running_cancelled)
		return TWHEEL_EXPIRED;
	if (sched->refusal)
		return sched->refusal;
	if (!sched_admit(sched))
		return -ENOSPC;
	error = schedule(sched, slot, clock, deadline_ns);
	if (error) {
		sched_dismiss(sched);
		return error;
	}
	sched->last_run = NULL;
	return TWHEEL_PENDING;
}

int twheel_task_reset(struct twheel_sched *sched, uint64_t handle, int clock, int64_t deadline_ns)
{
	struct chunk *chunk = sched_chunk(sched, handle);
	struct slot *slot;
	int state;

	if (!twheel_sched_lock(sched))
		return -ECHILD;
	if (!chunk)
		return finish(sched, TWHEEL_ABSENT);
	chunk_lock(chunk);
	slot = chunk_find(chunk, handle);
	if (!slot)
		state = twheel_chunk_state(chunk, handle);
	else if (slot->state == SLOT_LAST_RUN)
		state = revive(sched, slot, clock, deadline_ns);
	else
		state = sched->refusal					  ?:
				schedule(sched, slot, clock, deadline_ns) ?:
									    TWHEEL_PENDING;
	chunk_unlock(chunk);
	return finish(sched, state);
}

int twheel_task_cancel(struct twheel_sched *sched, uint64_t handle)
{
	struct chunk *chunk = sched_chunk(sched, handle);
	int state;

	if (!twheel_sched_lock(sched))
		return -ECHILD;
	if (!chunk)
		return finish(sched, TWHEEL_ABSENT);
	if (handle == sched->running)
		sched->running_cancelled = true;
	chunk_lock(chunk);
	state = twheel_chunk_state(chunk, handle);
	if (state == TWHEEL_PENDING) {
		struct slot *slot = chunk_find(chunk, handle);

		disarm(sched, slot);
		twheel_task_release(sched, slot);
	}
	chunk_unlock(chunk);
	return finish(sched, state);
}
