// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "index.h"

#include <linux/errno.h>
#include <linux/prefetch.h>
#include <linux/random.h>

/* Costs 16 bytes a timer, and spares most lookups a second cache miss. */
#define BUCKETS_PER_TIMER 2

void twheel_index_init(struct twheel_index *index)
{
	*index = (struct twheel_index){
		.seed = get_random_u64(),
		.multiplier = get_random_u64() | 1,
	};
}

/* Moves the timers whose hash has @bit from one page of buckets to another. */
static void split(struct twheel_timer **low, struct twheel_timer **high, u32 bit)
{
	unsigned int i;

	for (i = 0; i < TWHEEL_INDEX_PER_PAGE; i++)
		prefetchw(low[i]);
	for (i = 0; i < TWHEEL_INDEX_PER_PAGE; i++) {
		struct twheel_timer **link = &low[i], *timer;

		while ((timer = *link)) {
			if (timer->hash & bit) {
				*link = timer->next;
				timer->next = high[i];
				high[i] = timer;
			} else {
				link = &timer->next;
			}
		}
	}
}

/* Makes the index big enough for @timers. Pointers to buckets and links do not survive it. */
int twheel_index_reserve(struct twheel_index *index, unsigned int timers)
{
	while (index->buckets < timers * BUCKETS_PER_TIMER) {
		struct twheel_timer **page = twheel_pages_add(&index->pages);

		if (!page)
			return -ENOMEM;
		if (index->buckets) {
			u32 bit;

			if (index->buckets > index->mask)
				index->mask = 2 * index->mask + 1;
			bit = index->mask / 2 + 1;
			split(index->pages.page[(index->buckets - bit) / TWHEEL_INDEX_PER_PAGE],
			      page, bit);
		} else {
			index->mask = TWHEEL_INDEX_PER_PAGE - 1;
		}
		index->buckets += TWHEEL_INDEX_PER_PAGE;
	}
	return 0;
}

void twheel_index_clear(struct twheel_index *index)
{
	twheel_pages_free(&index->pages);
	index->buckets = 0;
}
