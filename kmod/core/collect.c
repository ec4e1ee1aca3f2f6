// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Getting events and timers out of a queue. An item leaves the queue only once it has been
 * copied, so the copy is made under the locks, with page faults off; a fault is taken between
 * chunks, where it holds up nobody else.
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "call.h"

/* Places of the pool that a listing looks at per hold of the locks. */
#define SCAN_CHUNK 512U

/* Operations are larger than events. */
#define LIST_CHUNK (TWHEEL_CHUNK / 2)

struct collection {
	struct twheel_call call;
	struct iov_iter *to;
	size_t item_size;
	int copied;
	bool faulted;
	bool finished;
	union {
		unsigned long backlog; /* reading: events that were waiting at the start */
		u64 cursor; /* listing */
	};
};

static unsigned int room_for(const struct collection *c, size_t item_size, size_t most)
{
	return min(iov_iter_count(c->to) / item_size, most);
}

/* Returns how many whole items it copied. */
static unsigned int copy_out(struct collection *c, const void *items, unsigned int count)
{
	size_t bytes;

	pagefault_disable();
	bytes = copy_to_iter(items, count * c->item_size, c->to);
	pagefault_enable();
	if (unlikely(bytes < count * c->item_size)) {
		iov_iter_revert(c->to, bytes % c->item_size);
		count = bytes / c->item_size;
		c->faulted = true;
	}
	c->copied += count;
	return count;
}

/* By a real write: a buffer can be mapped and still refuse one, as with a wrong memory tag. */
static bool fault_in(struct collection *c)
{
	size_t bytes = iov_iter_zero(c->item_size, c->to);

	iov_iter_revert(c->to, bytes);
	return bytes == c->item_size;
}

/* A reader is woken alone, so one that stops or stalls short of the last event passes it on. */
static void wake_next_reader(struct twheel_queue *queue)
{
	/* Pairs with the barrier in prepare_to_wait(). */
	if (twheel_queue_ready(queue) && wq_has_sleeper(&queue->readers))
		wake_up_interruptible(&queue->readers);
}

static int collect(struct collection *c, void (*chunk)(struct collection *c))
{
	struct twheel_queue *queue = c->call.queue;
	int error = 0;

	while (!error && iov_iter_count(c->to) >= c->item_size) {
		mutex_lock(&queue->mutex);
		twheel_call_lock(&c->call);
		chunk(c);
		twheel_call_unlock(&c->call);
		mutex_unlock(&queue->mutex);

		if (unlikely(c->faulted)) {
			c->faulted = false;
			wake_next_reader(queue);
			if (!fault_in(c))
				error = -EFAULT;
		} else if (c->finished || iov_iter_count(c->to) < c->item_size) {
			break;
		}
		if (fatal_signal_pending(current))
			error = -EINTR;
		cond_resched();
	}
	wake_next_reader(queue);
	return c->copied ?: error;
}

static struct twheel_timer **link_to(struct twheel_queue *queue, const struct twheel_timer *timer)
{
	return twheel_index_find(twheel_index_bucket(&queue->index, timer->hash), timer->key);
}

/* Puts an expired cell timer back on the wheel if its cell has moved into the future. */
static bool postpone(struct twheel_call *call, struct twheel_timer *timer)
{
	const struct twheel_reading *clock = twheel_call_clock(call, timer->clock);
	struct twheel_queue *queue = call->queue;
	s64 deadline = twheel_cells_deadline(&queue->cells, timer);

	/* Not a matter of the clock alone, which may have stepped back since expiry. */
	if (deadline == timer->deadline)
		return false;
	timer->deadline = deadline;
	if (deadline <= clock->now)
		return false;
	twheel_queue_detach(queue, timer);
	twheel_queue_attach(queue, timer, clock);
	return true;
}

static void describe_event(struct twheel_call *call, const struct twheel_timer *timer,
			   struct twheel_event *event)
{
	*event = (struct twheel_event){
		.key = timer->key,
		.data = timer->data,
		.deadline_ns = twheel_time_add(timer->deadline,
					       twheel_call_offset(call, timer->clock)),
		.clock = twheel_clock_id(timer->clock),
	};
	if (twheel_timer_interval(timer)) {
		s64 now = twheel_call_clock(call, timer->clock)->now;
		u64 periods = twheel_periods_passed(timer->deadline, timer->interval, now);

		event->overruns = min_t(u64, periods, U32_MAX);
	}
}

static void consume_event(struct twheel_call *call, struct twheel_timer **bucket)
{
	struct twheel_queue *queue = call->queue;
	struct twheel_timer *timer = hlist_entry(queue->expired.first, struct twheel_timer, node);

	twheel_queue_detach(queue, timer);
	if (twheel_timer_interval(timer)) {
		const struct twheel_reading *clock = &call->clocks[timer->clock];

		timer->deadline = twheel_period_next(timer->deadline, timer->interval, clock->now);
		twheel_queue_attach(queue, timer, clock);
	} else {
		twheel_queue_forget(queue, twheel_index_find(bucket, timer->key), timer);
	}
}

