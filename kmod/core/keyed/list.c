// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Describing keyed timers, as the operations that would create them again. */
#include "keyed.h"

/* How many of the pool's timers, used or free, a take scans in one hold of the locks. */
#define SCAN_CHUNK 512U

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

/* Takes one step of a listing from *@cursor. Returns whether it has filled in @op. */
bool twheel_keyed_list_step(struct twheel_request *request, u64 *cursor, struct twheel_op *op)
{
	const struct twheel_timer *timer = twheel_index_next(&request->queue->index, cursor);

	if (timer)
		describe_timer(request, timer, op);
	return timer;
}

/* A take resumes where the last one stopped, or emptying a queue would take quadratic time. */
void twheel_keyed_take(struct twheel_collection *c)
{
	unsigned int space = twheel_collect_space(c, sizeof(struct twheel_op), TWHEEL_LIST_CHUNK);
	struct twheel_queue *queue = c->request.queue;
	unsigned int number = queue->take_cursor < queue->pool.capacity ? queue->take_cursor : 0;
	unsigned int end = min(number + SCAN_CHUNK, queue->pool.capacity), count = 0, copied, i;
	struct twheel_op ops[TWHEEL_LIST_CHUNK] __uninitialized;
	unsigned int numbers[TWHEEL_LIST_CHUNK];

	for (; number < end && count < space; number++) {
		const struct twheel_timer *timer = twheel_pool_at(&queue->pool, number);

		if (timer->state != TWHEEL_ABSENT) {
			numbers[count] = number;
			describe_timer(&c->request, timer, &ops[count++]);
		}
	}
	copied = count ? twheel_collect_copy(c, ops, count) : 0;
	queue->take_cursor = copied < count ? numbers[copied] : number;
	for (i = 0; i < copied; i++) {
		struct twheel_timer *timer = twheel_pool_at(&queue->pool, numbers[i]);

		trace_twheel_cancel(queue, timer);
		twheel_keyed_detach(queue, timer);
		twheel_keyed_free_timer(queue, twheel_index_link_to(&queue->index, timer), timer);
	}
	WRITE_ONCE(queue->listed, false);
	c->finished = !queue->count || queue->table;
}

int twheel_keyed_get(struct twheel_queue *queue, struct twheel_op *op)
{
	struct twheel_request request = { .queue = queue };
	struct twheel_index *index = &queue->index;
	struct twheel_timer *timer, **bucket;
	int state = TWHEEL_ABSENT;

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

/*
 * Finds the first tick on each clock by scanning the pool, which must have only one page. The
 * wheels of such a queue may hold other processes' timers too.
 */
void twheel_keyed_first_ticks(struct twheel_queue *queue, u64 ticks[TWHEEL_CLOCKS])
{
	s64 deadlines[TWHEEL_CLOCKS] = { TWHEEL_NEVER, TWHEEL_NEVER, TWHEEL_NEVER };
	const struct twheel_timer *timer = twheel_pool_at(&queue->pool, 0);
	const struct twheel_timer *end = timer + queue->pool.capacity;
	int clock;

	for (; timer != end; timer++)
		if (timer->state == TWHEEL_PENDING && timer->deadline < deadlines[timer->clock])
			deadlines[timer->clock] = timer->deadline;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		ticks[clock] = twheel_queue_tick(queue, deadlines[clock]);
}
