/* SPDX-License-Identifier: MIT */
/* Describing, firing and freeing a task. Every task goes this way, so it is all inline. */
#ifndef TWHEEL_SCHED_LIFECYCLE_H
#define TWHEEL_SCHED_LIFECYCLE_H

#include <stdlib.h>

#include "order.h"

static inline void task_describe(const struct twheel_sched *sched, const struct task *task,
				 struct twheel_task *description)
{
	*description = (struct twheel_task){
		.handle = task->handle,
		.callback = task->repeats ? task->repeat->callback : task->callback,
		.arg = task->arg,
		.deadline_ns = order_deadline(task),
		.interval_ns = task->repeats ? task->repeat->interval_ns : 0,
		.cron = task->repeats ? task->repeat->cron : NULL,
		.clock = sched->clocks[task->clock].id,
	};
}

static inline void task_unschedule(struct twheel_sched *sched, struct task *task)
{
	order_remove(sched, task);
	if (unlikely(--sched->pending == sched->peak / 4))
		twheel_trim_plan(sched);
}

/*
 * Describes a due task, and moves it on to its next deadline. If it has none, returns false and
 * leaves the task no longer pending, for the caller to release.
 */
static inline bool task_fire(struct twheel_sched *sched, struct task *task,
			     struct twheel_task *description)
{
	task_describe(sched, task, description);
	if (task->repeats && twheel_repeat_advance(sched, task, description))
		return true;
	task_unschedule(sched, task);
	return false;
}

/* Frees a task. If it is pending, that cancels it. */
static inline __attribute__((always_inline)) void task_release(struct twheel_sched *sched,
							       struct task *task)
{
	bool cancelled = task->place;

	if (cancelled)
		task_unschedule(sched, task);
	if (task->repeats)
		free(task->repeat);
	slots_release(&sched->slots, task, cancelled);
}

#endif
