// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/host.h"

#include <linux/sched.h>
#include <linux/slab.h>

#define MIN_CAPACITY 8U

static bool resize_array(struct twheel_pages *pages, unsigned int capacity)
{
	void **page = kvmalloc_array(capacity, sizeof(*page), GFP_TWHEEL);

	if (!page)
		return false;
	if (pages->count)
		memcpy(page, pages->page, pages->count * sizeof(*page));
	kvfree(pages->page);
	pages->page = page;
	pages->capacity = capacity;
	return true;
}

/* Returns the new page, zeroed, or NULL. */
void *twheel_pages_add(struct twheel_pages *pages)
{
	void *page;

	if (pages->count == pages->capacity &&
	    !resize_array(pages, max(2 * pages->capacity, MIN_CAPACITY)))
		return NULL;
	page = (void *)get_zeroed_page(GFP_TWHEEL);
	if (page)
		pages->page[pages->count++] = page;
	return page;
}

void twheel_pages_trim(struct twheel_pages *pages, unsigned int count)
{
	while (pages->count > count) {
		free_page((unsigned long)pages->page[--pages->count]);
		cond_resched();
	}
	if (!count) {
		kvfree(pages->page);
		*pages = (struct twheel_pages){};
		cond_resched();
	} else if (count + MIN_CAPACITY < pages->capacity / 4) {
		resize_array(pages, 2 * count);
	}
}
