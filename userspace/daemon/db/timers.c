// SPDX-License-Identifier: MIT
/* Each item's one timer, which follows from its state. */
#include "internal.h"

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

/* A batch that failed comes back one to a transaction, so no expiry holds up another for long. */
void timer_note_failure(struct db *db)
{
	db->expiry_batch = MIN_EXPIRY_BATCH;
	if (db->expiries > 1)
		db->lone_expiries_until_ns = twheel_now(CLOCK_MONOTONIC) + 2 * RETRY_NS;
}
