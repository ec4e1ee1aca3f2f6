// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A queue's life, settings, memory and notification. */
#include "queue.h"

#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/slab.h>


/* Long enough that a queue which keeps emptying does not keep reallocating. */
#define SHRINK_DELAY HZ

#define DETACH_CHUNK 64U

/* Makes room for at least one more timer. Under the mutex. */
int twheel_queue_grow(struct twheel_queue *queue)
{
	unsigned int count = twheel_quota_charge(queue->user, 1, twheel_pool_step(&queue->pool));
	int error;

	if (!count)
		return -EDQUOT;
	error = twheel_index_reserve(&queue->index, queue->pool.capacity + count);
	if (!error)
		error = twheel_pool_grow(&queue->pool, queue, count);
	if (error)
		twheel_quota_refund(queue->user, count);
	return error;
}

static void free_memory(struct twheel_queue *queue)
{
	unsigned int charged = queue->pool.capacity;

	twheel_index_clear(&queue->index);
	twheel_pool_clear(&queue->pool);
	twheel_quota_refund(queue->user, charged);
}

static void shrink(struct work_struct *work)
{
	struct twheel_queue *queue = container_of(work, struct twheel_queue, shrink.work);

	mutex_lock(&queue->mutex);
	if (!queue->count)
		free_memory(queue);
	mutex_unlock(&queue->mutex);
}

/* For a queue that is empty. Under the mutex. */
void twheel_queue_shrink_later(struct twheel_queue *queue)
{
	if (queue->index.pages.room)
		schedule_delayed_work(&queue->shrink, SHRINK_DELAY);
}

int twheel_queue_create(struct twheel_queue **result, struct twheel_base *base)
{
	struct twheel_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	int error;

	if (!queue)
		return -ENOMEM;
	error = twheel_quota_open(&queue->user);
	if (error) {
		kfree(queue);
		return error;
	}
	mutex_init(&queue->mutex);
	twheel_index_init(&queue->index);
	queue->max_timers = U64_MAX;
	queue->base = base;
	queue->resolution_ns = base->tick_ns;
	queue->resolution_ticks = 1;
	queue->expired_tail = &queue->expired.first;
	init_waitqueue_head(&queue->readers);
	init_waitqueue_head(&queue->pollers);
	INIT_DELAYED_WORK(&queue->shrink, shrink);
	*result = queue;
	return 0;
}

/*
 * Expiry reaches a queue only through a pending timer, and is done with it before it unlocks the
 * base. So once the last timer is detached, under that lock, the queue is ours alone.
 */
static void detach_all(struct twheel_queue *queue)
{
	struct twheel_base *base = queue->base;
	unsigned int place = 0;

	while (queue->count) {
		unsigned int end = min(place + DETACH_CHUNK, queue->pool.capacity);

		spin_lock_bh(&base->lock);
		for (; place < end; place++) {
			struct twheel_timer *timer = twheel_pool_at(&queue->pool, place);

			if (timer->state == TWHEEL_ABSENT)
				continue;
			twheel_queue_detach(queue, timer);
			queue->count--;
			base->stats.timers--;
		}
		spin_unlock_bh(&base->lock);
		cond_resched();
	}
}

void twheel_queue_destroy(struct twheel_queue *queue)
{
	cancel_delayed_work_sync(&queue->shrink);
	detach_all(queue);
	free_memory(queue);
	twheel_cells_destroy(&queue->cells);
	twheel_quota_close(queue->user);
	if (queue->eventfd)
		eventfd_ctx_put(queue->eventfd);
	mutex_destroy(&queue->mutex);
	kfree(queue);
}

static int configure_locked(struct twheel_queue *queue, const struct twheel_config *config)
{
	u64 ticks = twheel_time_ceil(config->resolution_ns, queue->base->tick_ns);
	bool new_resolution = ticks && ticks != queue->resolution_ticks;

	if (new_resolution && queue->count)
		return -EBUSY;
	if (config->cells && config->cells != queue->cells.count) {
		int error;

		if (queue->cells.count)
			return -EBUSY;
		error = twheel_cells_init(&queue->cells, config->cells, queue->user);
		if (error)
			return error;
	}
	if (new_resolution) {
		queue->resolution_ticks = ticks;
		queue->resolution_ns = ticks * queue->base->tick_ns;
	}
	if (config->max_timers)
		queue->max_timers = config->max_timers;
	return 0;
}

/* Changes every setting that @config names, or none. */
int twheel_queue_configure(struct twheel_queue *queue, const struct twheel_config *config)
{
	int error;

	if (config->flags || config->reserved || config->cells > TWHEEL_MAX_CELLS ||
	    config->resolution_ns > TWHEEL_MAX_RESOLUTION_NS)
		return -EINVAL;
	if (config->cells && !TWHEEL_HAS_CELLS)
		return -EOPNOTSUPP;

	mutex_lock(&queue->mutex);
	error = configure_locked(queue, config);
	mutex_unlock(&queue->mutex);
	return error;
}

void twheel_queue_info(struct twheel_queue *queue, struct twheel_info *info, int *cpu)
{
	mutex_lock(&queue->mutex);
	spin_lock_bh(&queue->base->lock);
	*info = (struct twheel_info){
		.features = TWHEEL_HAS_CELLS ? TWHEEL_FEATURE_CELLS : 0,
		.tick_ns = queue->base->tick_ns,
		.resolution_ns = queue->resolution_ns,
		.max_timers = queue->max_timers,
		.pending = queue->count - queue->nr_expired,
		.expired = queue->nr_expired,
		.cells = queue->cells.count,
	};
	if (cpu)
		*cpu = queue->base->cpu;
	spin_unlock_bh(&queue->base->lock);
	mutex_unlock(&queue->mutex);
}

/* Takes over the caller's reference to @eventfd, which may be NULL. */
void twheel_queue_set_eventfd(struct twheel_queue *queue, struct eventfd_ctx *eventfd)
{
	struct eventfd_ctx *old;

	mutex_lock(&queue->mutex);
	spin_lock_bh(&queue->base->lock);
	old = queue->eventfd;
	queue->eventfd = eventfd;
	if (eventfd && queue->nr_expired)
		eventfd_signal(eventfd);
	spin_unlock_bh(&queue->base->lock);
	mutex_unlock(&queue->mutex);
	if (old)
		eventfd_ctx_put(old);
}

/* Announces that events were added. */
void twheel_queue_signal(struct twheel_queue *queue)
{
	lockdep_assert_held(&queue->base->lock);
	queue->needs_signal = false;
	/* Pairs with the barrier in prepare_to_wait(). */
	if (wq_has_sleeper(&queue->readers))
		wake_up_interruptible(&queue->readers);
	wake_up_interruptible_poll(&queue->pollers, EPOLLIN | EPOLLRDNORM);
	if (queue->eventfd)
		eventfd_signal(queue->eventfd);
}
