// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turning expired keyed timers into events. */
#include "keyed.h"

/* Puts an expired cell timer back on the wheel if its cell has moved into the future. */
static bool put_back(struct twheel_request *request, struct twheel_timer *timer)
{
	const struct twheel_reading *clock = twheel_request_clock(request, timer->clock);
	struct twheel_queue *queue = request->queue;
	s64 deadline = twheel_cells_deadline(&queue->cells, timer);

	/* If the cell has not moved, the timer stays expired even if the clock has stepped back. */
	if (deadline == timer->deadline)
		return false;
	timer->deadline = deadline;
	if (deadline <= clock->now)
		return false;
	twheel_keyed_detach(queue, timer);
	twheel_keyed_attach(queue, timer, clock->wheel, clock->now);
	return true;
}

static void describe_event(struct twheel_request *request, const struct twheel_timer *timer,
			   struct twheel_event *event)
{
	*event = (struct twheel_event){
		.key = timer->key,
		.data = timer->data,
		.deadline_ns = twheel_time_add(timer->deadline,
					       twheel_request_offset(request, timer->clock)),
		.clock = twheel_clock_id(timer->clock),
	};
	if (twheel_timer_interval(timer)) {
		s64 now = twheel_request_clock(request, timer->clock)->now;
		u64 periods = twheel_periods_passed(timer->deadline, timer->interval, now);

		event->overruns = min_t(u64, periods, U32_MAX);
	}
}

static void consume_event(struct twheel_request *request, struct twheel_timer **bucket)
{
	struct twheel_queue *queue = request->queue;
	struct twheel_timer *timer = list_entry(queue->expired.next, struct twheel_timer, node);

	twheel_keyed_detach(queue, timer);
	if (twheel_timer_interval(timer)) {
		const struct twheel_reading *clock = &request->clocks[timer->clock];

		timer->deadline = twheel_period_next(timer->deadline, timer->interval, clock->now);
		twheel_keyed_attach(queue, timer, clock->wheel, clock->now);
	} else {
		twheel_keyed_free_timer(queue, twheel_index_find(bucket, timer->key), timer);
	}
}

void twheel_keyed_read(struct twheel_collection *c)
{
	struct twheel_timer **buckets[TWHEEL_CHUNK] __uninitialized;
	struct twheel_event events[TWHEEL_CHUNK] __uninitialized;
	unsigned int space = twheel_collect_space(c, sizeof(*events), TWHEEL_CHUNK), count = 0, i;
	struct twheel_queue *queue = c->request.queue;
	struct list_head *node = queue->expired.next;

	for (i = 0; i < space && node != &queue->expired; i++) {
		struct twheel_timer *timer = list_entry(node, struct twheel_timer, node);

		node = node->next;
		if (timer->has_cell && put_back(&c->request, timer))
			continue;
		buckets[count] = twheel_index_bucket(&queue->index, timer->hash);
		prefetchw(buckets[count]);
		describe_event(&c->request, timer, &events[count++]);
	}
	c->put_back += i - count;
	count = twheel_collect_copy(c, events, count);
	for (i = 0; i < count; i++)
		consume_event(&c->request, buckets[i]);
	WRITE_ONCE(queue->listed, false);
}
