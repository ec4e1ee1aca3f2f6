// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A table's memory, which is allocated as entries are first used and kept until it is closed. */
#include <linux/build_bug.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "table.h"

static_assert(sizeof(struct twheel_table_front) <= PAGE_SIZE);
static_assert(sizeof(struct twheel_node_page) <= PAGE_SIZE);

/* A table with fewer entries fits in the cache, and stripes would outweigh them. */
#define STRIPED_ENTRIES 32768

/* The levels that get stripes. With the default parameters they reach nine hours. */
#define STRIPED_LEVELS 3

/* A table with at most this many pages of nodes has a short leaf at the end of its state. */
#define SHORT_LEAF 32

static int add_page(struct twheel_queue *queue, struct twheel_table_state *table, void **page)
{
	if (!twheel_quota_charge(queue->user, TWHEEL_QUOTA_PER_PAGE, TWHEEL_QUOTA_PER_PAGE))
		return -EDQUOT;
	*page = twheel_pages_add(&table->pages);
	if (*page)
		return 0;
	twheel_quota_refund(queue->user, TWHEEL_QUOTA_PER_PAGE);
	return -ENOMEM;
}

static void free_table(struct twheel_queue *queue, struct twheel_table_state *table)
{
	unsigned long charged = table->pages.count * TWHEEL_QUOTA_PER_PAGE + table->stripes_charge;

	kvfree(table->stripes);
	twheel_pages_trim(&table->pages, 0);
	kvfree(table);
	twheel_quota_refund(queue->user, charged);
}

/* The queue has left its wheel set. */
void twheel_table_destroy(struct twheel_queue *queue)
{
	if (queue->table)
		free_table(queue, queue->table);
}

/* Called just before the signal for O_ASYNC is sent. */
static void note_signal(struct twheel_queue *queue)
{
	struct twheel_table_state *table = queue->table;

	table->signalled = twheel_table_now(table);
	atomic64_set(twheel_shared(&table->front->header.signalled_ns), table->signalled);
}

/* Makes a table of @queue, which has no timers and no pool. Under the mutex. */
int twheel_table_create(struct twheel_queue *queue, const struct twheel_table_layout *layout,
			enum twheel_clock clock, void *mapping)
{
	size_t pages = DIV_ROUND_UP(layout->entries, TWHEEL_NODES_PER_PAGE);
	size_t words = pages <= SHORT_LEAF ? 1 + pages : DIV_ROUND_UP(pages, TWHEEL_PAGES_PER_LEAF);
	struct twheel_table_state *table;
	void *front = mapping;
	int error;

	table = kvzalloc(sizeof(*table) + words * sizeof(*table->leaves), GFP_TWHEEL);
	if (!table)
		return -ENOMEM;
	error = front ? 0 : add_page(queue, table, &front);
	if (error) {
		free_table(queue, table);
		return error;
	}

	table->layout = (struct twheel_table_layout){
		.version = TWHEEL_TABLE_VERSION,
		.clock = layout->clock,
		.entries = layout->entries,
		.entry_size = sizeof(struct twheel_entry),
		.entries_offset = PAGE_SIZE,
		.inbox_size = TWHEEL_INBOX_SIZE,
		.inbox_offset = offsetof(struct twheel_table_front, inbox),
	};
	table->clock = clock;
	table->offset = twheel_clock_offset(clock);
	table->contiguous = mapping;
	if (pages <= SHORT_LEAF)
		table->leaves[0] = (void *)&table->leaves[1];
	table->look_by = TWHEEL_NEVER;
	table->front = front;
	table->front->header.layout = table->layout;
	table->front->header.look_by_ns = TWHEEL_NEVER;
	queue->clocks = BIT(clock);
	queue->before_signal = note_signal;
	/* Pairs with twheel_table_of(). */
	smp_store_release(&queue->table, table);
	return 0;
}

static int add_node_page(struct twheel_queue *queue, u32 index)
{
	struct twheel_node_page ***leaf = &queue->table->leaves[index / TWHEEL_PAGES_PER_LEAF];
	struct twheel_node_page *page;
	void *memory;
	int error;

	if (!*leaf) {
		error = add_page(queue, queue->table, &memory);
		if (error)
			return error;
		/* Pairs with the dependent loads in twheel_table_node(). */
		smp_store_release(leaf, memory);
	}
	if ((*leaf)[index % TWHEEL_PAGES_PER_LEAF])
		return 0;
	error = add_page(queue, queue->table, &memory);
	if (error)
		return error;
	page = memory;
	page->first = index * TWHEEL_NODES_PER_PAGE;
	page->split = page->nodes +
		      min(TWHEEL_ENTRIES_PER_PAGE - page->first % TWHEEL_ENTRIES_PER_PAGE,
			  TWHEEL_NODES_PER_PAGE);
	/* Pairs with the dependent loads in twheel_table_node(). */
	smp_store_release(&(*leaf)[index % TWHEEL_PAGES_PER_LEAF], page);
	return 0;
}

