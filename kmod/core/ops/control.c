// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Creating, configuring and destroying a queue. */
#include "ops.h"

/* @queue is zeroed. @wheelset gives it a base until it is placed, and gets none of its timers. */
void twheel_queue_init(struct twheel_queue *queue, struct twheel_wheelset *wheelset,
		       struct twheel_user *user)
{
	mutex_init(&queue->mutex);
	twheel_index_init(&queue->index);
	queue->user = user;
	queue->clocks = TWHEEL_ALL_CLOCKS;
	queue->max_timers = U64_MAX;
	queue->base = wheelset->base;
	queue->wheelset = wheelset;
	queue->tick_ns = wheelset->base->tick_ns;
	queue->resolution_ns = queue->tick_ns;
	queue->resolution_ticks = 1;
	INIT_LIST_HEAD(&queue->pool.free);
	INIT_LIST_HEAD(&queue->expired);
	init_waitqueue_head(&queue->readers);
	init_waitqueue_head(&queue->pollers);
	INIT_DELAYED_WORK(&queue->shrink, twheel_keyed_shrink);
}

/*
 * Expiry reaches a queue only through its wheel set, and has finished with it before it unlocks the
 * base. So once the queue has left its wheel set, under that lock, nobody else can be using it.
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

int twheel_queue_info(struct twheel_queue *queue, struct twheel_info *info)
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
	spin_unlock_bh(&queue->base->lock);
	mutex_unlock(&queue->mutex);
	return table ? twheel_table_count(table, info) : 0;
}

/* Under the mutex. */
static int become_table(struct twheel_queue *queue, const struct twheel_table_layout *layout,
			enum twheel_clock clock, void *mapping)
{
	if (queue->table || twheel_queue_count(queue) || queue->cells.count ||
	    queue->max_timers != U64_MAX)
		return -EBUSY;
	twheel_keyed_free_memory(queue);
	return twheel_table_create(queue, layout, clock, mapping);
}

/**
 * twheel_table_setup() - make a queue a table, or ask about one
 * @queue: the queue
 * @layout: as for TWHEEL_IOC_TABLE_SETUP
 * @mapping: NULL, or zeroed memory for a page and the entries, which outlasts the queue
 *
 * Return: 0 or an error.
 */
int twheel_table_setup(struct twheel_queue *queue, struct twheel_table_layout *layout,
		       void *mapping)
{
	enum twheel_clock clock = 0;
	int error = 0;

	while (clock < TWHEEL_CLOCKS && (u32)twheel_clock_id(clock) != layout->clock)
		clock++;
	if (layout->version != TWHEEL_TABLE_VERSION || layout->reserved || clock == TWHEEL_CLOCKS ||
	    layout->entries > TWHEEL_MAX_ENTRIES)
		return -EINVAL;
	if (!TWHEEL_HAS_TABLES)
		return -EOPNOTSUPP;

	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	if (layout->entries)
		error = become_table(queue, layout, clock, mapping);
	else if (!queue->table)
		error = -EINVAL;
	else if (queue->table->offset != twheel_clock_offset(queue->table->clock))
		error = -EXDEV;
	if (!error)
		*layout = queue->table->layout;
	mutex_unlock(&queue->mutex);
	return error;
}
