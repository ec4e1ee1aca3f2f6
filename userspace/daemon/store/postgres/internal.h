/* SPDX-License-Identifier: MIT */
/*
 * The store in PostgreSQL. One session holds the store's lock and makes every write. Each source
 * file uses only the files whose functions are declared before its own below.
 */
#ifndef TWHEELD_POSTGRES_INTERNAL_H
#define TWHEELD_POSTGRES_INTERNAL_H

#include "../engine.h"

#include <endian.h>
#include <libpq-fe.h>
#include <twheel.h>

#define MAX_COLUMNS 14

/* A daemon does not lead if its clock is further than this from the database's. */
#define MAX_CLOCK_SKEW_MS 2000

/* The prepared statements. Pending writes are sent in this order; batch.c says why that is safe. */
enum statement {
	ADD_NEW_MESSAGES,
	ADD_MESSAGES,
	ADD_KEYS,
	ADD_SCHEDULES,

	FIRST_UPDATE,
	SET_NUMBER_LIMIT = FIRST_UPDATE,
	SET_SECRET,
	LEASE_MESSAGES,
	RETURN_MESSAGES,
	SET_ERRORS,
	MOVE_MESSAGES,
	EXPIRE_KEYS,
	ADVANCE_SCHEDULES,
	PUT_QUEUES,
	DELETE_QUEUES,

	FIRST_DELETE,
	DELETE_MESSAGES = FIRST_DELETE + ITEM_MESSAGE,
	DELETE_KEYS = FIRST_DELETE + ITEM_KEY,
	DELETE_SCHEDULES = FIRST_DELETE + ITEM_SCHEDULE,

	FIRST_READ,
	READ_MESSAGES = FIRST_READ,
	READ_KEY_NAMES,
	READ_KEY_VALUES,
	READ_SCHEDULES,
	LAST_READ = READ_SCHEDULES,

	LOAD_MESSAGES,
	LOAD_KEYS,
	BEGIN,
	FENCE,
	HEARTBEAT,
	MAKE_COMMIT_ASYNC,
	COMMIT,
	READ_STATUS,
	STATEMENT_COUNT,
};

/* The parameters for a statement's next run: one array for each column, in binary form. */
struct batch {
	size_t count, size; /* in rows, and in bytes */
	struct buffer columns[MAX_COLUMNS];
};

/* One row of a query's result. If the query failed, @result is NULL and every column is empty. */
struct row {
	PGresult *result;
	int index;
};

/* The rows that one read statement last fetched. Those before @current are never used again. */
struct readahead {
	struct row current;
	int hits; /* reads since the fetch */
	int64_t last_number; /* of the row that was read last */
	size_t next_expected; /* the index in pg->expected of the first row not yet fetched */
};

struct postgres {
	struct store store;
	struct store_options options;
	char schema[64];
	PGconn *connection;
	bool broken; /* the session cannot be used any more */
	bool behind_pooler; /* a pooler shares the session with other clients */
	bool needs_replica; /* this daemon may lead only while a replica is synchronous */
	char why[400]; /* the cause of the last failure */

	int64_t token; /* random, or 0 on a standby; the column meta.leader holds the leader's */
	bool copying, loaded;
	int64_t serve_from_ms; /* when the previous leader's lease has certainly ended */
	int64_t serve_until_ms; /* when this leader's lease ends, unless a heartbeat renews it */

	/* The transaction */
	bool begun;
	size_t bytes_in_flight; /* sent since the last wait */
	struct batch batches[STATEMENT_COUNT];
	struct buffer expected; /* of struct expected_row */
	struct readahead readaheads[LAST_READ - FIRST_READ + 1];
};

static inline struct postgres *postgres_of(struct store *store)
{
	return container_of(store, struct postgres, store);
}

static inline bool row_exists(struct row row)
{
	return row.index < PQntuples(row.result);
}

/* Results are binary, and every integer is a bigint. NULL gives 0, or no bytes. */
static inline int64_t row_integer(struct row row, int column)
{
	uint64_t value = 0;

	if (PQgetlength(row.result, row.index, column) == sizeof(value))
		memcpy(&value, PQgetvalue(row.result, row.index, column), sizeof(value));
	return be64toh(value);
}

