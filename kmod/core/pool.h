/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Storage for one queue's timers. A timer keeps its place for life, which makes that place a
 * cursor for listing, and finds its queue at the start of its page.
 */
#ifndef TWHEEL_POOL_H
#define TWHEEL_POOL_H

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
	struct twheel_timer *free;
	unsigned int capacity;
	struct twheel_pages pages;
};

int twheel_pool_grow(struct twheel_pool *pool, struct twheel_queue *queue, unsigned int count);
void twheel_pool_clear(struct twheel_pool *pool);

/* The most that one twheel_pool_grow() can add. */
static inline unsigned int twheel_pool_step(const struct twheel_pool *pool)
{
	return TWHEEL_POOL_PER_PAGE - pool->capacity % TWHEEL_POOL_PER_PAGE;
}

static inline struct twheel_timer *twheel_pool_at(const struct twheel_pool *pool,
						  unsigned int place)
{
	struct twheel_pool_page *page = pool->pages.page[place / TWHEEL_POOL_PER_PAGE];

	return &page->timers[place % TWHEEL_POOL_PER_PAGE];
}

static inline struct twheel_queue *twheel_pool_owner(const struct twheel_timer *timer)
{
	return ((struct twheel_pool_page *)((unsigned long)timer & PAGE_MASK))->queue;
}

/* Returns NULL if the pool must grow first. */
static inline struct twheel_timer *twheel_pool_get(struct twheel_pool *pool)
{
	struct twheel_timer *timer = pool->free;

	if (timer)
		pool->free = timer->next;
	return timer;
}

static inline void twheel_pool_put(struct twheel_pool *pool, struct twheel_timer *timer)
{
	timer->next = pool->free;
	pool->free = timer;
}

#endif
