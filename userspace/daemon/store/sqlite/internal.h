/* SPDX-License-Identifier: MIT */
/*
 * The store in SQLite, in WAL mode. In these files, "the file" is twheeld.db and "the log" is its
 * write-ahead log. Each source file uses only those that come before it in this header.
 */
#ifndef TWHEELD_SQLITE_INTERNAL_H
#define TWHEELD_SQLITE_INTERNAL_H

#include "../../bounds.h"
#include "../engine.h"

#include <limits.h>
#include <sqlite3.h>
#include <sys/stat.h>

#define STORE_FILE "twheeld.db"
#define STORE_PAGE_SIZE 4096
#define FILE_COUNT 3 /* the file, its log and the log's shared-memory index */
#define MAX_LOG_RESERVE (8 * MIB)

/* A parameter of a statement. It is an integer unless @bytes has data. */
struct value {
	int64_t integer;
	struct slice bytes;
};

/* A pending change to consecutive rows. @sql takes the first and last numbers, and @values. */
struct range {
	const char *sql;
	int64_t first, count;
	int64_t values[4];
};

#define INSERTS_PER_STATEMENT 16
#define VALUES_PER_INSERT 9

/* Pending inserts of messages. One statement for many rows is faster than one for each. */
struct insert_batch {
	size_t value_count, byte_count;
	struct value values[INSERTS_PER_STATEMENT * VALUES_PER_INSERT];
	char bytes[INSERTS_PER_STATEMENT * (MAX_NAME_SIZE + KIB)]; /* a larger row has a body */
};

/* How a transaction grows the store. As the disk fills, the later kinds are refused first. */
enum growth {
	GROWTH_DELETE,
	GROWTH_UPDATE,
	GROWTH_MOVE,
	GROWTH_ADD,
};

/* The space that is already allocated to the database file or the log. */
struct allocation {
	sqlite3_file *file;
	int64_t size;
	bool is_database;
};

/* The disk space that is reserved for draining. Sizes are in bytes. */
struct reserve {
	struct allocation file, log;
	bool copies_on_write;
	int64_t size; /* of the database, when it was last counted */
	int64_t size_bound; /* the most that it can have grown to since */
	uint32_t changes; /* SQLite's count of changed rows, as far as @size_bound includes them */
	int64_t rows, committed_rows; /* messages, keys and schedules */
	int64_t longest_names; /* of a queue and its dead-letter queue */
	int64_t errors, policies; /* bytes written since an add last succeeded */
	enum growth growth; /* the highest kind among the open transaction's writes */
};

/* Columns of the table meta. checkpoint.c explains all but the first. */
struct meta {
	int64_t copied; /* how far --copy-to got, as an enum copied */
	int64_t needs_log, stamp, old_stamp, new_stamp;
};

struct sqlite {
	struct store store;
	char *path;
	int directory_fd, file_fd; /* each holds a lock against other daemons */
	ino_t inodes[FILE_COUNT];
	bool loaded; /* it has passed its checks, and may be written */
	bool has_valid_rows;
	struct sqlite3 *sql;
	struct buffer statements; /* those prepared so far; see statements.c */
	struct reserve reserve;
	struct meta meta;
	int64_t data_version; /* changes when another program writes */

	/* Checkpoints */
	struct sqlite3 *snapshot; /* a second connection; see checkpoint.c */
	int64_t file_stamp, next_stamp; /* of the last complete checkpoint, and of the next */
	bool file_needs_log;
	int log_pages;
	int blocked_pages; /* the log's size if a reader blocked the last checkpoint, or 0 */
	uint64_t short_log_until; /* checkpoints are frequent until this many commits */

