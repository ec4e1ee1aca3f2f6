/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Key to timer: a chained table that grows by linear hashing, a page of buckets at a time.
 * rhashtable would allocate behind our back, outside the caller's quota, and rehash from a worker.
 */
#ifndef TWHEEL_INDEX_H
#define TWHEEL_INDEX_H

#include "pages.h"
#include "timer.h"

#define TWHEEL_INDEX_PER_PAGE (PAGE_SIZE / sizeof(struct twheel_timer *))

struct twheel_index {
	u64 seed;
	u64 multiplier;
	u32 mask; /* covers the buckets, and those that this doubling has yet to split off */
	u32 buckets;
	struct twheel_pages pages;
	struct twheel_timer *none; /* the always empty bucket of an index without pages */
};

void twheel_index_init(struct twheel_index *index);
int twheel_index_reserve(struct twheel_index *index, unsigned int timers);
void twheel_index_clear(struct twheel_index *index);

/* Keys may come from the network, so which of them collide is the queue's secret. */
static inline u32 twheel_index_hash(const struct twheel_index *index, u64 key)
{
	u64 mixed = (key ^ index->seed) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ (mixed >> 32)) * index->multiplier >> 32;
}

static inline struct twheel_timer **twheel_index_bucket(struct twheel_index *index, u32 hash)
{
	u32 bucket = hash & index->mask;
	struct twheel_timer **page;

	if (unlikely(!index->buckets))
		return &index->none;
	if (bucket >= index->buckets)
		bucket &= index->mask >> 1;
	page = index->pages.page[bucket / TWHEEL_INDEX_PER_PAGE];
	return &page[bucket % TWHEEL_INDEX_PER_PAGE];
}

/* Returns the link to @key's timer, or the NULL link at the end of @bucket. */
static inline struct twheel_timer **twheel_index_find(struct twheel_timer **bucket, u64 key)
{
	while (*bucket && (*bucket)->key != key)
		bucket = &(*bucket)->next;
	return bucket;
}

static inline void twheel_index_link(struct twheel_timer **link, struct twheel_timer *timer)
{
	timer->next = NULL;
	*link = timer;
}

static inline void twheel_index_unlink(struct twheel_timer **link)
{
	*link = (*link)->next;
}

#endif
