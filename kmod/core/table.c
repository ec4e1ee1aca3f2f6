// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The kernel's half of a table's protocol; <linux/twheel.h> has the programs' half. Everything
 * here runs under the base's lock.
 *
 *	word		programs				kernel
 *	deadline	exchange it, to arm or cancel		claims it, by cmpxchg to 0
 *	watch		read it					writes it
 *	inbox[]		fill a place, by cmpxchg from 0		clears a full place
 *	look_by		read it					writes it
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
 *     the kernel sees the place, or the program sees that nobody will and flushes.
 * (C) A program writes deadline, then fills a place; again its cmpxchg is the barrier. The kernel
 *     reads the place with acquire, then deadline, and so sees that deadline or a later write.
 *
 * Nothing in the shared pages is trusted. A value is checked after it is read and not read again
 * to be used, and no loop waits for one to change.
 */
#include "table.h"

/* Places of the inbox that are tested at once. */
#define INBOX_RUN 16

/* So few are hashed exactly, which spares them an interrupt, or their process a wake-up. */
#define FEW_ENTRIES 256

/* One hold of the lock, with what each visit needs close at hand. */
struct pass {
	struct twheel_queue *queue;
	struct twheel_wheel *wheel;
	s64 due; /* deadlines up to this have expired */
	s64 latest; /* deadlines beyond this are past the end of the host's clock */
	u64 bias; /* moves a deadline to the host's clock, and rounds it up */
	u64 resolution_ns;
	u64 resolution_ticks;
};

static __always_inline struct pass begin_pass(struct twheel_queue *queue, s64 due)
{
	const struct twheel_table_state *table = queue->table;

	return (struct pass){
		.queue = queue,
		.wheel = &queue->lane->wheels[table->clock],
		.due = due,
		.latest = TWHEEL_NEVER + min(table->offset, 0LL),
		.bias = queue->resolution_ns - 1 - table->offset,
		.resolution_ns = queue->resolution_ns,
		.resolution_ticks = queue->resolution_ticks,
	};
}

/* For a deadline that is not before the start of the host's clock. */
static __always_inline u64 deadline_tick(const struct pass *pass, s64 deadline)
{
	return div64_u64(min(deadline, pass->latest) + pass->bias, pass->resolution_ns) *
	       pass->resolution_ticks;
}

