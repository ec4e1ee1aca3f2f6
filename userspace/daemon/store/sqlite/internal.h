/* SPDX-License-Identifier: MIT */
/* What the files of the store share. */
#ifndef TWHEELD_STORE_INTERNAL_H
#define TWHEELD_STORE_INTERNAL_H

#include "store.h"

#include <sqlite3.h>

#define STORE_FILE "twheeld.db"
#define STORE_LOG STORE_FILE "-wal"
#define STORE_PAGE_SIZE 4096

enum statement {
	BEGIN,
	COMMIT,
	ROLLBACK,
	COUNT_PAGES,
	RESERVE_NUMBERS,
	READ_BODY,
	READ_BODY_NAME,
	ADD_BODY,
	DELETE_MESSAGE_BODY,
	DELETE_KEY_BODY,
	READ_MESSAGES,
	ADD_MESSAGE,
	ADD_MESSAGES,
	LEASE_MESSAGES,
	RETURN_MESSAGE,
	MOVE_MESSAGE,
	DELETE_MESSAGES,
	READ_KEY_NAME,
	READ_KEY_VALUE,
	ADD_KEY,
	EXPIRE_KEY,
	DELETE_KEYS,
	READ_SCHEDULE,
	ADD_SCHEDULE,
	ADVANCE_SCHEDULE,
	DELETE_SCHEDULE,
	PUT_QUEUE,
	DELETE_QUEUE,
	STATEMENT_COUNT,
};

/* One change to consecutive rows, held back so that one statement can make it. */
struct run {
	enum statement statement;
	int64_t first, count;
	int64_t values[4];
};

#define ADDS_PER_STATEMENT 16

/* New messages, held back likewise. A statement costs more than a row does. */
struct adds {
	size_t count, used;
	struct message_row rows[ADDS_PER_STATEMENT];
	char bytes[32768];
};

struct store {
	char *path;
	int directory_fd; /* holds the lock */
	int file_fd, log_fd;
	bool had_log, loaded;
	struct sqlite3 *sql;
	struct sqlite3_stmt *statements[STATEMENT_COUNT];
	unsigned char secret[STORE_SECRET_SIZE];
	int64_t next_number, number_limit;
	int64_t allocated; /* bytes that the file can grow to without asking for more */
	int64_t counted_changes; /* rows changed when its pages were last counted */
	uint64_t commits, cramped_until;
	int log_pages;

	/* The transaction */
	bool writing, adding, failed;
	int64_t new_number_limit;
	sqlite3_stmt *reading; /* the statement whose row the caller holds */
	struct run run;
	struct adds adds;
	char error[256];
};

bool store_prepare_statements(struct store *store);
void store_take_over_log(struct store *store);
const char *store_sql_error(struct store *store);

void store_begin(struct store *store);

/* Writes the held messages, unless all of them are numbered above @number. */
void store_finish_adds(struct store *store, int64_t number);

/* Return the statement to bind and then pass to store_execute() or store_fetch(). */
sqlite3_stmt *store_writer(struct store *store, enum statement statement);
sqlite3_stmt *store_reader(struct store *store, enum statement statement);
void store_execute(struct store *store, sqlite3_stmt *statement);
void store_fetch(struct store *store, sqlite3_stmt *statement, int64_t number);
void store_extend_run(struct store *store, const struct run *one_row);

int32_t store_meta_checksum(int64_t number_limit);
int32_t store_queue_checksum(const struct store *store, const struct queue_row *row);
int32_t store_message_checksum(const struct store *store, const struct message_row *row);
int32_t store_key_checksum(const struct store *store, const struct key_row *row);
int32_t store_schedule_checksum(const struct store *store, const struct schedule_row *row);

/* Apart from the message's, so that one statement can give many rows the same lease. */
int32_t store_lease_checksum(int64_t attempt, int64_t lease, int64_t lease_end);

bool store_define_amend(struct store *store);

static inline struct slice column_slice(sqlite3_stmt *statement, int column)
{
	const char *data = sqlite3_column_blob(statement, column);

	return (struct slice){ data ? data : "",
			       data ? sqlite3_column_bytes(statement, column) : 0 };
}

#endif