static void read_chunk(struct collection *c)
{
	struct twheel_timer **buckets[TWHEEL_CHUNK] __uninitialized;
	struct twheel_event events[TWHEEL_CHUNK] __uninitialized;
	unsigned int room = room_for(c, sizeof(*events), TWHEEL_CHUNK), count = 0, postponed, i;
	struct twheel_queue *queue = c->call.queue;
	struct hlist_node *node = queue->expired.first;

	/* Without a bound, timers that come back as fast as they are postponed would trap us. */
	c->backlog = min(c->backlog, queue->nr_expired);
	for (i = 0; i < room && node; i++) {
		struct twheel_timer *timer = hlist_entry(node, struct twheel_timer, node);

		node = node->next;
		if (timer->has_cell && postpone(&c->call, timer))
			continue;
		buckets[count] = twheel_index_bucket(&queue->index, timer->hash);
		prefetchw(buckets[count]);
		describe_event(&c->call, timer, &events[count++]);
	}
	postponed = i - count;
	count = copy_out(c, events, count);
	c->backlog -= min_t(unsigned long, c->backlog, postponed + count);
	c->finished = !c->backlog;
	for (i = 0; i < count; i++)
		consume_event(&c->call, buckets[i]);
}

/* Returns how many events it copied, which may be 0, or an error if it consumed none. */
int twheel_queue_read(struct twheel_queue *queue, struct iov_iter *to)
{
	struct collection c = {
		.call.queue = queue,
		.to = to,
		.item_size = sizeof(struct twheel_event),
		.backlog = ULONG_MAX,
	};

	return twheel_queue_ready(queue) ? collect(&c, read_chunk) : 0;
}

static void describe_timer(struct twheel_call *call, const struct twheel_timer *timer,
			   struct twheel_op *op)
{
	s64 deadline = timer->deadline;

	*op = (struct twheel_op){
		.key = timer->key,
		.data = timer->data,
		.interval_ns = twheel_timer_interval(timer),
		.opcode = TWHEEL_OP_ARM,
		.clock = twheel_clock_id(timer->clock),
		.flags = TWHEEL_F_ABS,
	};
	if (timer->has_cell) {
		op->flags |= TWHEEL_F_CELL;
		op->cell = timer->cell;
		deadline = twheel_cells_deadline(&call->queue->cells, timer);
	}
	op->time_ns = twheel_time_shift(deadline, twheel_call_offset(call, timer->clock));
}

/* Copies out timers from the cursor on, moves it past them, and returns how many and where. */
static unsigned int scan(struct collection *c, unsigned int places[LIST_CHUNK])
{
	struct twheel_op ops[LIST_CHUNK] __uninitialized;
	unsigned int room = room_for(c, sizeof(*ops), LIST_CHUNK), count = 0, copied;
	const struct twheel_pool *pool = &c->call.queue->pool;
	unsigned int place = min_t(u64, c->cursor, pool->capacity);
	unsigned int end = min(place + SCAN_CHUNK, pool->capacity);

	for (; place < end && count < room; place++) {
		const struct twheel_timer *timer = twheel_pool_at(pool, place);

		if (timer->state != TWHEEL_ABSENT) {
			places[count] = place;
			describe_timer(&c->call, timer, &ops[count++]);
		}
	}
	copied = count ? copy_out(c, ops, count) : 0;
	c->cursor = max_t(u64, c->cursor, copied < count ? places[copied] : place);
	return copied;
}

static void list_chunk(struct collection *c)
{
	unsigned int places[LIST_CHUNK];

	scan(c, places);
	c->finished = c->cursor >= c->call.queue->pool.capacity;
}

int twheel_queue_list(struct twheel_queue *queue, struct iov_iter *to, u64 *cursor)
{
	struct collection c = {
		.call.queue = queue,
		.to = to,
		.item_size = sizeof(struct twheel_op),
		.cursor = *cursor,
	};
	int count = collect(&c, list_chunk);

	*cursor = c.cursor;
	return count;
}

/* Goes round from where the last one stopped, or emptying a queue would be quadratic. */
static void take_chunk(struct collection *c)
{
	struct twheel_queue *queue = c->call.queue;
	unsigned int places[LIST_CHUNK], count, i;

	c->cursor = queue->take_cursor < queue->pool.capacity ? queue->take_cursor : 0;
	count = scan(c, places);
	queue->take_cursor = c->cursor;
	for (i = 0; i < count; i++) {
		struct twheel_timer *timer = twheel_pool_at(&queue->pool, places[i]);

		trace_twheel_cancel(timer);
		twheel_queue_detach(queue, timer);
		twheel_queue_forget(queue, link_to(queue, timer), timer);
	}
	c->finished = !queue->count;
}

int twheel_queue_take(struct twheel_queue *queue, struct iov_iter *to)
{
	struct collection c = {
		.call.queue = queue,
		.to = to,
		.item_size = sizeof(struct twheel_op),
	};

	return collect(&c, take_chunk);
}

/* Returns the state of op->key, and fills @op in unless that is TWHEEL_ABSENT. */
int twheel_queue_get(struct twheel_queue *queue, struct twheel_op *op)
{
	struct twheel_call call = { .queue = queue };
	struct twheel_index *index = &queue->index;
	u32 hash = twheel_index_hash(index, op->key);
	struct twheel_timer *timer;
	int state = TWHEEL_ABSENT;

	mutex_lock(&queue->mutex);
	timer = *twheel_index_find(twheel_index_bucket(index, hash), op->key);
	if (timer) {
		twheel_call_lock(&call);
		state = timer->state;
		describe_timer(&call, timer, op);
		twheel_call_unlock(&call);
	}
	mutex_unlock(&queue->mutex);
	return state;
}
