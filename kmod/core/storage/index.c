// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "index.h"

#include <linux/errno.h>
#include <linux/log2.h>
#include <linux/prefetch.h>
#include <linux/random.h>
#include <linux/slab.h>

/* This costs 16 bytes a timer, and spares most lookups a second cache miss. */
#define BUCKETS_PER_TIMER 2

/* How many buckets ahead a split prefetches. */
#define PREFETCH_AHEAD 24

/* Two pages of buckets are not merged if that would make a longer chain than this. */
#define MAX_MERGED_CHAIN (2 * TWHEEL_INDEX_LONG_CHAIN)

/* Nor are they if it would walk more timers than this, which is 8 times a page's average. */
#define MAX_MERGED_TIMERS (4 * TWHEEL_INDEX_PER_PAGE)

/* A cursor holds the secret's generation, a rank, and how many timers of that rank are left. */
#define CURSOR_SECRET_SHIFT 48
#define CURSOR_SECRET_MASK 0x7fff
#define CURSOR_RANK_SHIFT 16
#define CURSOR_LEFT_MASK 0xffff

/* The directory of an empty index. It spares each lookup a test, and is never written. */
static struct twheel_timer *no_timers[TWHEEL_INDEX_PER_PAGE];
static struct twheel_timer **no_pages[] = { no_timers };

void twheel_index_init(struct twheel_index *index)
{
	*index = (struct twheel_index){ .directory = no_pages };
	twheel_index_new_secret(index);
}

/* The caller must hash every timer again. */
void twheel_index_new_secret(struct twheel_index *index)
{
	index->secret[0] = get_random_u64() | 1;
	index->secret[1] = get_random_u64() | 1;
	index->generation++;
}

/* Moves the timers whose hash has @bit to an empty bucket, in order. */
static __always_inline void split_bucket(struct twheel_timer **from, struct twheel_timer **to,
					 u32 bit)
{
	struct twheel_timer *timer;

	while ((timer = *from)) {
		if (timer->hash & bit) {
			*from = timer->next;
			timer->next = NULL;
			*to = timer;
			to = &timer->next;
		} else {
			from = &timer->next;
		}
	}
}

static void split_buckets(struct twheel_timer **low, struct twheel_timer **high, u32 bit)
{
	size_t i;

	for (i = 0; i < TWHEEL_INDEX_PER_PAGE - PREFETCH_AHEAD; i++) {
		prefetchw(low[i + PREFETCH_AHEAD]);
		split_bucket(&low[i], &high[i], bit);
	}
	for (; i < TWHEEL_INDEX_PER_PAGE; i++)
		split_bucket(&low[i], &high[i], bit);
}

static void free_directory(struct twheel_timer ***directory)
{
	if (directory != no_pages)
		kvfree(directory);
}

static int resize_directory(struct twheel_index *index, size_t size, spinlock_t *lock)
{
	struct twheel_timer ***directory = kvmalloc_array(size, sizeof(*directory), GFP_TWHEEL);
	struct twheel_timer ***old = index->directory;
	size_t i;

	if (!directory)
		return -ENOMEM;
	for (i = 0; i < size; i++)
		directory[i] = old[i & index->mask];
	spin_lock_bh(lock);
	index->directory = directory;
	index->mask = size - 1;
	spin_unlock_bh(lock);
	free_directory(old);
	return 0;
}

static size_t pages_for(unsigned int timers)
{
	return DIV_ROUND_UP((size_t)timers * BUCKETS_PER_TIMER, TWHEEL_INDEX_PER_PAGE);
}

/*
 * Makes the index big enough for @timers, which invalidates pointers to buckets and links. @lock
 * guards the chains and the directory.
 */
int twheel_index_reserve(struct twheel_index *index, unsigned int timers, spinlock_t *lock)
{
	while (index->pages.count < pages_for(timers)) {
		unsigned int entry = index->pages.count;
		struct twheel_timer **page;

		if ((!entry || entry > index->mask) &&
		    resize_directory(index, 2 * entry ?: 1, lock))
			return -ENOMEM;
		page = twheel_pages_add(&index->pages);
		if (!page)
			return -ENOMEM;
		spin_lock_bh(lock);
		if (entry)
			split_buckets(index->directory[entry], page,
				      (index->mask / 2 + 1) * TWHEEL_INDEX_PER_PAGE);
		index->directory[entry] = page;
		spin_unlock_bh(lock);
	}
	return 0;
}

