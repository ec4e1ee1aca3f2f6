// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "request.h"

void twheel_request_lock(struct twheel_request *request) __acquires(&request->queue->base->lock)
{
	struct twheel_queue *queue = request->queue;
	struct twheel_base *base = READ_ONCE(queue->base);

	spin_lock_bh(&base->lock);
	/* Without the mutex, the queue may have moved. It does so under both bases' locks. */
	while (unlikely(base != READ_ONCE(queue->base))) {
		spin_unlock_bh(&base->lock);
		base = READ_ONCE(queue->base);
		spin_lock_bh(&base->lock);
	}
	request->count_before = queue->count;
}

void twheel_request_unlock(struct twheel_request *request) __releases(&request->queue->base->lock)
{
	struct twheel_queue *queue = request->queue;
	bool notified = true;
	int clock;

	queue->base->stats.timers += (long)(queue->count - request->count_before);
	twheel_wheelset_bring_forward(queue->wheelset);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		request->clocks[clock].wheel = NULL;
	if (queue->needs_notify)
		notified = twheel_queue_notify(queue);
	if (unlikely(queue->count < queue->shrink_below))
		twheel_queue_shrink_later(queue);
	spin_unlock_bh(&queue->base->lock);
	if (unlikely(!notified))
		twheel_queue_wake_pollers(queue);
}

/* The clock is read under the base's lock, so that the wheel never gets readings out of order. */
void twheel_request_read_clock(struct twheel_request *request, enum twheel_clock clock)
{
	struct twheel_reading *reading = &request->clocks[clock];
	struct twheel_wheelset *wheelset = request->queue->wheelset;

	reading->now = twheel_clock_now(clock);
	reading->wheel = &wheelset->wheels[clock];
	twheel_wheel_sync(reading->wheel, div64_u64(reading->now, wheelset->tick_ns));
	if (!request->has_origin[clock]) {
		request->has_origin[clock] = true;
		reading->origin = reading->now;
	}
}
