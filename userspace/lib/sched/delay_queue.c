// SPDX-License-Identifier: MIT
/*
 * A delay queue must show its earliest task at any time, so it keeps them all in order, and
 * the clock says whether the first is due. The wheel only wakes the takers: an event stays
 * unread until its task is taken, which keeps the descriptor readable for as long as any is due.
 */
#include <errno.h>
#include <limits.h>

#include "scheduler.h"

static int take_due(struct twheel_sched *sched, struct twheel_task *tasks, int count)
{
	int taken = 0;

	while (taken < count && !sched->refusal) {
		struct slot *slot = twheel_order_first(&sched->order, &sched->slots);

		if (!slot || slot->deadline_ns > twheel_now(slot->clock))
			break;
		if (!twheel_task_fire(sched, slot, &tasks[taken++]))
			twheel_slots_release(&sched->slots, slot, false);
	}
	return taken;
}

/*
 * Nothing was due, so the descriptor must not stay readable. An event here has only just come,
 * or its clock has been set back since. Arming its timer again is right for both.
 */
static int settle(struct twheel_sched *sched)
{
	struct twheel_event events[EVENTS_PER_READ];
	int count = twheel_read(sched->queue, events, EVENTS_PER_READ, 0);

	for (int i = 0; i < count; i++) {
		struct slot *slot;

		if (twheel_slots_find(&sched->slots, events[i].key, &slot) == TWHEEL_PENDING)
			twheel_task_rearm(sched, slot);
	}
	return count < 0 ? count : 0;
}

static int take_now(struct twheel_sched *sched, struct twheel_task *tasks, int count)
{
	return take_due(sched, tasks, count) ?: settle(sched) ?: sched->refusal;
}

int twheel_sched_take(struct twheel_sched *sched, struct twheel_task *tasks, size_t count,
		      int64_t timeout_ns)
{
	int64_t until_ns = twheel_waiter_deadline(timeout_ns);
	int result;

	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE || !count)
		return -EINVAL;
	pthread_mutex_lock(&sched->lock);
	do {
		result = take_now(sched, tasks, count < INT_MAX ? count : INT_MAX);
		if (result)
			break;
		result = twheel_waiter_sleep(sched, until_ns);
	} while (result > 0);
	pthread_mutex_unlock(&sched->lock);
	return result;
}

int twheel_sched_peek(struct twheel_sched *sched, struct twheel_task *task)
{
	struct slot *slot;

	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE)
		return -EINVAL;
	pthread_mutex_lock(&sched->lock);
	slot = twheel_order_first(&sched->order, &sched->slots);
	if (slot)
		twheel_slots_describe(&sched->slots, slot, task);
	pthread_mutex_unlock(&sched->lock);
	return !!slot;
}
