/* SPDX-License-Identifier: MIT */
/*
 * The store in PostgreSQL. One connection holds the store's lock and makes every write. Each file
 * uses only those that come before it here.
 */
#ifndef TWHEELD_POSTGRES_INTERNAL_H
#define TWHEELD_POSTGRES_INTERNAL_H

#include "../engine.h"

#include <endian.h>
#include <libpq-fe.h>
#include <twheel.h>

#define MAX_COLUMNS 14

/* How far a leader's clock may be from the database's */
#define MAX_CLOCK_SKEW_MS 2000

/* Held writes are sent in this order, which is one that no row can tell from the true one. */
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
	DELETE_MESSAGES = FIRST_DELETE,
	DELETE_KEYS,
	DELETE_SCHEDULES,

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

/* Rows for one statement, as an array for each column. */
struct batch {
	size_t count, size;
	struct buffer columns[MAX_COLUMNS];
};

/* One row of a query's result. If the query failed, @result is NULL and every column is empty. */
struct row {
	PGresult *result;
	int index;
};

/* The rows that one statement last fetched. Those before @current are never used again. */
struct readahead {
	struct row current;
	int hits;
	int64_t last_number;
	size_t next_expected; /* the first of the expected rows that it has not fetched */
};

struct postgres {
	struct store store;
	struct store_options options;
	char schema[64];
	PGconn *connection;
	bool broken;
	bool behind_pooler; /* of the kind that shares sessions */
	bool needs_replica; /* a synchronous one, in order to lead */
	char why[400]; /* of the last failure */

	int64_t token; /* random; the column meta.leader holds it while this daemon leads */
	bool copying, loaded;
	int64_t serve_from_ms; /* when the last leader can no longer be serving */
	int64_t serve_until_ms; /* after this, no reply may leave before another heartbeat */

	/* The transaction */
	bool begun;
	size_t bytes_in_flight; /* bytes sent */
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

bool session_check_url(const char *url);
bool session_open(struct postgres *pg);

/* After session_open() failed: whether the servers are only down, or have no primary yet. */
bool session_may_recover(struct postgres *pg);

/* Sets pg->why, and returns false. */
bool session_fail(struct postgres *pg, const char *why);

/* Takes the link for broken unless a call of libpq was @done. */
void session_check(struct postgres *pg, bool done);

/* Waits for all that was sent. Returns the first row of the last result, to be freed. */
struct row session_wait(struct postgres *pg);

/* Sends one statement and waits. Nothing that a client or a URL gave may be in @format's text. */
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

/* As session_wait(), for a leader: a failure fails the transaction, and a broken link loses the store. */
struct row statements_wait(struct postgres *pg);

/* Logs pg->why, and has every transaction fail from now on. */
void statements_lose_store(struct postgres *pg);

/* batch.c */

union value {
	int64_t integer;
	struct slice bytes;
};

#define VALUES(...) ((const union value[]){ __VA_ARGS__ })

/* Appends one value to each of the statement's arrays. */
void batch_append(struct postgres *pg, enum statement which, const union value *values);

void batch_begin(struct postgres *pg);
void batch_add(struct postgres *pg, enum statement which, const union value *values);

/* Sends what is held, or drops it if the transaction has failed. */
void batch_send_all(struct postgres *pg);

/* The same, unless no read could tell: none asks for a deleted row, or for a lease. */
void batch_send_visible(struct postgres *pg);

/* readahead.c */

/* Steps to exactly that row. The transaction fails if it is missing. */
struct row readahead_read(struct postgres *pg, enum statement which, int64_t number);

void readahead_expect(struct store *store, int64_t number, size_t size);
void readahead_note_change(struct postgres *pg, enum statement which, int64_t number);
void readahead_end_transaction(struct postgres *pg);

/* rows.c */

extern const struct row_operations postgres_rows;

void rows_get_schedule(struct row found, struct schedule_row *row);

/* election.c: the first logs why it fails */

bool election_take_lock(struct postgres *pg);
bool election_write_token(struct postgres *pg);
void election_wait_for_predecessor(struct postgres *pg);

void election_end_transaction(struct store *store);
void election_resign(struct postgres *pg);

/* schema.c */

/* Logs pg->why, and returns false. If waiting may help, the store is lost, and so opened again. */
bool schema_fail_to_open(struct postgres *pg);

/* Creates or migrates the tables, writes the token, and reads meta. Logs why it fails. */
bool schema_open(struct postgres *pg);

#endif
