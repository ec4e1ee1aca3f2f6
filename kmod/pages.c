// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/pages.h"

#include <linux/sched.h>
#include <linux/slab.h>

#define LEAST_ROOM 8U

static bool resize_array(struct twheel_pages *pages, unsigned int room)
{
	void **page = kvmalloc_array(room, sizeof(*page), GFP_TWHEEL);

	if (!page)
		return false;
	if (pages->count)
		memcpy(page, pages->page, pages->count * sizeof(*page));
	kvfree(pages->page);
	pages->page = page;
	pages->room = room;
	return true;
}

/* Returns the new page, zeroed, or NULL. */
void *twheel_pages_add(struct twheel_pages *pages)
{
	void *page;

	if (pages->count == pages->room && !resize_array(pages, max(2 * pages->room, LEAST_ROOM)))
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
	} else if (count + LEAST_ROOM < pages->room / 4) {
		resize_array(pages, 2 * count);
	}
}
