// SPDX-License-Identifier: MIT
/* Transactions, and the writes that they hold back so that one statement can make many. */
#include "internal.h"

#include <errno.h>

#define MESSAGE_PARAMETERS 9

void transaction_begin(struct sqlite *db)
{
	if (db->store.writing)
		return;
	db->store.writing = true;
	sql_execute(db, db->statements[BEGIN]);
	if (sqlite3_errcode(db->sql) == SQLITE_BUSY)
		store_abandon("another program is writing to %s", db->path);
}

static void insert_messages(struct sqlite *db, const struct message_row *rows, size_t count)
{
	sqlite3_stmt *statement = db->statements[count == 1 ? ADD_MESSAGE : ADD_MESSAGES];

	for (size_t i = 0; i < count; i++) {
		const struct message_row *row = &rows[i];
		int base = i * MESSAGE_PARAMETERS;

		sqlite3_bind_int64(statement, base + 1, row->number);
		sqlite3_bind_int64(statement, base + 2, row->due);
		sqlite3_bind_int64(statement, base + 3, row->ttl);
		sqlite3_bind_int64(statement, base + 4, row->body);
		sqlite3_bind_int64(statement, base + 5, checksum_of_message(&db->store, row));
		bind_slice(statement, base + 6, row->queue);
		bind_slice(statement, base + 7, row->body ? (struct slice){} : row->id);
		bind_slice(statement, base + 8, row->body ? (struct slice){} : row->payload);
		sqlite3_bind_int64(statement, base + 9, row->history);
	}
	sql_execute(db, statement);
}

void transaction_finish_adds(struct sqlite *db, int64_t number)
{
	struct adds *adds = &db->adds;
	size_t step = adds->count == ADDS_PER_STATEMENT ? ADDS_PER_STATEMENT : 1;

	if (!adds->count || adds->rows[0].number > number)
		return;
	for (size_t i = 0; i < adds->count; i += step)
		insert_messages(db, &adds->rows[i], step);
	adds->count = 0;
	adds->used = 0;
}

static void hold(struct adds *adds, struct slice *slice)
{
	slice->data = memcpy(adds->bytes + adds->used, slice->data, slice->size);
	adds->used += slice->size;
}

void transaction_add_message(struct sqlite *db, const struct message_row *row)
{
	struct adds *adds = &db->adds;
	struct message_row *held;

	transaction_begin(db);
	if (row->body ||
	    row->queue.size + row->id.size + row->payload.size > sizeof(adds->bytes) - adds->used) {
		transaction_finish_adds(db, INT64_MAX);
		insert_messages(db, row, 1);
		return;
	}
	held = &adds->rows[adds->count++];
	*held = *row;
	hold(adds, &held->queue);
	hold(adds, &held->id);
	hold(adds, &held->payload);
	if (adds->count == ADDS_PER_STATEMENT)
		transaction_finish_adds(db, INT64_MAX);
}

static void finish_range(struct sqlite *db)
{
	const struct range *range = &db->range;
	sqlite3_stmt *statement = db->statements[range->statement];

	if (!range->count)
		return;
	transaction_finish_adds(db, range->first + range->count - 1);
	sqlite3_bind_int64(statement, 1, range->first);
	sqlite3_bind_int64(statement, 2, range->first + range->count - 1);
	for (int i = 3; i <= sqlite3_bind_parameter_count(statement); i++)
		sqlite3_bind_int64(statement, i, range->values[i - 3]);
	sql_execute(db, statement);
	db->range.count = 0;
}

/* No read can tell that a range is held back: none asks for a deleted row, or for a lease. */
void transaction_extend_range(struct sqlite *db, const struct range *one_row)
{
	struct range *range = &db->range;

	if (range->count && range->statement == one_row->statement &&
	    range->first + range->count == one_row->first &&
	    !memcmp(range->values, one_row->values, sizeof(range->values))) {
		range->count++;
		return;
	}
	transaction_begin(db);
	finish_range(db);
	*range = *one_row;
	range->count = 1;
}

sqlite3_stmt *transaction_writer(struct sqlite *db, enum statement which)
{
	transaction_begin(db);
	transaction_finish_adds(db, INT64_MAX);
	finish_range(db);
	return db->statements[which];
}

/*
 * The frame that commits is the last to be written, so a write that was refused left none. After
 * any other failure, a failed sync above all, the next start may find it in the log.
 */
static bool was_refused(struct sqlite *db)
{
	int code = sqlite3_extended_errcode(db->sql), error = 0;
	sqlite3_file *log;

	if (code == SQLITE_FULL)
		return true;
	sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
	log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &error);
	return code == SQLITE_IOERR_WRITE && (error == EFBIG || error == EDQUOT);
}

static void commit_or_roll_back(struct sqlite *db)
{
	sqlite3_stmt *statement = transaction_writer(db, COMMIT);

	room_check(db);
	if (!db->store.failed && sqlite3_step(statement) != SQLITE_DONE) {
		store_fail(&db->store, "cannot write to the store: %s", sql_error(db));
		if (!was_refused(db))
			store_abandon("%s; the last commit may or may not last", db->store.error);
	}
	sqlite3_reset(statement);
	if (!sqlite3_get_autocommit(db->sql)) {
		sqlite3_step(db->statements[ROLLBACK]);
		sqlite3_reset(db->statements[ROLLBACK]);
	}
	room_end_transaction(db);
}

void transaction_end(struct store *store)
{
	struct sqlite *db = sqlite_of(store);

	sql_stop_reading(db);
	log_index_check(db);
	if (store->writing)
		commit_or_roll_back(db);
}