static inline struct slice row_slice(struct row row, int column)
{
	return (struct slice){ row.result ? PQgetvalue(row.result, row.index, column) : "",
			       PQgetlength(row.result, row.index, column) };
}

/* A read leaves out the last column of a large row that it was not asked for. */
static inline bool row_is_complete(struct row row)
{
	return !PQgetisnull(row.result, row.index, PQnfields(row.result) - 1);
}

/* session.c: a failure leaves its cause in pg->why */

bool session_check_url(const char *url); /* logs why it fails */
bool session_open(struct postgres *pg);

/* After session_open() failed, tells whether the servers are only down or have no primary yet. */
bool session_may_recover(struct postgres *pg);

/* Sets pg->why, and returns false. */
bool session_fail(struct postgres *pg, const char *why);

/* Marks the session as broken unless @ok, which is the outcome of a call to libpq. */
void session_check(struct postgres *pg, bool ok);

/*
 * Waits for every statement that was sent. Returns the first row of the last result, which the
 * caller must free. That result is NULL if any of the statements failed.
 */
struct row session_wait(struct postgres *pg);

/* Sends one statement and waits. Nothing is quoted, so never pass text from a client or a URL. */
struct row session_query(struct postgres *pg, const char *format, ...) __printf(2, 3);

/* Frees the row's result, and returns whether its query succeeded. */
static inline bool succeeded(struct row row)
{
	PQclear(row.result);
	return row.result;
}

/* Frees the row's result, and returns the first column, or 0 if there is no row. */
static inline int64_t take_integer(struct row row)
{
	int64_t value = row_exists(row) ? row_integer(row, 0) : 0;

	PQclear(row.result);
	return value;
}

static inline int64_t clock_ms(clockid_t clock)
{
	return twheel_now(clock) / TWHEEL_MSEC;
}

/* statements.c */

struct statement_text {
	const char *sql;
	char types[MAX_COLUMNS + 1]; /* each parameter is an array: 'i' of bigint, 'b' of bytea */
};

extern const struct statement_text statement_texts[STATEMENT_COUNT];

bool statements_prepare(struct postgres *pg);

/* Queues the statement with its batch, unless the transaction has failed. Empties the batch. */
void statement_send(struct postgres *pg, enum statement which);

/* Like session_wait(), but an error fails the transaction, and a broken session loses the store. */
struct row statements_wait(struct postgres *pg);

/* Logs pg->why, and makes every transaction fail from now on. */
void statements_lose_store(struct postgres *pg);

/* batch.c */

union value {
	int64_t integer;
	struct slice bytes;
};

#define VALUES(...) ((const union value[]){ __VA_ARGS__ })

/* Appends one value to each of the statement's arrays. */
void batch_append(struct postgres *pg, enum statement which, const union value *values);

/* Opens the transaction and checks the leader's token, unless that is done already. */
void batch_begin(struct postgres *pg);

/* Adds a pending write of one row. */
void batch_add(struct postgres *pg, enum statement which, const union value *values);

/* Sends the pending writes, or drops them if the transaction has failed. */
void batch_send_all(struct postgres *pg);

/* Does the same if a read could see them. No read asks for a deleted row, or for a lease. */
void batch_send_visible(struct postgres *pg);

/* readahead.c */

/* The row lasts until the next read or commit. If it is missing, the transaction fails. */
struct row readahead_read(struct postgres *pg, enum statement which, int64_t number);

void readahead_expect(struct store *store, int64_t number, size_t size);

/* Call this when a write changes a column that statement @which reads. */
void readahead_note_change(struct postgres *pg, enum statement which, int64_t number);
void readahead_end_transaction(struct postgres *pg);

/* rows.c */

extern const struct row_operations postgres_rows;

void rows_get_schedule(struct row found, struct schedule_row *row);

/* election.c */

/* Stands by until this daemon holds the lock. Logs why it fails. */
bool election_take_lock(struct postgres *pg);
bool election_write_token(struct postgres *pg);
void election_wait_for_predecessor(struct postgres *pg);

void election_end_transaction(struct store *store);
void election_resign(struct postgres *pg);

/* schema.c */

/* Logs pg->why and returns false. If a retry may help, it also marks the store as lost. */
bool schema_fail_to_open(struct postgres *pg);

/* Creates or migrates the tables, writes the token, and reads meta. Logs why it fails. */
bool schema_open(struct postgres *pg);

#endif
