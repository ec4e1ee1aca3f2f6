// SPDX-License-Identifier: MIT
/*
 * Keeps one copy of each zone's rules, however many expressions use them. Copies are found by their
 * content and not by name, so a file that has changed is simply another zone.
 */

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "../fork.h"
#include "zone.h"

/* The global lock guards this tree of zones, and each zone's count of users. */
static void *zones;

static int compare_zones(const void *left, const void *right)
{
	const struct zone *a = left, *b = right;

	if (a->count != b->count)
		return a->count < b->count ? -1 : 1;
	return memcmp(&a->count, &b->count,
		      (const char *)&a->changes[a->count] - (const char *)&a->count);
}

int twheel_zone_share(struct zone **zone, struct zone *new_zone)
{
	struct zone **node, *shared = NULL;

	twheel_global_lock();
	node = tsearch(new_zone, &zones, compare_zones);
	if (node) {
		shared = *node;
		shared->users++;
	}
	twheel_global_unlock();

	if (shared != new_zone)
		free(new_zone);
	*zone = shared;
	return shared ? 0 : -ENOMEM;
}

void twheel_zone_release(struct zone *zone)
{
	if (!zone)
		return;
	twheel_global_lock();
	if (!--zone->users) {
		tdelete(zone, &zones, compare_zones);
		free(zone);
	}
	twheel_global_unlock();
}
