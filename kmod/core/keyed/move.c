// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moving a small queue's timers to another wheel set. */
#include "keyed.h"

static bool is_timer_of(const struct twheel_queue *queue, const struct twheel_wheel *wheel,
			struct list_head *node)
{
	return !twheel_wheel_is_slot(wheel, node) &&
	       twheel_pool_owner(container_of(node, struct twheel_timer, node)) == queue;
}

/* Moves the pending timers from their wheels to @list. Neighbours in a slot keep their order. */
static void gather_pending(struct twheel_queue *queue, struct list_head *list)
{
	unsigned int number;

	for (number = 0; number < queue->pool.capacity; number++) {
		struct twheel_timer *timer = twheel_pool_at(&queue->pool, number);
		struct twheel_wheel *wheel = &queue->wheelset->wheels[timer->clock];
		struct list_head *node = &timer->node, *next;

		if (timer->state != TWHEEL_PENDING || is_timer_of(queue, wheel, node->prev))
			continue;
		for (; is_timer_of(queue, wheel, node); node = next) {
			next = node->next;
			twheel_wheel_del(wheel, node);
			twheel_list_append(list, node);
			container_of(node, struct twheel_timer, node)->state = TWHEEL_ABSENT;
		}
	}
}

/*
 * Moves the pending timers to @wheelset or, if that is NULL, drops every timer. Both bases stay
 * locked throughout, so the queue must be small. A large one may only drop its timers, which need
 * not be unlinked since its wheel set is about to be freed.
 */
void twheel_keyed_move(struct twheel_queue *queue, struct twheel_wheelset *wheelset)
{
	struct list_head pending, *node, *next;
	int clock;

	INIT_LIST_HEAD(&pending);
	if (queue->count && (wheelset || !queue->wheelset->owner))
		gather_pending(queue, &pending);
	if (!wheelset)
		queue->count = 0;
	if (!wheelset || list_empty(&pending))
		return;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		twheel_wheel_sync(&wheelset->wheels[clock],
				  div64_u64(twheel_clock_now(clock), wheelset->tick_ns));
	for (node = pending.next; node != &pending; node = next) {
		struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
		struct twheel_wheel *wheel = &wheelset->wheels[timer->clock];
		u64 tick = twheel_queue_tick(queue, timer->deadline);

		next = node->next;
		timer->state = TWHEEL_PENDING;
		/* An overdue timer must still expire in order, so the cursor goes back for it. */
		if (tick <= wheel->cursor)
			twheel_wheel_sync(wheel, tick - 1);
		twheel_wheel_add(wheel, node, tick);
	}
}
