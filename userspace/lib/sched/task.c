// SPDX-License-Identifier: MIT
/* The life of one task: added, reset, fired and cancelled. */
#include <errno.h>

#include "../saturate.h"
#include "scheduler.h"

static bool is_clock(int clock)
{
	return clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME;
}

static int64_t deadline_after(int64_t delay_ns)
{
	return saturating_add(twheel_now(CLOCK_MONOTONIC), delay_ns);
}

/*
 * Reading a one-shot timer frees it, and arming it anew could fail where there is nobody to
 * tell. So a timer that may have to be armed after a read gets a period that never ends: it
 * stays in the queue, where replacing it needs no memory.
 */
static int64_t queue_interval(const struct twheel_sched *sched, const struct slot *slot)
{
	if (slot->cron || sched->mode == TWHEEL_SCHED_DELAY_QUEUE)
		return TWHEEL_NEVER;
	return slot->interval_ns;
}

static int arm(struct twheel_sched *sched, const struct slot *slot, int clock, int64_t deadline_ns)
{
	struct twheel_op op = twheel_op_arm_at(slot_handle(&sched->slots, slot), 0, clock,
					       deadline_ns);

	op.interval_ns = queue_interval(sched, slot);
	return twheel_apply(sched->queue, &op);
}

void twheel_task_rearm(struct twheel_sched *sched, struct slot *slot)
{
	arm(sched, slot, slot->clock, slot->deadline_ns);
}

static void disarm(struct twheel_sched *sched, const struct slot *slot)
{
	if (slot->state == SLOT_ARMED || queue_interval(sched, slot))
		twheel_cancel(sched->queue, slot_handle(&sched->slots, slot));
}

static void enter(struct twheel_sched *sched, struct slot *slot, int clock, int64_t deadline_ns)
{
	slot->state = SLOT_ARMED;
	slot->clock = clock;
	slot->deadline_ns = deadline_ns;
	sched->pending++;
	if (sched->mode == TWHEEL_SCHED_DELAY_QUEUE)
		twheel_order_insert(&sched->order, &sched->slots, slot);
}

static void leave(struct twheel_sched *sched, struct slot *slot)
{
	sched->pending--;
	if (slot->state == SLOT_READY || sched->mode == TWHEEL_SCHED_DELAY_QUEUE)
		twheel_order_remove(&sched->order, &sched->slots, slot);
}

/* Arms a task, be it pending or not. A failure changes nothing. */
static int schedule(struct twheel_sched *sched, struct slot *slot, int clock, int64_t deadline_ns)
{
	int error = arm(sched, slot, clock, deadline_ns);

	if (error < 0)
		return error;
	if (slot_is_pending(slot))
		leave(sched, slot);
	slot->sequence = sched->sequence++;
	enter(sched, slot, clock, deadline_ns);
	return 0;
}

static int add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle)
{
	struct slot *slot;
	int error;

	if (sched->refusal)
		return sched->refusal;
	if (sched->pending >= sched->max_pending)
		return -ENOSPC;
	error = twheel_worker_ensure(sched);
	if (error)
		return error;
	slot = twheel_slots_alloc(&sched->slots);
	if (!slot)
		return -ENOMEM;
	slot->callback = task->callback;
	slot->arg = task->arg;
	slot->interval_ns = task->interval_ns;
	slot->cron = task->cron;
	error = schedule(sched, slot, task->clock, task->deadline_ns);
	if (error)
		twheel_slots_release(&sched->slots, slot, true);
	else if (handle)
		*handle = slot_handle(&sched->slots, slot);
	return error;
}

int twheel_sched_add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle)
{
	bool wants_callback = sched->mode != TWHEEL_SCHED_DELAY_QUEUE;
	int error;

	if (!is_clock(task->clock) || task->interval_ns < 0 || (task->interval_ns && task->cron) ||
	    wants_callback != !!task->callback || task->reserved)
		return -EINVAL;
	pthread_mutex_lock(&sched->lock);
	error = add(sched, task, handle);
	pthread_mutex_unlock(&sched->lock);
	return error;
}

