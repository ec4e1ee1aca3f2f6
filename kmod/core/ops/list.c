// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Describing timers, as the operations that would create them again. */
#include "ops.h"

/* How many buckets, or entries of a table, a listing scans in one hold of the locks. */
#define BUCKET_CHUNK 64U
#define SCAN_CHUNK 512U

static void list_chunk(struct twheel_collection *c)
{
	unsigned int space = twheel_collect_space(c, sizeof(struct twheel_op), TWHEEL_LIST_CHUNK);
	bool table = c->request.queue->table;
	unsigned int steps = table ? SCAN_CHUNK : BUCKET_CHUNK, count = 0, copied;
	struct twheel_op ops[TWHEEL_LIST_CHUNK] __uninitialized;
	u64 before[TWHEEL_LIST_CHUNK] __uninitialized;

	while (steps-- && count < space && c->cursor < TWHEEL_CURSOR_END) {
		before[count] = c->cursor;
		count += table ? twheel_table_list_step(&c->request, &c->cursor, &ops[count]) :
				 twheel_keyed_list_step(&c->request, &c->cursor, &ops[count]);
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
		.lock_mutex = twheel_keyed_lock_index,
		.cursor = *cursor,
	};
	int count = twheel_collect(&c, list_chunk);

	*cursor = c.cursor;
	return count;
}

/* Returns the state of op->key, and fills @op in unless that is TWHEEL_ABSENT. */
int twheel_queue_get(struct twheel_queue *queue, struct twheel_op *op)
{
	const struct twheel_table_state *table = twheel_table_of(queue);

	if (!table)
		return twheel_keyed_get(queue, op);
	if (!twheel_table_describe(table, op->key, op))
		return TWHEEL_ABSENT;
	return op->time_ns > twheel_table_now(table) ? TWHEEL_PENDING : TWHEEL_EXPIRED;
}

int twheel_queue_take(struct twheel_queue *queue, struct iov_iter *to)
{
	struct twheel_collection c = {
		.request.queue = queue,
		.to = to,
		.item_size = sizeof(struct twheel_op),
		.lock_mutex = twheel_keyed_lock_index,
	};

	return twheel_table_of(queue) ? -EOPNOTSUPP : twheel_collect(&c, twheel_keyed_take);
}
