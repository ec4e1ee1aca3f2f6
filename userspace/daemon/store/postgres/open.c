// SPDX-License-Identifier: MIT
/* Opening, loading and closing the store. */
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>

#define SCHEMA_PREFIX "twheeld_"
#define MAX_STORE_NAME 50

struct load {
	const struct store_visitor *visitor;
	void *context;
};

static bool load_queues(struct postgres *pg, const struct load *load)
{
	PGresult *rows = link_ask(pg, "SELECT * FROM queues");

	for (int i = 0; i < PQntuples(rows); i++) {
		struct queue_row row = {
			.name = field_slice(rows, i, 0),
			.dead_letter = field_slice(rows, i, 1),
			.ttl = field_integer(rows, i, 2),
			.max_length = field_integer(rows, i, 3),
			.max_attempts = field_integer(rows, i, 4),
			.dropped = field_integer(rows, i, 5),
			.backoff_first = field_integer(rows, i, 6),
			.backoff_max = field_integer(rows, i, 7),
			.paused = field_integer(rows, i, 8),
			.purged_below = field_integer(rows, i, 9),
		};

		load->visitor->queue(load->context, &row);
	}
	return succeeded(rows);
}

static void load_message(const struct load *load, const struct readahead *readahead)
{
	struct message_row row = {
		.number = readahead_integer(readahead, 0),
		.due = readahead_integer(readahead, 1),
		.ttl = readahead_integer(readahead, 2),
		.attempt = readahead_integer(readahead, 3),
		.lease = readahead_integer(readahead, 4),
		.lease_end = readahead_integer(readahead, 5),
		.reason = (uint64_t)readahead_integer(readahead, 6) % REASON_COUNT,
		.queue = readahead_slice(readahead, 7),
		.source = readahead_slice(readahead, 8),
		.error = readahead_slice(readahead, 9),
		.payload.size = readahead_integer(readahead, 10),
		.run = readahead_integer(readahead, 11),
		.undelivered = readahead_integer(readahead, 12),
		.id = readahead_slice(readahead, 13),
	};

	load->visitor->message(load->context, &row);
}

static void load_key(const struct load *load, const struct readahead *readahead)
{
	struct key_row row = {
		.number = readahead_integer(readahead, 0),
		.expires = readahead_integer(readahead, 1),
		.value.size = readahead_integer(readahead, 2),
		.name = readahead_slice(readahead, 3),
	};

	load->visitor->key(load->context, &row);
}

static void load_schedule(const struct load *load, const struct readahead *readahead)
{
	struct schedule_row row;

	rows_get_schedule(readahead, &row);
	load->visitor->schedule(load->context, &row);
}

static bool load_table(struct postgres *pg, const struct load *load, enum statement which,
		       void (*load_row)(const struct load *load, const struct readahead *readahead))
{
	for (int64_t number = 0; !pg->store.failed;) {
		const struct readahead *readahead = readahead_seek(pg, which, number);

		if (!readahead->rows)
			break;
		number = readahead_integer(readahead, 0) + 1;
		load_row(load, readahead);
		/* Without heartbeats, a standby would take a long load for a freeze. */
		if (!readahead->at)
			election_end_transaction(&pg->store);
	}
	return !pg->store.failed;
}

static bool load_all(struct store *store, const struct store_visitor *visitor, void *context)
{
	struct postgres *pg = postgres_of(store);
	struct load load = { visitor, context };

	/* The first heartbeat also waits until a replica has all that is about to be read. */
	election_end_transaction(store);
	if (store->failed || !load_queues(pg, &load) ||
	    !load_table(pg, &load, LOAD_MESSAGES, load_message) ||
	    !load_table(pg, &load, LOAD_KEYS, load_key) ||
	    !load_table(pg, &load, READ_SCHEDULES, load_schedule))
		return schema_refuse(pg);
	election_outwait_predecessor(pg);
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
		PQclear(pg->readaheads[i].rows);
	buffer_release(&pg->expected);
	free(pg);
}

/* It becomes part of the SQL, so it may hold nothing that needs quoting there. */
static bool check_name(const char *name)
{
	size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	return (size && size <= MAX_STORE_NAME && !name[size]) ||
	       report("a store's name has 1 to %d lower-case letters, digits, '_' or '-'",
		      MAX_STORE_NAME);
}

bool store_check_remote_options(const struct store_options *options)
{
	return link_check_url(options->url) && check_name(options->name);
}

static bool begin_copy(struct postgres *pg, const struct store *from)
{
	struct slice secret = { (const char *)from->secret, sizeof(from->secret) };
	PGresult *rows = link_ask(pg,
				  "SELECT FROM queues UNION ALL SELECT FROM messages UNION ALL\n"
				  " SELECT FROM keys UNION ALL SELECT FROM schedules LIMIT 1");
	bool empty = !PQntuples(rows);

	if (!succeeded(rows))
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
