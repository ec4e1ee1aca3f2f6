/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A queue is what one open() makes: a set of timers, and the events of those that have expired.
 * The timers are keyed, unless the queue has been made a table.
 *
 * Lock order: queue->mutex, base->lock, then the wait queues and the eventfd. No page fault is
 * taken under any of them. Reading takes only the base's lock, so it never waits for an allocation.
 */
#ifndef TWHEEL_QUEUE_H
#define TWHEEL_QUEUE_H

#include <linux/mutex.h>
#include <linux/twheel.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "core/storage/cells.h"
#include "core/storage/index.h"
#include "core/storage/pool.h"
#include "core/wheelset.h"
#include "trace.h"

/*
 * More pollers than this are woken outside the base's lock. The number is low because each user can
 * have eight queues on the common wheel set.
 */
#define TWHEEL_MANY_POLLERS 32

struct eventfd_ctx;
struct fasync_struct;
struct twheel_table_state;

struct twheel_queue {
	struct twheel_user *user;
	struct twheel_cells cells;
	struct twheel_table_state *table; /* set once, under the mutex */

	struct mutex mutex; /* guards this group */
	u64 max_timers;
	unsigned long wheelset_limit; /* the most timers before it must move; 0 if unplaced */
	unsigned int take_cursor; /* where in the pool the next TWHEEL_LIST_TAKE starts */
	bool needs_rehash; /* a rehash was interrupted, so lookups would miss keys */

	/* Changed under the mutex while the queue is empty, when no wheel set can reach it. */
	unsigned long clocks; /* a bit for each clock that its timers may use */
	void (*before_signal)(struct twheel_queue *queue); /* or NULL */
	u64 tick_ns;
	u64 resolution_ns;
	u64 resolution_ticks;

	/* Changed under both locks, as are the sizes of the index and the pool. */
	struct twheel_base *base;
	struct twheel_wheelset *wheelset;

	/* Under base->lock, as is each timer. Only a holder of the mutex adds keyed timers. */
	struct twheel_index index;
	struct twheel_pool pool;
	unsigned long count;
	unsigned long shrink_below; /* a lower count schedules @shrink */
	unsigned long last_shrink_count; /* when @shrink was last scheduled or run */
	struct list_head expired;
	unsigned long nr_expired; /* not kept for a table */
	bool needs_notify; /* readers, pollers and the eventfd are to be woken */
	bool needs_sigio; /* a signal is to be sent, which only an expiry may cause */
	bool async; /* whether @fasync is set */
	struct twheel_queue *next_to_notify;
	struct eventfd_ctx *eventfd;

	/* Under either lock. */
	bool listed; /* since its last change, so a listing may be under way */

	/* These are separate, so that one reader waking the next is no edge for epoll. */
	wait_queue_head_t readers;
	wait_queue_head_t pollers;
	unsigned int nr_pollers; /* counted up to TWHEEL_MANY_POLLERS + 1 */
	struct fasync_struct *fasync;
	struct work_struct wake_pollers;
	struct delayed_work shrink;
};

unsigned long twheel_queue_count(struct twheel_queue *queue);
void twheel_queue_shrink_later(struct twheel_queue *queue);
u64 twheel_wheelset_next(const struct twheel_wheelset *wheelset, enum twheel_clock clock);
bool twheel_queue_notify(struct twheel_queue *queue);
void twheel_queue_wake_pollers(struct twheel_queue *queue);

/* Has each wheel run sooner if the timers that it has gained need that. Under the base's lock. */
static inline void twheel_wheelset_bring_forward(struct twheel_wheelset *wheelset)
{
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		if (wheelset->wheels[clock].next < wheelset->scheduled[clock] &&
		    twheel_wheelset_next(wheelset, clock) < wheelset->scheduled[clock])
			twheel_wheelset_schedule(wheelset, clock);
}

/* Whether the queue is readable. This needs no lock. */
static inline bool twheel_queue_ready(const struct twheel_queue *queue)
{
	return !list_empty(&queue->expired);
}

/* Records that a timer's present deadline has passed. Nothing else may cause a signal. */
static inline void twheel_queue_note_expiry(struct twheel_queue *queue)
{
	queue->needs_notify = true;
	queue->needs_sigio = queue->async;
}

/* The tick on which a future deadline comes due. */
static inline u64 twheel_queue_tick(const struct twheel_queue *queue, s64 deadline)
{
	return twheel_time_ceil(deadline, queue->resolution_ns) * queue->resolution_ticks;
}

#endif
