// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Looking at timers, as the operations that would make them again. */
#include "core/queue/collect.h"
#include "core/table/table.h"

/* What a listing looks at per hold of the locks: buckets, or else places or entries. */
#define BUCKET_CHUNK 64U
#define SCAN_CHUNK 512U

/* Operations are larger than events. */
#define LIST_CHUNK (TWHEEL_CHUNK / 2)

static void describe_timer(struct twheel_request *request, const struct twheel_timer *timer,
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
		deadline = twheel_cells_deadline(&request->queue->cells, timer);
	}
	op->time_ns = twheel_time_shift(deadline, twheel_request_offset(request, timer->clock));
}

/* Each of these takes one step from *@cursor, and returns whether it has filled in @op. */

static bool step_in_index(struct twheel_request *request, u64 *cursor, struct twheel_op *op)
{
	const struct twheel_timer *timer = twheel_index_next(&request->queue->index, cursor);

	if (timer)
		describe_timer(request, timer, op);
	return timer;
}

static bool step_in_table(struct twheel_request *request, u64 *cursor, struct twheel_op *op)
{
	const struct twheel_table_state *table = request->queue->table;
	u64 number = (*cursor)++;

	if (number >= table->end)
		*cursor = TWHEEL_CURSOR_END;
	else if (!twheel_table_entry(table, number))
		*cursor = (number | (TWHEEL_ENTRIES_PER_PAGE - 1)) + 1;
	return twheel_table_describe(table, number, op);
}

static void list_chunk(struct twheel_collection *c)
{
	unsigned int space = twheel_collect_space(c, sizeof(struct twheel_op), LIST_CHUNK);
	bool table = c->request.queue->table;
	unsigned int steps = table ? SCAN_CHUNK : BUCKET_CHUNK, count = 0, copied;
	struct twheel_op ops[LIST_CHUNK] __uninitialized;
	u64 before[LIST_CHUNK] __uninitialized;

	while (steps-- && count < space && c->cursor < TWHEEL_CURSOR_END) {
		before[count] = c->cursor;
		count += table ? step_in_table(&c->request, &c->cursor, &ops[count]) :
				 step_in_index(&c->request, &c->cursor, &ops[count]);
	}
	copied = count ? twheel_collect_copy(c, ops, count) : 0;
	if (copied < count)
		c->cursor = before[copied];
	c->finished = c->cursor >= TWHEEL_CURSOR_END;
	WRITE_ONCE(c->request.queue->listed, true);
}

int twheel_queue_list(struct twheel_queue *queue, struct iov_iter *to, u64 *cursor)
{
	struct twheel_collection c = {
		.request.queue = queue,
		.to = to,
		.item_size = sizeof(struct twheel_op),
		.listing = true,
		.cursor = *cursor,
	};
	int count = twheel_collect(&c, list_chunk);

	*cursor = c.cursor;
	return count;
}

/* Goes round the pool from where the last one stopped, or emptying a queue would be quadratic. */
static void take_chunk(struct twheel_collection *c)
{
	unsigned int space = twheel_collect_space(c, sizeof(struct twheel_op), LIST_CHUNK),
		     count = 0;
	struct twheel_queue *queue = c->request.queue;
	unsigned int place = queue->take_cursor < queue->pool.capacity ? queue->take_cursor : 0;
	unsigned int end = min(place + SCAN_CHUNK, queue->pool.capacity), copied, i;
	struct twheel_op ops[LIST_CHUNK] __uninitialized;
	unsigned int places[LIST_CHUNK];

	for (; place < end && count < space; place++) {
		const struct twheel_timer *timer = twheel_pool_at(&queue->pool, place);

		if (timer->state != TWHEEL_ABSENT) {
			places[count] = place;
			describe_timer(&c->request, timer, &ops[count++]);
		}
	}
	copied = count ? twheel_collect_copy(c, ops, count) : 0;
	queue->take_cursor = copied < count ? places[copied] : place;
	for (i = 0; i < copied; i++) {
		struct twheel_timer *timer = twheel_pool_at(&queue->pool, places[i]);

		trace_twheel_cancel(queue, timer);
		twheel_keyed_detach(queue, timer);
		twheel_keyed_forget(queue, twheel_index_link_to(&queue->index, timer), timer);
	}
	WRITE_ONCE(queue->listed, false);
	c->finished = !queue->count || queue->table;
}

int twheel_keyed_take(struct twheel_queue *queue, struct iov_iter *to)
{
	struct twheel_collection c = {
		.request.queue = queue,
		.to = to,
		.item_size = sizeof(struct twheel_op),
		.listing = true,
	};

	return twheel_table_of(queue) ? -EOPNOTSUPP : twheel_collect(&c, take_chunk);
}

/* Returns the state of op->key, and fills @op in unless that is TWHEEL_ABSENT. */
int twheel_queue_get(struct twheel_queue *queue, struct twheel_op *op)
{
	const struct twheel_table_state *table = twheel_table_of(queue);
	struct twheel_request request = { .queue = queue };
	struct twheel_index *index = &queue->index;
	struct twheel_timer *timer, **bucket;
	int state = TWHEEL_ABSENT;

	if (table) {
		if (!twheel_table_describe(table, op->key, op))
			return TWHEEL_ABSENT;
		return op->time_ns > twheel_table_now(table) ? TWHEEL_PENDING : TWHEEL_EXPIRED;
	}

	if (twheel_keyed_lock_index(queue))
		return -EINTR;
	bucket = twheel_index_bucket(index, twheel_index_hash(index, op->key));
	twheel_request_lock(&request);
	timer = *twheel_index_find(bucket, op->key);
	if (timer) {
		state = timer->state;
		describe_timer(&request, timer, op);
	}
	twheel_request_unlock(&request);
	mutex_unlock(&queue->mutex);
	return state;
}
