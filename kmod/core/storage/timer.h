/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A timer is also its own event and its own index entry, in one cache line. */
#ifndef TWHEEL_TIMER_H
#define TWHEEL_TIMER_H

#include <linux/types.h>

/**
 * struct twheel_timer - one key of one queue
 * @node: in a wheel, the queue's expired list or the pool's free list, according to @state
 * @next: in an index bucket
 * @key: the user's
 * @data: the user's
 * @deadline: in the initial time namespace, whichever one the user is in
 * @interval: unless @has_cell; 0 for a one-shot timer
 * @cell: if @has_cell
 * @hash: of @key
 * @state: TWHEEL_ABSENT, TWHEEL_PENDING or TWHEEL_EXPIRED
 * @clock: an enum twheel_clock
 * @has_cell: armed with TWHEEL_F_CELL
 */
struct twheel_timer {
	struct list_head node;
	struct twheel_timer *next;
	u64 key;
	u64 data;
	s64 deadline;
	union {
		s64 interval;
		u32 cell;
	};
	u32 hash;
	u8 state;
	u8 clock;
	bool has_cell;
} __aligned(64);

/* What a page that holds no keyed timers counts as, against its user's limit. */
#define TWHEEL_QUOTA_PER_PAGE (PAGE_SIZE / sizeof(struct twheel_timer))

static inline s64 twheel_timer_interval(const struct twheel_timer *timer)
{
	return timer->has_cell ? 0 : timer->interval;
}

#endif
