// SPDX-License-Identifier: MIT
/*
 * Transactions, and the room on disk that they need.
 *
 * Deleting a row writes to the log, and the log can start over only once the file has taken in
 * its pages. So that a full disk can still be drained, the file's blocks are allocated before a
 * commit that needs them, with a margin that only consumers may use.
 */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#define MARGIN (256 * KIB)
#define ALLOCATION_STEP (256 * KIB)
/* Changing fewer rows cannot use up the margin. Counting costs a tenth of a small commit. */
#define CHANGES_PER_COUNT 16
#define LOG_PAGES 1000
/* For a while after a failure, the log is kept within the blocks that were set aside for it. */
#define CRAMPED_LOG_PAGES 16
#define CRAMPED_COMMITS 10000
#define NUMBERS_PER_RESERVATION 65536

const char *store_sql_error(struct store *store)
{
	int code = sqlite3_errcode(store->sql);
	int error = sqlite3_system_errno(store->sql);

	if (code == SQLITE_FULL)
		return "the disk is full";
	if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && error)
		return strerror(error);
	return sqlite3_errmsg(store->sql);
}

void store_fail(struct store *store, const char *format, ...)
{
	va_list arguments;

	if (store->failed)
		return;
	store->failed = true;
	va_start(arguments, format);
	vsnprintf(store->error, sizeof(store->error), format, arguments);
	va_end(arguments);
}

void store_execute(struct store *store, sqlite3_stmt *statement)
{
	if (!store->failed && sqlite3_step(statement) != SQLITE_DONE)
		store_fail(store, "cannot write to the store: %s", store_sql_error(store));
	sqlite3_reset(statement);
}

void store_fetch(struct store *store, sqlite3_stmt *statement, int64_t number)
{
	int result;

	if (store->failed)
		return;
	sqlite3_bind_int64(statement, 1, number);
	result = sqlite3_step(statement);
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		store_fail(store, "cannot read the store: %s", store_sql_error(store));
	else if (result == SQLITE_DONE || sqlite3_column_int64(statement, 0) != number)
		store_fail(store, "the store is damaged: row %lld is missing", (long long)number);
}

static void stop_reading(struct store *store)
{
	sqlite3_reset(store->reading);
	store->reading = NULL;
}

sqlite3_stmt *store_reader(struct store *store, enum statement statement)
{
	stop_reading(store);
	store->reading = store->statements[statement];
	return store->reading;
}

static void finish_run(struct store *store)
{
	const struct run *run = &store->run;
	sqlite3_stmt *statement = store->statements[run->statement];

	if (!run->count)
		return;
	store_finish_adds(store, run->first + run->count - 1);
	sqlite3_bind_int64(statement, 1, run->first);
	sqlite3_bind_int64(statement, 2, run->first + run->count - 1);
	for (int i = 3; i <= sqlite3_bind_parameter_count(statement); i++)
		sqlite3_bind_int64(statement, i, run->values[i - 3]);
	store_execute(store, statement);
	store->run.count = 0;
}

void store_begin(struct store *store)
{
	if (!store->writing)
		store_execute(store, store->statements[BEGIN]);
	store->writing = true;
}

static void finish_held_writes(struct store *store)
{
	store_finish_adds(store, INT64_MAX);
	finish_run(store);
}

sqlite3_stmt *store_writer(struct store *store, enum statement statement)
{
	store_begin(store);
	finish_held_writes(store);
	return store->statements[statement];
}

/* No read can tell that a run is held back: none asks for a deleted row, or for a lease. */
void store_extend_run(struct store *store, const struct run *one_row)
{
	struct run *run = &store->run;

	if (run->count && run->statement == one_row->statement &&
	    run->first + run->count == one_row->first &&
	    !memcmp(run->values, one_row->values, sizeof(run->values))) {
		run->count++;
		return;
	}
	store_begin(store);
	finish_run(store);
	*run = *one_row;
	run->count = 1;
}

int64_t store_new_number(struct store *store)
{
	if (store->next_number >= MAX(store->number_limit, store->new_number_limit)) {
		sqlite3_stmt *statement = store_writer(store, RESERVE_NUMBERS);

		store->new_number_limit = store->next_number + NUMBERS_PER_RESERVATION;
		sqlite3_bind_int64(statement, 1, store->new_number_limit);
		sqlite3_bind_int64(statement, 2, store_meta_checksum(store->new_number_limit));
		store_execute(store, statement);
	}
	return store->next_number++;
}

static int note_log_size(void *context, sqlite3 *sql, const char *name, int pages)
{
	struct store *store = context;

	store->log_pages = pages;
	return SQLITE_OK;
}

void store_take_over_log(struct store *store)
{
	sqlite3_wal_hook(store->sql, note_log_size, store);
	/* Without this the store still works, but may need room before it can be drained. */
	fallocate(store->log_fd, FALLOC_FL_KEEP_SIZE, 0, MARGIN);
}

/* Copies the log into the file, so that the next transaction can write over it. */
static void checkpoint(struct store *store)
{
	struct stat file;

	sqlite3_wal_checkpoint_v2(store->sql, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
	/* That ends by truncating the file, which frees the margin. */
	if (fstat(store->file_fd, &file))
		return;
	if (file.st_size >= store->allocated ||
	    fallocate(store->file_fd, FALLOC_FL_KEEP_SIZE, file.st_size,
		      store->allocated - file.st_size))
		store->allocated = file.st_size;
}

static void allocate_file(struct store *store)
{
	sqlite3_stmt *count = store->statements[COUNT_PAGES];
	int64_t changes = sqlite3_total_changes64(store->sql), size = 0;

	if (!store->adding && changes - store->counted_changes < CHANGES_PER_COUNT)
		return;
	store->counted_changes = changes;
	if (!store->failed && sqlite3_step(count) == SQLITE_ROW)
		size = sqlite3_column_int64(count, 0) * STORE_PAGE_SIZE;
	sqlite3_reset(count);
	if (!size || size + (int64_t)(store->adding ? MARGIN : 0) <= store->allocated)
		return;
	if (store->adding)
		size += MARGIN + ALLOCATION_STEP;
	if (!fallocate(store->file_fd, FALLOC_FL_KEEP_SIZE, store->allocated,
		       size - store->allocated) ||
	    (errno != ENOSPC && errno != EDQUOT))
		store->allocated = size;
	else
		store_fail(store, "cannot write to the store: the disk is full");
}

static void roll_back(struct store *store)
{
	if (!sqlite3_get_autocommit(store->sql)) {
		sqlite3_step(store->statements[ROLLBACK]);
		sqlite3_reset(store->statements[ROLLBACK]);
	}
	store->cramped_until = store->commits + CRAMPED_COMMITS;
	checkpoint(store);
}

static void note_commit(struct store *store)
{
	bool cramped = store->commits++ < store->cramped_until;

	store->number_limit = MAX(store->number_limit, store->new_number_limit);
	if (store->log_pages >= (cramped ? CRAMPED_LOG_PAGES : LOG_PAGES))
		checkpoint(store);
}

const char *store_commit(struct store *store)
{
	const char *error;

	stop_reading(store);
	if (store->writing) {
		finish_held_writes(store);
		allocate_file(store);
		store_execute(store, store->statements[COMMIT]);
		if (store->failed)
			roll_back(store);
		else
			note_commit(store);
	}
	error = store->failed ? store->error : NULL;
	store->new_number_limit = 0;
	store->writing = false;
	store->adding = false;
	store->failed = false;
	return error;
}
