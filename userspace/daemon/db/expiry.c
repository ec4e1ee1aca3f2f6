// SPDX-License-Identifier: MIT
/* What happens when timers expire. */
#include "internal.h"

#include <stdlib.h>

static struct item *item_of(const struct twheel_event *event)
{
	return (struct item *)(uintptr_t)event->key;
}

static int compare_events(const void *first, const void *second)
{
	const struct twheel_event *a = first, *b = second;

	if (a->deadline_ns != b->deadline_ns)
		return a->deadline_ns < b->deadline_ns ? -1 : 1;
	return item_of(a)->number < item_of(b)->number ? -1 : 1;
}

void db_expire(struct db *db)
{
	struct twheel_event events[MAX_EXPIRY_BATCH];
	bool alone = twheel_now(CLOCK_MONOTONIC) < db->lone_expiries_until_ns;
	int count = twheel_read(db->timers, events, alone ? 1 : db->expiry_batch, 0);

	if (count <= 0)
		return;
	db->expiries = count;
	/* After a failure, small batches fit what room is left on the disk. */
	db->expiry_batch = MIN(2 * db->expiry_batch, MAX_EXPIRY_BATCH);
	db_read_clock(db);
	/* A tick has no order, but dead letters and notices should. */
	qsort(events, count, sizeof(*events), compare_events);
	for (int i = 0; i < count; i++) {
		struct item *item = item_of(&events[i]);

		/* An earlier event changed it, so this one is stale and the commit sets another. */
		if (item->in_journal)
			continue;
		if (item->kind == ITEM_MESSAGE)
			message_timer_expired(db, item);
		else if (item->kind == ITEM_KEY)
			key_timer_expired(db, item);
		else
			schedule_timer_expired(db, item);
	}
	queue_trim_all(db);
}
