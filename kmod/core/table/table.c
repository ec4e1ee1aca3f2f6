// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The kernel's half of a table's protocol; <linux/twheel.h> has the programs' half. This file
 * expires and claims entries, and inbox.c takes them in. Both run under the base's lock.
 *
 *	word		programs				kernel
 *	deadline	exchange it, to arm or cancel		claims it, by cmpxchg to 0
 *	watch		read it					writes it
 *	inbox[]		fill a place, by cmpxchg from 0		clears a full place
 *	look_by		read it					writes it
 *	overdue		read it					writes it
 *
 * No timer is lost, because of three pairs of barriers:
 *
 * (A) A program writes deadline, then reads watch; its exchange is the barrier. Before the kernel
 *     stops watching an entry or watches it later, it clears watch, then reads deadline; the
 *     barrier is the xchg in watch_entry(), or the cmpxchg in claim_entry(). So either the kernel
 *     sees the new deadline, or the program sees no watch and uses the inbox. Watching an entry
 *     earlier needs no barrier: whoever relied on the old watch is served by the new.
 * (B) A program fills a place, then reads look_by; its cmpxchg is the barrier. The kernel sets
 *     look_by to never, then reads the inbox; the barrier is the xchg in set_look_by(). So either
 *     the kernel sees the place, or the program sees that nobody will and flushes. The same goes
 *     for overdue, which the kernel clears before it reads the inbox.
 * (C) A program writes deadline, then fills a place; again its cmpxchg is the barrier. The kernel
 *     reads the place with acquire, then deadline, and so sees that deadline or a later write.
 *
 * Nothing in the shared pages is trusted. A value is checked after it is read and not read again
 * to be used, and no loop waits for one to change.
 */
#include "visit.h"

struct drain {
	struct pass pass;
	u64 slot_end;
	s64 deadline; /* of the entry that is being visited */
	unsigned int expired;
	unsigned int dropped;
};

static __always_inline u64 entry_tick(struct list_head *node, void *context)
{
	struct drain *drain = context;
	u64 tick;

	drain->deadline = watch_entry(&drain->pass, twheel_node_entry(node));
	if (!drain->deadline || drain->deadline <= drain->pass.due)
		return 0;
	tick = deadline_tick(&drain->pass, drain->deadline);
	/*
	 * A cascade goes to a finer level, so an entry has only a few. Postponements could go on
	 * for ever, so beyond the allowance the entry counts as expired, and its reader puts it
	 * back.
	 */
	if (tick >= drain->slot_end &&
	    !twheel_base_may_postpone(drain->pass.queue->base, drain->pass.async))
		return 0;
	TRACE_ENTRY(cascade, drain->pass.queue, node, drain->deadline);
	return tick;
}

static __always_inline void expire_or_drop(struct list_head *node, void *context)
{
	struct drain *drain = context;

	if (drain->deadline) {
		expire_entry(drain->pass.queue, node, drain->deadline);
		drain->expired++;
	} else {
		drop_entry(drain->pass.queue, node);
		drain->dropped++;
	}
}

static __always_inline void prefetch_entry(const struct list_head *node)
{
	prefetchw(twheel_node_entry(node));
}

/* As twheel_wheel_drain(). Returns how many entries it visited that had a deadline. */
unsigned int twheel_table_drain(struct twheel_queue *queue, struct twheel_slot *slot, int *budget,
				unsigned int *expired)
{
	struct twheel_wheel *wheel = &queue->wheelset->wheels[queue->table->clock];
	s64 due = div64_u64(wheel->cursor, queue->resolution_ticks) * queue->resolution_ns;
	struct drain drain = {
		.pass = begin_pass(queue, due + queue->table->offset),
		.slot_end = twheel_wheel_slot_end(wheel, slot),
	};
	int left = *budget;
	unsigned int visited;

	visited = twheel_wheel_drain(wheel, slot, &left, entry_tick, expire_or_drop, prefetch_entry,
				     &drain);
	*budget = left;
	*expired = drain.expired;
	queue->count -= drain.dropped;
	if (drain.expired)
		twheel_queue_note_expiry(queue);
	return visited - drain.dropped;
}

/* Returns the deadline that it took from the entry, or 0. */
static __always_inline s64 claim_entry(struct twheel_entry *entry, s64 now)
{
	s64 deadline = atomic64_read(twheel_shared(&entry->deadline_ns));

	if (unlikely(!deadline || deadline > now))
		return 0;
	atomic64_set(twheel_shared(&entry->watch_ns), 0);
	if (likely(atomic64_cmpxchg(twheel_shared(&entry->deadline_ns), deadline, 0) == deadline))
		return deadline; /* (A) */
	/* A cmpxchg that fails is no barrier. */
	atomic64_xchg(twheel_shared(&entry->watch_ns), 0);
	return 0;
}

/*
 * Turns expired entries into events, until table->claimed holds @space. A claim cannot be undone,
 * because a cancel may already have been told that it came too late. Returns how many entries were
 * not due.
 */
static unsigned int claim_events(struct twheel_queue *queue, unsigned int space)
{
	struct twheel_table_state *table = queue->table;
	struct twheel_event *event = table->claimed + table->nr_claimed;
	s64 now = twheel_clock_now(table->clock);
	const struct pass pass = begin_pass(queue, now + table->offset);
	unsigned int not_due = 0, tries;

	if (table->nr_claimed)
		twheel_list_unlink(&table->claimed_marker);
	twheel_table_prepare_read(queue, now);
	twheel_wheel_rewind(pass.wheel, div64_u64(now, queue->tick_ns));
	for (tries = table->nr_claimed; tries < space && twheel_queue_ready(queue); tries++) {
		struct list_head *node = queue->expired.next;
		struct twheel_entry *entry = twheel_node_entry(node);
		s64 deadline = claim_entry(entry, pass.due);

		__list_del(&queue->expired, node->next);
		if (unlikely(!deadline)) {
			enqueue_entry(&pass, node, entry);
			not_due++;
			continue;
		}
		node->prev = NULL;
		/* The other fields stay zero. */
		event->key = twheel_node_number(node);
		event->deadline_ns = deadline;
		event++->clock = table->layout.clock;
	}
	queue->count -= event - table->claimed - table->nr_claimed;
	table->nr_claimed = event - table->claimed;
	return not_due;
}

/* Drops the first @count claimed events, which a reader has. Any others keep the queue readable. */
static void deliver_events(struct twheel_queue *queue, unsigned int count)
{
	struct twheel_table_state *table = queue->table;

	table->nr_claimed -= count;
	if (likely(!table->nr_claimed))
		return;
	memmove(table->claimed, table->claimed + count,
		table->nr_claimed * sizeof(*table->claimed));
	twheel_list_append(&queue->expired, &table->claimed_marker);
	/* A poll without the lock may have come while the list was empty. */
	queue->needs_notify = true;
}

void twheel_table_read(struct twheel_collection *c)
{
	struct twheel_queue *queue = c->request.queue;
	struct twheel_table_state *table = queue->table;
	unsigned int space = twheel_collect_space(c, sizeof(*table->claimed), TWHEEL_CHUNK);

	c->put_back += claim_events(queue, space);
	space = min(space, table->nr_claimed);
	deliver_events(queue, twheel_collect_copy(c, table->claimed, space));
}
