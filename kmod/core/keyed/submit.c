// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arming and cancelling. */
#include "keyed.h"

#define CONDITIONS (TWHEEL_F_IF_ABSENT | TWHEEL_F_IF_PRESENT)
#define KNOWN_FLAGS (TWHEEL_F_ABS | CONDITIONS | TWHEEL_F_CELL)

/* These results ask twheel_keyed_submit() for work that cannot be done under the base's lock. */
#define NEED_MEMORY (-EAGAIN)
#define NEED_SECRET (-ELOOP)

struct lookup {
	struct twheel_timer **bucket;
	u32 hash;
};

/* The ARMs of a batch mostly have the same clock and flags, so those are decoded once. */
struct arming {
	u32 kind;
	unsigned int flags;
	enum twheel_clock clock;
	u32 max_cell;
	u64 max_interval;
	unsigned long max_count; /* for the pool, the wheel set and max_timers */
	struct twheel_reading reading;
	s64 abs_shift; /* moves an absolute time out of the caller's time namespace */
};

/* The opcode, clock and flags as one number. */
static u32 kind_of(const struct twheel_op *op)
{
	return op->opcode | op->clock << 8 | (u32)op->flags << 16;
}

static noinline bool decode_arming(struct twheel_request *request, const struct twheel_op *op,
				   struct arming *arming)
{
	const struct twheel_queue *queue = request->queue;

	if (op->opcode != TWHEEL_OP_ARM || op->flags & ~KNOWN_FLAGS ||
	    (op->flags & CONDITIONS) == CONDITIONS)
		return false;

	if (op->clock == CLOCK_BOOTTIME)
		arming->clock = TWHEEL_BOOTTIME;
	else if (op->clock == CLOCK_REALTIME && op->flags & TWHEEL_F_ABS)
		arming->clock = TWHEEL_REALTIME;
	else if (op->clock == CLOCK_REALTIME || op->clock == CLOCK_MONOTONIC)
		arming->clock = TWHEEL_MONOTONIC;
	else
		return false;

	arming->max_cell = 0;
	arming->max_interval = TWHEEL_NEVER;
	if (op->flags & TWHEEL_F_CELL) {
		if (!queue->cells.count)
			return false;
		arming->max_cell = queue->cells.count - 1;
		arming->max_interval = 0;
	}
	arming->max_count = min_t(unsigned long, queue->pool.capacity, queue->wheelset_limit);
	arming->max_count = min_t(u64, arming->max_count, queue->max_timers);
	arming->kind = kind_of(op);
	arming->flags = op->flags;
	arming->reading = *twheel_request_clock(request, arming->clock);
	arming->abs_shift = 0;
	if (op->flags & TWHEEL_F_ABS)
		arming->abs_shift = -twheel_request_offset(request, arming->clock);
	return true;
}

static __always_inline s64 deadline_of(const struct twheel_op *op, const struct arming *arming)
{
	if (arming->flags & TWHEEL_F_ABS)
		return twheel_time_shift(op->time_ns, arming->abs_shift);
	return twheel_time_add(arming->reading.origin, op->time_ns);
}

static __always_inline void fill_timer(const struct twheel_queue *queue, struct twheel_timer *timer,
				       const struct twheel_op *op, const struct arming *arming,
				       s64 deadline)
{
	timer->data = op->data;
	timer->deadline = deadline;
	timer->interval = op->interval_ns;
	timer->clock = arming->clock;
	timer->has_cell = false;
	if (unlikely(arming->flags & TWHEEL_F_CELL)) {
		timer->has_cell = true;
		timer->cell = op->cell;
		timer->deadline = twheel_cells_deadline(&queue->cells, timer);
	}
	trace_twheel_arm(queue, timer);
}

static __always_inline int arm_timer(struct twheel_queue *queue, const struct twheel_op *op,
				     const struct lookup *lookup, const struct arming *arming)
{
	struct twheel_timer *timer = *lookup->bucket;
	s64 deadline = deadline_of(op, arming);
	int state = TWHEEL_ABSENT, chain = 0;

	if (unlikely(op->cell > arming->max_cell || (u64)op->interval_ns > arming->max_interval))
		return -EINVAL;

	for (; timer && timer->key != op->key; timer = timer->next)
		if (unlikely(++chain == TWHEEL_INDEX_LONG_CHAIN))
			return NEED_SECRET;
	if (timer) {
		state = timer->state;
		if (unlikely(arming->flags & TWHEEL_F_IF_ABSENT))
			return state;
		/* A postponed timer can stay in its slot until the wheel next visits it. */
		if (deadline >= timer->deadline && deadline > arming->reading.now &&
		    state == TWHEEL_PENDING && arming->clock == timer->clock) {
			fill_timer(queue, timer, op, arming, deadline);
			return state;
		}
		twheel_keyed_detach(queue, timer);
	} else {
		if (unlikely(arming->flags & TWHEEL_F_IF_PRESENT))
			return state;
		if (unlikely(queue->count >= arming->max_count))
			return queue->count >= queue->max_timers ? -ENOSPC : NEED_MEMORY;
		timer = twheel_pool_get(&queue->pool);
		timer->key = op->key;
		timer->hash = lookup->hash;
		twheel_index_link(lookup->bucket, timer);
		queue->count++;
	}
	fill_timer(queue, timer, op, arming, deadline);
	twheel_keyed_attach(queue, timer, arming->reading.wheel, arming->reading.now);
	return state;
}

