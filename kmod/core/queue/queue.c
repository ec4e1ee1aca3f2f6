// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a queue does for both kinds of timer: counting them, and announcing their events. */
#include "queue.h"

#include <linux/poll.h>
#include <linux/sched.h>

/* Long enough that a queue which keeps emptying does not keep reallocating. */
#define SHRINK_DELAY HZ

/* So few timers can all cascade when the first is due, and spare an interrupt or a wake-up before. */
#define FEW_TIMERS (TWHEEL_IN_PROCESS ? 1024 : 64)

/* Under the mutex, so a count of 0 stays 0, and no reader is still at work on the last timer. */
unsigned long twheel_queue_count(struct twheel_queue *queue)
{
	unsigned long count;

	spin_lock_bh(&queue->base->lock);
	count = queue->count;
	spin_unlock_bh(&queue->base->lock);
	return count;
}

/* Under the base's lock. */
void twheel_queue_shrink_later(struct twheel_queue *queue)
{
	queue->shrink_below = 0;
	queue->last_shrink_count = queue->count;
	queue_delayed_work(twheel_shrink_workqueue, &queue->shrink, SHRINK_DELAY);
}

/* The tick at which the wheel must next be run. */
u64 twheel_wheelset_next(const struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	const struct twheel_wheel *wheel = &wheelset->wheels[clock];
	u64 at_most = wheelset->owner ? wheelset->owner->count : wheelset->base->stats.timers;

	return at_most <= FEW_TIMERS ? max(wheel->next, wheel->soonest) : wheel->next;
}

void twheel_queue_wake_pollers(struct twheel_queue *queue)
{
	wake_up_interruptible_poll(&queue->pollers, EPOLLIN | EPOLLRDNORM);
}

/* Announces that events were added. Returns false if the pollers are left for the caller to wake. */
bool twheel_queue_notify(struct twheel_queue *queue)
{
	/* Nothing tells us when a poller leaves, so a high count may be out of date. */
	bool few = TWHEEL_IN_PROCESS ||
		   likely(READ_ONCE(queue->nr_pollers) <= TWHEEL_MANY_POLLERS) ||
		   twheel_queue_count_pollers(queue) <= TWHEEL_MANY_POLLERS;

	lockdep_assert_held(&queue->base->lock);
	queue->needs_notify = false;
	if (unlikely(queue->needs_sigio)) {
		queue->needs_sigio = false;
		if (queue->before_signal)
			queue->before_signal(queue);
		kill_fasync(&queue->fasync, SIGIO, POLL_IN);
	}
	/* Pairs with the barrier in prepare_to_wait(). */
	if (wq_has_sleeper(&queue->readers))
		wake_up_interruptible(&queue->readers);
	if (few)
		twheel_queue_wake_pollers(queue);
	if (queue->eventfd)
		eventfd_signal(queue->eventfd);
	return few;
}
