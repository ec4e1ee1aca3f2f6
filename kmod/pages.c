// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/pages.h"

#include <linux/sched.h>
#include <linux/slab.h>

static bool make_room(struct twheel_pages *pages)
{
	unsigned int room = max(2 * pages->room, 8U);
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

	if (pages->count == pages->room && !make_room(pages))
		return NULL;
	page = (void *)get_zeroed_page(GFP_TWHEEL);
	if (page)
		pages->page[pages->count++] = page;
	return page;
}

void twheel_pages_free(struct twheel_pages *pages)
{
	while (pages->count) {
		free_page((unsigned long)pages->page[--pages->count]);
		cond_resched();
	}
	kvfree(pages->page);
	*pages = (struct twheel_pages){};
}
