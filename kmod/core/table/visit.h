/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Visiting an entry of a table. The letters are those of the barriers at the top of table.c. */
#ifndef TWHEEL_VISIT_H
#define TWHEEL_VISIT_H

#include "table.h"

/* What each visit needs, copied once for a run of visits so that it can stay in registers. */
struct pass {
	struct twheel_queue *queue;
	struct twheel_wheel *wheel;
	s64 due; /* deadlines up to this have expired */
	s64 latest; /* a later deadline would overflow in the initial time namespace */
	u64 bias; /* moves a deadline to that namespace, and rounds it up */
	u64 resolution_ns;
	u64 resolution_ticks;
	bool async;
};

static __always_inline struct pass begin_pass(struct twheel_queue *queue, s64 due)
{
	const struct twheel_table_state *table = queue->table;

	return (struct pass){
		.queue = queue,
		.wheel = &queue->wheelset->wheels[table->clock],
		.due = due,
		.latest = TWHEEL_NEVER + min(table->offset, 0LL),
		.bias = queue->resolution_ns - 1 - table->offset,
		.resolution_ns = queue->resolution_ns,
		.resolution_ticks = queue->resolution_ticks,
		.async = queue->async,
	};
}

/* Returns the tick for @deadline, which must not be negative in the initial time namespace. */
static __always_inline u64 deadline_tick(const struct pass *pass, s64 deadline)
{
	return div64_u64(min(deadline, pass->latest) + pass->bias, pass->resolution_ns) *
	       pass->resolution_ticks;
}

/* This is out of line, or its timer would cost each visit ten instructions while tracing is off. */
static noinline void trace_entry(void (*trace)(const void *, const struct twheel_timer *),
				 const struct twheel_queue *queue, const struct list_head *node,
				 s64 deadline)
{
	struct twheel_timer timer = {
		.key = twheel_node_number(node),
		.deadline = deadline ? twheel_time_shift(deadline, -queue->table->offset) : 0,
		.clock = queue->table->clock,
	};

	trace(queue, &timer);
}

#define TRACE_ENTRY(event, queue, node, deadline)                                 \
	do {                                                                      \
		if (trace_twheel_##event##_enabled())                             \
			trace_entry(trace_twheel_##event, queue, node, deadline); \
	} while (0)

/*
 * Sets the entry's watch to its deadline, and returns that. Unless it is 0, the caller must visit
 * the entry again by then, or leave that to a reader by expiring it. With O_ASYNC there may be no
 * reader, so an entry that is due is left without a watch, and its next arm goes through the inbox.
 */
static __always_inline s64 watch_entry(const struct pass *pass, struct twheel_entry *entry)
{
	s64 deadline = atomic64_read(twheel_shared(&entry->deadline_ns));

	if (deadline && likely(!pass->async)) {
		s64 watch = atomic64_read(twheel_shared(&entry->watch_ns));

		if (deadline == watch)
			return deadline;
		if (!watch || deadline < watch)
			goto lower;
	}
	atomic64_xchg(twheel_shared(&entry->watch_ns), 0); /* (A) */
	deadline = atomic64_read(twheel_shared(&entry->deadline_ns));
	if (!deadline || (pass->async && deadline <= pass->due))
		return deadline;
lower:
	atomic64_set(twheel_shared(&entry->watch_ns), deadline);
	return deadline;
}

static __always_inline void expire_entry(struct twheel_queue *queue, struct list_head *node,
					 s64 deadline)
{
	TRACE_ENTRY(expire, queue, node, deadline);
	twheel_list_append(&queue->expired, node);
}

static __always_inline void drop_entry(struct twheel_queue *queue, struct list_head *node)
{
	TRACE_ENTRY(cancel, queue, node, 0);
	node->prev = NULL;
}

/*
 * Puts @node on the wheel or the expired list, as its entry's deadline says, or drops it. It must
 * be on no list, and be included in queue->count.
 */
static __always_inline void enqueue_entry(const struct pass *pass, struct list_head *node,
					  struct twheel_entry *entry)
{
	bool unread = pass->async && node->prev && !atomic64_read(twheel_shared(&entry->watch_ns));
	s64 deadline = watch_entry(pass, entry);

	if (unlikely(!deadline)) {
		drop_entry(pass->queue, node);
		pass->queue->count--;
		return;
	}
	TRACE_ENTRY(arm, pass->queue, node, deadline);
	if (likely(deadline > pass->due)) {
		twheel_wheel_add(pass->wheel, node, deadline_tick(pass, deadline));
	} else {
		expire_entry(pass->queue, node, deadline);
		/*
		 * If an arm was slow to reach the inbox, its deadline may have expired from the
		 * wheel already. It must not cause a second signal.
		 */
		if (unread && deadline <= pass->queue->table->signalled)
			pass->queue->needs_notify = true;
		else
			twheel_queue_note_expiry(pass->queue);
	}
}

#endif
