/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A table: a queue whose timers are entries in memory that its programs write. All that the kernel
 * keeps for an entry is a list node, which is on the wheel, among the events, or on no list.
 */
#ifndef TWHEEL_TABLE_H
#define TWHEEL_TABLE_H

#include <linux/atomic.h>

#include "core/queue/collect.h"

/* The generic 64-bit atomics take a lock, which programs could not share. */
#define TWHEEL_HAS_TABLES (!IS_ENABLED(CONFIG_GENERIC_ATOMIC64))

#define TWHEEL_INBOX_SIZE 512
#define TWHEEL_ENTRIES_PER_PAGE (PAGE_SIZE / sizeof(struct twheel_entry))
#define TWHEEL_NODES_PER_PAGE (TWHEEL_ENTRIES_PER_PAGE - 2)
#define TWHEEL_PAGES_PER_LEAF (PAGE_SIZE / sizeof(void *))

/* The first page of the mapping. */
struct twheel_table_front {
	struct twheel_table_header header;
	u32 inbox[TWHEEL_INBOX_SIZE];
};

/* A node is as large as an entry, so that one addition leads from a node to its entry. */
struct twheel_node {
	struct list_head link; /* prev is NULL while it is on no list */
} __aligned(sizeof(struct twheel_entry));

/**
 * struct twheel_node_page - the nodes of consecutive entries, which lie in up to two shared pages
 * @to_entry: for each of those, what to add to a node's address; 0 until that page exists
 * @split: the first node whose entry is in the second
 * @first: the number of the first node's entry
 * @nodes: the nodes
 */
struct twheel_node_page {
	unsigned long to_entry[2];
	struct twheel_node *split;
	u32 first;
	struct twheel_node nodes[TWHEEL_NODES_PER_PAGE];
};

struct twheel_table_state {
	struct twheel_table_layout layout;
	enum twheel_clock clock;
	s64 offset; /* how far its time namespace is ahead of the initial one */
	struct twheel_table_front *front;
	bool contiguous; /* the entries follow the front, in a mapping from the host */

	/* These only grow, under the queue's mutex, and may be read without it. */
	u32 end; /* no entry from here on has a page */
	struct twheel_pages pages;

	/* Under the mutex. */
	u32 reserved; /* entries that have memory */
	struct twheel_stripes *stripes; /* lent to its wheel */
	unsigned int stripes_charge;

	/* Under the base's lock. The header has copies of the first two, which are not trusted. */
	s64 look_by; /* in the initial time namespace */
	s64 signalled; /* in the table's time namespace */
	s64 flushed_at;
	bool accepts_overdue; /* the header's overdue_ns is set */
	unsigned int oldest_place; /* in the inbox, if programs fill it in order */
	struct list_head claimed_marker; /* on the expired list while @nr_claimed is not 0 */
	unsigned int nr_claimed;
	struct twheel_event claimed[TWHEEL_CHUNK]; /* not yet copied to a reader */

	/* A two-level directory of the pages of nodes. Each leaf is allocated on first use. */
	struct twheel_node_page **leaves[];
};

/* entries.c */
int twheel_table_create(struct twheel_queue *queue, const struct twheel_table_layout *layout,
			enum twheel_clock clock, void *mapping);
int twheel_table_reserve(struct twheel_queue *queue, u32 first, u32 count);
void twheel_table_destroy(struct twheel_queue *queue);
int twheel_table_count(const struct twheel_table_state *table, struct twheel_info *info);
bool twheel_table_describe(const struct twheel_table_state *table, u64 number,
			   struct twheel_op *op);
bool twheel_table_list_step(struct twheel_request *request, u64 *cursor, struct twheel_op *op);

/* inbox.c */
int twheel_table_flush(struct twheel_queue *queue, s64 deadline);
unsigned int twheel_table_prepare_run(struct twheel_queue *queue, s64 now);
void twheel_table_prepare_read(struct twheel_queue *queue, s64 now);
void twheel_table_find_soonest(struct twheel_queue *queue);
void twheel_table_schedule_inbox(struct twheel_queue *queue);

/* table.c */
unsigned int twheel_table_drain(struct twheel_queue *queue, struct twheel_slot *slot, int *budget,
				unsigned int *expired);
void twheel_table_read(struct twheel_collection *c);

/* Returns the queue's table, or NULL, for a caller that holds neither lock. */
static inline struct twheel_table_state *twheel_table_of(const struct twheel_queue *queue)
{
	/* Pairs with twheel_table_create(). */
	return smp_load_acquire(&queue->table);
}

static inline s64 twheel_table_now(const struct twheel_table_state *table)
{
	return twheel_clock_now(table->clock) + table->offset;
}

/* Times in the shared pages are only accessed atomically. */
static inline atomic64_t *twheel_shared(s64 *time)
{
	return (atomic64_t *)time;
}

static inline struct twheel_node_page *twheel_node_page(const struct list_head *node)
{
	return (struct twheel_node_page *)((unsigned long)node & PAGE_MASK);
}

static inline unsigned long twheel_node_to_entry(const struct list_head *node)
{
	const struct twheel_node_page *page = twheel_node_page(node);

	return READ_ONCE(page->to_entry[node >= &page->split->link]);
}

static inline struct twheel_entry *twheel_node_entry(const struct list_head *node)
{
	return (struct twheel_entry *)((unsigned long)node + twheel_node_to_entry(node));
}

static inline u32 twheel_node_number(const struct list_head *node)
{
	const struct twheel_node_page *page = twheel_node_page(node);

	return page->first + ((const struct twheel_node *)node - page->nodes);
}

/* These three return NULL if there is no such entry, or it has no memory yet. */
static inline struct twheel_node_page *twheel_table_page(const struct twheel_table_state *table,
							 u32 number)
{
	u32 index = number / (u32)TWHEEL_NODES_PER_PAGE;
	struct twheel_node_page **leaf;

	if (unlikely(number >= table->layout.entries))
		return NULL;
	leaf = READ_ONCE(table->leaves[index / TWHEEL_PAGES_PER_LEAF]);
	return leaf ? READ_ONCE(leaf[index % TWHEEL_PAGES_PER_LEAF]) : NULL;
}

static inline struct list_head *twheel_table_node(const struct twheel_table_state *table,
						  u32 number)
{
	struct twheel_node_page *page = twheel_table_page(table, number);
	struct list_head *node;

	if (unlikely(!page))
		return NULL;
	node = &page->nodes[number % (u32)TWHEEL_NODES_PER_PAGE].link;
	return likely(twheel_node_to_entry(node)) ? node : NULL;
}

static inline struct twheel_entry *twheel_table_entry(const struct twheel_table_state *table,
						      u32 number)
{
	struct list_head *node = twheel_table_node(table, number);

	return node ? twheel_node_entry(node) : NULL;
}

#endif
