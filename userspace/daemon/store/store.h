/* SPDX-License-Identifier: MIT */
/*
 * The store, in SQLite or PostgreSQL. Rows are found by number alone. Every other index is in
 * memory, so adding a message appends to one B-tree.
 *
 * The first write opens a transaction. After a failure, writes do nothing and reads give empty
 * rows until store_commit() reports it, so callers check in that one place.
 */
#ifndef TWHEELD_STORE_H
#define TWHEELD_STORE_H

#include "../base.h"

#define STORE_SECRET_SIZE 16
#define STORE_HEARTBEAT_MS 1000

/* An item is what a numbered row holds. Each kind has a table of its own. */
enum item_kind {
	ITEM_MESSAGE,
	ITEM_KEY,
	ITEM_SCHEDULE,
};

/* Why a message became a dead letter. These numbers are stored. */
enum reason {
	REASON_NONE,
	REASON_EXPIRED,
	REASON_REJECTED,
	REASON_ATTEMPTS,
	REASON_MAXLEN,
	REASON_COUNT,
};

/* Whether a message was delivered, if its attempts are 0. These numbers are stored. */
enum history {
	HISTORY_UNKNOWN, /* the row is from a format that did not record it */
	HISTORY_UNDELIVERED,
	HISTORY_DELIVERED,
};

/*
 * SQLite rewrites a whole row to change a column. So the bytes of a large message or key are a
 * "body": a row of another table that is written once, and keeps the number that it began with.
 */
static inline bool store_needs_body(struct slice name, struct slice content)
{
	return name.size + content.size > KIB;
}

/* In all rows, times are in Unix milliseconds, and a limit of 0 means no limit. */
struct message_row {
	int64_t number;
	struct slice queue, id, payload;
	int64_t due, ttl, attempt;
	int64_t lease, lease_end; /* the length and end; 0 unless a consumer holds a receipt */
	int64_t run; /* the store.run of its last delivery, or 0 */
	enum reason reason;
	enum history history;
	struct slice source, error; /* a dead letter's original queue; the last DQ.NACK's text */
};

struct key_row {
	int64_t number;
	struct slice name, value;
	int64_t expires;
};

struct schedule_row {
	int64_t number;
	struct slice queue, id, payload, expression, zone;
	int64_t next;
	int64_t planned; /* the time at which @next was computed */
	struct slice ran; /* the firings that must not be repeated, as text */
};

struct queue_row {
	struct slice name, dead_letter;
	int64_t ttl, max_length, max_attempts, dropped;
	int64_t backoff_first; /* 0, with a @backoff_max, for no back-off */
	int64_t backoff_max; /* 0 for the default back-off */
	int64_t paused;
	int64_t purged_below; /* messages with lower numbers are still to be deleted */
};

/* Receives the rows during a load. For a payload or a key's value, only the size may be set. */
struct store_visitor {
	void *context;
	void (*queue)(void *context, const struct queue_row *row);
	void (*message)(void *context, const struct message_row *row);
	void (*key)(void *context, const struct key_row *row);
	void (*schedule)(void *context, const struct schedule_row *row);
};

struct store_options {
	const char *directory; /* for SQLite */
	const char *url, *name; /* for PostgreSQL, unless @url is NULL */
	bool sync_each_commit;
	bool reopening; /* the store was lost; these options have worked, so failures are retried */

	/* If set, this is called when store_open() begins to wait to become the leader. */
	void (*standing_by)(void);
};

struct store;

/* Reading and writing rows, which each engine does in its own way. */
struct row_operations {
	/* What a read returns lasts until the next read or commit. */
	void (*read_message)(struct store *store, int64_t number, struct message_row *row);
	struct slice (*read_key_name)(struct store *store, int64_t number);
	struct slice (*read_key_value)(struct store *store, int64_t number);
	void (*read_schedule)(struct store *store, int64_t number, struct schedule_row *row);

