/* SPDX-License-Identifier: MIT */
/* The record in memory of a message, key or schedule, and the hash table and heap that hold it. */
#ifndef TWHEELD_ITEM_H
#define TWHEELD_ITEM_H

#include "../store/store.h"

#include <stdlib.h>
#include <twheel.h>

enum item_state {
	ITEM_GONE, /* in no index: it is new, or will be freed when the transaction ends */
	ITEM_DELAYED, /* every key and schedule has this state too */
	ITEM_READY,
	ITEM_LEASED,
	ITEM_DYING, /* dead to clients, but the store has yet to move or delete it */
	ITEM_STATE_COUNT,
};

/*
 * A digest stands for an id of any length. It is 96 bits of SipHash, keyed with the store's secret.
 * Among a billion ids in one queue, the odds that any two collide are below one in 10^11.
 */
struct digest {
	uint32_t words[3];
};

/*
 * The default back-off gives a message a new due time, but must not restart its queue's TTL. If the
 * message has no TTL of its own, its ttl field then holds this mark plus the due time from which
 * the queue's TTL counts. That sum is stored too.
 */
#define TTL_START_MARK (1LL << 62)

/* An item's address is the key of its timer. */
struct item {
	struct item *next; /* in its bucket */
	struct queue *queue; /* NULL for a key */
	struct digest digest;
	uint32_t position; /* in the queue's heap */
	int64_t number; /* of its row; numbers rise in the order of adding */
	int64_t due; /* Unix ms; for a key, when it expires, or 0 for never */
	int64_t ttl; /* in ms, or 0 for none; see also TTL_START_MARK */
	union {
		int64_t lease_end_ns; /* CLOCK_MONOTONIC */
		struct twheel_cron *cron;
		int64_t death_order; /* sorts the heap of dying messages */
	};
	uint32_t attempt;
	unsigned int kind : 2;
	unsigned int state : 3;
	unsigned int death_reason : 3; /* while it is dying */
	unsigned int shard : 4; /* of its timer */
	unsigned int pages : 14; /* its size in the store, in units of WORK_PAGE_SIZE */
	bool has_body : 1; /* see store_needs_body() */
	bool has_receipt : 1;
	bool was_delivered : 1; /* even in another queue, or as the message that it replaced */
	bool has_timer : 1; /* as of the last commit */
	bool in_journal : 1;
	bool is_duplicate : 1; /* its queue already had a message with its id */
};

_Static_assert(sizeof(struct item) <= 72, "with malloc's header, 80 of a message's 200 bytes");

static inline void item_free(struct item *item)
{
	if (item->kind == ITEM_SCHEDULE)
		twheel_cron_free(item->cron);
	free(item);
}

/* Returns @array, reallocated if @count items would overflow it or fill less than a quarter of it. */
static inline struct item **fit_array(struct item **array, size_t *capacity, size_t count)
{
	if (count <= *capacity && count >= *capacity / 4)
		return array;
	*capacity = MAX(3, 2 * count);
	return reallocate(array, *capacity * sizeof(*array));
}

/*
 * A hash table that grows and shrinks one bucket at a time, and so never pauses. One that is all
 * zeros is empty.
 *
 * Any number of dead letters can share an id. So that they do not all fill one bucket, a
 * duplicate's bucket depends on its number too, and a tree finds the duplicates by digest.
 */
struct index {
	struct item **buckets;
	size_t bucket_count, capacity;
	size_t count;
	void *duplicates; /* a tsearch() tree, sorted by digest and then number */
};

void index_add(struct index *index, struct item *item);
void index_remove(struct index *index, struct item *item);

/* Frees the index and its items. */
void index_release(struct index *index);

/* Returns the item with @digest that has the lowest number above @after, or NULL. */
struct item *index_find(const struct index *index, const struct digest *digest, int64_t after);

/*
 * Visits one bucket, and returns the next cursor. A scan starts and ends at cursor 0. It reaches
 * every item that was there throughout, however the index changed between the calls.
 */
uint32_t index_scan(const struct index *index, uint32_t cursor,
		    void (*visit)(void *context, struct item *item), void *context);

/* A heap of messages by due time, or of dying ones by death_order. Ties go by number. */
struct heap {
	struct item **items;
	size_t count, capacity;
	bool is_temporary; /* its items keep their positions in another heap */
};

void heap_add(struct heap *heap, struct item *item);
void heap_remove(struct heap *heap, struct item *item);

/* Calls @visit on the items in order, until it returns false. */
void heap_walk(const struct heap *heap, bool (*visit)(void *context, struct item *item),
	       void *context);

static inline struct item *heap_first(const struct heap *heap)
{
	return heap->count ? heap->items[0] : NULL;
}

#endif