static __always_inline int cancel_timer(struct twheel_queue *queue, const struct twheel_op *op,
					const struct lookup *lookup)
{
	struct twheel_timer **link = twheel_index_find(lookup->bucket, op->key);
	struct twheel_timer *timer = *link;
	int state;

	if (unlikely(op->data | op->time_ns | op->interval_ns || op->cell))
		return -EINVAL;
	if (!timer)
		return TWHEEL_ABSENT;
	state = timer->state;
	trace_twheel_cancel(queue, timer);
	twheel_keyed_detach(queue, timer);
	twheel_keyed_free_timer(queue, link, timer);
	return state;
}

/* Hashes the keys and prefetches, so that the cache misses overlap and come before the lock. */
static void prefetch_keys(struct twheel_index *index, const struct twheel_op *ops,
			  struct lookup *lookups, unsigned int count)
{
	const struct twheel_index unchanging = *index; /* the mutex guards all but the chains */
	unsigned int i;

	for (i = 0; i < count; i++) {
		lookups[i].hash = twheel_index_hash(&unchanging, ops[i].key);
		lookups[i].bucket = twheel_index_bucket(&unchanging, lookups[i].hash);
		prefetch(lookups[i].bucket);
	}
	for (i = 0; i < count; i++)
		prefetchw(data_race(*lookups[i].bucket)); /* only a hint */
}

/* Returns how many operations it applied. */
static noinline unsigned int apply_ops(struct twheel_request *request, const struct twheel_op *op,
				       const struct lookup *lookup, s32 *results,
				       unsigned int count)
{
	struct twheel_queue *queue = request->queue;
	s32 *result = results, *end = results + count;
	struct arming arming __uninitialized;

	arming.kind = TWHEEL_OP_CANCEL; /* matches no ARM */
	for (; result != end; result++, op++, lookup++) {
		u32 kind = kind_of(op);
		int state = -EINVAL;

		if (kind == TWHEEL_OP_CANCEL)
			state = cancel_timer(queue, op, lookup);
		else if (likely(kind == arming.kind) || decode_arming(request, op, &arming))
			state = arm_timer(queue, op, lookup, &arming);
		*result = state;
		if (unlikely(state < 0))
			break;
	}
	return result - results;
}

/**
 * twheel_keyed_submit() - apply one chunk of a request's operations
 * @request: the request
 * @ops: the operations
 * @results: gets the earlier state of each key, or the error that stopped the chunk
 * @count: at most TWHEEL_CHUNK
 *
 * Return: how many operations were applied.
 */
unsigned int twheel_keyed_submit(struct twheel_request *request, const struct twheel_op *ops,
				 s32 *results, unsigned int count)
{
	struct lookup lookups[TWHEEL_CHUNK] __uninitialized;
	struct twheel_queue *queue = request->queue;
	unsigned int done = 0;

	if (twheel_keyed_lock_index(queue)) {
		results[0] = -EINTR;
		return 0;
	}
	if (unlikely(queue->table)) {
		results[0] = -EOPNOTSUPP;
		goto unlock;
	}
	WRITE_ONCE(queue->listed, false);
	if (!data_race(queue->count)) /* 0 stays 0 under the mutex */
		twheel_queue_follow(queue);
	prefetch_keys(&queue->index, ops, lookups, count);
	for (;;) {
		unsigned int pages = queue->index.pages.count, generation = queue->index.generation;

		twheel_request_lock(request);
		done += apply_ops(request, ops + done, lookups + done, results + done,
				  count - done);
		twheel_request_unlock(request);
		if (done == count)
			break;
		if (results[done] == NEED_SECRET)
			results[done] = twheel_keyed_rehash(queue);
		else if (results[done] == NEED_MEMORY)
			results[done] = twheel_keyed_grow(queue);
		if (results[done])
			break;
		if (queue->index.generation != generation || queue->index.pages.count != pages)
			prefetch_keys(&queue->index, ops + done, lookups + done, count - done);
	}
unlock:
	mutex_unlock(&queue->mutex);
	return done;
}
