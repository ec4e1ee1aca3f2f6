// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "pool.h"

#include <linux/build_bug.h>
#include <linux/errno.h>

/* Leaves the index's 32-bit hash enough bits. */
#define MAX_CAPACITY (1U << 30)

static_assert(sizeof(struct twheel_timer) == 64);

/* Adds @count free timers, at most twheel_pool_step(). */
int twheel_pool_grow(struct twheel_pool *pool, struct twheel_queue *queue, unsigned int count)
{
	struct twheel_timer *first, *timer;

	if (pool->capacity + count >= MAX_CAPACITY)
		return -ENOMEM;
	if (pool->capacity % TWHEEL_POOL_PER_PAGE == 0) {
		struct twheel_pool_page *page = twheel_pages_add(&pool->pages);

		if (!page)
			return -ENOMEM;
		page->queue = queue;
	}
	first = twheel_pool_at(pool, pool->capacity);
	for (timer = first + count; timer != first;)
		twheel_pool_put(pool, --timer);
	pool->capacity += count;
	return 0;
}

void twheel_pool_clear(struct twheel_pool *pool)
{
	twheel_pages_free(&pool->pages);
	pool->free = NULL;
	pool->capacity = 0;
}
