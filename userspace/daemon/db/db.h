/* SPDX-License-Identifier: MIT */
/*
 * The rules of queues, keys and schedules, with no socket in sight.
 *
 * Calls change memory and the store at once. db_commit() then either makes all of it durable and
 * sets the timers to match, or undoes all of it. Times are milliseconds unless named otherwise,
 * and "now" is the last db_read_clock().
 */
#ifndef TWHEELD_DB_H
#define TWHEELD_DB_H

#include "item.h"
#include "../store/store.h"

#include <twheel.h>

/* A limit of 0 is none. */
struct policy {
	int64_t ttl, max_length, max_attempts;
	struct queue *dead_letter;
};

/* A consumer that waits. @serve must call queue_stop_waiting(). */
struct waiter {
	TAILQ_ENTRY(waiter) link;
	struct queue *queue;
	void (*serve)(struct waiter *waiter);
};

/* Lasts while anything refers to it, and at least until the transaction ends. */
struct queue {
	struct slice name; /* first, so that a name can be looked up as if it were a queue */
	struct heap heap; /* delayed and ready messages */
	size_t delayed, ready, leased, schedules;
	size_t sources; /* queues whose dead letters come here */
	struct policy policy, committed_policy;
	int64_t dropped, committed_dropped;

	TAILQ_HEAD(, waiter) waiters;
	LIST_ENTRY(queue) used_link, stirred_link, overfull_link;
	bool used, stirred, overfull;
};

struct db {
	struct store *store;
	struct twheel *timers;
	struct index index;
	void *queues; /* for tsearch() */
	size_t queue_count, key_count;
	uint64_t expired_keys;
	uint64_t id_offset; /* of generated ids */
	int64_t started_ns; /* CLOCK_MONOTONIC */
	int64_t now_ns, now;
	size_t expiry_batch;
	int64_t lone_expiries_until_ns; /* CLOCK_MONOTONIC */
	LIST_HEAD(, queue) stirred; /* whose waiters may have something to take */

	/* The transaction */
	size_t expiries;
	struct buffer journal; /* of struct change */
	struct buffer timer_ops; /* of struct twheel_op */
	struct buffer notices; /* names of expired keys, each after its size */
	LIST_HEAD(, queue) used, overfull;
};

/* Logs why it fails. */
struct db *db_open(const struct store_options *options);
void db_close(struct db *db);
void db_read_clock(struct db *db);

/* Handles a batch of expired timers. Call it first in a transaction, or not at all. */
void db_expire(struct db *db);

/* Returns NULL, or why everything since the last commit was undone. */
const char *db_commit(struct db *db);

/* The instant @delay from now, rounded so that it is never early. */
int64_t db_after(const struct db *db, int64_t delay);

/* Queues */

/* Finds the queue or creates it. */
struct queue *queue_get(struct db *db, struct slice name);
bool queue_is_blank(const struct queue *queue);

/* In order of name. */
void queue_for_each(struct db *db, void (*visit)(void *context, struct queue *queue),
		    void *context);

/* Returns false, and changes nothing, if the dead-letter queues would form a cycle. */
bool queue_configure(struct db *db, struct queue *queue, const struct policy *policy);

void queue_reset_dropped(struct db *db, struct queue *queue);

void queue_wait(struct queue *queue, struct waiter *waiter);
void queue_stop_waiting(struct db *db, struct waiter *waiter);
void queue_serve_waiters(struct db *db, struct queue *queue);
void queue_serve_all_waiters(struct db *db);

/* Has no waiter looked at until its queue changes again. */
void queue_unstir_all(struct db *db);

/* Enforces MAXLEN. Call it after each command. */
void queue_trim_all(struct db *db);

/* Messages */

#define GENERATED_ID_SIZE 16
#define RECEIPT_SIZE 48

struct new_message {
	struct slice id; /* one is generated if this has no data */
	struct slice payload;
	int64_t due, ttl;
	char generated_id[GENERATED_ID_SIZE + 1];
};

struct item *message_find(struct db *db, struct queue *queue, struct slice id);

/* Replaces any message with the same id. */
void message_add(struct db *db, struct queue *queue, struct new_message *message);

/* Returns how many messages had that id. */
size_t message_cancel(struct db *db, struct queue *queue, struct slice id);

/* The message to be taken next, or NULL if none is due. */
struct item *message_next(struct db *db, struct queue *queue);

/* With a @lease of 0 the message is finished at once. Read its row first. */
void message_deliver(struct db *db, struct item *message, int64_t lease);
void message_receipt(const struct item *message, char receipt[RECEIPT_SIZE + 1]);

/* NULL if the receipt is void. */
struct item *message_of_receipt(struct db *db, struct queue *queue, struct slice receipt);

void message_finish(struct db *db, struct item *message);
void message_lease(struct db *db, struct item *message, int64_t lease);
void message_put_back(struct db *db, struct item *message, int64_t delay);
void message_kill(struct db *db, struct item *message, enum reason reason);

/* Keys: an @expires of 0 is never */

struct item *key_find(struct db *db, struct slice name);
void key_set(struct db *db, struct slice name, struct slice value, int64_t expires);
void key_set_expiry(struct db *db, struct item *key, int64_t expires);
void key_delete(struct db *db, struct item *key);

/* Passes on and forgets the names of keys that have expired. Call it after a commit. */
void key_drain_notices(struct db *db, void (*notice)(void *context, struct slice name),
		       void *context);

/* Schedules */

/* Sets @row->next. Returns false, and says @why, for one that is wrong or would never fire. */
bool schedule_add(struct db *db, struct queue *queue, struct schedule_row *row, char *why,
		  size_t why_size);
bool schedule_cancel(struct db *db, struct queue *queue, struct slice id);

#endif