int twheel_sched_at(struct twheel_sched *sched, int clock, int64_t deadline_ns,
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

int twheel_sched_after(struct twheel_sched *sched, int64_t delay_ns, twheel_callback *callback,
		       void *arg, uint64_t *handle)
{
	return twheel_sched_at(sched, CLOCK_MONOTONIC, deadline_after(delay_ns), callback, arg,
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
		.deadline_ns = deadline_after(delay_ns),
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
	task.deadline_ns = twheel_cron_next(cron, twheel_now(CLOCK_REALTIME));
	return task.deadline_ns == TWHEEL_NEVER ? -ERANGE : twheel_sched_add(sched, &task, handle);
}

static void next_period(struct twheel_sched *sched, struct slot *slot, struct twheel_task *task)
{
	int64_t late_ns = saturating_sub(twheel_now(slot->clock), slot->deadline_ns);
	int64_t missed = late_ns > 0 ? late_ns / slot->interval_ns : 0;
	int64_t latest_ns = slot->deadline_ns + missed * slot->interval_ns;
	/* Reading its event has moved the timer on by one period. */
	bool in_step = slot->state == SLOT_READY && !missed;

	task->overruns = missed < UINT32_MAX ? missed : UINT32_MAX;
	enter(sched, slot, slot->clock, saturating_add(latest_ns, slot->interval_ns));
	if (!in_step)
		twheel_task_rearm(sched, slot);
}

static bool next_firing(struct twheel_sched *sched, struct slot *slot)
{
	int64_t after_ns = twheel_now(CLOCK_REALTIME), next_ns;

	/* A backward step of the clock must not repeat this firing. */
	if (slot->clock == CLOCK_REALTIME && slot->deadline_ns > after_ns)
		after_ns = slot->deadline_ns;
	next_ns = twheel_cron_next(slot->cron, after_ns);
	if (next_ns == TWHEEL_NEVER)
		return false;
	enter(sched, slot, CLOCK_REALTIME, next_ns);
	twheel_task_rearm(sched, slot);
	return true;
}

bool twheel_task_fire(struct twheel_sched *sched, struct slot *slot, struct twheel_task *task)
{
	twheel_slots_describe(&sched->slots, slot, task);
	leave(sched, slot);
	if (slot->interval_ns) {
		next_period(sched, slot, task);
		return true;
	}
	if (slot->cron && next_firing(sched, slot))
		return true;
	disarm(sched, slot);
	slot->state = SLOT_LAST_RUN;
	return false;
}

/* Only the running task can be SLOT_LAST_RUN, so a callback revives none but its own. */
static bool may_revive(const struct twheel_sched *sched)
{
	return sched_in_callback(sched) && !sched->running_cancelled;
}

static int reset(struct twheel_sched *sched, uint64_t handle, int clock, int64_t deadline_ns)
{
	struct slot *slot;
	int state = twheel_slots_find(&sched->slots, handle, &slot), error;

	if (!slot || (state != TWHEEL_PENDING && !may_revive(sched)))
		return state;
	if (sched->refusal)
		return sched->refusal;
	if (state != TWHEEL_PENDING && sched->pending >= sched->max_pending)
		return -ENOSPC;
	error = schedule(sched, slot, clock, deadline_ns);
	return error ? error : TWHEEL_PENDING;
}

int twheel_sched_reset_at(struct twheel_sched *sched, uint64_t handle, int clock,
			  int64_t deadline_ns)
{
	int state;

	if (!is_clock(clock))
		return -EINVAL;
	pthread_mutex_lock(&sched->lock);
	state = reset(sched, handle, clock, deadline_ns);
	pthread_mutex_unlock(&sched->lock);
	return state;
}

int twheel_sched_reset(struct twheel_sched *sched, uint64_t handle, int64_t delay_ns)
{
	return twheel_sched_reset_at(sched, handle, CLOCK_MONOTONIC, deadline_after(delay_ns));
}

void twheel_task_drop(struct twheel_sched *sched, struct slot *slot)
{
	leave(sched, slot);
	twheel_slots_release(&sched->slots, slot, true);
}

static int cancel(struct twheel_sched *sched, uint64_t handle)
{
	struct slot *slot;
	int state = twheel_slots_find(&sched->slots, handle, &slot);

	if (!slot)
		return state;
	if (handle == sched->running)
		sched->running_cancelled = true;
	if (state == TWHEEL_PENDING) {
		disarm(sched, slot);
		twheel_task_drop(sched, slot);
	}
	return state;
}

int twheel_sched_cancel(struct twheel_sched *sched, uint64_t handle)
{
	int state;

	pthread_mutex_lock(&sched->lock);
	state = cancel(sched, handle);
	pthread_mutex_unlock(&sched->lock);
	return state;
}

int twheel_sched_cancel_sync(struct twheel_sched *sched, uint64_t handle)
{
	int state;

	pthread_mutex_lock(&sched->lock);
	state = cancel(sched, handle);
	while (handle && sched->running == handle && !sched_in_callback(sched))
		pthread_cond_wait(&sched->callback_done, &sched->lock);
	pthread_mutex_unlock(&sched->lock);
	return state;
}

int twheel_sched_get(struct twheel_sched *sched, uint64_t handle, struct twheel_task *task)
{
	struct slot *slot;
	int state;

	pthread_mutex_lock(&sched->lock);
	state = twheel_slots_find(&sched->slots, handle, &slot);
	if (state == TWHEEL_PENDING && task)
		twheel_slots_describe(&sched->slots, slot, task);
	pthread_mutex_unlock(&sched->lock);
	return state;
}
