// SPDX-License-Identifier: MIT
/* The commit, which either keeps or undoes every change in the journal. */
#include "internal.h"

#include <stdlib.h>

/* Creating a timer can fail, so it comes first, while the transaction can still be undone. */
static void create_timers(struct db *db, const struct change *changes, size_t count)
{
	int error;

	for (size_t i = 0; i < count; i++)
		if (!changes[i].before.has_timer)
			timer_update(db, changes[i].item);
	error = timer_flush(db);
	if (error)
		store_fail(db->store, "cannot set a timer: %s", twheel_strerror(error));
}

static void keep(struct db *db, const struct change *change)
{
	if (change->before.has_timer)
		timer_update(db, change->item);
	change->item->in_journal = false;
}

static void undo(struct db *db, const struct change *change)
{
	struct item *item = change->item;

	item_move(db, item, ITEM_GONE);
	/* This cancels any timer that create_timers() gave it. */
	if (!change->before.has_timer)
		timer_update(db, item);
	*item = change->before;
	item->state = ITEM_GONE;
	item_move(db, item, change->before.state);
}

const char *db_commit(struct db *db)
{
	const struct change *changes = (const void *)db->journal.data;
	size_t count = db->journal.size / sizeof(*changes);
	const char *failure;
	int error;

	create_timers(db, changes, count);
	queue_store_changes(db);
	failure = store_commit(db->store);
	for (size_t i = 0; i < count; i++) {
		if (failure)
			undo(db, &changes[i]);
		else
			keep(db, &changes[i]);
		if (changes[i].item->state == ITEM_GONE)
			item_free(changes[i].item);
	}
	error = timer_flush(db);
	if (error) {
		/* A timer's key may now be freed memory. A restart reloads from the store. */
		report("cannot change a timer: %s", twheel_strerror(error));
		_Exit(1);
	}
	totals_end_transaction(db, !failure);
	queue_end_transaction(db, !failure);
	schedule_end_transaction(db, !failure);
	backlog_end_transaction(db, !failure);
	buffer_clear(&db->journal);
	if (failure) {
		buffer_clear(&db->notices);
		db->drops = db->committed_drops;
		timer_note_failure(db);
	}
	db->committed_drops = db->drops;
	db->expiries = 0;
	return failure;
}
