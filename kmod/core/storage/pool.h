/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Storage for one queue's timers, in numbered places. A timer finds its queue at the start of its
 * page. Only compaction moves one.
 */
#ifndef TWHEEL_POOL_H
#define TWHEEL_POOL_H

#include <linux/twheel.h>

#include "core/wheel.h"
#include "pages.h"
#include "timer.h"

struct twheel_queue;

struct twheel_pool_page {
	struct twheel_queue *queue;
	struct twheel_timer timers[];
};

#define TWHEEL_POOL_PER_PAGE \
	((PAGE_SIZE - sizeof(struct twheel_pool_page)) / sizeof(struct twheel_timer))

struct twheel_pool {
	struct list_head
		free; /* last in, first out, so that an arm gets a timer that is in the cache */
	unsigned int capacity;
	struct twheel_pages pages;
};

static inline struct twheel_timer *twheel_pool_at(const struct twheel_pool *pool,
						  unsigned int number)
{
	struct twheel_pool_page *page = pool->pages.page[number / TWHEEL_POOL_PER_PAGE];

	return &page->timers[number % TWHEEL_POOL_PER_PAGE];
}

static inline struct twheel_queue *twheel_pool_owner(const struct twheel_timer *timer)
{
	return ((struct twheel_pool_page *)((unsigned long)timer & PAGE_MASK))->queue;
}

/* There must be a free one. */
static inline struct twheel_timer *twheel_pool_get(struct twheel_pool *pool)
{
	struct twheel_timer *timer = list_entry(pool->free.prev, struct twheel_timer, node);

	twheel_list_unlink(&timer->node);
	return timer;
}

static inline void twheel_pool_put(struct twheel_pool *pool, struct twheel_timer *timer)
{
	timer->state = TWHEEL_ABSENT;
	twheel_list_append(&pool->free, &timer->node);
}

#endif
