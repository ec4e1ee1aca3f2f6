// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moving keyed timers from a wheel to their queues' events. It allocates nothing. */
#include "keyed.h"

/* Waking a queue's reader counts as this many visits. */
#define WAKE_COST 48

static __always_inline u64 timer_tick(struct list_head *node, void *context)
{
	struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
	struct twheel_queue *queue = twheel_pool_owner(timer);
	u64 tick = twheel_queue_tick(queue, timer->deadline);
	struct twheel_expiry *expiry = context;

	if (tick > expiry->wheel->cursor) {
		trace_twheel_cascade(queue, timer);
	} else if (timer->has_cell) {
		s64 deadline = twheel_cells_deadline(&queue->cells, timer);
		u64 later = twheel_queue_tick(queue, deadline);

		/* Beyond the allowance the timer expires, and its reader puts it back. */
		if (later <= expiry->wheel->cursor ||
		    twheel_base_may_postpone(expiry->base, queue->async)) {
			timer->deadline = deadline;
			tick = later;
		}
	}
	return tick;
}

static int wake_cost(const struct twheel_queue *queue)
{
	unsigned int pollers = READ_ONCE(queue->nr_pollers);

	return pollers > 1 && pollers <= TWHEEL_MANY_POLLERS ? (int)pollers * WAKE_COST : WAKE_COST;
}

static __always_inline void expire_timer(struct list_head *node, void *context)
{
	struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
	struct twheel_queue *queue = twheel_pool_owner(timer);
	struct twheel_expiry *expiry = context;

	twheel_keyed_add_event(queue, timer);
	expiry->expired++;
	if (unlikely(!queue->needs_notify)) {
		twheel_queue_note_expiry(queue);
		queue->next_to_notify = expiry->to_notify;
		/* The first wake-up is free, or it would use up a short quantum. */
		expiry->budget -= wake_cost(queue) - (expiry->to_notify ? 0 : WAKE_COST);
		expiry->to_notify = queue;
	}
}

/* As twheel_wheel_drain(). */
unsigned int twheel_keyed_drain(struct twheel_expiry *expiry, struct twheel_slot *slot)
{
	return twheel_wheel_drain(expiry->wheel, slot, &expiry->budget, timer_tick, expire_timer,
				  NULL, expiry);
}