	/* The transaction */
	sqlite3_stmt *reading; /* the last read, whose row the caller may still be using */
	struct range range;
	struct insert_batch inserts;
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

static inline struct slice value_slice(sqlite3_value *value)
{
	const char *data = sqlite3_value_blob(value);

	return (struct slice){ data ? data : "", sqlite3_value_bytes(value) };
}

static inline struct value integer(int64_t number)
{
	return (struct value){ .integer = number };
}

static inline struct value blob(struct slice bytes)
{
	return (struct value){ .bytes = { bytes.size ? bytes.data : "", bytes.size } };
}

/* statements.c */

#define DATA_VERSION "PRAGMA data_version"

/*
 * These read a column of a message or key, from its body if it has one. The row's own column is
 * then empty. If damage has filled it, it is read instead, so that the checksum fails.
 */
#define FULL(column, in_body)                             \
	"iif(body AND " column " = x'', (SELECT " in_body \
	" FROM bodies WHERE number = body)," column ")"
#define FULL_ID FULL("id", "name")
#define FULL_PAYLOAD FULL("payload", "content")
#define FULL_NAME FULL("name", "name")
#define FULL_VALUE FULL("value", "content")

const char *sql_error(struct sqlite *db);
void sql_finalize_all(struct sqlite *db);

/* In these, @sql must be a string constant, and @values has one for each of its parameters. */
void sql_write(struct sqlite *db, const char *sql, const struct value *values);
int64_t sql_integer(struct sqlite *db, const char *sql);

/* Returns the statement, positioned at row @number until the next read or commit. */
sqlite3_stmt *sql_read(struct sqlite *db, const char *sql, int64_t number);

/* These return false if the write was refused, and end the process if its outcome is unknown. */
bool sql_commit(struct sqlite *db, const char *sql, const struct value *values);
bool sql_commit_meta(struct sqlite *db, const struct meta *meta);

static inline const char *sql_log_path(struct sqlite *db)
{
	return sqlite3_filename_wal(sqlite3_db_filename(db->sql, "main"));
}

typedef void sql_function(struct sqlite3_context *context, int count,
			  struct sqlite3_value **arguments);

/* These are for opening the store. They log a failure and return false. */
bool sql_report_error(struct sqlite *db);
bool sql_report_damage(struct sqlite *db, const char *why);
bool sql_run(struct sqlite *db, const char *script);
bool sql_define(struct sqlite *db, const char *name, sql_function *function);

/* Returns the first row of @query, to be finalized, or logs why there is none. */
sqlite3_stmt *sql_query(struct sqlite *db, const char *query);

/* checksum.c */

/* A checksum is the sum of these terms. A blob counts as its hash, and NULL as 0. */
uint32_t checksum_term(unsigned int place, uint64_t value);
uint64_t checksum_hash(const struct store *store, struct slice bytes);
int32_t checksum_of_new_message(const struct store *store, const struct message_row *row,
				int64_t body);
int32_t checksum_of_key(const struct store *store, const struct key_row *row, int64_t body);
bool checksum_define_functions(struct sqlite *db);

/* reserve.c */

/* Call reserve_start() before any checkpoint, which would otherwise free the reserved space. */
void reserve_start(struct sqlite *db);
void reserve_fill(struct sqlite *db);
bool reserve_is_disk_full(struct sqlite *db);

/* While the daemon is stopped, twheeld.reserve holds the space that the next log will need. */
void reserve_create_file(struct sqlite *db);
void reserve_remove_file(struct sqlite *db);

/* Records a write of the open transaction, for reserve_check(). */
static inline void reserve_note(struct sqlite *db, enum growth kind, int new_rows)
{
	db->reserve.growth = MAX(db->reserve.growth, kind);
	db->reserve.rows += new_rows;
}

/* A body or a schedule can have any size, so the pages must be counted before the commit. */
static inline void reserve_note_large_row(struct sqlite *db)
{
	db->reserve.size_bound = db->reserve.file.size;
}

void reserve_note_policy(struct sqlite *db, const struct queue_row *row);

/* Counts error texts and policies, of which a limited amount is accepted on a full disk. */
void reserve_note_capped(struct sqlite *db, int64_t *total, size_t size);

/* Fails the transaction if it would use space that is reserved for draining. */
void reserve_check(struct sqlite *db);
void reserve_end_transaction(struct sqlite *db);

/* checkpoint.c */

bool checkpoint_at_start(struct sqlite *db);
void checkpoint_if_due(struct sqlite *db);

/* Returns whether the file is now complete without its log. */
bool checkpoint_at_stop(struct sqlite *db);

/* These report a file and log that do not belong together. Check the headers before any query. */
bool checkpoint_check_headers(struct sqlite *db);
bool checkpoint_check_stamps(struct sqlite *db, bool accept);

/* files.c */

bool files_lock(int *fd, const char *path);
bool files_sync_directory(int base, const char *path);
void files_path(struct sqlite *db, int which, char path[PATH_MAX]);
bool files_watch(struct sqlite *db);

/* transaction.c */

void transaction_begin(struct sqlite *db);
void transaction_end(struct store *store);

/* Flushes the pending inserts and range, and then runs @sql. */
void transaction_write(struct sqlite *db, const char *sql, const struct value *values);
void transaction_extend_range(struct sqlite *db, const struct range *one_row);
void transaction_add_message(struct sqlite *db, const struct value values[VALUES_PER_INSERT]);

/* Flushes the pending inserts, unless all of them are numbered above @number. */
void transaction_flush_inserts(struct sqlite *db, int64_t number);

/* rows.c */

extern const struct row_operations sqlite_rows;

/* schema.c: these log why they fail */

bool schema_create(struct sqlite *db, const char *path);

/* Brings an older version up to date, in the open transaction. */
bool schema_migrate(struct sqlite *db);

/* scan.c: these log why they fail */

/* The first column of @row is its key. Returns whether the scan should continue. */
typedef bool bad_row_handler(struct sqlite *db, const char *table, sqlite3_stmt *row);

bool scan_structure(struct sqlite *db);
bool scan_meta(struct sqlite *db, bad_row_handler *handle);

/* Checks every row, and passes the valid ones to @visitor unless that is NULL. */
bool scan_rows(struct sqlite *db, const struct store_visitor *visitor, bad_row_handler *handle);

/* open.c: these log why they fail */

enum purpose {
	TO_SERVE,
	TO_READ,
	TO_ACCEPT,
	TO_BACK_UP, /* skips the slow check of the pages, during which no daemon could start */
};

struct sqlite *open_new(const char *directory);
bool open_connection(struct sqlite *db);

/*
 * Checks everything but the rows, in a transaction that open_commit() ends. A damaged row in the
 * table meta goes to @handle_meta, or is reported if that is NULL.
 */
struct sqlite *open_store(const struct store_options *options, enum purpose purpose,
			  bad_row_handler *handle_meta);
bool open_commit(struct sqlite *db);
void open_close(struct store *store);

#endif
