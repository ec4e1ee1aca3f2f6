// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Growing and shrinking a keyed queue's pool and index. */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "keyed.h"

/* Compaction frees this many pages of timers, then pauses so that the CPU's tasks can run. */
#define SHRINK_CHUNK (TWHEEL_IN_PROCESS ? 256 : 16)
#define SHRINK_PAUSE_US 100

#define REHASH_CHUNK 64U

/* A larger pool would need more bits than the index's 32-bit hash has. */
#define MAX_CAPACITY (1U << 30)

static_assert(sizeof(struct twheel_timer) == 64);

/*
 * Makes the queue shrink once it is empty, or once a page and a fifth of the other pages are free.
 * If it is that low already, the shrink is scheduled now or, with @defer, by the next request.
 */
static void set_shrink_threshold(struct twheel_queue *queue, bool defer)
{
	unsigned int capacity = queue->pool.capacity;
	unsigned long mark = capacity > TWHEEL_POOL_PER_PAGE ? capacity - TWHEEL_POOL_PER_PAGE : 0;

	spin_lock_bh(&queue->base->lock);
	queue->shrink_below = queue->index.pages.capacity ? mark - mark / 5 + 1 : 0;
	if (!defer && queue->count < queue->shrink_below)
		twheel_queue_shrink_later(queue);
	spin_unlock_bh(&queue->base->lock);
}

static int add_pool_page(struct twheel_queue *queue)
{
	struct twheel_pool_page *page = twheel_pages_add(&queue->pool.pages);

	if (!page)
		return -ENOMEM;
	page->queue = queue;
	return 0;
}

/* Adds free timers up to the end of a page, or as many as the user's limit allows. */
static int grow_pool(struct twheel_queue *queue)
{
	struct twheel_pool *pool = &queue->pool;
	unsigned int in_last_page = pool->capacity % TWHEEL_POOL_PER_PAGE;
	unsigned int count = twheel_quota_charge(queue->user, 1,
						 TWHEEL_POOL_PER_PAGE - in_last_page);
	struct twheel_timer *timers;

	if (!count)
		return -EDQUOT;
	if (pool->capacity + count >= MAX_CAPACITY ||
	    twheel_index_reserve(&queue->index, pool->capacity + count, &queue->base->lock) ||
	    (!in_last_page && add_pool_page(queue))) {
		twheel_quota_refund(queue->user, count);
		return -ENOMEM;
	}
	timers = twheel_pool_at(pool, pool->capacity);
	spin_lock_bh(&queue->base->lock);
	pool->capacity += count;
	while (count--)
		twheel_pool_put(pool, &timers[count]);
	spin_unlock_bh(&queue->base->lock);
	return 0;
}

/* Provides for at least one more timer, in the pool and on the wheel set. Under the mutex. */
int twheel_keyed_grow(struct twheel_queue *queue)
{
	/* Readers may lower the count meanwhile, which does no harm. */
	int error = data_race(queue->count) < queue->pool.capacity ? 0 : grow_pool(queue);

	if (!error)
		error = twheel_queue_place(queue);
	set_shrink_threshold(queue, !error);
	return error;
}

/*
 * Changes the index's secret. The caller holds the mutex, so nobody looks up a key meanwhile. If it
 * is killed, some timers keep their old hashes, and the next lookup starts the rehash again.
 */
int twheel_keyed_rehash(struct twheel_queue *queue)
{
	struct twheel_index *index = &queue->index;
	unsigned int number = 0;

	twheel_index_new_secret(index);
	queue->needs_rehash = true;
	while (number < queue->pool.capacity) {
		unsigned int end = min(number + REHASH_CHUNK, queue->pool.capacity);

		if (fatal_signal_pending(current))
			return -EINTR;
		spin_lock_bh(&queue->base->lock);
		for (; number < end; number++) {
			struct twheel_timer *timer = twheel_pool_at(&queue->pool, number);

			if (timer->state == TWHEEL_ABSENT)
				continue;
			twheel_index_unlink(twheel_index_link_to(index, timer), timer);
			timer->hash = twheel_index_hash(index, timer->key);
			twheel_index_link(twheel_index_bucket(index, timer->hash), timer);
		}
		spin_unlock_bh(&queue->base->lock);
		cond_resched();
	}
	queue->needs_rehash = false;
	return 0;
}

