// SPDX-License-Identifier: MIT
/*
 * Keeps one copy of each zone's rules, however many expressions use them. Copies are found by their
 * content and not by name, so a file that has changed is simply another zone.
 */

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "zone.h"

/* This lock guards the tree of zones, and each zone's count of users. */
static pthread_mutex_t zones_lock = PTHREAD_MUTEX_INITIALIZER;
static void *zones;

static void lock_zones(void)
{
	pthread_mutex_lock(&zones_lock);
}

static void unlock_zones(void)
{
	pthread_mutex_unlock(&zones_lock);
}

/* Without this, a child of fork() could inherit the lock from a thread that it does not have. */
static void register_fork_handlers(void)
{
	pthread_atfork(lock_zones, unlock_zones, unlock_zones);
}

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
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct zone **node, *shared = NULL;

	pthread_once(&once, register_fork_handlers);
	lock_zones();
	node = tsearch(new_zone, &zones, compare_zones);
	if (node) {
		shared = *node;
		shared->users++;
	}
	unlock_zones();

	if (shared != new_zone)
		free(new_zone);
	*zone = shared;
	return shared ? 0 : -ENOMEM;
}

void twheel_zone_release(struct zone *zone)
{
	if (!zone)
		return;
	lock_zones();
	if (!--zone->users) {
		tdelete(zone, &zones, compare_zones);
		free(zone);
	}
	unlock_zones();
}
