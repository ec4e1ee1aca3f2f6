// SPDX-License-Identifier: MIT
/* The leader's prepared statements. A write takes an array for each column, to write many rows. */
#include "internal.h"

#include <stdio.h>

/* PostgreSQL's catalog fixes these numbers. */
#define BYTEA_ARRAY_OID 1001
#define BIGINT_ARRAY_OID 1016

#define INT64_MAX_SQL "9223372036854775807"
#define MAX_SMALL_SIZE "2048" /* bytes */

/*
 * A read returns the rows whose numbers are in $1, in that order. Starting at the last of them, it
 * returns up to $2[1] consecutive rows. IF_SMALL() gives NULL in a large row that is not in $1.
 */
#define FROM_WANTED(table)                                                                       \
	" FROM unnest($1) WITH ORDINALITY AS t (wanted, place), LATERAL (SELECT * FROM " table   \
	"\n WHERE number BETWEEN wanted AND CASE place WHEN cardinality($1) THEN " INT64_MAX_SQL \
	"\n ELSE wanted END ORDER BY number LIMIT $2[1]) AS r ORDER BY place, number"

/* This does the same for a single number, without a sort, which would slow down loading. */
#define FROM_PAGE(table)                              \
	" FROM (SELECT $1[1] AS wanted) AS t, " table \
	" WHERE number >= wanted ORDER BY number LIMIT $2[1]"
#define IF_SMALL(size, column) \
	" CASE WHEN number = wanted OR " size " <= " MAX_SMALL_SIZE " THEN " column " END"
#define DATABASE_CLOCK_MS "(date_part('epoch', clock_timestamp()) * 1000)::bigint"
#define KEY_NAME IF_SMALL("length(name)", "name")
#define KEY_VALUE IF_SMALL("length(value)", "value")
#define ID_AND_PAYLOAD                                 \
	IF_SMALL("length(id) + length(payload)", "id") \
	"," IF_SMALL("length(id) + length(payload)", "payload")

/* In a select list, unnest() streams its rows, where in FROM it would store them first. */
const struct statement_text statement_texts[STATEMENT_COUNT] = {
	[ADD_NEW_MESSAGES] = { "INSERT INTO messages (number, due, ttl, queue, id, payload,\n"
			       " history) SELECT unnest($1), unnest($2), unnest($3),\n"
			       " unnest($4), unnest($5), unnest($6), unnest($7)",
			       "iiibbbi" },
	[ADD_MESSAGES] = { "INSERT INTO messages (number, due, ttl, queue, id, payload,\n"
			   " history, attempt, lease, lease_end, reason, source, error, run)\n"
			   " SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,\n"
			   " $12, $13, $14)",
			   "iiibbbiiiiibbi" },
	[ADD_KEYS] = { "INSERT INTO keys SELECT unnest($1), unnest($2), unnest($3), unnest($4)",
		       "iibb" },
	[ADD_SCHEDULES] = { "INSERT INTO schedules (number, next, planned, ran, queue, id,\n"
			    " expression, zone, payload)\n"
			    " SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9)",
			    "iiibbbbbb" },

	[SET_NUMBER_LIMIT] = { "UPDATE meta SET number_limit = $1[cardinality($1)]", "i" },
	[SET_SECRET] = { "UPDATE meta SET secret = $1[1]", "b" },
	[LEASE_MESSAGES] = { "UPDATE messages SET attempt = a, lease = l, lease_end = e,\n"
			     " run = CASE attempt WHEN a THEN run ELSE r END\n"
			     " FROM unnest($1, $2, $3, $4, $5) AS t (n, a, l, e, r) WHERE number = n",
			     "iiiii" },
	[RETURN_MESSAGES] = { "UPDATE messages SET due = d, ttl = l, lease = 0, lease_end = 0,\n"
			      " history = h FROM unnest($1, $2, $3, $4) AS t (n, d, l, h)\n"
			      " WHERE number = n",
			      "iiii" },
	[SET_ERRORS] = { "UPDATE messages SET error = e\n"
			 " FROM unnest($1, $2) AS t (n, e) WHERE number = n",
			 "ib" },
	[MOVE_MESSAGES] = { "UPDATE messages SET number = m, due = d, reason = r, queue = q,\n"
			    " source = s, ttl = 0, attempt = 0, lease = 0, lease_end = 0, run = 0,\n"
			    " history = h FROM unnest($1, $2, $3, $4, $5, $6, $7)\n"
			    " AS t (n, m, d, r, q, s, h) WHERE number = n",
			    "iiiibbi" },
	[EXPIRE_KEYS] = { "UPDATE keys SET expires = e\n"
			  " FROM unnest($1, $2) AS t (n, e) WHERE number = n",
			  "ii" },
	[ADVANCE_SCHEDULES] = { "UPDATE schedules SET next = x, planned = p, ran = r\n"
				" FROM unnest($1, $2, $3, $4) AS t (n, x, p, r) WHERE number = n",
				"iiib" },
	[PUT_QUEUES] = { "INSERT INTO queues\n"
			 " SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)\n"
			 " ON CONFLICT (name) DO UPDATE SET (name, dead_letter, ttl, max_length,\n"
			 " max_attempts, dropped, backoff_first, backoff_max, paused,\n"
			 " purged_below) = ROW(excluded.*)",
			 "bbiiiiiiii" },
	[DELETE_QUEUES] = { "DELETE FROM queues WHERE name = ANY ($1)", "b" },

	[DELETE_MESSAGES] = { "DELETE FROM messages WHERE number = ANY ($1)", "i" },
	[DELETE_KEYS] = { "DELETE FROM keys WHERE number = ANY ($1)", "i" },
	[DELETE_SCHEDULES] = { "DELETE FROM schedules WHERE number = ANY ($1)", "i" },

	[READ_MESSAGES] = { "SELECT number, reason, source, error," ID_AND_PAYLOAD FROM_WANTED(
				    "messages"),
			    "ii" },
	[READ_KEY_NAMES] = { "SELECT number," KEY_NAME FROM_WANTED("keys"), "ii" },
	[READ_KEY_VALUES] = { "SELECT number," KEY_VALUE FROM_WANTED("keys"), "ii" },
	[READ_SCHEDULES] = { "SELECT number, next, planned, ran, queue, expression,\n"
			     " zone," ID_AND_PAYLOAD FROM_WANTED("schedules"),
			     "ii" },
	[LOAD_MESSAGES] = { "SELECT number, due, ttl, attempt, lease, lease_end, reason, queue,\n"
			    " source, error, length(payload)::bigint, run,\n"
			    " history," IF_SMALL("length(id)", "id") FROM_PAGE("messages"),
			    "ii" },
	[LOAD_KEYS] = { "SELECT number, expires, length(value)::bigint," KEY_NAME FROM_PAGE("keys"),
			"ii" },

	[BEGIN] = { "BEGIN" },
	/*
	 * This divides by zero, and so fails the transaction, unless $1 is the leader's token and
	 * the time $2 is not in the future. FOR SHARE keeps the next leader from writing its token
	 * before this transaction ends.
	 */
	[FENCE] = { "SELECT 1 / count(*) FROM (SELECT FROM meta WHERE leader = $1[1]\n"
		    " AND $2[1] <= " DATABASE_CLOCK_MS " FOR SHARE) AS ours",
		    "ii" },
	[HEARTBEAT] = { "UPDATE meta SET beat = beat + 1" },
	[MAKE_COMMIT_ASYNC] = { "SET LOCAL synchronous_commit = off" },
	[COMMIT] = { "COMMIT" },
	[READ_STATUS] = { "SELECT " DATABASE_CLOCK_MS ",\n"
			  " length(current_setting('synchronous_standby_names'))::bigint" },
};

