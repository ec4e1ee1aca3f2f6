// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Expiry: moving timers from a wheel set's wheels to their queues. It allocates nothing. */
#include "wheelset.h"

#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "core/table/table.h"

/* In units of the budget, of which visiting a timer takes one. */
#define SLOT_COST 16
#define WAKE_COST 48

/* So few timers can all cascade when the first is due, and spare an interrupt or a wake-up before. */
#define FEW_TIMERS (TWHEEL_IN_PROCESS ? 1024 : 64)

struct expiry {
	struct twheel_base *base;
	struct twheel_wheel *wheel;
	struct twheel_queue *to_notify;
	unsigned int expired;
	int budget;
};

int twheel_wheelset_init(struct twheel_wheelset *wheelset, struct twheel_base *base,
			 struct twheel_queue *owner, unsigned int wheel_size, gfp_t gfp)
{
	u64 tick_ns = owner ? owner->tick_ns : base->tick_ns;
	u64 last_tick = twheel_time_ceil(TWHEEL_NEVER, tick_ns) +
			twheel_time_ceil(TWHEEL_MAX_RESOLUTION_NS, tick_ns);
	size_t bytes = twheel_wheel_bytes(wheel_size, last_tick);
	enum twheel_clock clock;

	memset(wheelset, 0, sizeof(*wheelset));
	wheelset->base = base;
	wheelset->owner = owner;
	wheelset->tick_ns = tick_ns;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		void *memory;

		wheelset->scheduled[clock] = TWHEEL_TICK_NONE;
		wheelset->wheels[clock].next = TWHEEL_TICK_NONE;
		wheelset->wheels[clock].soonest = TWHEEL_TICK_NONE;
		if (owner && owner->table && owner->table->clock != clock)
			continue;
		memory = kvzalloc_node(bytes, gfp, cpu_to_node(base->cpu));
		if (!memory) {
			twheel_wheelset_destroy(wheelset);
			return -ENOMEM;
		}
		twheel_wheel_init(&wheelset->wheels[clock], wheel_size, last_tick, memory);
	}
	return 0;
}

void twheel_wheelset_destroy(struct twheel_wheelset *wheelset)
{
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		kvfree(wheelset->wheels[clock].slots);
		/* Each such free can make the page allocator drain its per-CPU list. */
		cond_resched();
	}
}

/* The tick at which the wheel must next be run. */
u64 twheel_wheelset_next(const struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	const struct twheel_wheel *wheel = &wheelset->wheels[clock];
	u64 at_most = wheelset->owner ? wheelset->owner->count : wheelset->base->stats.timers;

	return at_most <= FEW_TIMERS ? max(wheel->next, wheel->soonest) : wheel->next;
}

/* Returns whether the wheel has turned out to have no work ahead. */
bool twheel_wheelset_forget_if_empty(struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	struct twheel_wheel *wheel = &wheelset->wheels[clock];

	/* A table's next work may be its inbox. */
	if ((wheelset->owner && wheelset->owner->table) ||
	    find_next_bit(wheel->occupied, wheel->end, 0) < wheel->end)
		return false;
	wheel->next = TWHEEL_TICK_NONE;
	wheel->soonest = TWHEEL_TICK_NONE;
	return true;
}

static __always_inline u64 timer_tick(struct list_head *node, void *context)
{
	struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
	struct twheel_queue *queue = twheel_pool_owner(timer);
	u64 tick = twheel_queue_tick(queue, timer->deadline);
	struct expiry *expiry = context;

	if (tick > expiry->wheel->cursor) {
		trace_twheel_cascade(queue, timer);
	} else if (timer->has_cell) {
		s64 deadline = twheel_cells_deadline(&queue->cells, timer);
		u64 later = twheel_queue_tick(queue, deadline);

		/* Past the allowance it expires, and its reader does the postponing. */
		if (later <= expiry->wheel->cursor ||
		    twheel_base_may_postpone(expiry->base, queue->async)) {
			timer->deadline = deadline;
			tick = later;
		}
	}
	return tick;
}

static int wake_cost(const struct twheel_queue *queue)
{
	unsigned int pollers = READ_ONCE(queue->nr_pollers);

	return pollers > 1 && pollers <= TWHEEL_MANY_POLLERS ? (int)pollers * WAKE_COST : WAKE_COST;
}

static void notify_queue(struct twheel_queue *queue)
{
	if (!twheel_queue_notify(queue))
		queue_work(twheel_wake_workqueue, &queue->wake_pollers);
}

static __always_inline void expire_timer(struct list_head *node, void *context)
{
	struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
	struct twheel_queue *queue = twheel_pool_owner(timer);
	struct expiry *expiry = context;

	twheel_keyed_add_event(queue, timer);
	expiry->expired++;
	if (unlikely(!queue->needs_notify)) {
		twheel_queue_note_expiry(queue);
		queue->next_to_notify = expiry->to_notify;
		/* The first wake-up is free, or it would use up a short quantum. */
		expiry->budget -= wake_cost(queue) - (expiry->to_notify ? 0 : WAKE_COST);
		expiry->to_notify = queue;
	}
}

static void drain_slot(struct expiry *expiry, struct twheel_queue *table, struct twheel_slot *slot,
		       u64 late_ns)
{
	struct twheel_stats *stats = &expiry->base->stats;
	int bucket = min(fls64(div_u64(late_ns, NSEC_PER_USEC)), TWHEEL_LATENESS_BUCKETS - 1);
	u64 postponed = stats->postponements;
	unsigned int live;

	expiry->expired = 0;
	if (table)
		live = twheel_table_drain(table, slot, &expiry->budget, &expiry->expired);
	else
		live = twheel_wheel_drain(expiry->wheel, slot, &expiry->budget, timer_tick,
					  expire_timer, NULL, expiry);
	postponed = stats->postponements - postponed;
	stats->expiries += expiry->expired;
	stats->cascades += live - expiry->expired - postponed;
	stats->lateness[bucket] += expiry->expired;
	expiry->budget -= SLOT_COST;
}

/**
 * twheel_wheelset_run() - do the work that is due on one wheel
 * @wheelset: its base is locked
 * @clock: which wheel
 * @now: the clock's time, read under the lock so that it reflects any step
 * @budget: roughly, how many timers to visit
 *
 * Return: whether work may remain.
 */
bool twheel_wheelset_run(struct twheel_wheelset *wheelset, enum twheel_clock clock, s64 now,
			 int budget)
{
	struct twheel_queue *table = wheelset->owner && wheelset->owner->table ? wheelset->owner :
										 NULL,
			    *queue;
	struct twheel_wheel *wheel = &wheelset->wheels[clock];
	struct expiry expiry = { .base = wheelset->base, .wheel = wheel, .budget = budget };
	u64 tick = div64_u64(now, wheelset->tick_ns);
	struct twheel_slot *slot;

	lockdep_assert_held(&wheelset->base->lock);
	if (table) {
		wheelset->base->stats.timers -= table->count;
		expiry.budget -= twheel_table_catch_up(table, now);
	}
	twheel_wheel_sync(wheel, tick);
	while ((slot = twheel_wheel_next_slot(wheel, tick)) && expiry.budget > 0)
		drain_slot(&expiry, table, slot, now - wheel->cursor * wheelset->tick_ns);

	/* Still under the lock, which keeps these queues from being freed. */
	for (queue = expiry.to_notify; queue; queue = queue->next_to_notify)
		notify_queue(queue);
	if (table) {
		wheelset->base->stats.timers += table->count;
		twheel_table_expect_look(table);
		if (table->needs_notify)
			notify_queue(table);
	}
	return slot;
}
