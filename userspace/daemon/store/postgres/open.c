// SPDX-License-Identifier: MIT
/* Opening, loading and closing the store. */
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>

#define SCHEMA_PREFIX "twheeld_"
#define MAX_STORE_NAME 50
#define MAX_PAGE_ROWS 4096

static bool load_queues(struct postgres *pg, const struct store_visitor *visitor)
{
	struct row found = session_query(pg, "SELECT * FROM queues");

	for (; row_exists(found); found.index++) {
		struct queue_row row = {
			.name = row_slice(found, 0),
			.dead_letter = row_slice(found, 1),
			.ttl = row_integer(found, 2),
			.max_length = row_integer(found, 3),
			.max_attempts = row_integer(found, 4),
			.dropped = row_integer(found, 5),
			.backoff_first = row_integer(found, 6),
			.backoff_max = row_integer(found, 7),
			.paused = row_integer(found, 8),
			.purged_below = row_integer(found, 9),
		};

		visitor->queue(visitor->context, &row);
	}
	return succeeded(found);
}

static void load_message(const struct store_visitor *visitor, struct row found)
{
	struct message_row row = {
		.number = row_integer(found, 0),
		.due = row_integer(found, 1),
		.ttl = row_integer(found, 2),
		.attempt = row_integer(found, 3),
		.lease = row_integer(found, 4),
		.lease_end = row_integer(found, 5),
		.reason = (uint64_t)row_integer(found, 6) % REASON_COUNT,
		.queue = row_slice(found, 7),
		.source = row_slice(found, 8),
		.error = row_slice(found, 9),
		.payload.size = row_integer(found, 10),
		.run = row_integer(found, 11),
		.history = row_integer(found, 12),
		.id = row_slice(found, 13),
	};

	visitor->message(visitor->context, &row);
}

static void load_key(const struct store_visitor *visitor, struct row found)
{
	struct key_row row = {
		.number = row_integer(found, 0),
		.expires = row_integer(found, 1),
		.value.size = row_integer(found, 2),
		.name = row_slice(found, 3),
	};

	visitor->key(visitor->context, &row);
}

static void load_schedule(const struct store_visitor *visitor, struct row found)
{
	struct schedule_row row;

	rows_get_schedule(found, &row);
	visitor->schedule(visitor->context, &row);
}

/*
 * Reads a table in pages. A page brings a large row only if it starts at that row, which bounds its
 * size. So the next page starts at the first incomplete row, and asks for about twice as many rows
 * as this one gave.
 */
static bool load_table(struct postgres *pg, const struct store_visitor *visitor,
		       enum statement which,
		       void (*load_row)(const struct store_visitor *visitor, struct row found))
{
	int64_t number = 0;
	int limit = 1;

	while (!pg->store.failed) {
		struct row row;

		batch_append(pg, which, VALUES({ number }, { limit }));
		statement_send(pg, which);
		row = statements_wait(pg);
		if (!row_exists(row))
			return succeeded(row);
		for (; row_exists(row); row.index++) {
			number = row_integer(row, 0);
			if (!row_is_complete(row))
				break;
			load_row(visitor, row);
			number++;
		}
		limit = MIN(2 * row.index + 1, MAX_PAGE_ROWS);
		PQclear(row.result);
		/* Without heartbeats, a standby would take this daemon for frozen. */
		election_end_transaction(&pg->store);
	}
	return false;
}

static bool load_all(struct store *store, const struct store_visitor *visitor)
{
	struct postgres *pg = postgres_of(store);

	/* The first heartbeat also waits until a replica has every row that will be read. */
	election_end_transaction(store);
	if (store->failed || !load_queues(pg, visitor) ||
	    !load_table(pg, visitor, LOAD_MESSAGES, load_message) ||
	    !load_table(pg, visitor, LOAD_KEYS, load_key) ||
	    !load_table(pg, visitor, READ_SCHEDULES, load_schedule))
		return schema_fail_to_open(pg);
	election_wait_for_predecessor(pg);
	pg->loaded = true;
	return true;
}

static void close_store(struct store *store)
{
	struct postgres *pg = postgres_of(store);

	if (pg->loaded && !store->lost)
		election_resign(pg);
	PQfinish(pg->connection);
	for (size_t i = 0; i < ARRAY_SIZE(pg->batches); i++)
		for (size_t column = 0; column < MAX_COLUMNS; column++)
			buffer_release(&pg->batches[i].columns[column]);
	for (size_t i = 0; i < ARRAY_SIZE(pg->readaheads); i++)
		PQclear(pg->readaheads[i].current.result);
	buffer_release(&pg->expected);
	free(pg);
}

/* The name becomes part of SQL text, so it may hold nothing that needs escaping. */
static bool check_name(const char *name)
{
	size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	return (size && size <= MAX_STORE_NAME && !name[size]) ||
	       report("a store's name has 1 to %d lower-case letters, digits, '_' or '-'",
		      MAX_STORE_NAME);
}

bool store_check_remote_options(const struct store_options *options)
{
	return session_check_url(options->url) && check_name(options->name);
}

static bool begin_copy(struct postgres *pg, const struct store *from)
{
	struct slice secret = { (const char *)from->secret, sizeof(from->secret) };
	struct row found =
		session_query(pg, "SELECT FROM queues UNION ALL SELECT FROM messages UNION ALL\n"
				  " SELECT FROM keys UNION ALL SELECT FROM schedules LIMIT 1");
	bool empty = !row_exists(found);

	if (!succeeded(found))
		return report("cannot read store '%s': %s", pg->options.name, pg->why);
	if (!empty)
		return report("store '%s' is not empty; nothing was copied", pg->options.name);
	batch_add(pg, SET_SECRET, VALUES({ .bytes = secret }));
	batch_add(pg, SET_NUMBER_LIMIT, VALUES({ from->number_limit }));
	return true;
}

struct store *postgres_open(const struct store_options *options, const struct store *from)
{
	static const struct engine engine = { &postgres_rows, load_all, election_end_transaction,
					      close_store };
	struct postgres *pg = allocate(sizeof(*pg));

	pg->store.engine = &engine;
	pg->store.is_remote = true;
	pg->options = *options;
	pg->copying = from;
	snprintf(pg->schema, sizeof(pg->schema), SCHEMA_PREFIX "%s", options->name);
	if (store_start_hashing() && election_take_lock(pg) &&
	    (schema_open(pg) || pg->store.lost) && (!from || begin_copy(pg, from)))
		return &pg->store;
	close_store(&pg->store);
	return NULL;
}
