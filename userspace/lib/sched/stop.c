// SPDX-License-Identifier: MIT
/* Stopping a scheduler, and handing its tasks back. */
#include <errno.h>

#include "lifecycle.h"

void twheel_sched_halt(struct twheel_sched *sched)
{
	sched->refusal = -ESHUTDOWN;
	sched->stop_unreported = true;
	twheel_wakeup_update(sched);
	twheel_callback_wait(sched, 0);
}

int twheel_sched_stop(struct twheel_sched *sched,
		      void (*hand_back)(const struct twheel_task *task, void *context),
		      void *context)
{
	struct task *task;
	int count = 0;

	if (!sched_lock(sched))
		return -ECHILD;
	twheel_sched_halt(sched);
	twheel_order_close_batch(sched);
	while ((task = twheel_order_earliest(sched))) {
		struct twheel_task description;

		task_describe(sched, task, &description);
		task_release(sched, task);
		if (hand_back) {
			sched_unlock(sched);
			hand_back(&description, context);
			if (!sched_lock(sched))
				return -ECHILD;
		}
		if (++count % STEP == 0)
			twheel_sched_pause(sched);
	}
	sched_unlock(sched);
	return count;
}
