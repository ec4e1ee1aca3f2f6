// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A queue's life, settings and notification. */
#include "queue.h"

#include <linux/poll.h>
#include <linux/sched.h>

#include "core/table/table.h"

/* @queue is zeroed. It puts no timer on @wheelset, which only stands in until it is placed. */
void twheel_queue_init(struct twheel_queue *queue, struct twheel_wheelset *wheelset,
		       struct twheel_user *user)
{
	mutex_init(&queue->mutex);
	twheel_index_init(&queue->index);
	queue->user = user;
	queue->max_timers = U64_MAX;
	queue->base = wheelset->base;
	queue->wheelset = wheelset;
	queue->tick_ns = wheelset->base->tick_ns;
	queue->resolution_ns = queue->tick_ns;
	queue->resolution_ticks = 1;
	INIT_LIST_HEAD(&queue->expired);
	init_waitqueue_head(&queue->readers);
	init_waitqueue_head(&queue->pollers);
	INIT_DELAYED_WORK(&queue->shrink, twheel_keyed_shrink);
}

/*
 * Expiry reaches a queue only through its wheel set, and is done with it before it unlocks the base. So
 * once the queue has left its wheel set, under that lock, it is ours alone.
 */
void twheel_queue_destroy(struct twheel_queue *queue)
{
	cancel_delayed_work_sync(&queue->shrink);
	mutex_lock(&queue->mutex);
	twheel_keyed_free_memory(queue);
	mutex_unlock(&queue->mutex);
	twheel_table_destroy(queue);
	twheel_cells_destroy(&queue->cells);
	if (queue->eventfd)
		eventfd_ctx_put(queue->eventfd);
	mutex_destroy(&queue->mutex);
}

static bool is_timer_of(const struct twheel_queue *queue, const struct twheel_wheel *wheel,
			struct list_head *node)
{
	return !twheel_wheel_is_slot(wheel, node) &&
	       twheel_pool_owner(container_of(node, struct twheel_timer, node)) == queue;
}

/* Takes the pending timers off their wheels. Those that are neighbours in a slot keep their order. */
static void gather_pending(struct twheel_queue *queue, struct list_head *list)
{
	unsigned int place;

	for (place = 0; place < queue->pool.capacity; place++) {
		struct twheel_timer *timer = twheel_pool_at(&queue->pool, place);
		struct twheel_wheel *wheel = &queue->wheelset->wheels[timer->clock];
		struct list_head *node = &timer->node, *next;

		if (timer->state != TWHEEL_PENDING || is_timer_of(queue, wheel, node->prev))
			continue;
		for (; is_timer_of(queue, wheel, node); node = next) {
			next = node->next;
			twheel_wheel_del(wheel, node);
			twheel_list_append(list, node);
			container_of(node, struct twheel_timer, node)->state = TWHEEL_ABSENT;
		}
	}
}

/*
 * Moves the pending timers to @wheelset or, if that is NULL, drops every timer. Both bases are locked,
 * so the host does it only to a small queue, or to drop the timers of a wheel set that ends with them.
 */
void twheel_keyed_move(struct twheel_queue *queue, struct twheel_wheelset *wheelset)
{
	struct list_head pending, *node, *next;
	int clock;

	INIT_LIST_HEAD(&pending);
	if (queue->count && (wheelset || !queue->wheelset->owner))
		gather_pending(queue, &pending);
	if (!wheelset)
		queue->count = 0;
	if (!wheelset || list_empty(&pending))
		return;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		twheel_wheel_sync(&wheelset->wheels[clock],
				  div64_u64(twheel_clock_now(clock), wheelset->tick_ns));
	for (node = pending.next; node != &pending; node = next) {
		struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
		struct twheel_wheel *wheel = &wheelset->wheels[timer->clock];
		u64 tick = twheel_queue_tick(queue, timer->deadline);

		next = node->next;
		timer->state = TWHEEL_PENDING;
		/* One that is overdue must still expire in order. */
		if (tick <= wheel->cursor)
			twheel_wheel_sync(wheel, tick - 1);
		twheel_wheel_add(wheel, node, tick);
	}
}

/* Under the mutex, so a count of 0 stays 0, and no reader is still at work on the last timer. */
unsigned long twheel_queue_count(struct twheel_queue *queue)
{
	unsigned long count;

	spin_lock_bh(&queue->base->lock);
	count = queue->count;
	spin_unlock_bh(&queue->base->lock);
	return count;
}

