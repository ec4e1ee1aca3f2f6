// SPDX-License-Identifier: MIT
/* Describing, firing and freeing a task. */
#include <stdlib.h>

#include "order.h"

void twheel_task_describe(const struct twheel_sched *sched, const struct task *task,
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

static inline void unschedule(struct twheel_sched *sched, struct task *task)
{
	order_remove(sched, task);
	if (unlikely(--sched->pending == sched->peak / 4))
		twheel_trim_plan(sched);
}

bool twheel_task_fire(struct twheel_sched *sched, struct task *task,
		      struct twheel_task *description)
{
	twheel_task_describe(sched, task, description);
	if (task->repeats && twheel_repeat_advance(sched, task, description))
		return true;
	unschedule(sched, task);
	return false;
}

void twheel_task_release(struct twheel_sched *sched, struct task *task)
{
	bool cancelled = task->place;

	if (cancelled)
		unschedule(sched, task);
	if (task->repeats)
		free(task->repeat);
	slots_release(&sched->slots, task, cancelled);
}
