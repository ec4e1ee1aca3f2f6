// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "call.h"

/* The caller holds the queue's mutex. */
void twheel_call_lock(struct twheel_call *call) __acquires(&call->queue->base->lock)
{
	lockdep_assert_held(&call->queue->mutex);
	call->count_before = call->queue->count;
	spin_lock_bh(&call->queue->base->lock);
}

void twheel_call_unlock(struct twheel_call *call) __releases(&call->queue->base->lock)
{
	struct twheel_queue *queue = call->queue;
	struct twheel_base *base = queue->base;
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		if (base->wheels[clock].next < base->booked[clock])
			twheel_base_book(base, clock);
		call->clocks[clock].wheel = NULL;
	}
	if (queue->needs_signal)
		twheel_queue_signal(queue);
	base->stats.timers += (long)(queue->count - call->count_before);
	spin_unlock_bh(&base->lock);

	if (!queue->count)
		twheel_queue_shrink_later(queue);
}

/* Under the base's lock, so that an older reading cannot overtake a newer one. */
void twheel_call_read_clock(struct twheel_call *call, enum twheel_clock clock)
{
	struct twheel_reading *reading = &call->clocks[clock];
	struct twheel_base *base = call->queue->base;

	reading->now = twheel_clock_now(clock);
	reading->wheel = &base->wheels[clock];
	twheel_wheel_sync(reading->wheel, div64_u64(reading->now, base->tick_ns));
	if (!call->has_origin[clock]) {
		call->has_origin[clock] = true;
		reading->origin = reading->now;
	}
}
