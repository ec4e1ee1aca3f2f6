// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A table's inbox. The letters are those of the barriers at the top of table.c. */
#include "visit.h"

/* Empty places of the inbox are skipped this many at a time. */
#define INBOX_RUN 16

/* Where the entries are scattered, the node for a place this far ahead is prefetched. */
#define PREFETCH_AHEAD 8

/*
 * A range of entries that are contiguous in memory, as are their nodes. Programs often arm entries
 * in order, and the next one then needs no lookup.
 */
struct entry_range {
	u32 first;
	u32 length;
	struct twheel_node *nodes;
	struct twheel_entry *entries;
};

/* Returns false if there is no such entry. */
static __always_inline bool find_range(const struct twheel_table_state *table, u32 number,
				       struct entry_range *range)
{
	struct list_head *node = twheel_table_node(table, number);
	u32 end = min_t(u32, (number | (TWHEEL_ENTRIES_PER_PAGE - 1)) + 1, table->layout.entries);

	if (!node)
		return false;
	range->first = number;
	range->length = min_t(u32, end, twheel_node_page(node)->first + TWHEEL_NODES_PER_PAGE) -
			number;
	range->nodes = container_of(node, struct twheel_node, link);
	range->entries = twheel_node_entry(node);
	return true;
}

static __always_inline void prefetch_node(const struct twheel_table_state *table, u32 number)
{
	struct twheel_node_page *page = twheel_table_page(table, number);

	if (page) {
		prefetch(page);
		prefetchw(&page->nodes[number % TWHEEL_NODES_PER_PAGE]);
	}
}

static bool run_is_empty(const u32 *places)
{
	const unsigned long *words = (const unsigned long *)places;
	unsigned long any = 0;
	size_t i;

	for (i = 0; i < INBOX_RUN * sizeof(*places) / sizeof(*words); i += 4)
		any |= READ_ONCE(words[i]) | READ_ONCE(words[i + 1]) | READ_ONCE(words[i + 2]) |
		       READ_ONCE(words[i + 3]);
	return !any;
}

/*
 * Enqueues the entries in the inbox, and returns how many there were. Those with a deadline up to
 * @due, which is in the initial time namespace, expire at once.
 */
static unsigned int empty_inbox(struct twheel_queue *queue, s64 due)
{
	struct twheel_table_state *table = queue->table;
	const struct pass pass = begin_pass(queue, due + table->offset);
	unsigned int at = table->oldest_place, end = at + TWHEEL_INBOX_SIZE, visited = 0;
	u32 *inbox = table->front->inbox;
	struct entry_range range = {};

	if (table->accepts_overdue) {
		table->accepts_overdue = false;
		atomic64_xchg(twheel_shared(&table->front->header.overdue_ns), 0); /* (B) */
	}
	twheel_wheel_rewind(pass.wheel, div64_u64(due, queue->tick_ns));
	while (at < end) {
		u32 *place = &inbox[at++ % TWHEEL_INBOX_SIZE];
		u32 number = smp_load_acquire(place) - 1; /* (C) */
		struct list_head *node;

		if (number == U32_MAX) {
			while (at < end && at % INBOX_RUN == 0 &&
			       run_is_empty(&inbox[at % TWHEEL_INBOX_SIZE]))
				at += INBOX_RUN;
			continue;
		}
		WRITE_ONCE(*place, 0);
		table->oldest_place = at;
		visited++;
		if (number - range.first >= range.length) {
			prefetch_node(table,
				      READ_ONCE(inbox[(at + PREFETCH_AHEAD) % TWHEEL_INBOX_SIZE]) -
					      1);
			if (!find_range(table, number, &range))
				continue;
		}
		node = &range.nodes[number - range.first].link;
		if (node->prev)
			twheel_wheel_del(pass.wheel, node); /* or off the expired list */
		else
			queue->count++;
		enqueue_entry(&pass, node, &range.entries[number - range.first]);
	}
	table->oldest_place %= TWHEEL_INBOX_SIZE;
	return visited;
}

/* Promises the programs that the inbox will be emptied by @time. */
static void set_look_by(struct twheel_table_state *table, s64 time)
{
	table->look_by = time;
	atomic64_xchg(twheel_shared(&table->front->header.look_by_ns),
		      twheel_time_shift(time, table->offset)); /* (B) */
}

/* Empties the inbox if look_by has come. Returns how many entries it visited. */
static unsigned int empty_inbox_if_due(struct twheel_queue *queue, s64 now)
{
	s64 promised = queue->table->look_by;

	if (now < promised)
		return 0;
	set_look_by(queue->table, TWHEEL_NEVER);
	/* Even if this is late, later entries go through the wheel, so that they stay in order. */
	return empty_inbox(queue, promised - 1);
}

