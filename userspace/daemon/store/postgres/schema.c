// SPDX-License-Identifier: MIT
/* Creating and migrating the tables. Their constraints reject rows that could not be loaded. */
#include "internal.h"

#include <stdlib.h>

#include "../respell.h"

#define SCHEMA_VERSION 2

/* A new store starts as version 1 too, and is then migrated. */
static const char version_1[] =
	"CREATE TABLE meta (version bigint NOT NULL, number_limit bigint NOT NULL,\n"
	" beat bigint NOT NULL, secret bytea NOT NULL CHECK (length(secret) = 16));\n"
	"CREATE TABLE queues (name bytea PRIMARY KEY, dead_letter bytea NOT NULL,\n"
	" ttl bigint NOT NULL, max_length bigint NOT NULL, max_attempts bigint NOT NULL,\n"
	" dropped bigint NOT NULL, backoff_first bigint NOT NULL, backoff_max bigint NOT NULL,\n"
	" paused bigint NOT NULL, purged_below bigint NOT NULL,\n"
	" CHECK (least(ttl, max_length, max_attempts, dropped, backoff_first, backoff_max,\n"
	"  paused, purged_below) >= 0));\n"
	"CREATE TABLE messages (number bigint PRIMARY KEY, due bigint NOT NULL,\n"
	" ttl bigint NOT NULL, attempt bigint NOT NULL DEFAULT 0,\n"
	" lease bigint NOT NULL DEFAULT 0, lease_end bigint NOT NULL DEFAULT 0,\n"
	" reason bigint NOT NULL DEFAULT 0, queue bytea NOT NULL,\n"
	" source bytea NOT NULL DEFAULT '', error bytea NOT NULL DEFAULT '',\n"
	" id bytea NOT NULL, payload bytea NOT NULL,\n"
	" CHECK (least(number, due, ttl, attempt, lease, lease_end) >= 0))\n"
	" WITH (vacuum_truncate = off);\n"
	"CREATE TABLE keys (number bigint PRIMARY KEY, expires bigint NOT NULL,\n"
	" name bytea NOT NULL, value bytea NOT NULL, CHECK (least(number, expires) >= 0))\n"
	" WITH (vacuum_truncate = off);\n"
	"CREATE TABLE schedules (number bigint PRIMARY KEY, next bigint NOT NULL,\n"
	" planned bigint NOT NULL, ran_from bigint NOT NULL, ran_to bigint NOT NULL,\n"
	" ran_from_2 bigint NOT NULL, ran_to_2 bigint NOT NULL, queue bytea NOT NULL,\n"
	" id bytea NOT NULL, expression bytea NOT NULL, zone bytea NOT NULL,\n"
	" payload bytea NOT NULL,\n"
	" CHECK (least(number, next, planned, ran_from, ran_to, ran_from_2, ran_to_2) >= 0));\n";

/* A table that is published for logical replication cannot be updated unless it has a key. */
static const char version_2[] =
	"ALTER TABLE meta ADD PRIMARY KEY (version), ADD leader bigint NOT NULL DEFAULT 0;\n"
	"ALTER TABLE messages ADD run bigint NOT NULL DEFAULT 0,\n"
	" ADD history bigint NOT NULL DEFAULT 0;\n"
	"ALTER TABLE schedules ADD ran bytea NOT NULL DEFAULT '';\n"
	"UPDATE schedules SET ran = concat_ws(' ', least(ran_from, ran_from_2),\n"
	" least(ran_to, ran_to_2), greatest(ran_from, ran_from_2),\n"
	" greatest(ran_to, ran_to_2))::bytea WHERE ran_to > 0;\n"
	"ALTER TABLE schedules DROP ran_from, DROP ran_to, DROP ran_from_2, DROP ran_to_2,\n"
	" ADD CHECK (least(number, next, planned) >= 0);\n"
	"UPDATE meta SET version = 2;\n";

/* The schema may exist and be empty, which serves a role that may not create one. */
static bool create_if_missing(struct postgres *pg)
{
	return succeeded(session_query(
		pg,
		"DO $$ BEGIN\n"
		" IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '%s') THEN\n"
		"  CREATE SCHEMA \"%s\"; END IF;\n"
		" IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = '%s') THEN %s\n"
		"  INSERT INTO meta VALUES (1, 1, 0, uuid_send(gen_random_uuid())); END IF;\n"
		"END $$",
		pg->schema, pg->schema, pg->schema, version_1));
}

/* Queues the update, and does not wait for it. A NULL leaves its column as it is. */
static void respell_schedule(struct postgres *pg, struct row row)
{
	static const char update[] = "UPDATE schedules SET expression = coalesce($2, expression),\n"
				     " zone = coalesce($3, zone) WHERE number = $1";
	char *expression = respell_expression(row_slice(row, 1), row_slice(row, 2));
	char *zone = respell_zone(row_slice(row, 2));
	const char *const values[] = { row_slice(row, 0).data, expression, zone };
	const int sizes[] = { sizeof(int64_t), strlen(expression ?: ""), strlen(zone ?: "") };

	if (expression || zone)
		session_check(pg, PQsendQueryParams(pg->connection, update, 3, NULL, values, sizes,
						    (int[]){ true, true, true }, true));
	free(expression);
	free(zone);
}

/* All statements that are sent between two waits form one transaction. */
static bool migrate_to_version_2(struct postgres *pg)
{
	struct row row = session_query(pg, "SELECT number, expression, zone FROM schedules");

	for (; row_exists(row); row.index++)
		respell_schedule(pg, row);
	return succeeded(row) && succeeded(session_query(pg, "DO $$ BEGIN %s END $$", version_2));
}

static bool read_meta(struct postgres *pg)
{
	struct store *store = &pg->store;
	struct row meta = session_query(pg, "SELECT secret, greatest(number_limit,\n"
					    " (SELECT max(number) + 1 FROM messages),\n"
					    " (SELECT max(number) + 1 FROM keys),\n"
					    " (SELECT max(number) + 1 FROM schedules)) FROM meta");
	struct slice secret = row_slice(meta, 0);

	memcpy(store->secret, secret.data, MIN(secret.size, sizeof(store->secret)));
	store->number_limit = row_integer(meta, 1);
	store->next_number = store->number_limit;
	return succeeded(meta);
}

bool schema_fail_to_open(struct postgres *pg)
{
	if (pg->copying || !(pg->broken || pg->options.reopening))
		return report("cannot open store '%s': %s", pg->options.name, pg->why);
	statements_lose_store(pg);
	return false;
}

bool schema_open(struct postgres *pg)
{
	struct row meta = {};
	int64_t version;

	if (create_if_missing(pg))
		meta = session_query(pg, "SELECT version FROM meta");
	version = PQntuples(meta.result) == 1 ? row_integer(meta, 0) : 0;
	if (!succeeded(meta) || (version == 1 && !migrate_to_version_2(pg)))
		return schema_fail_to_open(pg);
	if (version > SCHEMA_VERSION)
		return report(
			"store '%s' has schema version %lld, newer than this twheeld's %d; it was left untouched",
			pg->options.name, (long long)version, SCHEMA_VERSION);
	if (version < 1)
		return report(
			"store '%s' is damaged (the table meta is wrong); it was left untouched",
			pg->options.name);
	return (election_write_token(pg) && read_meta(pg) && statements_prepare(pg)) ||
	       schema_fail_to_open(pg);
}
