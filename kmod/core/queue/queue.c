// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a queue does for both kinds of timer: counting them, and announcing their events. */
#include "queue.h"

#include <linux/poll.h>
#include <linux/sched.h>

/* The delay keeps a queue that empties and refills from reallocating each time. */
#define SHRINK_DELAY HZ

/* A wheel with so few timers is not woken to cascade. They cascade when the first is due. */
#define FEW_TIMERS (TWHEEL_IN_PROCESS ? 1024 : 64)

/*
 * The caller holds the mutex, so a count of 0 stays 0. Taking the base's lock makes sure that the
 * reader of the last timer has finished with the queue.
 */
unsigned long twheel_queue_count(struct twheel_queue *queue)
{
	unsigned long count;

	spin_lock_bh(&queue->base->lock);
	count = queue->count;
	spin_unlock_bh(&queue->base->lock);
	return count;
}

/* Schedules the work that gives memory back. The caller holds the base's lock. */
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

/* Announces new events. Returns false if the caller must wake the pollers, outside the lock. */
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