static int configure_locked(struct twheel_queue *queue, const struct twheel_config *config)
{
	u64 tick_ns = queue->base->tick_ns, ticks;
	bool new_resolution;
	int error;

	if (config->flags & TWHEEL_CONFIG_FINE && config->resolution_ns < tick_ns)
		tick_ns = max(config->resolution_ns, TWHEEL_MIN_RESOLUTION_NS);
	ticks = twheel_time_ceil(config->resolution_ns, tick_ns);
	new_resolution = ticks && ticks * tick_ns != queue->resolution_ns;

	if (queue->table && (config->max_timers || config->cells))
		return -EOPNOTSUPP;
	if (new_resolution && (queue->table ? queue->table->end : twheel_queue_count(queue)))
		return -EBUSY;
	if (config->cells && queue->cells.count && config->cells != queue->cells.count)
		return -EBUSY;
	if (config->cells && !queue->cells.count) {
		error = twheel_cells_init(&queue->cells, config->cells, queue->user);
		if (error)
			return error;
	}
	if (new_resolution) {
		twheel_queue_unplace(queue);
		queue->tick_ns = tick_ns;
		queue->resolution_ticks = ticks;
		queue->resolution_ns = ticks * tick_ns;
	}
	if (config->max_timers)
		queue->max_timers = config->max_timers;
	twheel_queue_update_limit(queue);
	return 0;
}

/* Changes every setting that @config names, or none. */
int twheel_queue_configure(struct twheel_queue *queue, const struct twheel_config *config)
{
	int error;

	if (config->flags & ~TWHEEL_CONFIG_FINE || config->reserved ||
	    config->cells > TWHEEL_MAX_CELLS || config->resolution_ns > TWHEEL_MAX_RESOLUTION_NS)
		return -EINVAL;
	if (config->cells && !TWHEEL_HAS_CELLS)
		return -EOPNOTSUPP;

	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	error = configure_locked(queue, config);
	mutex_unlock(&queue->mutex);
	return error;
}

int twheel_queue_info(struct twheel_queue *queue, struct twheel_info *info, int *cpu)
{
	struct twheel_table_state *table;

	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	spin_lock_bh(&queue->base->lock);
	table = queue->table;
	*info = (struct twheel_info){
		.features = (TWHEEL_HAS_CELLS ? TWHEEL_FEATURE_CELLS : 0) |
			    (TWHEEL_HAS_TABLES ? TWHEEL_FEATURE_TABLES : 0) | TWHEEL_FEATURE_FINE |
			    (TWHEEL_IN_PROCESS ? 0 : TWHEEL_FEATURE_SIGNALS),
		.tick_ns = queue->base->tick_ns,
		.resolution_ns = queue->resolution_ns,
		.max_timers = queue->max_timers,
		.pending = table ? 0 : queue->count - queue->nr_expired,
		.expired = table ? table->nr_claimed : queue->nr_expired,
		.cells = queue->cells.count,
	};
	if (cpu)
		*cpu = queue->base->cpu;
	spin_unlock_bh(&queue->base->lock);
	mutex_unlock(&queue->mutex);
	return table ? twheel_table_count(table, info) : 0;
}

/* Takes over the caller's reference to @eventfd, which may be NULL. */
void twheel_queue_set_eventfd(struct twheel_queue *queue, struct eventfd_ctx *eventfd)
{
	struct twheel_request request = { .queue = queue };
	struct eventfd_ctx *old;

	twheel_request_lock(&request);
	old = queue->eventfd;
	queue->eventfd = eventfd;
	if (eventfd && twheel_queue_ready(queue))
		eventfd_signal(eventfd);
	twheel_request_unlock(&request);
	if (old)
		eventfd_ctx_put(old);
}

void twheel_queue_wake_pollers(struct twheel_queue *queue)
{
	wake_up_interruptible_poll(&queue->pollers, EPOLLIN | EPOLLRDNORM);
}

static void send_sigio_for(struct twheel_queue *queue)
{
	struct twheel_table_state *table = queue->table;

	queue->needs_sigio = false;
	if (table) {
		table->signalled = twheel_table_now(table);
		atomic64_set(twheel_shared(&table->front->header.signalled_ns), table->signalled);
	}
	kill_fasync(&queue->fasync, SIGIO, POLL_IN);
}

/* Announces that events were added. Returns false if the pollers are left for the caller to wake. */
bool twheel_queue_notify(struct twheel_queue *queue)
{
	/* Nothing tells us when a poller leaves, so a high count may be out of date. */
	bool few = TWHEEL_IN_PROCESS ||
		   likely(READ_ONCE(queue->nr_pollers) <= TWHEEL_MANY_POLLERS) ||
		   twheel_queue_count_pollers(queue) <= TWHEEL_MANY_POLLERS;

	lockdep_assert_held(&queue->base->lock);
	queue->needs_notify = false;
	if (unlikely(queue->needs_sigio))
		send_sigio_for(queue);
	/* Pairs with the barrier in prepare_to_wait(). */
	if (wq_has_sleeper(&queue->readers))
		wake_up_interruptible(&queue->readers);
	if (few)
		twheel_queue_wake_pollers(queue);
	if (queue->eventfd)
		eventfd_signal(queue->eventfd);
	return few;
}
