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

/* No stored number is negative but the checksum. */
static int64_t next_integer(struct scan *scan, int64_t max)
{
	int64_t value = sqlite3_column_int64(scan->row, scan->column++);

	scan->bad |= value < 0 || value > max;
	return value;
}

static struct slice next_slice(struct scan *scan)
{
	return column_slice(scan->row, scan->column++);
}

static bool is_sound(struct scan *scan, struct slice name, struct slice content)
{
	int64_t checksum = sqlite3_column_int64(scan->row, scan->column);

	scan->bad |= checksum != store_checksum(scan->store, name, content);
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
	if (!scan->bad)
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
	row.id = next_slice(scan);
	row.payload = next_slice(scan);
	if (is_sound(scan, row.id, row.payload))
		scan->visitor->message(scan->context, &row);
}

static void scan_key(struct scan *scan)
{
	struct key_row row;

	row.number = next_integer(scan, scan->store->number_limit - 1);
	row.expires = next_integer(scan, INT64_MAX);
	row.name = next_slice(scan);
	row.value = next_slice(scan);
	if (is_sound(scan, row.name, row.value))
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
	if (is_sound(scan, row.id, row.payload))
		scan->visitor->schedule(scan->context, &row);
}

static const struct table {
	const char *name;
	const char *columns;
	void (*scan_row)(struct scan *scan);
} tables[] = {
	{ "queues", "name, dead_letter, ttl, max_length, max_attempts, dropped", scan_queue },
	{ "messages",
	  "number, due, ttl, attempt, lease, lease_end, reason, queue, id, payload, checksum",
	  scan_message },
	{ "keys", "number, expires, name, value, checksum", scan_key },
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