static unsigned int chain_length(const struct twheel_timer *timer)
{
	unsigned int length = 0;

	for (; timer; timer = timer->next)
		length++;
	return length;
}

static bool merge_buckets(struct twheel_timer **low, struct twheel_timer **high)
{
	unsigned int total = 0;
	size_t i;

	for (i = 0; i < TWHEEL_INDEX_PER_PAGE; i++) {
		unsigned int length = high[i] ? chain_length(low[i]) + chain_length(high[i]) : 0;

		total += length;
		if (length > MAX_MERGED_CHAIN || total > MAX_MERGED_TIMERS)
			return false;
	}
	for (i = 0; i < TWHEEL_INDEX_PER_PAGE; i++) {
		struct twheel_timer **end = &low[i];

		while (high[i] && *end)
			end = &(*end)->next;
		if (high[i])
			*end = high[i];
	}
	return true;
}

/* Undoes twheel_index_reserve(), down to @timers, which is not 0. Returns whether it could. */
bool twheel_index_shrink(struct twheel_index *index, unsigned int timers, spinlock_t *lock)
{
	while (index->pages.count > pages_for(timers)) {
		unsigned int entry = index->pages.count - 1, half = index->mask / 2 + 1;
		bool merged;

		if (entry < half) {
			/* Without memory for a smaller directory, use half of the old one. */
			if (resize_directory(index, half, lock)) {
				spin_lock_bh(lock);
				index->mask = half - 1;
				spin_unlock_bh(lock);
			}
			continue;
		}
		spin_lock_bh(lock);
		merged = merge_buckets(index->directory[entry - half], index->directory[entry]);
		if (merged)
			index->directory[entry] = index->directory[entry - half];
		spin_unlock_bh(lock);
		if (!merged)
			return false;
		twheel_pages_trim(&index->pages, entry);
	}
	return true;
}

/* Frees the pages. Nobody may be looking up a timer. */
void twheel_index_clear(struct twheel_index *index)
{
	twheel_pages_trim(&index->pages, 0);
	free_directory(index->directory);
	index->directory = no_pages;
	index->mask = 0;
}

/* bitrev32() would depend on an option that a small kernel may lack. */
static u32 reverse_bits(u32 bits)
{
	bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
	bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
	return swab32((bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f));
}

/**
 * twheel_index_next() - take one step through the index
 * @index: the index
 * @cursor: 0 at first; the step advances it, in the end to TWHEEL_CURSOR_END
 *
 * Timers come by rank, which is their hash with its bits reversed. A bucket is then a range of
 * ranks at any size of the index, so neither resizing nor compaction disturbs a listing. Among
 * timers of one rank the cursor counts those that are left, since new ones go in front.
 *
 * Return: the next timer, or NULL if this step's bucket has no more.
 */
struct twheel_timer *twheel_index_next(const struct twheel_index *index, u64 *cursor)
{
	u64 secret = index->generation & CURSOR_SECRET_MASK;
	u64 from = *cursor >> CURSOR_SECRET_SHIFT == secret ? *cursor : 0;
	u32 start = from >> CURSOR_RANK_SHIFT, left = from & CURSOR_LEFT_MASK, equals = 0;
	u32 least = start | U32_MAX >> ilog2((index->mask + 1) * TWHEEL_INDEX_PER_PAGE);
	struct twheel_timer *timer, *first = NULL;

	for (timer = *twheel_index_bucket(index, reverse_bits(start)); timer; timer = timer->next) {
		u32 rank = reverse_bits(timer->hash);

		if (rank < start || rank > least)
			continue;
		if (rank < least || !first) {
			first = timer;
			least = rank;
			equals = 0;
		}
		equals++;
	}
	if (least != start || !left || left > equals)
		left = equals;
	for (timer = first; timer; timer = timer->next)
		if (timer->hash == first->hash && equals-- == left)
			break;

	if (left > 1)
		*cursor = (u64)least << CURSOR_RANK_SHIFT | (left - 1);
	else if (least < U32_MAX)
		*cursor = (u64)(least + 1) << CURSOR_RANK_SHIFT;
	else
		*cursor = TWHEEL_CURSOR_END;
	*cursor |= secret << CURSOR_SECRET_SHIFT;
	return timer;
}
