// SPDX-License-Identifier: MIT
/* Transactions, and batching their writes so that one statement can make many. */
#include "internal.h"

#define MESSAGE_PARAMETERS 9

/* Memory would no longer match the rows. That may also be why a read has just failed. */
static void stop_at_outside_write(struct sqlite *db)
{
	if (sql_integer(db, DATA_VERSION) != db->data_version && !sqlite3_errcode(db->sql))
		store_abandon("another program wrote to %s", db->path);
}

void transaction_begin(struct sqlite *db)
{
	if (db->store.writing)
		return;
	db->store.writing = true;
	sql_execute(db, db->statements[BEGIN]);
	if (sqlite3_errcode(db->sql) == SQLITE_BUSY)
		store_abandon("another program is writing to %s", db->path);
	stop_at_outside_write(db);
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
		sqlite3_bind_int64(statement, base + 9, row->undelivered);
	}
	sql_execute(db, statement);
}

void transaction_flush_inserts(struct sqlite *db, int64_t number)
{
	struct insert_batch *inserts = &db->inserts;
	size_t step = inserts->count == INSERTS_PER_STATEMENT ? INSERTS_PER_STATEMENT : 1;

	if (!inserts->count || inserts->rows[0].number > number)
		return;
	for (size_t i = 0; i < inserts->count; i += step)
		insert_messages(db, &inserts->rows[i], step);
	inserts->count = 0;
	inserts->used = 0;
}

static void copy_to_batch(struct insert_batch *inserts, struct slice *slice)
{
	slice->data = memcpy(inserts->bytes + inserts->used, slice->data, slice->size);
	inserts->used += slice->size;
}

void transaction_add_message(struct sqlite *db, const struct message_row *row)
{
	struct insert_batch *inserts = &db->inserts;
	struct message_row *pending;

	transaction_begin(db);
	if (row->body || row->queue.size + row->id.size + row->payload.size >
				 sizeof(inserts->bytes) - inserts->used) {
		transaction_flush_inserts(db, INT64_MAX);
		insert_messages(db, row, 1);
		return;
	}
	pending = &inserts->rows[inserts->count++];
	*pending = *row;
	copy_to_batch(inserts, &pending->queue);
	copy_to_batch(inserts, &pending->id);
	copy_to_batch(inserts, &pending->payload);
	if (inserts->count == INSERTS_PER_STATEMENT)
		transaction_flush_inserts(db, INT64_MAX);
}

static void flush_range(struct sqlite *db)
{
	const struct range *range = &db->range;
	sqlite3_stmt *statement = db->statements[range->statement];

	if (!range->count)
		return;
	transaction_flush_inserts(db, range->first + range->count - 1);
	sqlite3_bind_int64(statement, 1, range->first);
	sqlite3_bind_int64(statement, 2, range->first + range->count - 1);
	for (int i = 3; i <= sqlite3_bind_parameter_count(statement); i++)
		sqlite3_bind_int64(statement, i, range->values[i - 3]);
	sql_execute(db, statement);
	db->range.count = 0;
}

/* Reads need not flush a pending range, since none asks for a deleted row or for a lease. */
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
	flush_range(db);
	*range = *one_row;
	range->count = 1;
}

sqlite3_stmt *transaction_writer(struct sqlite *db, enum statement which)
{
	transaction_begin(db);
	transaction_flush_inserts(db, INT64_MAX);
	flush_range(db);
	return db->statements[which];
}

static void commit_or_roll_back(struct sqlite *db)
{
	sqlite3_stmt *statement = transaction_writer(db, COMMIT);
	struct stat log;

	reserve_check(db);
	if (!db->store.failed && !sql_commit(db, statement))
		store_fail(&db->store, "cannot write to the store: %s", sql_error(db));
	if (!sqlite3_get_autocommit(db->sql)) {
		sqlite3_step(db->statements[ROLLBACK]);
		sqlite3_reset(db->statements[ROLLBACK]);
	}
	/* After a failed write SQLite empties its cache, and that changes the version too. */
	if (db->store.failed)
		db->data_version = sql_integer(db, DATA_VERSION);
	reserve_end_transaction(db);
	/* A commit to a deleted log must not be confirmed, even before inotify has told of it. */
	if (!fstat(db->store.log_fd, &log) && !log.st_nlink)
		store_check_files(&db->store);
	checkpoint_if_due(db);
}

void transaction_end(struct store *store)
{
	struct sqlite *db = sqlite_of(store);

	/* While a read is still open, the check takes no lock of its own. */
	if (!store->writing)
		stop_at_outside_write(db);
	sql_stop_reading(db);
	if (store->writing)
		commit_or_roll_back(db);
}