/* Stripes only save time, so a table that cannot get them goes on without. Under the mutex. */
static void add_stripes(struct twheel_queue *queue)
{
	struct twheel_table_state *table = queue->table;
	struct twheel_wheel *wheel = &queue->wheelset->wheels[table->clock];
	unsigned long count = min(STRIPED_LEVELS * (wheel->mask + 1), wheel->nr_slots);
	size_t bytes = count * sizeof(*table->stripes);
	unsigned int charge = (2UL << __fls(bytes)) / sizeof(struct twheel_timer);

	if (!twheel_quota_charge(queue->user, charge, charge))
		return;
	table->stripes = kvzalloc(bytes, GFP_TWHEEL);
	if (!table->stripes) {
		twheel_quota_refund(queue->user, charge);
		return;
	}
	table->stripes_charge = charge;
	twheel_stripes_init(table->stripes, count);
	spin_lock_bh(&queue->base->lock);
	twheel_wheel_set_stripes(wheel, table->stripes, count);
	spin_unlock_bh(&queue->base->lock);
}

/* Allocates the page of entries that starts at @first, and their nodes. Under the mutex. */
static int add_entries(struct twheel_queue *queue, u32 first)
{
	struct twheel_table_state *table = queue->table;
	u32 end = min_t(u32, first + TWHEEL_ENTRIES_PER_PAGE, table->layout.entries), index;
	u32 first_index = first / TWHEEL_NODES_PER_PAGE,
	    last_index = (end - 1) / TWHEEL_NODES_PER_PAGE;
	void *memory = (char *)table->front + PAGE_SIZE + first * sizeof(struct twheel_entry);
	int error;

	if (twheel_table_node(table, first))
		return 0;
	if (!table->end)
		twheel_queue_follow(queue);
	error = twheel_queue_place(queue);
	for (index = first_index; !error && index <= last_index; index++)
		error = add_node_page(queue, index);
	if (!error && !table->contiguous)
		error = add_page(queue, table, &memory);
	if (error)
		return error;

	WRITE_ONCE(table->end, max(table->end, end));
	for (index = last_index + 1; index-- > first_index;) {
		struct twheel_node_page *page =
			table->leaves[index / TWHEEL_PAGES_PER_LEAF][index % TWHEEL_PAGES_PER_LEAF];
		u32 number = max(first, page->first);
		struct twheel_entry *entry = (struct twheel_entry *)memory + (number - first);
		struct twheel_node *node = &page->nodes[number - page->first];

		/*
		 * Pairs with the dependent loads in twheel_table_node(). The first entry is
		 * published last, because others take it to mean that the whole page is there.
		 */
		smp_store_release(&page->to_entry[node >= page->split],
				  (unsigned long)entry - (unsigned long)node);
	}
	table->reserved += end - first;
	if (table->reserved >= STRIPED_ENTRIES && !table->stripes)
		add_stripes(queue);
	return 0;
}

int twheel_table_reserve(struct twheel_queue *queue, u32 first, u32 count)
{
	const struct twheel_table_state *table = twheel_table_of(queue);
	u64 end = (u64)first + count;
	int error = 0;

	if (!table || end > table->layout.entries)
		return -EINVAL;
	for (first -= first % TWHEEL_ENTRIES_PER_PAGE; count && !error && first < end;
	     first += TWHEEL_ENTRIES_PER_PAGE) {
		cond_resched();
		if (twheel_table_node(table, first))
			continue;
		if (mutex_lock_killable(&queue->mutex))
			return -EINTR;
		error = add_entries(queue, first);
		mutex_unlock(&queue->mutex);
		if (!error && fatal_signal_pending(current))
			error = -EINTR;
	}
	return error;
}

/* Counts by scanning, since programs arm and cancel without telling the kernel. Takes no lock. */
int twheel_table_count(const struct twheel_table_state *table, struct twheel_info *info)
{
	u32 end = READ_ONCE(table->end), first, i;
	s64 now = twheel_table_now(table);

	for (first = 0; first < end; first += TWHEEL_ENTRIES_PER_PAGE) {
		struct twheel_entry *entries = twheel_table_entry(table, first);

		for (i = 0; entries && i < TWHEEL_ENTRIES_PER_PAGE && first + i < end; i++) {
			s64 deadline = atomic64_read(twheel_shared(&entries[i].deadline_ns));

			if (deadline > now)
				info->pending++;
			else if (deadline)
				info->expired++;
		}
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

/* Returns false, and leaves @op alone, if there is no such entry or it is idle. */
bool twheel_table_describe(const struct twheel_table_state *table, u64 number, struct twheel_op *op)
{
	struct twheel_entry *entry = number <= U32_MAX ? twheel_table_entry(table, number) : NULL;
	s64 deadline = entry ? atomic64_read(twheel_shared(&entry->deadline_ns)) : 0;

	if (deadline)
		*op = (struct twheel_op){
			.key = number,
			.time_ns = deadline,
			.opcode = TWHEEL_OP_ARM,
			.clock = table->layout.clock,
			.flags = TWHEEL_F_ABS,
		};
	return deadline;
}

/* Takes one step of a listing from *@cursor. Returns whether it has filled in @op. */
bool twheel_table_list_step(struct twheel_request *request, u64 *cursor, struct twheel_op *op)
{
	const struct twheel_table_state *table = request->queue->table;
	u64 number = (*cursor)++;

	if (number >= table->end)
		*cursor = TWHEEL_CURSOR_END;
	else if (!twheel_table_entry(table, number))
		*cursor = (number | (TWHEEL_ENTRIES_PER_PAGE - 1)) + 1;
	return twheel_table_describe(table, number, op);
}
