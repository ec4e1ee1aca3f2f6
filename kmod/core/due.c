// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* When a queue will next have an event, for those who sleep by time-out. */
#include "call.h"
#include "table.h"

/* Beyond this many visits, the answer is only a lower bound. */
#define SEARCH_BUDGET 1024

static u64 tick_of_timer(struct hlist_node *node, void *context)
{
	const struct twheel_timer *timer = container_of(node, struct twheel_timer, node);

	return twheel_queue_tick(context, timer->deadline);
}

/* No timer on the clock's wheel is due before this tick. Under both locks. */
u64 twheel_queue_first_tick(struct twheel_queue *queue, enum twheel_clock clock)
{
	u64 first = TWHEEL_TICK_NONE;
	unsigned int place;

	if (queue->lane->owner)
		return twheel_wheel_first_tick(&queue->lane->wheels[clock], SEARCH_BUDGET,
					       queue->table ? twheel_table_tick_of : tick_of_timer,
					       queue);

	/* On a shared lane the queue is small, and the other timers are none of its business. */
	for (place = 0; queue->count && place < queue->pool.capacity; place++) {
		struct twheel_timer *timer = twheel_pool_at(&queue->pool, place);
		u64 tick;

		if (timer->state != TWHEEL_PENDING || timer->clock != clock)
			continue;
		tick = tick_of_timer(&timer->node, queue);
		first = min(first, tick);
	}
	return first;
}

s64 twheel_queue_due_in(struct twheel_queue *queue)
{
	struct twheel_call call = { .queue = queue };
	s64 delay = TWHEEL_NEVER;
	int clock;

	twheel_table_flush(queue, TWHEEL_NEVER);
	mutex_lock(&queue->mutex);
	twheel_call_lock(&call);
	if (twheel_queue_ready(queue))
		delay = 0;
	for (clock = 0; delay > 0 && clock < TWHEEL_CLOCKS; clock++) {
		s64 time = twheel_tick_time(twheel_queue_first_tick(queue, clock), queue->tick_ns);

		if (time != TWHEEL_NEVER) {
			time -= twheel_clock_now(clock);
			delay = clamp(time, 0LL, delay);
		}
	}
	twheel_call_unlock(&call);
	mutex_unlock(&queue->mutex);
	return delay;
}
