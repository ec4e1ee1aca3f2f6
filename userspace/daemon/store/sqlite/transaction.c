// SPDX-License-Identifier: MIT
/* Transactions, and batching their writes so that one statement can make many. */
#include "internal.h"

/* OR FAIL spares SQLite a journal for the statement: any failure ends the transaction anyway. */
#define INSERT_MESSAGES                \
	"INSERT OR FAIL INTO messages" \
	" (number, due, ttl, body, checksum, queue, id, payload, history) VALUES"
#define ROW "(?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define FOUR(rows) rows "," rows "," rows "," rows

_Static_assert(INSERTS_PER_STATEMENT == 4 * 4, "a full batch has that many rows");

/* After another program's write, the daemon's memory would no longer match the rows. */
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
	sql_write(db, "BEGIN IMMEDIATE", NULL);
	if (sqlite3_errcode(db->sql) == SQLITE_BUSY)
		store_abandon("another program is writing to %s", db->path);
	stop_at_outside_write(db);
}

void transaction_flush_inserts(struct sqlite *db, int64_t number)
{
	struct insert_batch *inserts = &db->inserts;

	if (!inserts->value_count || inserts->values[0].integer > number)
		return;
	if (inserts->value_count == ARRAY_SIZE(inserts->values))
		sql_write(db, INSERT_MESSAGES FOUR(FOUR(ROW)), inserts->values);
	else
		for (size_t i = 0; i < inserts->value_count; i += VALUES_PER_INSERT)
			sql_write(db, INSERT_MESSAGES ROW, &inserts->values[i]);
	inserts->value_count = 0;
	inserts->byte_count = 0;
}

void transaction_add_message(struct sqlite *db, const struct value values[VALUES_PER_INSERT])
{
	struct insert_batch *inserts = &db->inserts;

	transaction_begin(db);
	for (int i = 0; i < VALUES_PER_INSERT; i++) {
		struct slice *bytes = &inserts->values[inserts->value_count].bytes;

		inserts->values[inserts->value_count++] = values[i];
		if (bytes->size)
			bytes->data = memcpy(inserts->bytes + inserts->byte_count, bytes->data,
					     bytes->size);
		inserts->byte_count += bytes->size;
	}
	if (inserts->value_count == ARRAY_SIZE(inserts->values))
		transaction_flush_inserts(db, INT64_MAX);
}

static void flush_range(struct sqlite *db)
{
	const struct range *range = &db->range;
	int64_t last = range->first + range->count - 1;
	const struct value values[] = { integer(range->first),	   integer(last),
					integer(range->values[0]), integer(range->values[1]),
					integer(range->values[2]), integer(range->values[3]) };

	if (!range->count)
		return;
	transaction_flush_inserts(db, last);
	sql_write(db, range->sql, values);
	db->range.count = 0;
}

/* A range only deletes or leases. No read asks for a deleted row or a lease, so none flushes it. */
void transaction_extend_range(struct sqlite *db, const struct range *one_row)
{
	struct range *range = &db->range;

	if (range->count && range->sql == one_row->sql &&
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

static void flush(struct sqlite *db)
{
	transaction_flush_inserts(db, INT64_MAX);
	flush_range(db);
}

void transaction_write(struct sqlite *db, const char *sql, const struct value *values)
{
	transaction_begin(db);
	flush(db);
	sql_write(db, sql, values);
	reserve_note(db, GROWTH_UPDATE, 0);
}

static void commit_or_roll_back(struct sqlite *db)
{
	struct stat log;

	flush(db);
	reserve_check(db);
	if (!db->store.failed && !sql_commit(db, "COMMIT", NULL))
		store_fail(&db->store, "cannot write to the store: %s", sql_error(db));
	if (!sqlite3_get_autocommit(db->sql))
		sqlite3_exec(db->sql, "ROLLBACK", NULL, NULL, NULL);
	/* After a failed write SQLite empties its cache, and that changes the version too. */
	if (db->store.failed)
		db->data_version = sql_integer(db, DATA_VERSION);
	reserve_end_transaction(db);
	/* A commit to a deleted log must not be confirmed, even before inotify reports it. */
	if (!fstat(db->store.log_fd, &log) && !log.st_nlink)
		store_check_files(&db->store);
	checkpoint_if_due(db);
}

void transaction_end(struct store *store)
{
	struct sqlite *db = sqlite_of(store);

	/* While a read is still open, the check needs no lock of its own. */
	if (!store->writing)
		stop_at_outside_write(db);
	sqlite3_reset(db->reading);
	db->reading = NULL;
	if (store->writing)
		commit_or_roll_back(db);
}
