/* SPDX-License-Identifier: MIT */
/*
 * The rules of queues, keys and schedules. This layer knows nothing of clients.
 *
 * Calls change memory and the store at once. db_commit() then either makes all of it durable and
 * sets the timers to match, or undoes all of it. Times are milliseconds unless named otherwise,
 * and "now" is the last db_read_clock().
 */
#ifndef TWHEELD_DB_H
#define TWHEELD_DB_H

#include "item.h"
#include "totals.h"

#include <twheel.h>

/* The budget of one step of work. Each changed item costs 1, plus 1 for each page of its data. */
#define STEP_WORK 256
#define WORK_PAGE_SIZE (4 * KIB)

#define MAX_SHARDS 16

/*
 * Until a queue is given a back-off, a message comes straight back from its first deliveries, in
 * case the failure was a passing one. After that it waits, so that it cannot block the queue.
 */
#define DEFAULT_IMMEDIATE_RETRIES 2
#define DEFAULT_BACKOFF_FIRST 100
#define DEFAULT_BACKOFF_MAX 60000

/* A client that is waiting for a message, or for a backlog to end. @serve must end the wait. */
struct waiter {
	TAILQ_ENTRY(waiter) link;
	struct queue *queue;
	void (*serve)(struct waiter *waiter);
};

TAILQ_HEAD(waiters, waiter);

/* Unfinished scans of all of a queue's items, each of which visits a few buckets in every step. */
struct sweeps {
	bool deaths; /* to find what is purged or out of attempts */
	bool timers; /* to apply a new TTL */
	bool schedules; /* to apply new zone rules, or a step of the clock */
	uint32_t message_cursor, schedule_cursor;
};

enum backlog_state {
	BACKLOG_NONE,
	BACKLOG_PENDING, /* its commands wait until the backlog is done */
	BACKLOG_STALLED, /* the store refuses the backlog, so commands do not wait for it */
};

/* A queue is freed at the end of a transaction, if it is then unused and has no waiters. */
struct queue {
	struct slice name; /* comes first, so that compare_names() works on a queue */
	struct index messages, schedules;
	struct heap heap; /* delayed and ready messages */
	struct heap dying;
	size_t counts[ITEM_STATE_COUNT]; /* messages in each state, except ITEM_GONE */
	size_t sources; /* the number of queues whose dead letters come here */
	struct queue *dead_letter; /* the queue that @row names, or NULL */
	struct queue_row row, committed_row; /* its settings, and its count of dropped messages */
	struct sweeps sweeps, committed_sweeps;

	enum backlog_state backlog_state;
	size_t backlogs; /* pending here, and in all queues whose dead letters can reach here */
	unsigned int isolated_budget; /* or 0; see catch_up_isolated() */
	unsigned int shard;
	struct totals *totals; /* or NULL, until there is something to count */

	struct waiters waiters; /* consumers that are blocked in DQ.TAKE */
	struct waiters watchers; /* clients whose commands wait for @backlogs to be 0 */

	TAILQ_ENTRY(queue) backlog_link, signaled_link;
	LIST_ENTRY(queue) touched_link, with_waiters_link;
	bool touched, signaled;
};

TAILQ_HEAD(queues, queue);

/*
 * A shard is one of several timer queues. Expired timers are read in order, so a large queue gets a
 * shard of its own, where its mass expiry does not delay other queues.
 */
struct timer_shard {
	struct twheel *timers;
	size_t queue_count;
	struct buffer ops; /* an array of struct twheel_op, which timer_flush() applies */
};

/* Messages that died with no dead-letter queue, and that the log has yet to mention. */
struct drops {
	size_t total, by_reason[REASON_COUNT];
	char last_queue[64];
};

struct db {
	struct store *store;
	const struct row_operations *rows; /* of the store */
	struct twheel *timers; /* the timer queue of shard 0, which small queues share */
	struct timer_shard shards[MAX_SHARDS];
	unsigned int shard_count, key_shard;
	int poll_fd; /* readable when it is time for db_expire() */
	int clock_fd; /* readable when the wall clock has been set */

