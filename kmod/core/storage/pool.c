// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "pool.h"

#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/twheel.h>

/* Leaves the index's 32-bit hash enough bits. */
#define MAX_CAPACITY (1U << 30)

static_assert(sizeof(struct twheel_timer) == 64);

/* Adds @count free timers, at most twheel_pool_step(). @lock guards the free list. */
int twheel_pool_grow(struct twheel_pool *pool, struct twheel_queue *queue, unsigned int count,
		     spinlock_t *lock)
{
	struct twheel_timer *first, *last, *timer;

	if (pool->capacity + count >= MAX_CAPACITY)
		return -ENOMEM;
	if (pool->capacity % TWHEEL_POOL_PER_PAGE == 0) {
		struct twheel_pool_page *page = twheel_pages_add(&pool->pages);

		if (!page)
			return -ENOMEM;
		page->queue = queue;
	}
	first = twheel_pool_at(pool, pool->capacity);
	last = first + count - 1;
	for (timer = first; timer != last; timer++) {
		timer->next = timer + 1;
		timer[1].previous = timer;
	}
	spin_lock_bh(lock);
	twheel_pool_put(pool, last);
	pool->free = first;
	pool->capacity += count;
	spin_unlock_bh(lock);
	return 0;
}

/* Gives up the places from @capacity on. The caller moves the timers that are still in them. */
void twheel_pool_withdraw(struct twheel_pool *pool, unsigned int capacity)
{
	while (pool->capacity > capacity) {
		struct twheel_timer *timer = twheel_pool_at(pool, --pool->capacity);

		if (timer->state != TWHEEL_ABSENT)
			continue;
		if (timer == pool->free) {
			pool->free = timer->next;
			continue;
		}
		timer->previous->next = timer->next;
		if (timer->next)
			timer->next->previous = timer->previous;
	}
}

/* Frees the pages that lie beyond the capacity. */
void twheel_pool_trim(struct twheel_pool *pool)
{
	twheel_pages_trim(&pool->pages, DIV_ROUND_UP(pool->capacity, TWHEEL_POOL_PER_PAGE));
}
