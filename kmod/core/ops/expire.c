// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Running a wheel: doing the work that is due on it, within a budget. */
#include "ops.h"

/* Finding a slot counts as this many visits. */
#define SLOT_COST 16

/* The queue that owns @wheelset if that is a table, or else NULL. */
static struct twheel_queue *table_on(const struct twheel_wheelset *wheelset)
{
	return wheelset->owner && wheelset->owner->table ? wheelset->owner : NULL;
}

/* Cancels leave wheel->next as it was. If the wheel is empty, resets that and returns true. */
bool twheel_wheelset_clear_if_empty(struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	struct twheel_wheel *wheel = &wheelset->wheels[clock];

	/* An empty table may still have to empty its inbox. */
	if (table_on(wheelset) || find_next_bit(wheel->occupied, wheel->end, 0) < wheel->end)
		return false;
	wheel->next = TWHEEL_TICK_NONE;
	wheel->soonest = TWHEEL_TICK_NONE;
	return true;
}

static void notify_queue(struct twheel_queue *queue)
{
	if (!twheel_queue_notify(queue))
		queue_work(twheel_wake_workqueue, &queue->wake_pollers);
}

static void drain_slot(struct twheel_expiry *expiry, struct twheel_queue *table,
		       struct twheel_slot *slot, u64 late_ns)
{
	struct twheel_stats *stats = &expiry->base->stats;
	int bucket = min(fls64(div_u64(late_ns, NSEC_PER_USEC)), TWHEEL_LATENESS_BUCKETS - 1);
	u64 postponed = stats->postponements;
	unsigned int live;

	expiry->expired = 0;
	if (table)
		live = twheel_table_drain(table, slot, &expiry->budget, &expiry->expired);
	else
		live = twheel_keyed_drain(expiry, slot);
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
	struct twheel_queue *table = table_on(wheelset), *queue;
	struct twheel_wheel *wheel = &wheelset->wheels[clock];
	struct twheel_expiry expiry = { .base = wheelset->base, .wheel = wheel, .budget = budget };
	u64 tick = div64_u64(now, wheelset->tick_ns);
	struct twheel_slot *slot;

	lockdep_assert_held(&wheelset->base->lock);
	if (table) {
		wheelset->base->stats.timers -= table->count;
		expiry.budget -= twheel_table_prepare_run(table, now);
		/* However full the inbox was, a lone timer must not wait for another quantum. */
		expiry.budget = max(expiry.budget, 1);
	}
	twheel_wheel_sync(wheel, tick);
	while ((slot = twheel_wheel_next_slot(wheel, tick)) && expiry.budget > 0)
		drain_slot(&expiry, table, slot, now - wheel->cursor * wheelset->tick_ns);

	/* Still under the lock, which keeps these queues from being freed. */
	for (queue = expiry.to_notify; queue; queue = queue->next_to_notify)
		notify_queue(queue);
	if (table) {
		wheelset->base->stats.timers += table->count;
		twheel_table_schedule_inbox(table);
		if (table->needs_notify)
			notify_queue(table);
	}
	return slot;
}
