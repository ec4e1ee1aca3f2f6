/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A pool is the pages that hold one queue's timers, which it numbers from 0. Each page begins with
 * a pointer to the queue, so that a timer needs none. Only compaction moves a timer.
 */
#ifndef TWHEEL_POOL_H
#define TWHEEL_POOL_H

#include <linux/twheel.h>

#include "core/host.h"
#include "core/wheel.h"
#include "timer.h"

struct twheel_pool_page {
	struct twheel_queue *queue;
	struct twheel_timer timers[];
};

#define TWHEEL_POOL_PER_PAGE \
	((PAGE_SIZE - sizeof(struct twheel_pool_page)) / sizeof(struct twheel_timer))

struct twheel_pool {
	struct list_head free; /* last in, first out, which suits the cache */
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

/* Takes a timer off the free list, which must not be empty. */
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
