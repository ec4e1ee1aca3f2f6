// SPDX-License-Identifier: MIT
/* Reading and checking the file and every row, at the start. */
#include "internal.h"

struct scan {
	struct sqlite *db;
	const struct store_visitor *visitor;
	sqlite3_stmt *row;
	int column;
	unsigned int place; /* of the next column in the checksum */
	uint32_t sum;
	bool bad;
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

/* A negative value is damage, since only checksums can be negative. */
static int64_t next_integer(struct scan *scan, int64_t max)
{
	int64_t value = sqlite3_column_int64(scan->row, scan->column++);

	scan->bad |= value < 0 || value > max;
	scan->sum += checksum_term(scan->place++, value);
	return value;
}

static struct slice next_slice(struct scan *scan)
{
	struct slice bytes;

	scan->bad |= sqlite3_column_type(scan->row, scan->column) != SQLITE_BLOB;
	bytes = column_slice(scan->row, scan->column++);
	scan->sum += checksum_term(scan->place++, checksum_hash(&scan->db->store, bytes));
	return bytes;
}

static struct slice next_slice_if_any(struct scan *scan)
{
	if (sqlite3_column_type(scan->row, scan->column) != SQLITE_NULL)
		return next_slice(scan);
	next_integer(scan, 0);
	return slice_of("");
}

/* Checks the columns since the last checksum. Returns whether the row should be visited. */
static bool next_checksum(struct scan *scan)
{
	scan->bad |= sqlite3_column_int64(scan->row, scan->column++) != (int32_t)scan->sum;
	scan->place = 0;
	scan->sum = 0;
	return !scan->bad && scan->visitor;
}

static void scan_meta_row(struct scan *scan)
{
	struct store *store = &scan->db->store;
	struct meta *meta = &scan->db->meta;

	store->number_limit = next_integer(scan, INT64_MAX);
	store->next_number = store->number_limit;
	scan->bad |= !store->number_limit;
	meta->copied = next_integer(scan, INT64_MAX);
	meta->needs_log = next_integer(scan, INT64_MAX);
	meta->stamp = next_integer(scan, INT64_MAX);
	meta->old_stamp = next_integer(scan, INT64_MAX);
	meta->new_stamp = next_integer(scan, INT64_MAX);
	next_checksum(scan);
}

static void scan_queue(struct scan *scan)
{
	struct queue_row row;

	row.name = next_slice(scan);
	row.ttl = next_integer(scan, INT64_MAX);
	row.max_length = next_integer(scan, INT64_MAX);
	row.max_attempts = next_integer(scan, INT64_MAX);
	row.dropped = next_integer(scan, INT64_MAX);
	row.dead_letter = next_slice(scan);
	row.backoff_first = next_integer(scan, INT64_MAX);
	row.backoff_max = next_integer(scan, INT64_MAX);
	row.paused = next_integer(scan, INT64_MAX);
	row.purged_below = next_integer(scan, INT64_MAX);
	if (!next_checksum(scan))
		return;
	reserve_note_policy(scan->db, &row);
	scan->visitor->queue(scan->visitor->context, &row);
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
	row.reason = next_integer(scan, REASON_COUNT - 1);
	row.queue = next_slice(scan);
	next_integer(scan, INT64_MAX); /* the number of its body */
	row.id = next_slice(scan);
	row.payload = next_slice(scan);
	row.source = next_slice_if_any(scan);
	row.error = next_slice_if_any(scan);
	row.history = next_integer(scan, HISTORY_DELIVERED);
	next_checksum(scan);
	row.attempt = next_integer(scan, UINT32_MAX);
	row.lease = next_integer(scan, INT64_MAX);
	row.lease_end = next_integer(scan, INT64_MAX);
	row.run = next_integer(scan, INT32_MAX);
	if (next_checksum(scan))
		scan->visitor->message(scan->visitor->context, &row);
}

static void scan_key(struct scan *scan)
{
	struct key_row row;

	row.number = next_number(scan);
	row.expires = next_integer(scan, INT64_MAX);
	next_integer(scan, INT64_MAX); /* the number of its body */
	row.name = next_slice(scan);
	row.value = next_slice(scan);
	if (next_checksum(scan))
		scan->visitor->key(scan->visitor->context, &row);
}

static void scan_schedule(struct scan *scan)
{
	struct schedule_row row;

	row.number = next_number(scan);
	row.next = next_integer(scan, INT64_MAX);
	row.queue = next_slice(scan);
	row.id = next_slice(scan);
	row.expression = next_slice(scan);
	row.zone = next_slice(scan);
	row.payload = next_slice(scan);
	row.planned = next_integer(scan, INT64_MAX);
	row.ran = next_slice_if_any(scan);
	next_integer(scan, 0); /* the unused columns of version 2 */
	if (next_checksum(scan))
		scan->visitor->schedule(scan->visitor->context, &row);
}

/* Each query gives the key first, and the columns in the order of their places in the checksum. */
static const struct table {
	const char *name;
	void (*scan_row)(struct scan *scan);
	const char *query;
} tables[] = {
	{ "queues", scan_queue,
	  "SELECT name, ttl, max_length, max_attempts, dropped, dead_letter, backoff_first,\n"
	  " backoff_max, paused, purged_below, checksum FROM queues" },
	{ "messages", scan_message,
	  "SELECT number, due, ttl, reason, queue, body, " FULL_ID " AS id, " FULL_PAYLOAD ",\n"
	  " source, error, history, checksum,\n"
	  " attempt, lease, lease_end, run, lease_checksum FROM messages" },
	{ "keys", scan_key,
	  "SELECT number, expires, body, " FULL_NAME " AS name, " FULL_VALUE
	  ", checksum FROM keys" },
	{ "schedules", scan_schedule,
	  "SELECT number, next, queue, id, expression, zone, payload, planned, ran,\n"
	  " ran_from | ran_to | ran_from_2 | ran_to_2, checksum FROM schedules" },
};

static bool scan_table(struct scan *scan, const struct table *table, bad_row_handler *handle)
{
	struct sqlite *db = scan->db;
	int result = sqlite3_prepare_v2(db->sql, table->query, -1, &scan->row, NULL);

	while (scan->row) {
		result = sqlite3_step(scan->row);
		if (result != SQLITE_ROW)
			break;
		scan->column = 0;
		scan->bad = false;
		table->scan_row(scan);
		db->has_valid_rows |= !scan->bad;
		if (scan->bad && !handle(db, table->name, scan->row))
			break;
	}
	if (result != SQLITE_DONE && result != SQLITE_ROW)
		sql_report_error(db);
	sqlite3_finalize(scan->row);
	return result == SQLITE_DONE;
}

bool scan_rows(struct sqlite *db, const struct store_visitor *visitor, bad_row_handler *handle)
{
	struct scan scan = { .db = db, .visitor = visitor };

	db->has_valid_rows = false;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!scan_table(&scan, &tables[i], handle))
			return false;
	return true;
}

bool scan_meta(struct sqlite *db, bad_row_handler *handle)
{
	static const struct table meta = {
		"meta", scan_meta_row,
		"SELECT number_limit, copied, needs_log, stamp, old_stamp, new_stamp, checksum\n"
		" FROM meta"
	};

	return scan_table(&(struct scan){ .db = db }, &meta, handle);
}
