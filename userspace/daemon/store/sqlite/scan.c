// SPDX-License-Identifier: MIT
/* Reading and checking every row, at the start. */
#include "internal.h"

struct scan {
	struct store *store;
	const struct store_visitor *visitor;
	void *context;
	sqlite3_stmt *row;
	int column;
	bool bad;
};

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

/* Reads the name and content, from the row or its body. Returns the number of that, or 0. */
static int64_t next_bytes(struct scan *scan, struct slice *name, struct slice *content)
{
	int64_t body = next_integer(scan, INT64_MAX);
	sqlite3_stmt *statement;

	*name = next_slice(scan);
	*content = next_slice(scan);
	if (!body)
		return 0;
	statement = store_reader(scan->store, READ_BODY);
	sqlite3_bind_int64(statement, 1, body);
	scan->bad |= name->size || content->size || sqlite3_step(statement) != SQLITE_ROW;
	*name = column_slice(statement, 1);
	*content = column_slice(statement, 2);
	return body;
}

static bool next_is(struct scan *scan, int32_t checksum)
{
	scan->bad |= sqlite3_column_int64(scan->row, scan->column++) != checksum;
	return !scan->bad;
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
	if (next_is(scan, store_queue_checksum(scan->store, &row)))
		scan->visitor->queue(scan->context, &row);
}

static void scan_message(struct scan *scan)
{
	struct message_row row;

	row.number = next_integer(scan, scan->store->number_limit - 1);
	row.due = next_integer(scan, INT64_MAX);
	row.ttl = next_integer(scan, INT64_MAX);
	row.attempt = next_integer(scan, UINT32_MAX);
	row.lease = next_integer(scan, INT64_MAX);
	row.lease_end = next_integer(scan, INT64_MAX);
	row.reason = next_integer(scan, REASON_COUNT - 1);
	row.queue = next_slice(scan);
	row.body = next_bytes(scan, &row.id, &row.payload);
	if (next_is(scan, store_message_checksum(scan->store, &row)) &&
	    next_is(scan, store_lease_checksum(row.attempt, row.lease, row.lease_end)))
		scan->visitor->message(scan->context, &row);
}

static void scan_key(struct scan *scan)
{
	struct key_row row;

	row.number = next_integer(scan, scan->store->number_limit - 1);
	row.expires = next_integer(scan, INT64_MAX);
	row.body = next_bytes(scan, &row.name, &row.value);
	if (next_is(scan, store_key_checksum(scan->store, &row)))
		scan->visitor->key(scan->context, &row);
}

static void scan_schedule(struct scan *scan)
{
	struct schedule_row row;

	row.number = next_integer(scan, scan->store->number_limit - 1);
	row.next = next_integer(scan, INT64_MAX);
	row.queue = next_slice(scan);
	row.id = next_slice(scan);
	row.expression = next_slice(scan);
	row.zone = next_slice(scan);
	row.payload = next_slice(scan);
	if (next_is(scan, store_schedule_checksum(scan->store, &row)))
		scan->visitor->schedule(scan->context, &row);
}

static const struct table {
	const char *name;
	const char *columns;
	void (*scan_row)(struct scan *scan);
} tables[] = {
	{ "queues", "name, dead_letter, ttl, max_length, max_attempts, dropped, checksum",
	  scan_queue },
	{ "messages",
	  "number, due, ttl, attempt, lease, lease_end, reason, queue, body, id, payload,\n"
	  " checksum, lease_checksum",
	  scan_message },
	{ "keys", "number, expires, body, name, value, checksum", scan_key },
	{ "schedules", "number, next, queue, id, expression, zone, payload, checksum",
	  scan_schedule },
};

static bool scan_table(struct scan *scan, const struct table *table)
{
	struct store *store = scan->store;
	char *query = sqlite3_mprintf("SELECT %s FROM %s", table->columns, table->name);
	int result = sqlite3_prepare_v2(store->sql, query, -1, &scan->row, NULL);

	while (scan->row && !scan->bad) {
		result = sqlite3_step(scan->row);
		if (result != SQLITE_ROW)
			break;
		scan->column = 0;
		table->scan_row(scan);
	}
	if (scan->bad)
		report("%s is damaged (row %s of %s fails its check); it was left untouched",
		       store->path, sqlite3_column_text(scan->row, 0), table->name);
	else if (result != SQLITE_DONE)
		report("cannot read %s: %s", store->path, store_sql_error(store));
	sqlite3_reset(store->statements[READ_BODY]);
	sqlite3_finalize(scan->row);
	sqlite3_free(query);
	return result == SQLITE_DONE;
}

bool store_load(struct store *store, const struct store_visitor *visitor, void *context)
{
	struct scan scan = { .store = store, .visitor = visitor, .context = context };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!scan_table(&scan, &tables[i]))
			return false;
	store->loaded = true;
	store_take_over_log(store);
	return true;
}
