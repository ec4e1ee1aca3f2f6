// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* When a queue will next have an event, for those who sleep by time-out. */
#include "ops.h"

static void soonest_ticks(struct twheel_queue *queue, u64 ticks[TWHEEL_CLOCKS])
{
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		struct twheel_wheel *wheel = &queue->wheelset->wheels[clock];

		if (!queue->table && wheel->next != TWHEEL_TICK_NONE)
			twheel_wheel_next_slot(wheel, wheel->cursor);
		ticks[clock] = wheel->soonest;
	}
}

/* The base is locked, and the queue has timers but no event. */
static s64 first_delay(struct twheel_queue *queue)
{
	s64 delay = TWHEEL_NEVER;
	u64 ticks[TWHEEL_CLOCKS];
	int clock;

	if (!queue->table && queue->pool.capacity <= TWHEEL_POOL_PER_PAGE)
		twheel_keyed_first_ticks(queue, ticks);
	else
		soonest_ticks(queue, ticks);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		s64 time = twheel_tick_time(ticks[clock], queue->tick_ns);

		if (time != TWHEEL_NEVER) {
			time -= twheel_clock_now(clock);
			delay = clamp(time, 0LL, delay);
		}
	}
	return delay;
}

s64 twheel_queue_due_in(struct twheel_queue *queue)
{
	struct twheel_request request = { .queue = queue };
	s64 delay;

	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	twheel_request_lock(&request);
	if (queue->table && queue->table->end)
		twheel_table_find_soonest(queue);
	if (twheel_queue_ready(queue))
		delay = 0;
	else
		delay = queue->count ? first_delay(queue) : TWHEEL_NEVER;
	twheel_request_unlock(&request);
	mutex_unlock(&queue->mutex);
	return delay;
}