/*
 * Empties the inbox before the wheel runs, so that the cursor moves only while the inbox is empty.
 * Otherwise the entries there could go to a finer level than those that were armed just before
 * them, and overtake them. Returns how many entries it visited.
 */
unsigned int twheel_table_prepare_run(struct twheel_queue *queue, s64 now)
{
	s64 look_by = queue->table->look_by;

	if (now < look_by && look_by != TWHEEL_NEVER)
		return empty_inbox(queue, now);
	return empty_inbox_if_due(queue, now);
}

/* A read must also find the entries that overdue_ns let programs arm without a flush. */
void twheel_table_prepare_read(struct twheel_queue *queue, s64 now)
{
	empty_inbox_if_due(queue, now);
	if (queue->table->accepts_overdue)
		empty_inbox(queue, now);
}

/* Makes the wheel run by look_by, so that the inbox is emptied in time. */
void twheel_table_schedule_inbox(struct twheel_queue *queue)
{
	const struct twheel_table_state *table = queue->table;
	struct twheel_wheel *wheel = &queue->wheelset->wheels[table->clock];

	if (table->look_by == TWHEEL_NEVER)
		return;
	wheel->next = min(wheel->next, twheel_time_ceil(table->look_by, queue->tick_ns));
	wheel->soonest = min(wheel->soonest, twheel_queue_tick(queue, table->look_by));
}

/* Makes wheel->soonest exact. The inbox is emptied only if it may hold an earlier deadline. */
void twheel_table_find_soonest(struct twheel_queue *queue)
{
	struct twheel_table_state *table = queue->table;
	struct twheel_wheel *wheel = &queue->wheelset->wheels[table->clock];
	s64 now = twheel_clock_now(table->clock);

	empty_inbox_if_due(queue, now);
	twheel_wheel_next_slot(wheel, wheel->cursor);
	if (table->look_by != TWHEEL_NEVER &&
	    twheel_queue_tick(queue, table->look_by) < wheel->soonest) {
		set_look_by(table, twheel_tick_time(wheel->soonest, queue->tick_ns));
		empty_inbox(queue, now);
	}
	twheel_table_schedule_inbox(queue);
}

/*
 * A program that arms earlier and earlier deadlines would have to flush for each. So from the
 * second flush within a tick, look_by is set halfway to the deadline. libtwheel does not do that,
 * since it would wake the program for nothing.
 */
static s64 choose_look_by(const struct twheel_queue *queue, s64 now, s64 deadline)
{
	if (TWHEEL_IN_PROCESS || (u64)(now - queue->table->flushed_at) >= queue->base->tick_ns)
		return deadline;
	return deadline - (deadline - now) / 2;
}

/*
 * A program that has fallen behind arms one past deadline after another. Once the queue is readable
 * those need no flush, because a read empties the inbox first. That does not hold with O_ASYNC,
 * where there may be no read.
 */
static void accept_overdue(struct twheel_queue *queue, s64 now)
{
	struct twheel_table_state *table = queue->table;

	if (!twheel_queue_ready(queue) || queue->async)
		return;
	table->accepts_overdue = true;
	atomic64_set(twheel_shared(&table->front->header.overdue_ns), now + table->offset);
}

/* Empties the inbox, for a program that has armed @deadline, in the table's time namespace. */
int twheel_table_flush(struct twheel_queue *queue, s64 deadline)
{
	struct twheel_table_state *table = twheel_table_of(queue);
	struct twheel_request request = { .queue = queue };
	s64 now;

	if (!table)
		return -EINVAL;
	if (!READ_ONCE(table->end))
		return 0;

	twheel_request_lock(&request);
	queue->base->stats.flushes++;
	now = twheel_clock_now(table->clock);
	empty_inbox_if_due(queue, now);
	/* While look_by is never, every arm flushes, so no earlier arm is waiting in the inbox. */
	if (table->look_by == TWHEEL_NEVER)
		twheel_wheel_sync(&queue->wheelset->wheels[table->clock],
				  div64_u64(now, queue->tick_ns));
	deadline = twheel_time_shift(deadline, -table->offset);
	if (deadline > now && deadline < table->look_by)
		set_look_by(table, choose_look_by(queue, now, deadline));
	empty_inbox(queue, now);
	if (deadline <= now)
		accept_overdue(queue, now);
	table->flushed_at = now;
	twheel_table_schedule_inbox(queue);
	twheel_request_unlock(&request);
	return 0;
}
