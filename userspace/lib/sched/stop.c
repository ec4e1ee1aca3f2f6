// SPDX-License-Identifier: MIT
/* Stopping a scheduler, and handing its tasks back. */
#include <errno.h>

#include "scheduler.h"

void twheel_sched_halt(struct twheel_sched *sched)
{
	twheel_sched_refuse(sched, -ESHUTDOWN);
	sched->waiting.stop_unseen = true;
	twheel_waiting_ring(&sched->waiting, false);
	while (sched->running && !sched_in_callback(sched))
		pthread_cond_wait(&sched->callback_done, &sched->lock);
}

/* With @dropped, the order does not matter, so a task that is not in it yet ends here. */
static void recall(struct twheel_sched *sched, struct slot *slot, void *dropped)
{
	if (slot->state == SLOT_ORDERED)
		return;
	if (slot->state == SLOT_ON_TABLE)
		twheel_table_cancel(slot_chunk(slot)->table, slot_index(slot));
	if (dropped) {
		twheel_task_release(sched, slot);
		++*(int *)dropped;
	} else {
		twheel_task_order(sched, slot);
	}
}

int twheel_sched_stop(struct twheel_sched *sched,
		      void (*hand_back)(const struct twheel_task *task, void *context),
		      void *context)
{
	struct twheel_op ops[STEP];
	int count = 0;

	if (!twheel_sched_lock(sched))
		return -ECHILD;
	twheel_sched_halt(sched);
	while (twheel_take_timers(sched->queue, ops, STEP) > 0)
		twheel_sched_pause(sched);
	twheel_sched_sweep(sched, recall, hand_back ? NULL : &count);
	while (order_has_any(&sched->order)) {
		struct slot *slot = hand_back ? order_first(&sched->order, sched->manual) :
						twheel_order_any(&sched->order);
		struct twheel_task task;

		chunk_lock(slot_chunk(slot));
		twheel_task_describe(slot, &task);
		twheel_task_release(sched, slot);
		chunk_unlock(slot_chunk(slot));
		if (hand_back) {
			twheel_sched_unlock(sched);
			hand_back(&task, context);
			if (!twheel_sched_lock(sched))
				return -ECHILD;
		}
		if (++count % STEP == 0)
			twheel_sched_pause(sched);
	}
	twheel_sched_unlock(sched);
	return count;
}
