/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An array that grows and shrinks by pages, so that no call stalls to copy it. */
#ifndef TWHEEL_PAGES_H
#define TWHEEL_PAGES_H

#include <linux/mm.h>

/* Fail rather than call the OOM killer, whose victim would lose all of its timers. */
#define GFP_TWHEEL (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct twheel_pages {
	void **page;
	unsigned int count;
	unsigned int capacity; /* entries in page[] */
};

void *twheel_pages_add(struct twheel_pages *pages);

/* Frees all but the first @count. */
void twheel_pages_trim(struct twheel_pages *pages, unsigned int count);

#endif
