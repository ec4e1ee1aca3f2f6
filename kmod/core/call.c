// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "call.h"

void twheel_call_lock(struct twheel_call *call) __acquires(&call->queue->base->lock)
{
	struct twheel_queue *queue = call->queue;
	struct twheel_base *base = READ_ONCE(queue->base);

	spin_lock_bh(&base->lock);
	/* Without the mutex, the queue may have moved. It does so under both bases' locks. */
	while (unlikely(base != READ_ONCE(queue->base))) {
		spin_unlock_bh(&base->lock);
		base = READ_ONCE(queue->base);
		spin_lock_bh(&base->lock);
	}
	call->count_before = queue->count;
}

void twheel_call_unlock(struct twheel_call *call) __releases(&call->queue->base->lock)
{
	struct twheel_queue *queue = call->queue;
	struct twheel_lane *lane = queue->lane;
	bool signalled = true;
	int clock;

	queue->base->stats.timers += (long)(queue->count - call->count_before);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		if (lane->wheels[clock].next < lane->booked[clock] &&
		    twheel_lane_next(lane, clock) < lane->booked[clock])
			twheel_lane_book(lane, clock);
		call->clocks[clock].wheel = NULL;
	}
	if (queue->needs_signal)
		signalled = twheel_queue_signal(queue);
	if (unlikely(queue->count < queue->shrink_below))
		twheel_queue_shrink_later(queue);
	spin_unlock_bh(&queue->base->lock);
	if (unlikely(!signalled))
		twheel_queue_wake_pollers(queue);
}

/* Under the base's lock, so that an older reading cannot overtake a newer one. */
void twheel_call_read_clock(struct twheel_call *call, enum twheel_clock clock)
{
	struct twheel_reading *reading = &call->clocks[clock];
	struct twheel_lane *lane = call->queue->lane;

	reading->now = twheel_clock_now(clock);
	reading->wheel = &lane->wheels[clock];
	twheel_wheel_sync(reading->wheel, div64_u64(reading->now, lane->tick_ns));
	if (!call->has_origin[clock]) {
		call->has_origin[clock] = true;
		reading->origin = reading->now;
	}
}
