// SPDX-License-Identifier: MIT
/* Reading and checking the file and every row, at the start. */
#include "internal.h"

struct scan {
	struct sqlite *db;
	const struct store_visitor *visitor;
	void *context;
	sqlite3_stmt *row;
	int column;
	bool bad;
	bool unreadable; /* an I/O error, which does not make the row bad */
};

bool scan_structure(struct sqlite *db)
{
	sqlite3_stmt *row = sql_query(db, "PRAGMA quick_check(1)");
	bool valid = row && slice_is(column_slice(row, 0), "ok");

	if (row && !valid) {
		const char *verdict = (const char *)sqlite3_column_text(row, 0);
		const char *last_line = strrchr(verdict, '\n');

		sql_report_damage(db, last_line ? last_line + 1 : verdict);
	}
	sqlite3_finalize(row);
	return valid;
}

/* No stored number is negative but the checksums. */
static int64_t next_integer(struct scan *scan, int64_t max)
{
	int64_t value = sqlite3_column_int64(scan->row, scan->column++);

	scan->bad |= value < 0 || value > max;
	return value;
}

static struct slice next_slice(struct scan *scan)
{
	scan->bad |= sqlite3_column_type(scan->row, scan->column) != SQLITE_BLOB;
	return column_slice(scan->row, scan->column++);
}

static struct slice next_slice_if_any(struct scan *scan)
{
	if (sqlite3_column_type(scan->row, scan->column) != SQLITE_NULL)
		return next_slice(scan);
	scan->column++;
	return slice_of("");
}

/* Reads the name and content, from the row or its body. Returns the number of that, or 0. */
static int64_t next_bytes(struct scan *scan, struct slice *name, struct slice *content)
{
	sqlite3_stmt *statement = scan->db->statements[READ_BODY];
	int64_t body = next_integer(scan, INT64_MAX);
	int result;

	*name = next_slice(scan);
	*content = next_slice(scan);
	if (!body)
		return 0;
	sqlite3_reset(statement);
	sqlite3_bind_int64(statement, 1, body);
	result = sqlite3_step(statement);
	scan->bad |= name->size || content->size || result != SQLITE_ROW;
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		scan->unreadable = !sql_report_error(scan->db);
	*name = column_slice(statement, 1);
	*content = column_slice(statement, 2);
	return body;
}

/* Returns whether the row should be visited. */
static bool next_checksum(struct scan *scan, int32_t checksum)
{
	scan->bad |= sqlite3_column_int64(scan->row, scan->column++) != checksum;
	return !scan->bad && scan->visitor;
}

static void scan_queue(struct scan *scan)
{
	struct queue_row row;

	row.name = next_slice(scan);
	row.dead_letter = next_slice(scan);
	row.ttl = next_integer(scan, INT64_MAX);
	row.max_length = next_integer(scan, INT64_MAX);
	row.max_attempts = next_integer(scan, INT64_MAX);
	row.dropped = next_integer(scan, INT64_MAX);
	row.backoff_first = next_integer(scan, INT64_MAX);
	row.backoff_max = next_integer(scan, INT64_MAX);
	row.paused = next_integer(scan, INT64_MAX);
	row.purged_below = next_integer(scan, INT64_MAX);
	if (!next_checksum(scan, checksum_of_queue(&scan->db->store, &row)))
		return;
	reserve_note_policy(scan->db, &row);
	scan->visitor->queue(scan->context, &row);
}

static int64_t next_number(struct scan *scan)
{
	scan->db->reserve.rows++;
	return next_integer(scan, scan->db->store.number_limit - 1);
}

static void scan_message(struct scan *scan)
{
	struct message_row row;

	row.number = next_number(scan);
	row.due = next_integer(scan, INT64_MAX);
	row.ttl = next_integer(scan, INT64_MAX);
	row.attempt = next_integer(scan, UINT32_MAX);
	row.lease = next_integer(scan, INT64_MAX);
	row.lease_end = next_integer(scan, INT64_MAX);
	row.run = next_integer(scan, INT32_MAX);
	row.reason = next_integer(scan, REASON_COUNT - 1);
	row.undelivered = next_integer(scan, 1);
	row.queue = next_slice(scan);
	row.source = next_slice_if_any(scan);
	row.error = next_slice_if_any(scan);
	row.body = next_bytes(scan, &row.id, &row.payload);
	next_checksum(scan, checksum_of_message(&scan->db->store, &row));
	if (next_checksum(scan, checksum_of_lease(row.attempt, row.lease, row.lease_end, row.run)))
		scan->visitor->message(scan->context, &row);
}