	struct index keys;
	void *queues; /* for tsearch() */
	size_t queue_count, item_count;
	uint64_t expired_keys;
	struct drops drops, committed_drops;
	size_t subscription_count; /* each subscription adds to the work of a key's expiry */
	struct buffer loaded_receipts; /* an array of struct loaded_receipt */
	int64_t started_ns; /* CLOCK_MONOTONIC */
	int64_t now_ns, now;
	int64_t clock_offset_ns; /* the largest CLOCK_REALTIME - CLOCK_MONOTONIC so far */

	bool keeps_totals;
	struct totals *totals; /* a list */
	void *totals_by_name; /* for tsearch() */
	size_t named_totals;

	struct queues signaled; /* queues that may now have a message for a waiter */
	struct queues backlogged, stalled;
	LIST_HEAD(, queue) with_waiters;
	struct waiters watchers; /* clients that wait for every queue's backlog to end */

	uint64_t work; /* all the work since the start, in the units of STEP_WORK */
	int64_t budget; /* what is left of this step, for work that can be deferred */
	bool retrying; /* a failed command is running again, so backlogs must not write */

	/* These limit the retries after a commit fails. Instants are on CLOCK_MONOTONIC. */
	size_t expiry_batch;
	int64_t isolate_expiries_until_ns, stalled_ns;
	int64_t failure_period_end_ns;
	size_t failures_in_period;

	/* The state of the current transaction. */
	size_t expiries;
	bool catching_up, freed_space;
	struct queue *queue_to_stall; /* the queue that is to stall if the commit fails */
	struct buffer journal; /* an array of struct change */
	struct buffer new_crons, old_crons; /* a rollback frees the new, a commit the old */
	struct buffer increments; /* what a commit will add to the totals */
	struct buffer notices; /* the names of expired keys, each after its size */
	LIST_HEAD(, queue) touched;
};

/* Logs the cause if it fails. If the store is lost, the caller may only close the result. */
struct db *db_open(const struct store_options *options);
void db_close(struct db *db);
void db_read_clock(struct db *db);

/* Handles a batch of expired timers. Call it first in a transaction, or not at all. */
void db_expire(struct db *db);

/* Does one step of the queues' backlogs, round-robin. It needs a transaction of its own. */
void db_catch_up(struct db *db);

/* Retries the backlog of the queue that has been stalled longest. */
void db_retry_stalled(struct db *db);

/* Makes every schedule read its time zone's rules again. Commit after it. */
void db_review_schedules(struct db *db);

/* Reviews the schedules, and returns true, if the wall clock has been set back far. */
bool db_check_clock(struct db *db);

uint64_t db_count_timers(const struct db *db);

/* These log what was loaded, and what was dropped since the last call. Commit before either. */
void db_report_contents(struct db *db, const struct store_options *options);
void db_report_drops(struct db *db);

static inline void db_spend(struct db *db, size_t work)
{
	db->work += work;
	db->budget -= work;
}

/* Tells the store that the item's row is about to be read. */
static inline void item_expect(struct db *db, const struct item *item)
{
	if (db->store->is_remote)
		db->rows->expect(db->store, item->number, item->pages * WORK_PAGE_SIZE);
}

/* Deletes the item and its row. Outside db/, use it only for keys. */
void item_delete(struct db *db, struct item *item);

/* Returns NULL if it commits. Otherwise it undoes the transaction, and returns the cause. */
const char *db_commit(struct db *db);

/* Returns the instant that is @delay from now, rounded up so that nothing comes due early. */
int64_t db_after(const struct db *db, int64_t delay);

/* Queues */

/* Finds the queue or creates it. */
struct queue *queue_get(struct db *db, struct slice name);
bool queue_is_unused(const struct queue *queue);

/* Dying messages count as ready until their deaths are stored, except during a purge. */
size_t queue_count_ready(const struct queue *queue);

/* Returns how long the message at the head of the queue has been due, or 0. */
int64_t queue_oldest_age(const struct db *db, const struct queue *queue);

/* Visits the queues in the order of their names. */
void queue_for_each(struct db *db, void (*visit)(void *context, struct queue *queue),
		    void *context);

/* Returns false, and changes nothing, if the dead-letter queues would form a cycle. */
bool queue_configure(struct db *db, struct queue *queue, const struct queue_row *row);

/* Hides all messages from clients, and returns their number. The backlog then deletes them. */
size_t queue_purge(struct db *db, struct queue *queue);

void queue_reset_dropped(struct db *db, struct queue *queue);

void queue_wait(struct db *db, struct queue *queue, struct waiter *waiter);
void queue_stop_waiting(struct db *db, struct waiter *waiter);