/* Takes the mutex, and finishes any interrupted rehash. Fails only if the caller is killed. */
int twheel_keyed_lock_index(struct twheel_queue *queue)
{
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	if (likely(!queue->needs_rehash) || !twheel_keyed_rehash(queue))
		return 0;
	mutex_unlock(&queue->mutex);
	return -EINTR;
}

/* Drops any timers, and frees the pool and the index. Under the mutex. */
void twheel_keyed_free_memory(struct twheel_queue *queue)
{
	unsigned int charged = queue->pool.capacity;

	twheel_queue_unplace(queue);
	twheel_index_clear(&queue->index);
	INIT_LIST_HEAD(&queue->pool.free);
	queue->pool.capacity = 0;
	twheel_pages_trim(&queue->pool.pages, 0);
	twheel_quota_refund(queue->user, charged);
	set_shrink_threshold(queue, false);
}

static void move_timer(struct twheel_queue *queue, struct twheel_timer *from)
{
	struct twheel_timer *to = twheel_pool_get(&queue->pool);

	*to = *from;
	*twheel_index_link_to(&queue->index, from) = to;
	list_replace(&from->node, &to->node);
}

/* Empties the pool's last page, which begins at @start, into the others. */
static void vacate_page(struct twheel_queue *queue, unsigned int start)
{
	struct twheel_timer *timers = twheel_pool_at(&queue->pool, start);
	unsigned int count = queue->pool.capacity - start, i;

	spin_lock_bh(&queue->base->lock);
	queue->pool.capacity = start;
	for (i = 0; i < count; i++)
		if (timers[i].state == TWHEEL_ABSENT)
			twheel_list_unlink(&timers[i].node);
	for (i = 0; i < count; i++)
		if (timers[i].state != TWHEEL_ABSENT)
			move_timer(queue, &timers[i]);
	spin_unlock_bh(&queue->base->lock);
}

/* Frees up to SHRINK_CHUNK pages, and queues the work again if there may be more to free. */
static void compact(struct twheel_queue *queue, unsigned long count)
{
	unsigned int capacity = queue->pool.capacity, pages;
	bool clustered = false;

	for (pages = 0; pages < SHRINK_CHUNK; pages++) {
		unsigned int last = queue->pool.capacity - 1;
		unsigned int start = last - last % TWHEEL_POOL_PER_PAGE;

		if (start < count + count / 8)
			break;
		/*
		 * A program that cancels timers in the order of a listing leaves the others
		 * clustered in the index. Only a rehash mends that, and it must wait while a
		 * listing may be under way.
		 */
		clustered = !twheel_index_shrink(&queue->index, start, &queue->base->lock);
		if (clustered)
			break;
		vacate_page(queue, start);
		cond_resched();
	}
	twheel_pages_trim(&queue->pool.pages,
			  DIV_ROUND_UP(queue->pool.capacity, TWHEEL_POOL_PER_PAGE));
	twheel_quota_refund(queue->user, capacity - queue->pool.capacity);

	if (pages == SHRINK_CHUNK) {
		queue_delayed_work(twheel_shrink_workqueue, &queue->shrink, 0);
	} else if (clustered && READ_ONCE(queue->listed)) {
		set_shrink_threshold(queue, true);
	} else if (clustered) {
		twheel_keyed_rehash(queue);
		set_shrink_threshold(queue, false);
	} else {
		/* Without memory for a smaller wheel set, the queue keeps the one that it has. */
		twheel_queue_place(queue);
		set_shrink_threshold(queue, false);
	}
}

void twheel_keyed_shrink(struct work_struct *work)
{
	struct twheel_queue *queue = container_of(work, struct twheel_queue, shrink.work);
	unsigned long count, before;
	bool falling;

	mutex_lock(&queue->mutex);
	spin_lock_bh(&queue->base->lock);
	count = queue->count;
	before = queue->last_shrink_count;
	queue->last_shrink_count = count;
	spin_unlock_bh(&queue->base->lock);

	/* While the count is falling fast, the timers that would be moved may soon be gone. */
	falling = count > queue->pool.capacity / 8 && count < before - before / 8;
	if (queue->table)
		goto unlock;
	if (!count)
		twheel_keyed_free_memory(queue);
	else if (falling)
		set_shrink_threshold(queue, false);
	else
		compact(queue, count);
unlock:
	mutex_unlock(&queue->mutex);
	usleep_range(SHRINK_PAUSE_US, 2 * SHRINK_PAUSE_US);
}
