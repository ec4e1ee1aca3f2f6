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
	ADD_MESSAGES,
	ADD_WHOLE_MESSAGES,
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
	LOAD_MESSAGES,
	LOAD_KEYS,

	FIRST_CONTROL,
	BEGIN = FIRST_CONTROL,
	FENCE,
	BEAT,
	DO_NOT_WAIT,
	COMMIT,
	READ_STATUS,
	STATEMENT_COUNT,
};

/* Rows for one statement, as an array for each column. */
struct batch {
	size_t count, size;
	struct buffer columns[MAX_COLUMNS];
};

/* The rows that one statement last fetched. Those before @at are never used again. */
struct readahead {
	PGresult *rows;
	int at, hits;
	int64_t asked;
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
	size_t unanswered; /* bytes sent */
	struct batch batches[STATEMENT_COUNT];
	struct buffer expected; /* of struct expected_row */
	struct readahead readaheads[FIRST_CONTROL - FIRST_READ];
};

static inline struct postgres *postgres_of(struct store *store)
{
	return container_of(store, struct postgres, store);
}

/* Results are binary, and every integer is a bigint. NULL gives 0, or no bytes. */
static inline int64_t field_integer(const PGresult *rows, int row, int column)
{
	uint64_t value = 0;

	if (PQgetlength(rows, row, column) == sizeof(value))
		memcpy(&value, PQgetvalue(rows, row, column), sizeof(value));
	return be64toh(value);
}

static inline struct slice field_slice(const PGresult *rows, int row, int column)
{
	return (struct slice){ rows ? PQgetvalue(rows, row, column) : "",
			       PQgetlength(rows, row, column) };
}

/* link.c: a failure leaves its cause in pg->why */

bool link_check_url(const char *url);
bool link_connect(struct postgres *pg);

/* After link_connect() failed: whether the servers are only down, or have no primary yet. */
bool link_may_recover(struct postgres *pg);

/* Sets pg->why, and returns false. */
bool link_fail(struct postgres *pg, const char *why);

/* Takes the link for broken unless a call of libpq was @done. */
void link_check(struct postgres *pg, bool done);

/* Waits for all that was sent. Returns the last result, to be cleared, or NULL if any failed. */
PGresult *link_wait(struct postgres *pg);

/* Sends one statement and waits. Nothing that a client or a URL gave may be in @format's text. */
PGresult *link_ask(struct postgres *pg, const char *format, ...) __printf(2, 3);

/* Clears @result, and returns whether there was one. */
static inline bool succeeded(PGresult *result)
{
	PQclear(result);
	return result;
}

/* Clears @result, and returns its first field, or 0 if it has none. */
static inline int64_t integer_of(PGresult *result)
{
	int64_t value = PQntuples(result) ? field_integer(result, 0, 0) : 0;

	PQclear(result);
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

/* As link_wait(), for a leader: a failure fails the transaction, and a broken link loses the store. */
PGresult *statements_wait(struct postgres *pg);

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

/* For loading: steps to the next row, whose number is at least @number. At the end it has none. */
const struct readahead *readahead_seek(struct postgres *pg, enum statement which, int64_t number);

/* Steps to exactly that row. The transaction fails if it is missing. */
const struct readahead *readahead_read(struct postgres *pg, enum statement which, int64_t number);

void readahead_expect(struct store *store, int64_t number, size_t size);
void readahead_note_change(struct postgres *pg, enum statement which, int64_t number);
void readahead_end_transaction(struct postgres *pg);

static inline int64_t readahead_integer(const struct readahead *readahead, int column)
{
	return field_integer(readahead->rows, readahead->at, column);
}

static inline struct slice readahead_slice(const struct readahead *readahead, int column)
{
	return field_slice(readahead->rows, readahead->at, column);
}

/* rows.c */

extern const struct row_operations postgres_rows;

void rows_get_schedule(const struct readahead *readahead, struct schedule_row *row);

/* election.c: the first logs why it fails */

bool election_take_lock(struct postgres *pg);
bool election_write_token(struct postgres *pg);
void election_outwait_predecessor(struct postgres *pg);

void election_end_transaction(struct store *store);
void election_resign(struct postgres *pg);

/* schema.c */

/* Logs pg->why, and returns false. If waiting may help, the store is lost, and so opened again. */
bool schema_refuse(struct postgres *pg);

/* Creates or migrates the tables, writes the token, and reads meta. Logs why it fails. */
bool schema_open(struct postgres *pg);

#endif