/* Serves @watcher once no backlog affects @queue or, if that is NULL, any queue. */
void queue_watch(struct db *db, struct queue *queue, struct waiter *watcher);
void queue_stop_watching(struct db *db, struct waiter *watcher);

/* Hands messages to blocked consumers. If the budget runs out, the backlog serves the others. */
void queue_serve_waiters(struct db *db, struct queue *queue);

/* Serves the waiters of each signaled queue. If the budget runs out, queues stay signaled. */
void queue_serve_all_waiters(struct db *db);

/* After this, no waiter is served until its queue changes again. */
void queue_clear_all_signals(struct db *db);

/* Spends the budget on the queue's backlog. Call it after each command. */
void queue_catch_up(struct db *db, struct queue *queue);

/* Messages */

#define GENERATED_ID_SIZE 16
#define RECEIPT_SIZE 48

struct new_message {
	struct slice id; /* one is generated if this has no data */
	struct slice payload;
	int64_t due, ttl;
	char generated_id[GENERATED_ID_SIZE + 1];
};

/* A purged message is gone for every client, though the store may have yet to delete it. */
static inline bool message_is_purged(const struct item *message)
{
	return message->number < message->queue->row.purged_below;
}

/* If several dead letters share the id, this returns the oldest. */
struct item *message_find(struct db *db, struct queue *queue, struct slice id);

/* Replaces any message with the same id. */
void message_add(struct db *db, struct queue *queue, struct new_message *message);

/* Removes the messages with that id, and returns their number. */
size_t message_cancel(struct db *db, struct queue *queue, struct slice id);

/* Removes the messages with that id, and returns true, only if none of them was ever delivered. */
bool message_prevent(struct db *db, struct queue *queue, struct slice id);

/* Returns whether the budget covers removing all dead letters with that id, and charges it. */
bool message_can_cancel(struct db *db, struct queue *queue, struct slice id);

/* Removes all but one dead letter with that id, as far as the budget goes. Returns how many. */
size_t message_remove_duplicates(struct db *db, struct queue *queue, struct slice id);

/* Returns the next message to deliver. NULL means none, or that dead ones used up the budget. */
struct item *message_next(struct db *db, struct queue *queue);

/* Tells the store that the first @count due messages, READ_AHEAD at most, are about to be read. */
#define READ_AHEAD 1024
void message_read_ahead(struct db *db, const struct queue *queue, int64_t count);

/* With a @lease of 0 the message is deleted at once, so read its row beforehand. */
void message_deliver(struct db *db, struct item *message, int64_t lease);
void message_receipt(const struct db *db, const struct item *message,
		     char receipt[RECEIPT_SIZE + 1]);
void receipt_load(struct db *db, const struct message_row *row);

/* Returns NULL if the receipt is not valid, or no longer is. */
struct item *message_of_receipt(struct db *db, struct queue *queue, struct slice receipt);

void message_finish(struct db *db, struct item *message);
void message_lease(struct db *db, struct item *message, int64_t lease);

/* Ends the lease. With a negative @delay, the queue's back-off decides the wait. */
void message_put_back(struct db *db, struct item *message, int64_t delay);

/* Returns false, and changes nothing, unless the message is delayed or ready. */
bool message_reschedule(struct db *db, struct item *message, int64_t due);

/* Returns a dead letter to @source. Returns false, and does nothing, if its id is taken there. */
bool message_redrive(struct db *db, struct item *letter, struct queue *source);
void message_kill(struct db *db, struct item *message, enum reason reason);

/* Keys. An @expires of 0 means that the key never expires. */

struct item *key_find(struct db *db, struct slice name);
void key_set(struct db *db, struct slice name, struct slice value, int64_t expires);
void key_set_expiry(struct db *db, struct item *key, int64_t expires);

/* Calls @notice once for each key that has expired since the last call. Commit beforehand. */
void key_drain_notices(struct db *db, void (*notice)(void *context, struct slice name),
		       void *context);

/* Schedules */

/* Sets @row->next. Returns false, and sets @why, if the schedule is invalid or would never fire. */
bool schedule_add(struct db *db, struct queue *queue, struct schedule_row *row, char *why,
		  size_t why_size);
bool schedule_cancel(struct db *db, struct queue *queue, struct slice id);

#endif
