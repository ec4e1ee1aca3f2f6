/* SPDX-License-Identifier: MIT */
/* Declarations for this folder. Each file uses only those that are listed before it. */
#ifndef TWHEELD_DB_INTERNAL_H
#define TWHEELD_DB_INTERNAL_H

#include "db.h"

#define MIN_EXPIRY_BATCH 16

/* A purged message dies for this reason, which is never stored and makes no dead letter. */
#define REASON_PURGED REASON_COUNT

/* An item's address is the key of its timer. */
static inline struct item *item_of_key(uint64_t key)
{
	return (struct item *)(uintptr_t)key;
}

/* An entry of the journal: an item, and a copy of it from before the transaction. */
struct change {
	struct item *item;
	struct item before;
};

static inline int64_t to_ns(int64_t ms)
{
	return ms > TWHEEL_NEVER / TWHEEL_MSEC ? TWHEEL_NEVER : ms * TWHEEL_MSEC;
}

/* Compares queues or totals for tsearch(). Both structures begin with their names. */
static inline int compare_names(const void *a, const void *b)
{
	return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* queue.c */

/* Adds the queue to the transaction, whose end will store, restore or free it. */
void queue_touch(struct db *db, struct queue *queue);
void queue_note_change(struct db *db, struct queue *queue);
void queue_set_row(struct db *db, struct queue *queue, const struct queue_row *row);
void queue_set_backlog_state(struct db *db, struct queue *queue, enum backlog_state backlog_state);
bool queue_has_backlog(const struct queue *queue);
bool queue_is_overfull(const struct queue *queue);
void queue_signal(struct db *db, struct queue *queue);
void queue_clear_signal(struct db *db, struct queue *queue);
void queue_store_changes(struct db *db);
void queue_end_transaction(struct db *db, bool committed);
void queue_free(void *queue);

/* item.c */

struct digest db_digest(const struct db *db, struct slice id);
struct item *db_find(struct db *db, struct queue *queue, enum item_kind kind, struct slice id);

/* Returns a blank item in ITEM_GONE. It reuses @gone and its timer, unless @gone is NULL. */
struct item *item_new(struct item *gone, struct queue *queue, enum item_kind kind,
		      struct digest digest);
void item_set_size(struct item *item, struct slice name, struct slice content);

/* Saves the item in the journal, so the commit resets its timer. Call it before any change. */
void item_touch(struct db *db, struct item *item);

/* Touches the item, and moves it into the index, heap and count that @state calls for. */
void item_set_state(struct db *db, struct item *item, enum item_state state);

/* Does the same without the journal, for loading and undoing. */
void item_move(struct db *db, struct item *item, enum item_state state);

/* Returns the last millisecond of the message's TTL, or INT64_MAX if it has none. */
int64_t message_last_moment(const struct item *message);

/* timers.c */

/* Logs the cause if it fails. Call timer_close() even then. */
bool timer_open(struct db *db);
void timer_close(struct db *db);

/* Queues the operation, if any, that makes the item's timer match its state, and sets has_timer. */
void timer_update(struct db *db, struct item *item);

/* Applies the queued operations. Returns 0 or the first error. */
int timer_flush(struct db *db);

/* Makes the next batches of expiries smaller. Call it when a transaction has been undone. */
void timer_note_failure(struct db *db);

/* Returns whether the store seems full, so that expiries should avoid writes that can wait. */
bool timer_commits_keep_failing(const struct db *db);

/* totals.c */

/* Adds 1 to @total if the transaction commits. A first delivery also has its lateness counted. */
void totals_count(struct db *db, const struct item *message, enum total total);
void totals_end_transaction(struct db *db, bool committed);
void totals_release(struct db *db);

/* message.c, key.c and schedule.c */

enum item_state message_waiting_state(const struct db *db, const struct item *message);

/* Returns why the message must die, apart from its TTL, or 0 if it need not. */
unsigned int message_death_reason(const struct item *message);

/*
 * These are the two stages of a death. The first changes only memory, so that DQ.TAKE skips the
 * message even if the store is full.
 */
void message_mark_dying(struct db *db, struct item *message, unsigned int death_reason);
void message_store_death(struct db *db, struct item *dying);

/* Does what message_next() does, even if the queue is paused. */
struct item *message_first_due(struct db *db, struct queue *queue);
void message_timer_expired(struct db *db, struct item *message);

void key_timer_expired(struct db *db, struct item *key);

/* Returns NULL, and logs the cause, if the stored expression or zone is no longer valid. */
struct twheel_cron *schedule_parse_stored(const struct schedule_row *row);

/* Returns a stored schedule's next firing, given the present clock and time zone rules. */
int64_t schedule_replan(const struct db *db, const struct twheel_cron *cron,
			const struct schedule_row *row);
void schedule_review(struct db *db, struct item *schedule);
void schedule_timer_expired(struct db *db, struct item *schedule);
void schedule_end_transaction(struct db *db, bool committed);

/* backlog.c */

void backlog_end_transaction(struct db *db, bool committed);

#endif
