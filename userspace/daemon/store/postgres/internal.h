/* SPDX-License-Identifier: MIT */
/*
 * The store in PostgreSQL. One connection holds the store's lock and makes every write, so a daemon
 * that has lost the lock cannot write. Each file uses only those that come before it here.
 */
#ifndef TWHEELD_POSTGRES_INTERNAL_H
#define TWHEELD_POSTGRES_INTERNAL_H

#include "../engine.h"

#include <endian.h>
#include <libpq-fe.h>

#define MAX_COLUMNS 14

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
	READ_EXPECTED,
	READ_KEY_NAMES,
	READ_KEY_VALUES,
	READ_SCHEDULES,
	LOAD_MESSAGES,
	LOAD_KEYS,

	FIRST_CONTROL,
	BEGIN = FIRST_CONTROL,
	BEAT,
	DO_NOT_WAIT,
	COMMIT,
	ROLLBACK,
	STATEMENT_COUNT,
};

/* Rows for one statement, as an array for each column. */
struct batch {
	size_t count, size;
	struct buffer columns[MAX_COLUMNS];
};

/* The row that was last asked for, and some that follow it. */
struct readahead {
	PGresult *rows;
	int at, hits;
	int64_t asked;
	int64_t stale_below; /* rows with lower numbers may have changed */
};

struct postgres {
	struct store store;
	struct store_options options;
	char schema[64];
	PGconn *connection;
	int patience_ms; /* with a server that says nothing */
	bool broken;
	char why[400]; /* of the last failure */

	bool loaded;
	int64_t beat_ms; /* before the last heartbeat that was committed */
	int64_t serve_from_ms; /* when the last leader can no longer be serving */

	/* The transaction */
	bool begun;
	size_t unanswered; /* bytes sent */
	enum statement held_update; /* the last kind */
	struct batch batches[FIRST_READ];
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

/* statements.c */

struct statement_text {
	const char *sql;
	const char *types; /* of a write's columns: 'i' for an integer, 'b' for bytes */
};

extern const struct statement_text statement_texts[STATEMENT_COUNT];

bool statements_prepare(struct postgres *pg);
void statement_send(struct postgres *pg, enum statement which, int count, const char *const *values,
		    const int *sizes);

/* As link_wait(), for a leader: fails the transaction, or ends the process if the link is lost. */
PGresult *statements_wait(struct postgres *pg);

/* batch.c */

union value {
	int64_t integer;
	struct slice bytes;
};

/* Appends the binary form of an array of these. */
void batch_encode(struct buffer *array, const int64_t *integers, size_t count);

void batch_begin(struct postgres *pg);
void batch_add(struct postgres *pg, enum statement which, const union value *values);

/* Sends what is held, or drops it if the transaction has failed. */
void batch_send_all(struct postgres *pg);

/* The same, unless no read could tell: none asks for a deleted row, or for a lease. */
void batch_send_visible(struct postgres *pg);

/* readahead.c */

/* Returns a read-ahead buffer that is at the first row numbered @number or higher, or one with no rows. */
const struct readahead *readahead_seek(struct postgres *pg, enum statement which, int64_t number);

/* The same for exactly that row. The transaction fails if it is missing. */
const struct readahead *readahead_read(struct postgres *pg, enum statement which, int64_t number);

/* Reads these messages at once, unless they are in an order that is read ahead anyway. */
void readahead_expect(struct postgres *pg, const int64_t *numbers, size_t count);

/* Returns a read-ahead buffer that is at that message, if it was expected, or NULL. */
const struct readahead *readahead_find_expected(struct postgres *pg, int64_t number);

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

bool election_take_lock(struct postgres *pg, bool wait);

/* A daemon that did not resign may go on serving for a moment after it has lost the lock. */
void election_note_predecessor(struct postgres *pg);
void election_outwait_predecessor(struct postgres *pg);

void election_end_transaction(struct store *store);
void election_resign(struct postgres *pg);

/* schema.c */

/* Creates or migrates the tables, and reads meta. Logs why it fails. */
bool schema_open(struct postgres *pg, bool *had_leader);

#endif
