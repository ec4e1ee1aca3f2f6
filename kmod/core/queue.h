/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A queue is what one open() makes: a set of timers, and the events of those that have expired.
 *
 * Lock order: queue->mutex, base->lock, then the wait queues and the eventfd. No page fault is
 * taken under any of them.
 */
#ifndef TWHEEL_QUEUE_H
#define TWHEEL_QUEUE_H

#include <linux/mutex.h>
#include <linux/twheel.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "base.h"
#include "cells.h"
#include "index.h"
#include "pool.h"
#include "ticks.h"
#include "trace.h"

struct eventfd_ctx;

struct twheel_queue {
	struct twheel_user *user;
	struct twheel_cells cells;

	struct mutex mutex; /* over this group */
	struct twheel_index index;
	struct twheel_pool pool;
	unsigned long count;
	u64 max_timers;
	unsigned int take_cursor;

	/* Changed under the mutex while the queue is empty, when no base can reach it. */
	struct twheel_base *base;
	u64 resolution_ns;
	u64 resolution_ticks;

	/* Under base->lock, as is each timer apart from its key and its place in the index. */
	struct hlist_head expired;
	struct hlist_node **expired_tail;
	unsigned long nr_expired;
	bool needs_signal;
	struct twheel_queue *next_to_signal;
	struct eventfd_ctx *eventfd;

	/* Apart, so that one reader waking the next is no edge for epoll. */
	wait_queue_head_t readers;
	wait_queue_head_t pollers;
	struct delayed_work shrink;
};

int twheel_queue_create(struct twheel_queue **queue, struct twheel_base *base);
void twheel_queue_destroy(struct twheel_queue *queue);
int twheel_queue_configure(struct twheel_queue *queue, const struct twheel_config *config);
void twheel_queue_info(struct twheel_queue *queue, struct twheel_info *info, int *cpu);
void twheel_queue_set_eventfd(struct twheel_queue *queue, struct eventfd_ctx *eventfd);
void twheel_queue_signal(struct twheel_queue *queue);
int twheel_queue_grow(struct twheel_queue *queue);
void twheel_queue_shrink_later(struct twheel_queue *queue);

/* Needs no lock. */
static inline bool twheel_queue_ready(const struct twheel_queue *queue)
{
	return !hlist_empty(&queue->expired);
}

/* The tick on which a future deadline comes due. */
static inline u64 twheel_queue_tick(const struct twheel_queue *queue, s64 deadline)
{
	return twheel_time_ceil(deadline, queue->resolution_ns) * queue->resolution_ticks;
}

/* Takes a timer that is on no list. The caller owes the queue a signal. */
static inline void twheel_queue_add_event(struct twheel_queue *queue, struct twheel_timer *timer)
{
	trace_twheel_expire(timer);
	timer->state = TWHEEL_EXPIRED;
	timer->node.next = NULL;
	timer->node.pprev = queue->expired_tail;
	WRITE_ONCE(*queue->expired_tail, &timer->node);
	queue->expired_tail = &timer->node.next;
	queue->nr_expired++;
}

/* Takes a timer off its wheel, or withdraws its event. */
static inline void twheel_queue_detach(struct twheel_queue *queue, struct twheel_timer *timer)
{
	if (likely(timer->state == TWHEEL_PENDING)) {
		twheel_wheel_del(&queue->base->wheels[timer->clock], &timer->node);
		return;
	}
	if (!timer->node.next)
		queue->expired_tail = timer->node.pprev;
	__hlist_del(&timer->node);
	queue->nr_expired--;
}

/* Frees the key of a detached timer. @link leads to it in the index. */
static inline void twheel_queue_forget(struct twheel_queue *queue, struct twheel_timer **link,
				       struct twheel_timer *timer)
{
	twheel_index_unlink(link, timer);
	timer->state = TWHEEL_ABSENT;
	twheel_pool_put(&queue->pool, timer);
	queue->count--;
}

#endif
