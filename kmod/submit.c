// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arming and cancelling. */
#include "call.h"
#include "compat.h"

#define CONDITIONS (TWHEEL_F_IF_ABSENT | TWHEEL_F_IF_PRESENT)
#define KNOWN_FLAGS (TWHEEL_F_ABS | CONDITIONS | TWHEEL_F_CELL)

/* Never leaves this file: the pool must grow, which cannot be done under the base's lock. */
#define NEED_MEMORY (-EAGAIN)

struct lookup {
	struct twheel_timer **bucket;
	u32 hash;
};

/* Returns an ARM operation's clock, or -EINVAL. */
static __always_inline int check_arm(const struct twheel_queue *queue, const struct twheel_op *op)
{
	if (unlikely(op->flags & ~TWHEEL_F_ABS || op->cell)) {
		if (op->flags & ~KNOWN_FLAGS || (op->flags & CONDITIONS) == CONDITIONS)
			return -EINVAL;
		if (op->flags & TWHEEL_F_CELL ? op->cell >= queue->cells.count || op->interval_ns :
						op->cell)
			return -EINVAL;
	}
	if (unlikely(op->interval_ns < 0))
		return -EINVAL;

	switch (op->clock) {
	case CLOCK_REALTIME:
		return op->flags & TWHEEL_F_ABS ? TWHEEL_REALTIME : TWHEEL_MONOTONIC;
	case CLOCK_MONOTONIC:
		return TWHEEL_MONOTONIC;
	case CLOCK_BOOTTIME:
		return TWHEEL_BOOTTIME;
	default:
		return -EINVAL;
	}
}

static __always_inline s64 host_deadline(const struct twheel_op *op,
					 const struct twheel_reading *clock)
{
	if (op->flags & TWHEEL_F_ABS)
		return twheel_time_shift(op->time_ns, -clock->offset);
	return twheel_time_add(clock->origin, op->time_ns);
}

static __always_inline void fill(const struct twheel_queue *queue, struct twheel_timer *timer,
				 const struct twheel_op *op, int clock, s64 deadline)
{
	timer->data = op->data;
	timer->deadline = deadline;
	timer->interval = op->interval_ns;
	timer->clock = clock;
	timer->has_cell = false;
	if (unlikely(op->flags & TWHEEL_F_CELL)) {
		timer->has_cell = true;
		timer->cell = op->cell;
		timer->deadline = twheel_cells_deadline(&queue->cells, timer);
	}
	trace_twheel_arm(timer);
}

static __always_inline int arm(struct twheel_call *call, struct twheel_queue *queue,
			       const struct twheel_op *op, const struct lookup *lookup)
{
	int clock = check_arm(queue, op), state = TWHEEL_ABSENT;
	const struct twheel_reading *reading;
	struct twheel_timer **link, *timer;
	s64 deadline;

	if (unlikely(clock < 0))
		return clock;
	reading = twheel_call_clock(call, clock);
	deadline = host_deadline(op, reading);
	link = twheel_index_find(lookup->bucket, op->key);
	timer = *link;

	if (timer) {
		state = timer->state;
		if (unlikely(op->flags & TWHEEL_F_IF_ABSENT))
			return state;
		/* Postponed: it can stay where it is until the wheel next visits it. */
		if (deadline >= timer->deadline && deadline > reading->now &&
		    state == TWHEEL_PENDING && clock == timer->clock) {
			fill(queue, timer, op, clock, deadline);
			return state;
		}
		twheel_queue_detach(queue, timer);
	} else {
		if (unlikely(op->flags & TWHEEL_F_IF_PRESENT))
			return state;
		if (unlikely(queue->count >= queue->max_timers))
			return -ENOSPC;
		timer = twheel_pool_get(&queue->pool);
		if (unlikely(!timer))
			return NEED_MEMORY;
		timer->key = op->key;
		timer->hash = lookup->hash;
		twheel_index_link(link, timer);
		queue->count++;
	}
	fill(queue, timer, op, clock, deadline);
	twheel_queue_attach(queue, timer, reading);
	return state;
}

static __always_inline int cancel(struct twheel_queue *queue, const struct twheel_op *op,
				  const struct lookup *lookup)
{
	struct twheel_timer **link;
	int state;

	if (unlikely(op->data | op->time_ns | op->interval_ns | op->clock | op->flags | op->cell))
		return -EINVAL;
	link = twheel_index_find(lookup->bucket, op->key);
	if (!*link)
		return TWHEEL_ABSENT;
	state = (*link)->state;
	trace_twheel_cancel(*link);
	twheel_queue_detach(queue, *link);
	twheel_queue_forget(queue, link);
	return state;
}

/* Takes the chunk's cache misses side by side, and before the base is locked. */
static void look_ahead(struct twheel_index *index, const struct twheel_op *ops,
		       struct lookup *lookups, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		lookups[i].hash = twheel_index_hash(index, ops[i].key);
		lookups[i].bucket = twheel_index_bucket(index, lookups[i].hash);
		prefetch(lookups[i].bucket);
	}
	for (i = 0; i < count; i++)
		prefetchw(*lookups[i].bucket);
}

/* Applies ops[@done..@count) and returns the index of the first that it could not. */
static unsigned int apply(struct twheel_call *call, const struct twheel_op *ops,
			  const struct lookup *lookups, s32 *results, size_t done, size_t count)
{
	struct twheel_queue *queue = call->queue;

	twheel_call_lock(call);
	for (; done < count; done++) {
		const struct twheel_op *op = &ops[done];
		int result = -EINVAL;

		if (op->opcode == TWHEEL_OP_ARM)
			result = arm(call, queue, op, &lookups[done]);
		else if (op->opcode == TWHEEL_OP_CANCEL)
			result = cancel(queue, op, &lookups[done]);
		results[done] = result;
		if (unlikely(result < 0))
			break;
	}
	twheel_call_unlock(call);
	return done;
}

/**
 * twheel_call_submit() - apply one chunk of a call's operations
 * @call: the call
 * @ops: the operations
 * @results: gets the earlier state of each key, or the error that stopped the chunk
 * @count: at most TWHEEL_CHUNK
 *
 * Return: how many operations were applied.
 */
unsigned int twheel_call_submit(struct twheel_call *call, const struct twheel_op *ops, s32 *results,
				unsigned int count)
{
	struct lookup lookups[TWHEEL_CHUNK] __uninitialized;
	struct twheel_queue *queue = call->queue;
	unsigned int done = 0;

	mutex_lock(&queue->mutex);
	if (!queue->count)
		queue->base = twheel_base_choose(queue->base);
	look_ahead(&queue->index, ops, lookups, count);
	for (;;) {
		u32 buckets = queue->index.buckets;

		done = apply(call, ops, lookups, results, done, count);
		if (done == count || results[done] != NEED_MEMORY)
			break;
		results[done] = twheel_queue_grow(queue);
		if (results[done]) {
			/* The index may have got its page before the pool failed to. */
			if (!queue->count)
				twheel_queue_shrink_later(queue);
			break;
		}
		if (queue->index.buckets != buckets)
			look_ahead(&queue->index, ops + done, lookups + done, count - done);
	}
	mutex_unlock(&queue->mutex);
	return done;
}
