// SPDX-License-Identifier: MIT
/* What the log says about the messages: how many were loaded, and how many are dropped. */
#include "internal.h"

static void count_schedules(void *total, struct queue *queue)
{
	*(size_t *)total += queue->schedules.count;
}

/* The URL is left out, since it may hold a password. */
void db_report_contents(struct db *db, const struct store_options *options)
{
	size_t schedules = 0;

	queue_for_each(db, count_schedules, &schedules);
	report("opened the %s '%s', and loaded %zu messages and %zu schedules in %zu queues, and %zu keys",
	       options->url ? "PostgreSQL store" : "SQLite store in",
	       options->url ? options->name : options->directory,
	       db->item_count - db->keys.count - schedules, schedules, db->queue_count,
	       db->keys.count);
}

void db_report_drops(struct db *db)
{
	const size_t *counts = db->drops.by_reason;

	if (!db->drops.total)
		return;
	report("dropped %zu messages for lack of a DEADLETTER queue (expired %zu, rejected %zu, attempts %zu, maxlen %zu), the last from queue '%s'",
	       db->drops.total, counts[REASON_EXPIRED], counts[REASON_REJECTED],
	       counts[REASON_ATTEMPTS], counts[REASON_MAXLEN], db->drops.last_queue);
	db->drops = (struct drops){};
	db->committed_drops = db->drops;
}
