// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Expiry: moving timers from a base's wheels to their queues. It allocates nothing. */
#include "base.h"

#include <linux/slab.h>
#include <linux/topology.h>

#include "queue.h"
#include "trace.h"

/* In units of the budget, of which visiting a timer takes one. */
#define SLOT_COST 16
#define WAKE_COST 48

#define POSTPONEMENTS_PER_SECOND 500000

struct expiry {
	struct twheel_base *base;
	struct twheel_wheel *wheel;
	struct twheel_queue *to_signal;
	unsigned int expired;
	int budget;
};

int twheel_base_init(struct twheel_base *base, int cpu, u64 tick_ns, unsigned int wheel_size)
{
	u64 last_tick = twheel_time_ceil(TWHEEL_NEVER, tick_ns) +
			twheel_time_ceil(TWHEEL_MAX_RESOLUTION_NS, tick_ns);
	size_t bytes = twheel_wheel_bytes(wheel_size, last_tick);
	char *memory = kvzalloc_node(TWHEEL_CLOCKS * bytes, GFP_KERNEL, cpu_to_node(cpu));
	int clock;

	if (!memory)
		return -ENOMEM;
	*base = (struct twheel_base){ .tick_ns = tick_ns, .cpu = cpu };
	spin_lock_init(&base->lock);
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		twheel_wheel_init(&base->wheels[clock], wheel_size, last_tick,
				  memory + clock * bytes);
		base->booked[clock] = TWHEEL_TICK_NONE;
	}
	return 0;
}

void twheel_base_destroy(struct twheel_base *base)
{
	WARN_ON_ONCE(base->stats.timers);
	kvfree(base->wheels[0].slots);
}

static bool may_postpone(struct twheel_base *base)
{
	if (unlikely(!base->allowance))
		return false;
	base->allowance--;
	base->stats.postponements++;
	return true;
}

static void renew_allowance(struct twheel_base *base)
{
	s64 now = twheel_clock_now(TWHEEL_MONOTONIC);

	if (now >= base->allowance_until) {
		base->allowance_until = now + NSEC_PER_SEC;
		base->allowance = POSTPONEMENTS_PER_SECOND;
	}
}

static __always_inline u64 tick_of(struct hlist_node *node, void *context)
{
	struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
	struct twheel_queue *queue = twheel_pool_owner(timer);
	u64 tick = twheel_queue_tick(queue, timer->deadline);
	struct expiry *expiry = context;

	if (tick > expiry->wheel->cursor) {
		trace_twheel_cascade(timer);
	} else if (timer->has_cell) {
		s64 deadline = twheel_cells_deadline(&queue->cells, timer);
		u64 later = twheel_queue_tick(queue, deadline);

		/* Past the allowance it expires, and its reader does the postponing. */
		if (later <= expiry->wheel->cursor || may_postpone(expiry->base)) {
			timer->deadline = deadline;
			tick = later;
		}
	}
	return tick;
}

static __always_inline void expire(struct hlist_node *node, void *context)
{
	struct twheel_timer *timer = container_of(node, struct twheel_timer, node);
	struct twheel_queue *queue = twheel_pool_owner(timer);
	struct expiry *expiry = context;

	twheel_queue_add_event(queue, timer);
	expiry->expired++;
	if (unlikely(!queue->needs_signal)) {
		queue->needs_signal = true;
		queue->next_to_signal = expiry->to_signal;
		expiry->to_signal = queue;
		expiry->budget -= WAKE_COST;
	}
}

static void drain(struct expiry *expiry, struct hlist_head *slot, s64 now)
{
	struct twheel_stats *stats = &expiry->base->stats;
	u64 late_ns = now - expiry->wheel->cursor * expiry->base->tick_ns;
	int bucket = min(fls64(div_u64(late_ns, NSEC_PER_USEC)), TWHEEL_LATENESS_BUCKETS - 1);
	u64 postponed = stats->postponements;
	unsigned int visited;

	expiry->expired = 0;
	visited = twheel_wheel_drain(expiry->wheel, slot, &expiry->budget, tick_of, expire, expiry);
	postponed = stats->postponements - postponed;
	stats->expiries += expiry->expired;
	stats->cascades += visited - expiry->expired - postponed;
	stats->lateness[bucket] += expiry->expired;
	expiry->budget -= SLOT_COST;
}

/**
 * twheel_base_run() - do the work that is due on one wheel
 * @base: locked
 * @clock: which wheel
 * @now: the clock's time, read under the lock so that it reflects any step
 * @budget: roughly, how many timers to visit
 *
 * Return: whether work may remain.
 */
bool twheel_base_run(struct twheel_base *base, enum twheel_clock clock, s64 now, int budget)
{
	struct expiry expiry = { .base = base, .wheel = &base->wheels[clock], .budget = budget };
	u64 tick = div64_u64(now, base->tick_ns);
	struct twheel_queue *queue;
	struct hlist_head *slot;

	lockdep_assert_held(&base->lock);
	renew_allowance(base);
	twheel_wheel_sync(expiry.wheel, tick);
	while ((slot = twheel_wheel_next_slot(expiry.wheel, tick)) && expiry.budget > 0)
		drain(&expiry, slot, now);

	/* Still under the lock, which keeps these queues from being freed. */
	for (queue = expiry.to_signal; queue; queue = queue->next_to_signal)
		twheel_queue_signal(queue);
	return slot;
}