static noinline void trace_entry(void (*trace)(const void *, const struct twheel_timer *),
				 const struct twheel_queue *queue, const struct hlist_node *node,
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

/* Returns the entry's deadline. Unless that is 0, the caller must look again by then. */
static __always_inline s64 watch_entry(struct twheel_entry *entry)
{
	s64 deadline = atomic64_read(twheel_shared(&entry->deadline_ns));

	if (deadline) {
		s64 watch = atomic64_read(twheel_shared(&entry->watch_ns));

		if (deadline == watch)
			return deadline;
		if (!watch || deadline < watch)
			goto lower;
	}
	atomic64_xchg(twheel_shared(&entry->watch_ns), 0); /* (A) */
	deadline = atomic64_read(twheel_shared(&entry->deadline_ns));
	if (!deadline)
		return 0;
lower:
	atomic64_set(twheel_shared(&entry->watch_ns), deadline);
	return deadline;
}

static __always_inline void expire_entry(struct twheel_queue *queue, struct hlist_node *node,
					 s64 deadline)
{
	TRACE_ENTRY(expire, queue, node, deadline);
	twheel_queue_link_expired(queue, node);
}

static __always_inline void drop_entry(struct twheel_queue *queue, struct hlist_node *node)
{
	TRACE_ENTRY(cancel, queue, node, 0);
	node->pprev = NULL;
}

/* Returns the deadline of a node that is counted and on no list, if it still needs a slot. */
static __always_inline s64 visit_entry(const struct pass *pass, struct hlist_node *node)
{
	s64 deadline = watch_entry(twheel_node_entry(node));

	if (!deadline) {
		drop_entry(pass->queue, node);
		pass->queue->count--;
		return 0;
	}
	TRACE_ENTRY(arm, pass->queue, node, deadline);
	if (likely(deadline > pass->due))
		return deadline;
	expire_entry(pass->queue, node, deadline);
	pass->queue->needs_signal = true;
	return 0;
}

static __always_inline struct hlist_head *hash_entry(const struct pass *pass,
						     struct hlist_node *node, u64 tick)
{
	twheel_lane_expect(pass->queue->lane, pass->queue->table->clock, tick);
	return twheel_wheel_add(pass->wheel, node, tick);
}

/* Most of the inbox is like the entry before: near it in the table, and bound for its slot. */
struct intake {
	struct pass pass;
	bool may_guess;
	bool guessed;

	/* Consecutive entries whose nodes are consecutive too. */
	u32 first;
	u32 length;
	struct twheel_node *nodes;
	unsigned long to_entry;

	/* The deadlines that may join @slot, and the latest watch that it keeps. */
	s64 earliest;
	u64 span;
	s64 watch;
	struct hlist_head *slot;
};

/* Returns false if there is no such entry. */
static bool find_stretch(struct intake *in, u32 number)
{
	const struct twheel_table_state *table = in->pass.queue->table;
	struct hlist_node *node = number < table->layout.entries ?
					  twheel_table_node(table, number) :
					  NULL;
	u32 end = min_t(u32, (number | (TWHEEL_ENTRIES_PER_PAGE - 1)) + 1, table->layout.entries);

	if (!node)
		return false;
	in->first = number;
	in->length = min_t(u32, end, twheel_node_page(node)->first + TWHEEL_NODES_PER_PAGE) -
		     number;
	in->nodes = container_of(node, struct twheel_node, link);
	in->to_entry = twheel_node_to_entry(node);
	return true;
}

static void take_in(struct intake *in, struct hlist_node *node)
{
	const struct pass *pass = &in->pass;
	struct twheel_queue *queue = pass->queue;
	s64 deadline;
	u64 tick, halfway;

	in->span = 0; /* this may empty the slot */
	if (!node->pprev)
		queue->count++;
	else if (unlikely(queue->expired_tail == &node->next))
		twheel_queue_unlink_expired(queue, node);
	else
		twheel_wheel_del(pass->wheel, node); /* which suits the other events too */
	deadline = visit_entry(pass, node);
	if (!deadline)
		return;

	tick = deadline_tick(pass, deadline);
	halfway = (tick - pass->wheel->cursor) / 2;
	if (in->may_guess && halfway > pass->wheel->mask && deadline < pass->latest) {
		/*
		 * A far deadline will most likely change, so it is not worth a slot of its own yet. From
		 * halfway, a re-arm needs no inbox even if it is earlier. Only beyond the finest level,
		 * where the visit comes ahead of time and holds up no expiry.
		 */
		tick -= halfway;
		in->earliest = tick * queue->tick_ns + queue->table->offset;
		in->span = pass->latest - in->earliest;
		in->watch = in->earliest;
		in->guessed = true;
		atomic64_set(twheel_shared(&twheel_node_entry(node)->watch_ns), in->watch);
	} else {
		in->earliest = tick * queue->tick_ns + queue->table->offset - pass->resolution_ns +
			       1;
		in->earliest = max(in->earliest, pass->due + 1);
		in->span = tick * queue->tick_ns + queue->table->offset + 1 - in->earliest;
		in->watch = TWHEEL_NEVER;
	}
	if (trace_twheel_arm_enabled() || deadline >= pass->latest)
		in->span = 0;
	in->slot = hash_entry(pass, node, tick);
}

/* Takes entries from @place on while they suit the short way. Returns the first that does not. */
static noinline u32 *take_alike(const struct intake *in, u32 *place, const u32 *end)
{
	const unsigned long first = in->first + 1, length = in->length, to_entry = in->to_entry;
	const s64 earliest = in->earliest, watch = in->watch;
	struct twheel_node *const nodes = in->nodes;
	struct hlist_node *head = in->slot->first;
	const u64 span = in->span;
	const u32 *start = place;

	for (; place != end; place++) {
		unsigned long index = smp_load_acquire(place) - first; /* (C) */
		struct twheel_entry *entry;
		struct hlist_node *node;
		s64 deadline;

		if (index >= length || nodes[index].link.pprev)
			break;
		node = &nodes[index].link;
		entry = (struct twheel_entry *)((unsigned long)node + to_entry);
		deadline = atomic64_read(twheel_shared(&entry->deadline_ns));
		if ((u64)deadline - earliest >= span)
			break;
		WRITE_ONCE(*place, 0);
		atomic64_set(twheel_shared(&entry->watch_ns), min(deadline, watch));
		node->next = head;
		node->pprev = &in->slot->first;
		head->pprev = &node->next;
		head = node;
	}
	in->slot->first = head;
	in->pass.queue->count += place - start;
	return place;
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

/* Entries up to @due, on the host's clock, expire at once. Returns about how many it visited. */
static unsigned int empty_inbox(struct twheel_queue *queue, s64 due, bool may_guess)
{
	struct twheel_table_state *table = queue->table;
	struct intake in = { .pass = begin_pass(queue, due + table->offset),
			     .may_guess = may_guess };
	u32 *place = table->front->inbox, *end = place + TWHEEL_INBOX_SIZE;
	unsigned int visited = 0;

	twheel_wheel_sync(in.pass.wheel, div64_u64(due, queue->tick_ns));
	while (place != end) {
		u32 *start = place, number;

		if ((end - place) % INBOX_RUN == 0 && run_is_empty(place)) {
			place += INBOX_RUN;
			continue;
		}
		number = smp_load_acquire(place) - 1; /* (C) */
		if (number != U32_MAX) {
			WRITE_ONCE(*place, 0);
			if (number - in.first < in.length || find_stretch(&in, number))
				take_in(&in, &in.nodes[number - in.first].link);
		}
		place++;
		if (number != U32_MAX && in.span)
			place = take_alike(&in, place, end);
		visited += place - start;
	}
	if (in.guessed)
		table->guesses = min(table->guesses + visited, queue->count);
	return visited;
}

/* @time is on the host's clock. */
static void set_look_by(struct twheel_table_state *table, s64 time)
{
	table->look_by = time;
	atomic64_xchg(twheel_shared(&table->front->header.look_by_ns),
		      twheel_time_shift(time, table->offset)); /* (B) */
}

/* Keeps the promise of look_by, before the wheel can pass it. Returns about how much work it did. */
unsigned int twheel_table_catch_up(struct twheel_queue *queue, s64 now)
{
	s64 promised = queue->table->look_by;

	if (now < promised)
		return 0;
	set_look_by(queue->table, TWHEEL_NEVER);
	/* Entries that relied on it go through the wheel, even if we are late, to keep their turn. */
	return empty_inbox(queue, promised - 1, false);
}

/* Makes the look count as work for the wheel. */
void twheel_table_expect_look(struct twheel_queue *queue)
{
	const struct twheel_table_state *table = queue->table;
	struct twheel_wheel *wheel = &queue->lane->wheels[table->clock];

	if (table->look_by == TWHEEL_NEVER)
		return;
	wheel->next = min(wheel->next, twheel_time_ceil(table->look_by, queue->tick_ns));
	twheel_lane_expect(queue->lane, table->clock, twheel_queue_tick(queue, table->look_by));
}

/*
 * Looking halfway to the deadline spares the next arms a flush even if their deadlines fall. In a
 * process, it would wake the program for nothing.
 */
static s64 time_to_look(const struct twheel_queue *queue, s64 now, s64 deadline)
{
	u64 halfway = twheel_time_ceil(deadline - (deadline - now) / 2, queue->tick_ns);

	return TWHEEL_IN_PROCESS ? deadline :
				   min(deadline, twheel_tick_time(halfway, queue->tick_ns));
}

/* Empties the inbox, for a program that has just armed an entry for @deadline. */
int twheel_table_flush(struct twheel_queue *queue, s64 deadline)
{
	struct twheel_table_state *table = twheel_table_of(queue);
	struct twheel_call call = { .queue = queue };
	s64 now;

	if (!table)
		return -EINVAL;
	if (!READ_ONCE(table->end))
		return 0;

	twheel_call_lock(&call);
	queue->base->stats.flushes++;
	now = twheel_clock_now(table->clock);
	twheel_table_catch_up(queue, now);
	deadline = twheel_time_shift(deadline, -table->offset);
	if (deadline > now && deadline < table->look_by)
		set_look_by(table, time_to_look(queue, now, deadline));
	empty_inbox(queue, now, queue->count >= FEW_ENTRIES);
	twheel_table_expect_look(queue);
	twheel_call_unlock(&call);
	return 0;
}

struct drain {
	struct pass pass;
	u64 slot_end;
	s64 deadline; /* of the node in hand */
	unsigned int expired;
	unsigned int dropped;
};

/* Undoing a guess has been paid for, by the flush that made it. */
static __always_inline bool may_move_on(struct twheel_queue *queue)
{
	if (!queue->table->guesses)
		return twheel_base_may_postpone(queue->base);
	queue->table->guesses--;
	return true;
}

static __always_inline u64 entry_tick(struct hlist_node *node, void *context)
{
	struct drain *drain = context;
	u64 tick;

	drain->deadline = watch_entry(twheel_node_entry(node));
	if (!drain->deadline || drain->deadline <= drain->pass.due)
		return 0;
	tick = deadline_tick(&drain->pass, drain->deadline);
	/*
	 * A cascade goes to a finer level, so there are only so many. Any other move could go on for
	 * ever: past the allowance the entry counts as expired, and its reader does the postponing.
	 */
	if (tick >= drain->slot_end && !may_move_on(drain->pass.queue))
		return 0;
	TRACE_ENTRY(cascade, drain->pass.queue, node, drain->deadline);
	return tick;
}

static __always_inline void expire_or_drop(struct hlist_node *node, void *context)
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

/* As twheel_wheel_drain(). Returns how many entries it visited that had a deadline. */
unsigned int twheel_table_drain(struct twheel_queue *queue, struct hlist_head *slot, int *budget,
				unsigned int *expired)
{
	struct twheel_wheel *wheel = &queue->lane->wheels[queue->table->clock];
	s64 due = div64_u64(wheel->cursor, queue->resolution_ticks) * queue->resolution_ns;
	struct drain drain = {
		.pass = begin_pass(queue, due + queue->table->offset),
		.slot_end = twheel_wheel_slot_end(wheel, slot),
	};
	int left = *budget;
	unsigned int visited;

	visited = twheel_wheel_drain(wheel, slot, &left, entry_tick, expire_or_drop, &drain);
	*budget = left;
	*expired = drain.expired;
	queue->count -= drain.dropped;
	queue->needs_signal |= drain.expired > 0;
	return visited - drain.dropped;
}

/* For twheel_wheel_first_tick(), with the queue as @context. */
u64 twheel_table_tick_of(struct hlist_node *node, void *context)
{
	struct twheel_queue *queue = context;
	const struct pass pass = begin_pass(queue, 0);
	s64 watch = atomic64_read(twheel_shared(&twheel_node_entry(node)->watch_ns));

	/* Not the deadline, which a program may bring back as far as this without a word. */
	return watch ? deadline_tick(&pass, max(watch, queue->table->offset)) : TWHEEL_TICK_NONE;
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
 * Turns expired entries into events, until table->claimed has @room. A claim cannot be undone, for
 * a cancel may have been told that it came too late. Returns how many entries were not due.
 */
unsigned int twheel_table_claim(struct twheel_queue *queue, unsigned int room)
{
	struct twheel_table_state *table = queue->table;
	struct twheel_event *event = table->claimed + table->nr_claimed;
	s64 now = twheel_clock_now(table->clock);
	const struct pass pass = begin_pass(queue, now + table->offset);
	unsigned int not_due = 0, tries;
	struct hlist_node *node;

	if (table->nr_claimed)
		twheel_queue_unlink_expired(queue, &table->backlog);
	twheel_table_catch_up(queue, now);
	twheel_wheel_sync(pass.wheel, div64_u64(now, queue->tick_ns));
	for (tries = table->nr_claimed; tries < room && (node = queue->expired.first); tries++) {
		s64 deadline = claim_entry(twheel_node_entry(node), pass.due);

		twheel_queue_unlink_expired(queue, node);
		if (unlikely(!deadline)) {
			deadline = visit_entry(&pass, node);
			if (deadline)
				hash_entry(&pass, node, deadline_tick(&pass, deadline));
			not_due++;
			continue;
		}
		node->pprev = NULL;
		/* The other fields stay zero. */
		event->key = twheel_node_number(node);
		event->deadline_ns = deadline;
		event++->clock = table->layout.clock;
	}
	queue->count -= event - table->claimed - table->nr_claimed;
	table->nr_claimed = event - table->claimed;
	return not_due;
}

/* Ends what twheel_table_claim() began: the first @count events have reached a reader. */
void twheel_table_deliver(struct twheel_queue *queue, unsigned int count)
{
	struct twheel_table_state *table = queue->table;

	table->nr_claimed -= count;
	if (likely(!table->nr_claimed))
		return;
	memmove(table->claimed, table->claimed + count,
		table->nr_claimed * sizeof(*table->claimed));
	twheel_queue_link_expired(queue, &table->backlog);
	/* A poll without the lock may have come while the list was empty. */
	queue->needs_signal = true;
}
