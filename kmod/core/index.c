// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "index.h"

#include <linux/errno.h>
#include <linux/prefetch.h>
#include <linux/random.h>
#include <linux/slab.h>

/* Costs 16 bytes a timer, and spares most lookups a second cache miss. */
#define BUCKETS_PER_TIMER 2

/* In buckets. */
#define LOOK_AHEAD 24

/* An index without pages. It spares each lookup a test, and nothing is ever linked into it. */
static struct twheel_timer *no_timers[TWHEEL_INDEX_PER_PAGE];
static struct twheel_timer **no_pages[] = { no_timers };

void twheel_index_init(struct twheel_index *index)
{
	*index = (struct twheel_index){
		.secret = { get_random_u64() | 1, get_random_u64() | 1 },
		.directory = no_pages,
	};
}

/* Moves the timers whose hash has @bit from one bucket to another. */
static __always_inline void split_bucket(struct twheel_timer **from, struct twheel_timer **to,
					 u32 bit)
{
	struct twheel_timer *timer;

	while ((timer = *from)) {
		if (timer->hash & bit) {
			*from = timer->next;
			timer->next = *to;
			*to = timer;
		} else {
			from = &timer->next;
		}
	}
}

static void split_buckets(struct twheel_timer **low, struct twheel_timer **high, u32 bit)
{
	size_t i;

	for (i = 0; i < TWHEEL_INDEX_PER_PAGE - LOOK_AHEAD; i++) {
		prefetchw(low[i + LOOK_AHEAD]);
		split_bucket(&low[i], &high[i], bit);
	}
	for (; i < TWHEEL_INDEX_PER_PAGE; i++)
		split_bucket(&low[i], &high[i], bit);
}

static void free_directory(struct twheel_index *index)
{
	if (index->directory != no_pages)
		kvfree(index->directory);
}

/* Makes the directory twice as long, or for the first page one entry long. */
static int extend_directory(struct twheel_index *index)
{
	size_t size = 2 * index->pages.count ?: 1, i;
	struct twheel_timer ***directory = kvmalloc_array(size, sizeof(*directory), GFP_TWHEEL);

	if (!directory)
		return -ENOMEM;
	for (i = 0; i < size; i++)
		directory[i] = index->directory[i & index->mask];
	free_directory(index);
	index->directory = directory;
	index->mask = size - 1;
	return 0;
}

/* Makes the index big enough for @timers. Pointers to buckets and links do not survive it. */
int twheel_index_reserve(struct twheel_index *index, unsigned int timers)
{
	while (index->pages.count * TWHEEL_INDEX_PER_PAGE < (size_t)timers * BUCKETS_PER_TIMER) {
		unsigned int entry = index->pages.count;
		struct twheel_timer **page;

		if ((!entry || entry > index->mask) && extend_directory(index))
			return -ENOMEM;
		page = twheel_pages_add(&index->pages);
		if (!page)
			return -ENOMEM;
		if (entry)
			split_buckets(index->directory[entry], page,
				      (index->mask / 2 + 1) * TWHEEL_INDEX_PER_PAGE);
		index->directory[entry] = page;
	}
	return 0;
}

void twheel_index_clear(struct twheel_index *index)
{
	twheel_pages_free(&index->pages);
	free_directory(index);
	index->directory = no_pages;
	index->mask = 0;
}