	void (*add_message)(struct store *store, const struct message_row *row);

	/* A changed @attempt means a new delivery, so the row then records store.run too. */
	void (*lease_message)(struct store *store, int64_t number, int64_t attempt, int64_t lease,
			      int64_t lease_end);
	void (*return_message)(struct store *store, int64_t number, int64_t due, int64_t ttl,
			       enum history history);
	void (*set_error)(struct store *store, int64_t number, struct slice error);

	/* Sets the number, queue, due, reason, history and source of @to. The error stays. */
	void (*move_message)(struct store *store, int64_t number, const struct message_row *to);

	void (*add_key)(struct store *store, const struct key_row *row);
	void (*expire_key)(struct store *store, int64_t number, int64_t expires);

	void (*add_schedule)(struct store *store, const struct schedule_row *row);

	/* Uses the number, next, planned and ran of @row. */
	void (*advance_schedule)(struct store *store, const struct schedule_row *row);

	void (*delete_item)(struct store *store, enum item_kind kind, int64_t number,
			    bool has_body);

	void (*put_queue)(struct store *store, const struct queue_row *row);
	void (*delete_queue)(struct store *store, struct slice name);

	/* Only store_new_number() calls this. */
	void (*set_number_limit)(struct store *store, int64_t limit);

	/* Only a remote store has this. Call it for the rows that will be read next, in order. */
	void (*expect)(struct store *store, int64_t number, size_t rough_size);
};

struct engine {
	const struct row_operations *rows;

	/* Visits every row, and must precede all other use of the store. Logs why it fails. */
	bool (*load)(struct store *store, const struct store_visitor *visitor);

	/* For store_commit(). Commits, or rolls back if the transaction has failed or fails now. */
	void (*end_transaction)(struct store *store);
	void (*close)(struct store *store);
};

/* The first part of each engine's own state. The layers above the store only read it. */
struct store {
	const struct engine *engine;
	unsigned char secret[STORE_SECRET_SIZE]; /* random, and fixed for the life of the store */
	uint64_t commits, round_trips; /* so far; only the round trips of reads count */

	/*
	 * A random number from 1 to INT32_MAX, new at each start. A restored backup repeats row
	 * numbers and attempts, so ids and receipts include this.
	 */
	int64_t run;

	/* A remote store needs a store_commit() every STORE_HEARTBEAT_MS, even without changes. */
	bool is_remote;

	/* Every transaction now fails. Reply to nobody, close the store, and open it again. */
	bool lost;

	/* These are only for a local store. */
	int log_fd; /* syncing it makes every commit so far durable */
	int watch_fd; /* or -1; call store_check_files() when it is readable */

	/* The fields below are private to store/. Numbers below the stored limit may be in use. */
	int64_t next_number, number_limit;

	/* The transaction */
	bool writing, failed;
	int64_t new_number_limit;
	char error[256];
};

/* These log why they fail, and then have changed nothing. */
bool store_check_remote_options(const struct store_options *options);
bool store_repair(const struct store_options *options);
bool store_accept(const struct store_options *options);
bool store_back_up(const struct store_options *options, const char *target);
bool store_copy(const struct store_options *options); /* from the directory to the URL */
struct store *store_open(const struct store_options *options);

/* Ends the process if one of a local store's files is gone. Call it between transactions. */
void store_check_files(struct store *store);

/* Row numbers rise, and none that was committed is used again. */
int64_t store_new_number(struct store *store);

/* Fails the transaction, unless it has failed already. */
void store_fail(struct store *store, const char *format, ...) __printf(2, 3);

/*
 * Returns NULL, or why the transaction was rolled back. If the outcome is unknown, or the store no
 * longer belongs to this daemon, SQLite ends the process and PostgreSQL sets @store->lost. So call
 * this and check that before any reply leaves, even after mere reads.
 */
const char *store_commit(struct store *store);

#endif
