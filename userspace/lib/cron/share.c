// SPDX-License-Identifier: MIT
/*
 * Keeps one copy of each zone's rules, however many expressions use them. Copies are found by their
 * content and not by name, so a file that has changed is simply another zone.
 */

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "../fork.h"
#include "zone.h"

/* The global lock guards this list, and each zone's count of users. */
static struct zone zones;

static bool have_same_rules(const struct zone *a, const struct zone *b)
{
	size_t size = (const char *)&a->changes[a->count] - (const char *)&a->count;

	return a->count == b->count && !memcmp(&a->count, &b->count, size);
}

struct zone *twheel_zone_share(struct zone *new_zone)
{
	struct zone *shared;

	twheel_global_lock();
	shared = zones.next;
	while (shared && !have_same_rules(shared, new_zone))
		shared = shared->next;
	if (!shared) {
		shared = new_zone;
		insque(shared, &zones);
	}
	shared->users++;
	twheel_global_unlock();
	if (shared != new_zone)
		free(new_zone);
	return shared;
}

void twheel_zone_release(struct zone *zone)
{
	bool unused;

	if (!zone)
		return;
	twheel_global_lock();
	unused = !--zone->users;
	if (unused)
		remque(zone);
	twheel_global_unlock();
	if (unused)
		free(zone);
}