static void scan_key(struct scan *scan)
{
	struct key_row row;

	row.number = next_number(scan);
	row.expires = next_integer(scan, INT64_MAX);
	row.body = next_bytes(scan, &row.name, &row.value);
	if (next_checksum(scan, checksum_of_key(&scan->db->store, &row)))
		scan->visitor->key(scan->context, &row);
}

static void scan_schedule(struct scan *scan)
{
	struct schedule_row row;

	row.number = next_number(scan);
	row.next = next_integer(scan, INT64_MAX);
	row.planned = next_integer(scan, INT64_MAX);
	for (int i = 0; i < 2; i++) {
		row.ran[i].from = next_integer(scan, INT64_MAX);
		row.ran[i].to = next_integer(scan, INT64_MAX);
	}
	row.queue = next_slice(scan);
	row.id = next_slice(scan);
	row.expression = next_slice(scan);
	row.zone = next_slice(scan);
	row.payload = next_slice(scan);
	if (next_checksum(scan, checksum_of_schedule(&scan->db->store, &row)))
		scan->visitor->schedule(scan->context, &row);
}

static const struct table {
	const char *name;
	const char *key, *columns;
	void (*scan_row)(struct scan *scan);
} tables[] = {
	{ "queues", "name",
	  "dead_letter, ttl, max_length, max_attempts, dropped, backoff_first, backoff_max,\n"
	  " paused, purged_below, checksum",
	  scan_queue },
	{ "messages", "number",
	  "due, ttl, attempt, lease, lease_end, run, reason, undelivered, queue, source, error,\n"
	  " body, id, payload, checksum, lease_checksum",
	  scan_message },
	{ "keys", "number", "expires, body, name, value, checksum", scan_key },
	{ "schedules", "number",
	  "next, planned, ran_from, ran_to, ran_from_2, ran_to_2, queue, id, expression, zone,\n"
	  " payload, checksum",
	  scan_schedule },
};

static bool scan_table(struct scan *scan, const struct table *table, bad_row_handler *handle)
{
	struct sqlite *db = scan->db;
	char *query = sqlite3_mprintf("SELECT %s, %s FROM %s", table->key, table->columns,
				      table->name);
	int result = sqlite3_prepare_v2(db->sql, query, -1, &scan->row, NULL);

	while (scan->row) {
		result = sqlite3_step(scan->row);
		if (result != SQLITE_ROW)
			break;
		scan->column = 0;
		scan->bad = false;
		table->scan_row(scan);
		db->has_valid_rows |= !scan->bad;
		if (scan->unreadable || (scan->bad && !handle(db, table->name, scan->row)))
			break;
	}
	if (result != SQLITE_DONE && result != SQLITE_ROW)
		sql_report_error(db);
	sqlite3_reset(db->statements[READ_BODY]);
	sqlite3_finalize(scan->row);
	sqlite3_free(query);
	return result == SQLITE_DONE;
}

bool scan_rows(struct sqlite *db, const struct store_visitor *visitor, void *context,
	       bad_row_handler *handle)
{
	struct scan scan = { .db = db, .visitor = visitor, .context = context };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!scan_table(&scan, &tables[i], handle))
			return false;
	return true;
}

bool scan_meta(struct sqlite *db, bad_row_handler *handle)
{
	sqlite3_stmt *row = sql_query(db, "SELECT 1, secret, number_limit, checksum, copied,\n"
					  " needs_log, stamp, old_stamp, new_stamp\n"
					  " FROM (SELECT 1) LEFT JOIN meta");
	struct slice secret = column_slice(row, 1);
	struct store *store = &db->store;
	bool valid = row && (secret.size == STORE_SECRET_SIZE ||
			     sql_report_damage(db, "the table meta lacks its secret"));

	if (valid) {
		memcpy(store->secret, secret.data, secret.size);
		store->number_limit = sqlite3_column_int64(row, 2);
		db->meta =
			(struct meta){ sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
				       sqlite3_column_int64(row, 6), sqlite3_column_int64(row, 7),
				       sqlite3_column_int64(row, 8) };
		if (store->number_limit < 1 ||
		    sqlite3_column_int64(row, 3) !=
			    checksum_of_meta(store->number_limit, &db->meta))
			valid = handle(db, "meta", row);
		store->next_number = store->number_limit;
	}
	sqlite3_finalize(row);
	return valid;
}
