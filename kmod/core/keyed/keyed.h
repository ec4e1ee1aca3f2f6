/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keyed timers: the kind that system calls arm and cancel, each under a 64-bit key. */
#ifndef TWHEEL_KEYED_H
#define TWHEEL_KEYED_H

#include "core/queue/collect.h"

/* One run of a wheel. The queues that got events are notified at its end. */
struct twheel_expiry {
	struct twheel_base *base;
	struct twheel_wheel *wheel;
	struct twheel_queue *to_notify;
	unsigned int expired;
	int budget;
};

/* submit.c */
unsigned int twheel_keyed_submit(struct twheel_request *request, const struct twheel_op *ops,
				 s32 *results, unsigned int count);

/* expiry.c */
unsigned int twheel_keyed_drain(struct twheel_expiry *expiry, struct twheel_slot *slot);

/* read.c */
void twheel_keyed_read(struct twheel_collection *c);

/* list.c */
bool twheel_keyed_list_step(struct twheel_request *request, u64 *cursor, struct twheel_op *op);
void twheel_keyed_take(struct twheel_collection *c);
int twheel_keyed_get(struct twheel_queue *queue, struct twheel_op *op);
void twheel_keyed_first_ticks(struct twheel_queue *queue, u64 ticks[TWHEEL_CLOCKS]);

/* move.c */
void twheel_keyed_move(struct twheel_queue *queue, struct twheel_wheelset *wheelset);

/* memory.c */
int twheel_keyed_grow(struct twheel_queue *queue);
int twheel_keyed_rehash(struct twheel_queue *queue);
int twheel_keyed_lock_index(struct twheel_queue *queue);
void twheel_keyed_shrink(struct work_struct *work);
void twheel_keyed_free_memory(struct twheel_queue *queue);

/* Makes @timer an event. The caller must see that the queue is notified. */
static inline void twheel_keyed_add_event(struct twheel_queue *queue, struct twheel_timer *timer)
{
	trace_twheel_expire(queue, timer);
	timer->state = TWHEEL_EXPIRED;
	twheel_list_append(&queue->expired, &timer->node);
	queue->nr_expired++;
}

/* Puts a detached timer on @wheel, which has been synced to @now, or expires it if it is due. */
static __always_inline void twheel_keyed_attach(struct twheel_queue *queue,
						struct twheel_timer *timer,
						struct twheel_wheel *wheel, s64 now)
{
	if (likely(timer->deadline > now)) {
		timer->state = TWHEEL_PENDING;
		twheel_wheel_add(wheel, &timer->node, twheel_queue_tick(queue, timer->deadline));
	} else {
		twheel_keyed_add_event(queue, timer);
		twheel_queue_note_expiry(queue);
	}
}

/* Takes a timer off its wheel, or withdraws its event. */
static inline void twheel_keyed_detach(struct twheel_queue *queue, struct twheel_timer *timer)
{
	if (likely(timer->state == TWHEEL_PENDING)) {
		twheel_wheel_del(&queue->wheelset->wheels[timer->clock], &timer->node);
		return;
	}
	twheel_list_unlink(&timer->node);
	queue->nr_expired--;
}

/* Frees a detached timer. @link points to it in the index. */
static inline void twheel_keyed_free_timer(struct twheel_queue *queue, struct twheel_timer **link,
					   struct twheel_timer *timer)
{
	twheel_index_unlink(link, timer);
	twheel_pool_put(&queue->pool, timer);
	queue->count--;
}

#endif
