/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Key to timer: a chained table that grows by linear hashing, a page of buckets at a time.
 * rhashtable would allocate behind our back, outside the caller's quota, and rehash from a worker.
 */
#ifndef TWHEEL_INDEX_H
#define TWHEEL_INDEX_H

#include <linux/swab.h>

#include "pages.h"
#include "timer.h"

#define TWHEEL_INDEX_PER_PAGE (PAGE_SIZE / sizeof(struct twheel_timer *))

struct twheel_index {
	u64 secret[2];
	/* Until a page is split, the entry of its future twin leads to it too. */
	struct twheel_timer ***directory;
	unsigned long mask; /* of the directory */
	struct twheel_pages pages;
};

void twheel_index_init(struct twheel_index *index);
int twheel_index_reserve(struct twheel_index *index, unsigned int timers);
void twheel_index_clear(struct twheel_index *index);

/* Keys may come from the network, so which of them collide is the queue's secret. */
static inline u32 twheel_index_hash(const struct twheel_index *index, u64 key)
{
	return swab64(key * index->secret[0]) * index->secret[1] >> 32;
}

static inline struct twheel_timer **twheel_index_bucket(const struct twheel_index *index, u32 hash)
{
	return &index->directory[(hash / TWHEEL_INDEX_PER_PAGE) & index->mask]
				[hash % TWHEEL_INDEX_PER_PAGE];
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

static inline void twheel_index_unlink(struct twheel_timer **link, const struct twheel_timer *timer)
{
	*link = timer->next;
}

#endif
