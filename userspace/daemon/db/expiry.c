// SPDX-License-Identifier: MIT
/* What happens when timers expire, and when the clock is set back. */
#include "internal.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../../lib/cron/history.h"

static int compare_events(const void *first, const void *second)
{
	const struct twheel_event *a = first, *b = second;

	if (a->deadline_ns != b->deadline_ns)
		return a->deadline_ns < b->deadline_ns ? -1 : 1;
	return item_of_key(a->key)->number < item_of_key(b->key)->number ? -1 : 1;
}

static void expire(struct db *db, struct item *item)
{
	uint64_t before = db->work;

	/* An earlier event changed the item, so this one is stale. The commit resets the timer. */
	if (item->in_journal)
		return;
	if (db->budget <= 0) {
		item_touch(db, item); /* the commit resets its timer, which expires at once */
	} else if (item->kind == ITEM_MESSAGE) {
		message_timer_expired(db, item);
	} else if (item->kind == ITEM_KEY) {
		key_timer_expired(db, item);
		db->budget -= db->work - before;
	} else if (!timer_commits_keep_failing(db)) {
		schedule_timer_expired(db, item);
		db->budget -= db->work - before;
	}
}

/* Returns whether the shard may have more expired timers. */
static bool expire_shard(struct db *db, const struct timer_shard *shard, int share)
{
	struct twheel_event events[STEP_WORK];
	int count = twheel_read(shard->timers, events, share, 0);

	if (count <= 0)
		return false;
	db->expiries += count;
	db->budget = share;
	db_read_clock(db);
	/* Timers of one tick come in any order, but dead letters and notices should be sorted. */
	qsort(events, count, sizeof(*events), compare_events);
	for (int i = 0; i < count; i++)
		if (item_of_key(events[i].key)->kind != ITEM_MESSAGE)
			item_expect(db, item_of_key(events[i].key));
	for (int i = 0; i < count; i++)
		expire(db, item_of_key(events[i].key));
	return count == share || db->budget <= 0;
}

/* While expired timers pile up, this finds due messages for blocked consumers by the clock. */
static void signal_due_queues(struct db *db)
{
	struct queue *queue;

	LIST_FOREACH(queue, &db->with_waiters, with_waiters_link)
		if (queue->heap.count && heap_first(&queue->heap)->due <= db->now)
			queue_signal(db, queue);
}

void db_expire(struct db *db)
{
	bool isolated = twheel_now(CLOCK_MONOTONIC) < db->isolate_expiries_until_ns &&
			!timer_commits_keep_failing(db);
	struct epoll_event ready[MAX_SHARDS + 1];
	/* epoll moves a shard that stays ready to the end of its list: this is round-robin. */
	int count = epoll_wait(db->poll_fd, ready, isolated ? 1 : ARRAY_SIZE(ready), 0);
	bool lagging = false;
	uint64_t expirations;

	for (int i = 0; i < count; i++) {
		if (ready[i].data.u32 < MAX_SHARDS)
			lagging |= expire_shard(db, &db->shards[ready[i].data.u32],
						isolated ? 1 : MAX(1, db->expiry_batch / count));
		else if (read(db->clock_fd, &expirations, sizeof(expirations)) < 0)
			continue; /* ECANCELED: the clock was set; see db_check_clock() */
	}
	/* Batches are small after a failure, to fit a nearly full disk, and then grow again. */
	db->expiry_batch = MIN(2 * db->expiry_batch, STEP_WORK);
	if (lagging)
		signal_due_queues(db);
}

bool db_check_clock(struct db *db)
{
	int64_t offset_ns = twheel_now(CLOCK_REALTIME) - twheel_now(CLOCK_MONOTONIC);

	if (!cron_clock_went_back(&db->clock_offset_ns, offset_ns))
		return false;
	report("the clock was set back by %lld s: schedules resume from the present",
	       (db->clock_offset_ns - offset_ns + TWHEEL_SEC / 2) / TWHEEL_SEC);
	db->clock_offset_ns = offset_ns;
	db_review_schedules(db);
	return true;
}
