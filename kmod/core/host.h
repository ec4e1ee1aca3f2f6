/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the core needs from its host, which is either the module or libtwheel. */
#ifndef TWHEEL_CORE_HOST_H
#define TWHEEL_CORE_HOST_H

#include <linux/mm.h>

#include "clock.h"

/* Fail rather than call the OOM killer, whose victim would lose all of its timers. */
#define GFP_TWHEEL (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct twheel_cells;
struct twheel_queue;
struct twheel_user;
struct twheel_wheelset;

/* An array that grows and shrinks by pages, so that no call stalls to copy it. */
struct twheel_pages {
	void **page;
	unsigned int count;
	unsigned int capacity; /* entries in page[] */
};

void *twheel_pages_add(struct twheel_pages *pages);

/* Frees all but the first @count. */
void twheel_pages_trim(struct twheel_pages *pages, unsigned int count);

int twheel_cells_init(struct twheel_cells *cells, u32 count, struct twheel_user *user);
void twheel_cells_destroy(struct twheel_cells *cells);

/* These count what a user holds over all queues, in timers. A NULL user has no limit. */
unsigned int twheel_quota_charge(struct twheel_user *user, unsigned int least, unsigned int most);
void twheel_quota_refund(struct twheel_user *user, unsigned long timers);

/* Has the wheel run at its next tick, and sets wheelset->scheduled. Under the base's lock. */
void twheel_wheelset_schedule(struct twheel_wheelset *wheelset, enum twheel_clock clock);

/*
 * Puts the queue on a wheel set that suits it with one more timer, and sets wheelset_limit.
 * This and the next two are called under the mutex.
 */
int twheel_queue_place(struct twheel_queue *queue);

/* Takes the queue off its wheel set, drops any timers, and clears wheelset_limit. */
void twheel_queue_unplace(struct twheel_queue *queue);

/* Moves an empty queue, which is about to get a timer, to the caller's CPU. */
void twheel_queue_follow(struct twheel_queue *queue);

/* Brings nr_pollers up to date, and returns it. Never called in a process, which has no pollers. */
unsigned int twheel_queue_count_pollers(struct twheel_queue *queue);

extern struct workqueue_struct *twheel_shrink_workqueue, *twheel_wake_workqueue;

#endif
