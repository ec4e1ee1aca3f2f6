/* SPDX-License-Identifier: MIT */
/* What the files behind db.h share. */
#ifndef TWHEELD_DB_INTERNAL_H
#define TWHEELD_DB_INTERNAL_H

#include "db.h"

#define MIN_EXPIRY_BATCH 16
#define MAX_EXPIRY_BATCH 1024

/* An entry of the journal. */
struct change {
	struct item *item;
	struct item before;
};

static inline int64_t to_ns(int64_t ms)
{
	return ms > TWHEEL_NEVER / TWHEEL_MSEC ? TWHEEL_NEVER : ms * TWHEEL_MSEC;
}

struct digest db_digest(const struct db *db, struct slice id);
struct item *db_find(struct db *db, struct queue *queue, enum item_kind kind, struct slice id);

/* Returns an item that is ITEM_GONE. */
struct item *item_new(struct queue *queue, enum item_kind kind, struct digest digest);
void item_free(struct item *item);

/* Call it before changing an item, and to have its timer set afresh. */
void item_touch(struct db *db, struct item *item);

/* Moves an item into the structures and counts of @state, and touches it. */
void item_set_state(struct db *db, struct item *item, enum item_state state);

/* The same without the journal, for loading and undoing. */
void item_move(struct db *db, struct item *item, enum item_state state);

/* Fills in the timer that an item should have. Returns false if that is none. */
bool timer_for(const struct item *item, struct twheel_op *op);

/* Applies and empties db->timer_ops. Returns 0 or the first error. */
int timer_flush(struct db *db);

/* Call it when a transaction has been undone. */
void timer_note_failure(struct db *db);

void queue_note_change(struct db *db, struct queue *queue);
void queue_set_policy(struct db *db, struct queue *queue, const struct policy *policy);
bool queue_is_overfull(const struct queue *queue);
void queue_unmark_overfull(struct queue *queue);
void queue_unstir(struct queue *queue);
void queue_store_changes(struct db *db);
void queue_end_transaction(struct db *db, bool committed);
void queue_free(void *queue);

/* The last moment of a message's TTL, or INT64_MAX. */
int64_t message_last_moment(const struct item *message);
enum item_state message_waiting_state(const struct db *db, const struct item *message);
void message_kill_all_out_of_attempts(struct db *db, struct queue *queue);
void message_timer_expired(struct db *db, struct item *message);

void key_timer_expired(struct db *db, struct item *key);

struct twheel_cron *schedule_parse(const struct schedule_row *row, char *why, size_t why_size);
void schedule_timer_expired(struct db *db, struct item *schedule);

#endif
