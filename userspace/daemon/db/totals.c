// SPDX-License-Identifier: MIT
/* The totals. They are kept only if metrics are served, and count only what has been committed. */
#include "internal.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

const struct lateness_bound lateness_bounds[LATENESS_BUCKETS] = {
	{ 0.001, "0.001" }, { 0.005, "0.005" },	  { 0.025, "0.025" }, { 0.1, "0.1" },
	{ 0.5, "0.5" },	    { 2.5, "2.5" },	  { 10, "10" },	      { 60, "60" },
	{ 600, "600" },	    { INFINITY, "+Inf" },
};

struct increment {
	struct queue *queue;
	enum total total;
	double lateness; /* in seconds, or negative unless this is a first delivery */
};

void totals_count(struct db *db, const struct item *message, enum total total)
{
	struct increment increment = { message->queue, total, -1 };

	if (!db->keeps_totals)
		return;
	if (total == TOTAL_DELIVERED && message->attempt == 1)
		increment.lateness = (double)MAX(0, db->now_ns - to_ns(message->due)) / TWHEEL_SEC;
	buffer_append(&db->increments, &increment, sizeof(increment));
}

static struct totals *totals_of(struct db *db, struct slice name)
{
	struct totals **found = tfind(&name, &db->totals_by_name, compare_names);
	struct totals *totals;

	if (!found && db->named_totals >= MAX_TOTALS) {
		name.size = 0;
		found = tfind(&name, &db->totals_by_name, compare_names);
	}
	if (found)
		return *found;
	totals = allocate(sizeof(*totals) + name.size);
	totals->name = (struct slice){ memcpy(totals + 1, name.data, name.size), name.size };
	totals->next = db->totals;
	if (!tsearch(totals, &db->totals_by_name, compare_names))
		out_of_memory();
	db->totals = totals;
	db->named_totals++;
	return totals;
}

static void apply(struct db *db, const struct increment *increment)
{
	struct queue *queue = increment->queue;

	if (!queue->totals)
		queue->totals = totals_of(db, queue->name);
	queue->totals->counts[increment->total]++;
	if (increment->lateness < 0)
		return;
	for (size_t i = 0; i < LATENESS_BUCKETS; i++)
		queue->totals->late[i] += increment->lateness <= lateness_bounds[i].seconds;
	queue->totals->lateness_sum += increment->lateness;
}

void totals_end_transaction(struct db *db, bool committed)
{
	const struct increment *increments = (const void *)db->increments.data;

	for (size_t i = 0; committed && i < db->increments.size / sizeof(*increments); i++)
		apply(db, &increments[i]);
	buffer_clear(&db->increments);
}

void totals_release(struct db *db)
{
	tdestroy(db->totals_by_name, free);
	buffer_release(&db->increments);
}
