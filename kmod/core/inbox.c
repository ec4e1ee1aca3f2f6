// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A table's inbox. The letters are those of the barriers at the top of table.c. */
#include "visit.h"

/* Places of the inbox that are tested at once. */
#define INBOX_RUN 16

/* So few are hashed exactly, which spares them an interrupt, or their process a wake-up. */
#define FEW_ENTRIES 256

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
	u64 halfway;

	if (TWHEEL_IN_PROCESS)
		return deadline;
	halfway = twheel_time_ceil(deadline - (deadline - now) / 2, queue->tick_ns);
	return min(deadline, twheel_tick_time(halfway, queue->tick_ns));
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
