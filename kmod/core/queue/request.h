/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A request is one system call's work on a queue. It takes the locks for one chunk at a time. It
 * reads each clock, schedules the wheels and wakes the readers at most once for each chunk.
 */
#ifndef TWHEEL_REQUEST_H
#define TWHEEL_REQUEST_H

#include "queue.h"

/* The operations or events in a chunk, which must fit on the stack. */
#define TWHEEL_CHUNK (BITS_PER_LONG / 2U)

struct twheel_reading {
	struct twheel_wheel *wheel; /* NULL until this chunk reads the clock */
	s64 now;
	s64 origin; /* the request's first reading, from which its delays count */
};

/* The caller sets @queue, and zeroes the other fields. */
struct twheel_request {
	struct twheel_queue *queue;
	unsigned long count_before;
	bool has_origin[TWHEEL_CLOCKS];
	bool has_offset[TWHEEL_CLOCKS];
	struct twheel_reading clocks[TWHEEL_CLOCKS];
	s64 offsets[TWHEEL_CLOCKS];
};

void twheel_request_lock(struct twheel_request *request);
void twheel_request_unlock(struct twheel_request *request);
void twheel_request_read_clock(struct twheel_request *request, enum twheel_clock clock);

static inline struct twheel_reading *twheel_request_clock(struct twheel_request *request,
							  enum twheel_clock clock)
{
	if (unlikely(!request->clocks[clock].wheel))
		twheel_request_read_clock(request, clock);
	return &request->clocks[clock];
}

/* Caches twheel_clock_offset(), which is too slow to call for each event. */
static inline s64 twheel_request_offset(struct twheel_request *request, enum twheel_clock clock)
{
	if (unlikely(!request->has_offset[clock])) {
		request->has_offset[clock] = true;
		request->offsets[clock] = twheel_clock_offset(clock);
	}
	return request->offsets[clock];
}

#endif
