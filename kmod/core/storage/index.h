/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The index finds a timer by its key. It is a chained hash table that is resized by linear hashing,
 * a page of buckets at a time. rhashtable would allocate outside the user's limit, and rehash from
 * a worker.
 *
 * Keys may come from the network, and chains are walked under a CPU's lock. The hash is too cheap
 * to hide its secret for ever, so an arm that meets a long chain changes the secret.
 */
#ifndef TWHEEL_INDEX_H
#define TWHEEL_INDEX_H

#include <linux/spinlock.h>
#include <linux/swab.h>

#include "core/host.h"
#include "timer.h"

#define TWHEEL_INDEX_PER_PAGE (PAGE_SIZE / sizeof(struct twheel_timer *))

/* Chance alone makes a chain this long once in 10^45 buckets. */
#define TWHEEL_INDEX_LONG_CHAIN 32

struct twheel_index {
	u64 secret[2];
	unsigned int generation; /* counts the secrets that it has had */
	/* The pages of buckets. Until a page is split, both of its entries point to it. */
	struct twheel_timer ***directory;
	unsigned long mask; /* of the directory */
	struct twheel_pages pages;
};

void twheel_index_init(struct twheel_index *index);
void twheel_index_new_secret(struct twheel_index *index);
int twheel_index_reserve(struct twheel_index *index, unsigned int timers, spinlock_t *lock);
bool twheel_index_shrink(struct twheel_index *index, unsigned int timers, spinlock_t *lock);
void twheel_index_clear(struct twheel_index *index);

/* The cursor of a listing that has ended. */
#define TWHEEL_CURSOR_END (1ULL << 63)

struct twheel_timer *twheel_index_next(const struct twheel_index *index, u64 *cursor);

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

/* The link to a timer that is in the index, even while the secret is being changed. */
static inline struct twheel_timer **twheel_index_link_to(const struct twheel_index *index,
							 const struct twheel_timer *timer)
{
	return twheel_index_find(twheel_index_bucket(index, timer->hash), timer->key);
}

/* Links @timer at the front of the chain, which twheel_index_next() relies on. */
static inline void twheel_index_link(struct twheel_timer **bucket, struct twheel_timer *timer)
{
	timer->next = *bucket;
	*bucket = timer;
}

static inline void twheel_index_unlink(struct twheel_timer **link, const struct twheel_timer *timer)
{
	*link = timer->next;
}

#endif
