// SPDX-License-Identifier: MIT
/* Each item's one timer, which follows from its state, and what happens when it expires. */
#include "internal.h"

#include <stdlib.h>

/*
 * Timers repeat until a commit cancels or replaces them. So an expiry whose transaction fails is
 * tried again, and a message never has to win back its timer under the user's limit.
 */
#define RETRY_NS TWHEEL_SEC

void db_read_clock(struct db *db)
{
	db->now_ns = twheel_now(CLOCK_REALTIME);
	db->now = db->now_ns / TWHEEL_MSEC;
}

int64_t db_after(const struct db *db, int64_t delay)
{
	return add_saturating(db->now + (delay && db->now_ns % TWHEEL_MSEC), delay);
}

static int64_t deadline_ns(const struct item *item)
{
	if (item->state == ITEM_GONE || (item->kind == ITEM_SCHEDULE && !item->cron))
		return TWHEEL_NEVER;
	if (item->kind == ITEM_KEY)
		return item->due ? to_ns(add_saturating(item->due, 1)) : TWHEEL_NEVER;
	if (item->state == ITEM_READY)
		return to_ns(add_saturating(message_last_moment(item), 1));
	return item->state == ITEM_LEASED ? item->lease_end_ns : to_ns(item->due);
}

bool timer_for(const struct item *item, struct twheel_op *op)
{
	int clock = item->state == ITEM_LEASED ? CLOCK_MONOTONIC : CLOCK_REALTIME;

	*op = twheel_op_arm_at((uintptr_t)item, 0, clock, deadline_ns(item));
	op->interval_ns = RETRY_NS;
	return op->time_ns != TWHEEL_NEVER;
}

int timer_flush(struct db *db)
{
	const struct twheel_op *ops = (const void *)db->timer_ops.data;
	size_t count = db->timer_ops.size / sizeof(*ops);
	int applied = 0;

	for (size_t done = 0; done < count && applied >= 0; done += applied)
		applied = twheel_apply_many(db->timers, ops + done,
					    MIN(count - done, TWHEEL_MAX_BATCH), NULL);
	buffer_clear(&db->timer_ops);
	return MIN(applied, 0);
}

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

/* A batch that failed comes back one to a transaction, so no expiry holds up another for long. */
void timer_note_failure(struct db *db)
{
	db->expiry_batch = MIN_EXPIRY_BATCH;
	if (db->expiries > 1)
		db->lone_expiries_until_ns = twheel_now(CLOCK_MONOTONIC) + 2 * RETRY_NS;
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
