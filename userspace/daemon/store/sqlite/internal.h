/* SPDX-License-Identifier: MIT */
/* The store in SQLite, in WAL mode. Each file uses only those that come before it here. */
#ifndef TWHEELD_SQLITE_INTERNAL_H
#define TWHEELD_SQLITE_INTERNAL_H

#include "../engine.h"

#include <sqlite3.h>

#define STORE_FILE "twheeld.db"
#define STORE_PAGE_SIZE 4096
#define MAX_LOG_RESERVE (8 * MIB)

enum statement {
	BEGIN,
	COMMIT,
	ROLLBACK,
	COUNT_PAGES,
	COUNT_FREE_PAGES,
	SET_NUMBER_LIMIT,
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
	SET_ERROR,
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
	ADD_QUEUE,
	DELETE_QUEUE,
	STATEMENT_COUNT,
};

/* One change to consecutive rows, held back so that one statement can make it. */
struct range {
	enum statement statement;
	int64_t first, count;
	int64_t values[5];
};

#define ADDS_PER_STATEMENT 16

/* New messages, held back likewise. A statement costs more than a row does. */
struct adds {
	size_t count, used;
	struct message_row rows[ADDS_PER_STATEMENT];
	char bytes[32768];
};

/* What a transaction does, from the last to be refused on a full disk to the first. */
enum growth {
	GROWTH_DELETE,
	GROWTH_UPDATE,
	GROWTH_MOVE,
	GROWTH_ADD,
};

/* Sizes are bytes. */
struct room {
	int64_t file, log; /* what each can grow to without asking the file system */
	int64_t size; /* of the database, when it was last counted */
	int counted_changes; /* rows changed by then */
	int64_t rows, committed_rows;
	int64_t longest_names; /* of a queue and its dead-letter queue */
	int64_t errors, policies; /* written since there was last room to add */
	enum growth growth;
	uint64_t cramped_until; /* a count of commits */
	int log_pages;
	sqlite3_io_methods methods;
};

struct sqlite {
	struct store store;
	char *path, *log_path, *index_path;
	int directory_fd; /* holds the lock */
	int file_fd, index_fd;
	bool linked, had_log, loaded;
	struct sqlite3 *sql;
	struct sqlite3_file *file;
	struct sqlite3_stmt *statements[STATEMENT_COUNT];
	struct room room;

	/* How many commits the log has had from any process, and how many it should have had */
	const uint32_t *log_commits;
	uint32_t known_log_commits;
	int private_parts; /* of the log's index */

	/* The transaction */
	sqlite3_stmt *reading, *reading_body; /* whose rows the caller holds */
	struct range range;
	struct adds adds;
};

static inline struct sqlite *sqlite_of(struct store *store)
{
	return container_of(store, struct sqlite, store);
}

static inline struct slice column_slice(sqlite3_stmt *statement, int column)
{
	const char *data = sqlite3_column_blob(statement, column);

	return (struct slice){ data ? data : "",
			       data ? sqlite3_column_bytes(statement, column) : 0 };
}

static inline void bind_slice(sqlite3_stmt *statement, int parameter, struct slice slice)
{
	sqlite3_bind_blob(statement, parameter, slice.size ? slice.data : "", slice.size,
			  SQLITE_STATIC);
}

/* checksum.c */

int32_t checksum_of_meta(int64_t number_limit);
int32_t checksum_of_queue(const struct store *store, const struct queue_row *row);
int32_t checksum_of_message(const struct store *store, const struct message_row *row);
int32_t checksum_of_key(const struct store *store, const struct key_row *row);
int32_t checksum_of_schedule(const struct store *store, const struct schedule_row *row);

/* Apart from the message's, so that one statement can give many rows the same lease. */
int32_t checksum_of_lease(int64_t attempt, int64_t lease, int64_t lease_end, int64_t run);

bool checksum_define_amend(struct sqlite *db);

/* statements.c */

bool sql_prepare_all(struct sqlite *db);
const char *sql_error(struct sqlite *db);
void sql_execute(struct sqlite *db, sqlite3_stmt *statement);

/* Returns the statement, at the row. Reading a body leaves the row of its owner in place. */
sqlite3_stmt *sql_read(struct sqlite *db, enum statement which, int64_t number);
void sql_stop_reading(struct sqlite *db);

/* For the start. These log why the last call of SQLite failed, or that the store is damaged. */
bool sql_refuse(struct sqlite *db);
bool sql_refuse_as_damaged(struct sqlite *db, const char *why);
bool sql_run(struct sqlite *db, const char *script);

/* Returns the first row of @query, to be finalized, or logs why there is none. */
sqlite3_stmt *sql_ask(struct sqlite *db, const char *query);

/* room.c */

/* An empty file will be overwritten in place, where the file system would copy on write. */
int room_open_or_create(int directory, const char *name, int flags, mode_t mode);
bool room_copies_on_write(int fd);

void room_before_open(struct sqlite *db);
void room_after_load(struct sqlite *db);
bool room_keep_log(struct sqlite *db);
void room_after_close(struct sqlite *db);

static inline void room_note(struct sqlite *db, enum growth kind, int new_rows)
{
	db->room.growth = MAX(db->room.growth, kind);
	db->room.rows += new_rows;
}

void room_note_policy(struct sqlite *db, const struct queue_row *row);

/* For bytes that draining does not need, but that a consumer or an operator would miss. */
void room_note_extra(struct sqlite *db, int64_t *total, size_t size);

/* Fails the transaction if it has outgrown what its kind may use. */
void room_check(struct sqlite *db);
void room_end_transaction(struct sqlite *db);

/* log.c */

void log_locate(struct sqlite *db);
bool log_open(struct sqlite *db);
bool log_check(const struct sqlite *db);
bool log_check_none_beside_link(const struct sqlite *db);
void log_remove_if_unused(struct sqlite *db);

/* log_index.c */

void log_index_guard(struct sqlite *db);
void log_index_unguard(struct sqlite *db);

/* Call the first while the write lock is held. The second stops at another program's write. */
bool log_index_watch(struct sqlite *db);
void log_index_check(struct sqlite *db);

/* transaction.c */

void transaction_begin(struct sqlite *db);
void transaction_end(struct store *store);

/* Makes the writes that were held back, and returns the statement to bind and execute. */
sqlite3_stmt *transaction_writer(struct sqlite *db, enum statement which);
void transaction_extend_range(struct sqlite *db, const struct range *one_row);
void transaction_add_message(struct sqlite *db, const struct message_row *row);

/* Writes the held messages, unless all of them are numbered above @number. */
void transaction_finish_adds(struct sqlite *db, int64_t number);

/* rows.c */

extern const struct row_operations sqlite_rows;

/* schema.c: these log why they fail */

bool schema_create(struct sqlite *db, const char *path);

/* Brings an older version up to date, in the open transaction. */
bool schema_migrate(struct sqlite *db);

/* scan.c: so do these */

/* The first column of @row is its key. Returns whether to go on. */
typedef bool bad_row_handler(struct sqlite *db, const char *table, sqlite3_stmt *row);

bool scan_structure(struct sqlite *db);
bool scan_meta(struct sqlite *db, bad_row_handler *handle);
bool scan_rows(struct sqlite *db, const struct store_visitor *visitor, void *context,
	       bad_row_handler *handle);

/* repair.c */

bool repair_rows(struct sqlite *db);

#endif
