/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Storage for one queue's timers, in numbered places. A timer finds its queue at the start of its
 * page. Only compaction moves one.
 */
#ifndef TWHEEL_POOL_H
#define TWHEEL_POOL_H

#include <linux/spinlock.h>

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

int twheel_pool_grow(struct twheel_pool *pool, struct twheel_queue *queue, unsigned int count,
		     spinlock_t *lock);
void twheel_pool_withdraw(struct twheel_pool *pool, unsigned int capacity);
void twheel_pool_trim(struct twheel_pool *pool);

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

/* There must be a free one. */
static inline struct twheel_timer *twheel_pool_get(struct twheel_pool *pool)
{
	struct twheel_timer *timer = pool->free;

	pool->free = timer->next;
	return timer;
}

static inline void twheel_pool_put(struct twheel_pool *pool, struct twheel_timer *timer)
{
	timer->next = pool->free;
	if (timer->next)
		timer->next->previous = timer;
	pool->free = timer;
}

#endif