static const char *name_of(enum statement which, char name[8])
{
	snprintf(name, 8, "s%d", which);
	return name;
}

bool statements_prepare(struct postgres *pg)
{
	for (int which = 0; which < STATEMENT_COUNT; which++) {
		const struct statement_text *text = &statement_texts[which];
		int count = strlen(text->types);
		Oid types[MAX_COLUMNS];
		char name[8];

		for (int i = 0; i < count; i++)
			types[i] = text->types[i] == 'i' ? BIGINT_ARRAY_OID : BYTEA_ARRAY_OID;
		session_check(pg, PQsendPrepare(pg->connection, name_of(which, name), text->sql,
						count, types));
	}
	return succeeded(session_wait(pg));
}

void statement_send(struct postgres *pg, enum statement which)
{
	static const int binary[MAX_COLUMNS] = { [0 ... MAX_COLUMNS - 1] = true };
	int count = strlen(statement_texts[which].types), sizes[MAX_COLUMNS];
	struct batch *batch = &pg->batches[which];
	const char *arrays[MAX_COLUMNS];
	char name[8];

	for (int i = 0; i < count; i++) {
		arrays[i] = batch->columns[i].data;
		sizes[i] = batch->columns[i].size;
	}
	if (!pg->store.failed) {
		session_check(pg, PQsendQueryPrepared(pg->connection, name_of(which, name), count,
						      arrays, sizes, binary, true));
		pg->bytes_in_flight += batch->size;
	}
	for (int i = 0; i < count; i++)
		buffer_clear(&batch->columns[i]);
	batch->count = 0;
	batch->size = 0;
}

void statements_lose_store(struct postgres *pg)
{
	if (pg->copying)
		store_abandon("store '%s' has all of the copy or none of it: %s", pg->options.name,
			      pg->why);
	if (!pg->store.lost)
		report("no longer the leader of store '%s': %s", pg->options.name, pg->why);
	store_fail(&pg->store, "%s", pg->why);
	pg->store.lost = true;
}

struct row statements_wait(struct postgres *pg)
{
	struct row row = session_wait(pg);

	if (pg->broken)
		statements_lose_store(pg);
	if (!row.result)
		store_fail(&pg->store, "cannot write to the store: %s", pg->why);
	return row;
}
