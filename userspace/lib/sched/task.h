/* SPDX-License-Identifier: MIT */
/* The life of one task. Every task goes through these functions, so they are all inline. */
#ifndef TWHEEL_SCHED_TASK_H
#define TWHEEL_SCHED_TASK_H

#include <stdlib.h>

#include "scheduler.h"

/*
 * Gives a task, pending or not, a deadline on the clock of that @index.
 *
 * A task that is scheduled during a batch must wait for the next, or a callback that resets itself
 * into the past would never let the others run. So if its deadline would put it in the batch, it is
 * deferred until the batch is closed.
 */
static inline void task_arm(struct twheel_sched *sched, struct task *task, unsigned int index,
			    int64_t deadline_ns, uint64_t sequence)
{
	struct sched_clock *clock = &sched->clocks[index];

	if (unlikely(task_is_pending(task) && task->clock != index))
		twheel_local_cancel(sched->clocks[task->clock].wheel, &task->timeout);
	task->clock = index;
	if (unlikely(sched->in_batch && deadline_ns <= clock->now_ns))
		twheel_local_defer(clock->wheel, &task->timeout, deadline_ns, sequence);
	else
		twheel_local_arm_numbered(clock->wheel, &task->timeout, deadline_ns, sequence);
	if (unlikely(deadline_ns < clock->wake_ns))
		twheel_wakeup_for_task(sched, clock, deadline_ns);
}

static inline void task_disarm(struct twheel_sched *sched, struct task *task)
{
	twheel_local_cancel(sched->clocks[task->clock].wheel, &task->timeout);
	if (unlikely(--sched->pending == sched->peak / 4))
		twheel_trim_plan(sched);
}

static inline void task_describe(const struct twheel_sched *sched, const struct task *task,
				 struct twheel_task *description)
{
	*description = (struct twheel_task){
		.handle = task->handle,
		.callback = task->repeats ? task->repeat->callback : task->callback,
		.arg = task->arg,
		.deadline_ns = task->timeout.deadline_ns,
		.interval_ns = task->repeats ? task->repeat->interval_ns : 0,
		.cron = task->repeats ? task->repeat->cron : NULL,
		.clock = sched->clocks[task->clock].id,
	};
}

/*
 * Describes a due task, and moves it on to its next deadline. If it has none, it is no longer
 * pending, and the caller must release it.
 */
static inline void task_fire(struct twheel_sched *sched, struct task *task,
			     struct twheel_task *description)
{
	task_describe(sched, task, description);
	if (!task->repeats || !twheel_repeat_advance(sched, task, description))
		task_disarm(sched, task);
}

/* Frees a task. If it is pending, that cancels it. */
static inline __attribute__((always_inline)) void task_release(struct twheel_sched *sched,
							       struct task *task)
{
	bool cancelled = task_is_pending(task);

	if (cancelled)
		task_disarm(sched, task);
	if (task->repeats)
		free(task->repeat);
	slots_release(&sched->slots, task, cancelled);
}

#endif
