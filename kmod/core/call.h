/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One system call's work on a queue. It takes the locks a chunk at a time, and leaves reading the
 * clocks, booking the lane and waking readers to once per chunk.
 */
#ifndef TWHEEL_CALL_H
#define TWHEEL_CALL_H

#include "queue.h"

/* Operations or events per hold of the locks. They sit on the stack. */
#define TWHEEL_CHUNK (BITS_PER_LONG / 2U)

struct twheel_reading {
	struct twheel_wheel *wheel; /* NULL until this chunk reads the clock */
	s64 now;
	s64 origin; /* the call's first reading, from which its delays count */
};

/* Starts zeroed, but for @queue. */
struct twheel_call {
	struct twheel_queue *queue;
	unsigned long count_before;
	bool has_origin[TWHEEL_CLOCKS];
	bool has_offset[TWHEEL_CLOCKS];
	struct twheel_reading clocks[TWHEEL_CLOCKS];
	s64 offsets[TWHEEL_CLOCKS];
};

struct iov_iter;

/* call.c */
void twheel_call_lock(struct twheel_call *call);
void twheel_call_unlock(struct twheel_call *call);
void twheel_call_read_clock(struct twheel_call *call, enum twheel_clock clock);

/* submit.c */
unsigned int twheel_call_submit(struct twheel_call *call, const struct twheel_op *ops, s32 *results,
				unsigned int count);

/* read.c */
int twheel_queue_read(struct twheel_queue *queue, struct iov_iter *to);

/* list.c */
int twheel_queue_list(struct twheel_queue *queue, struct iov_iter *to, u64 *cursor);
int twheel_queue_take(struct twheel_queue *queue, struct iov_iter *to);
int twheel_queue_get(struct twheel_queue *queue, struct twheel_op *op);

static inline struct twheel_reading *twheel_call_clock(struct twheel_call *call,
						       enum twheel_clock clock)
{
	if (unlikely(!call->clocks[clock].wheel))
		twheel_call_read_clock(call, clock);
	return &call->clocks[clock];
}

/* How far the caller's time namespace is ahead of the host. */
static inline s64 twheel_call_offset(struct twheel_call *call, enum twheel_clock clock)
{
	if (unlikely(!call->has_offset[clock])) {
		call->has_offset[clock] = true;
		call->offsets[clock] = twheel_clock_offset(clock);
	}
	return call->offsets[clock];
}

#endif
