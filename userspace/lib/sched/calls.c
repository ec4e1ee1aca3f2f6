// SPDX-License-Identifier: MIT
/* The calls that schedule, reset and cancel a task. */
#include <errno.h>

#include "../saturate.h"
#include "task.h"

static inline void schedule(struct twheel_sched *sched, struct task *task, int clock,
			    int64_t deadline_ns)
{
	if (!task_is_pending(task) && ++sched->pending > sched->peak)
		sched->peak = sched->pending;
	task_arm(sched, task, clock_index(clock), deadline_ns, sched->sequence++);
}

/* Checks that a task may be armed on a clock, and makes the clock's wheel if it has none. */
static inline int admit(struct twheel_sched *sched, int clock_id, bool is_pending)
{
	struct sched_clock *clock = &sched->clocks[clock_index(clock_id)];

	if (sched->stop_error)
		return sched->stop_error;
	if (!is_pending && sched->pending == sched->max_pending)
		return -ENOSPC;
	return likely(clock->wheel) ? 0 : twheel_wakeup_add_clock(sched, clock);
}

/* Does the same for a new task, and also starts the worker and watches steps if need be. */
static inline int admit_new(struct twheel_sched *sched, int clock, bool has_cron)
{
	int error = admit(sched, clock, false);

	if (!error && has_cron)
		error = admit(sched, CLOCK_REALTIME, false) ?: twheel_wakeup_watch_steps(sched);
	if (!error && sched->mode == TWHEEL_SCHED_THREAD && !sched->has_worker)
		error = twheel_worker_start(sched);
	return error;
}

/* Inlined, so that twheel_sched_at() skips what only repeating tasks need. */
static inline __attribute__((always_inline)) int add(struct twheel_sched *sched, int clock,
						     int64_t deadline_ns, twheel_callback *callback,
						     void *arg, struct repeat *repeat,
						     uint64_t *handle)
{
	bool wants_callback = sched->mode != TWHEEL_SCHED_DELAY_QUEUE;
	struct task *task;
	int error;

	if (!is_clock(clock) || wants_callback != !!callback)
		return -EINVAL;
	if (!sched_lock(sched))
		return -ECHILD;
	error = admit_new(sched, clock, repeat && repeat->cron);
	task = error ? NULL : slots_alloc(&sched->slots, sched->pending);
	if (task) {
		task->repeats = repeat;
		if (repeat)
			task->repeat = repeat;
		else
			task->callback = callback;
		task->arg = arg;
		if (handle)
			*handle = task->handle;
		schedule(sched, task, clock, deadline_ns);
	}
	sched_unlock(sched);
	return task ? 0 : error ?: -ENOMEM;
}

int twheel_sched_at(struct twheel_sched *sched, int clock, int64_t deadline_ns,
		    twheel_callback *callback, void *arg, uint64_t *handle)
{
	return add(sched, clock, deadline_ns, callback, arg, NULL, handle);
}

int twheel_sched_add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle)
{
	struct repeat *repeat = NULL;
	int error;

	if (task->interval_ns < 0 || (task->interval_ns && task->cron) || task->reserved)
		return -EINVAL;
	if (task->interval_ns || task->cron) {
		repeat = calloc(1, sizeof(*repeat) + (task->cron ? sizeof(*repeat->ran) : 0));
		if (!repeat)
			return -ENOMEM;
		*repeat = (struct repeat){ task->callback, task->interval_ns, task->cron };
	}
	error = add(sched, task->clock, task->deadline_ns, task->callback, task->arg, repeat,
		    handle);
	if (error)
		free(repeat);
	return error;
}

static int64_t deadline_after(const struct twheel_sched *sched, int64_t delay_ns)
{
	return saturating_add(sched_now(sched, CLOCK_MONOTONIC), delay_ns);
}

int twheel_sched_after(struct twheel_sched *sched, int64_t delay_ns, twheel_callback *callback,
		       void *arg, uint64_t *handle)
{
	return twheel_sched_at(sched, CLOCK_MONOTONIC, deadline_after(sched, delay_ns), callback,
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

/* A task that exists but is not pending is in its last callback, and so has expired. */
static int state_of(const struct twheel_sched *sched, const struct task *task, uint64_t handle)
{
	if (!task)
		return twheel_slots_outcome(&sched->slots, handle);
	return task_is_pending(task) ? TWHEEL_PENDING : TWHEEL_EXPIRED;
}

int twheel_sched_get(struct twheel_sched *sched, uint64_t handle, struct twheel_task *description)
{
	struct task *task;
	int state;

	if (!sched_lock(sched))
		return -ECHILD;
	task = slots_find(&sched->slots, handle);
	state = state_of(sched, task, handle);
	if (state == TWHEEL_PENDING && description)
		task_describe(sched, task, description);
	sched_unlock(sched);
	return state;
}

static int reset(struct twheel_sched *sched, uint64_t handle, int clock, int64_t deadline_ns)
{
	struct task *task = slots_find(&sched->slots, handle);
	int error;

	/* Only its own callback may reset a task that has expired. */
	if (!task ||
	    (!task_is_pending(task) && (!sched_in_callback(sched) || sched->running_cancelled)))
		return state_of(sched, task, handle);
	error = admit(sched, clock, task_is_pending(task));
	if (error)
		return error;
	schedule(sched, task, clock, deadline_ns);
	return TWHEEL_PENDING;
}

int twheel_sched_reset_at(struct twheel_sched *sched, uint64_t handle, int clock,
			  int64_t deadline_ns)
{
	int state;

	if (!is_clock(clock))
		return -EINVAL;
	if (!sched_lock(sched))
		return -ECHILD;
	state = reset(sched, handle, clock, deadline_ns);
	sched_unlock(sched);
	return state;
}

int twheel_sched_reset(struct twheel_sched *sched, uint64_t handle, int64_t delay_ns)
{
	return twheel_sched_reset_at(sched, handle, CLOCK_MONOTONIC,
				     deadline_after(sched, delay_ns));
}

static int cancel(struct twheel_sched *sched, uint64_t handle, bool wait)
{
	struct task *task;
	int state;

	if (!sched_lock(sched))
		return -ECHILD;
	task = slots_find(&sched->slots, handle);
	state = state_of(sched, task, handle);
	if (state == TWHEEL_PENDING)
		task_release(sched, task);
	if (unlikely(handle == sched->running) && handle) {
		sched->running_cancelled = true;
		if (wait)
			twheel_callback_wait(sched, handle);
	}
	sched_unlock(sched);
	return state;
}

int twheel_sched_cancel(struct twheel_sched *sched, uint64_t handle)
{
	return cancel(sched, handle, false);
}

int twheel_sched_cancel_sync(struct twheel_sched *sched, uint64_t handle)
{
	return cancel(sched, handle, true);
}
