// SPDX-License-Identifier: MIT
/* The tables. Their constraints keep out the rows that a start would have to refuse. */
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
	" ADD undelivered bigint NOT NULL DEFAULT 0;\n"
	"UPDATE meta SET version = 2;\n";

/* A role that may not create a schema can be given an empty one. */
static bool create_if_missing(struct postgres *pg)
{
	return succeeded(link_ask(
		pg,
		"DO $$ BEGIN\n"
		" IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '%s') THEN\n"
		"  CREATE SCHEMA \"%s\"; END IF;\n"
		" IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = '%s') THEN %s\n"
		"  INSERT INTO meta VALUES (1, 1, 0, uuid_send(gen_random_uuid())); END IF;\n"
		"END $$",
		pg->schema, pg->schema, pg->schema, version_1));
}

/* Sends the change without waiting for it, and frees @text, which is NULL for no change. */
static void change_schedule(struct postgres *pg, const char *sql, struct slice number, char *text)
{
	if (text)
		link_check(pg, PQsendQueryParams(pg->connection, sql, 2, NULL,
						 (const char *[]){ number.data, text },
						 (int[]){ number.size, strlen(text) },
						 (int[]){ true, true }, true));
	free(text);
}

static bool respell_schedules(struct postgres *pg)
{
	PGresult *rows = link_ask(pg, "SELECT number, expression, zone FROM schedules");

	for (int i = 0; i < PQntuples(rows); i++) {
		struct slice number = field_slice(rows, i, 0), zone = field_slice(rows, i, 2);

		change_schedule(pg, "UPDATE schedules SET expression = $2 WHERE number = $1",
				number, respell_expression(field_slice(rows, i, 1), zone));
		change_schedule(pg, "UPDATE schedules SET zone = $2 WHERE number = $1", number,
				respell_zone(zone));
	}
	return succeeded(rows);
}

/* This is one transaction. After a failure the connection is closed, which rolls it back. */
static bool migrate_to_version_2(struct postgres *pg)
{
	return succeeded(link_ask(pg, "BEGIN")) &&
	       succeeded(link_ask(pg, "DO $$ BEGIN %s END $$", version_2)) &&
	       respell_schedules(pg) && succeeded(link_ask(pg, "COMMIT"));
}

/* Taking the tables' locks first keeps a daemon from serving while it could not write. */
static bool write_token(struct postgres *pg)
{
	return succeeded(link_ask(
		pg,
		"DO $$ BEGIN LOCK meta, queues, messages, keys, schedules IN ROW EXCLUSIVE MODE;\n"
		" UPDATE meta SET leader = %lld; END $$",
		(long long)pg->token));
}

bool schema_refuse(struct postgres *pg)
{
	if (pg->copying || !(pg->broken || pg->options.reopening))
		return report("cannot open store '%s': %s", pg->options.name, pg->why);
	statements_lose_store(pg);
	return false;
}

static bool bring_up_to_date(struct postgres *pg)
{
	PGresult *meta = link_ask(pg, "SELECT version FROM meta");
	int64_t version = PQntuples(meta) == 1 ? field_integer(meta, 0, 0) : 0;

	if (!succeeded(meta) || (version == 1 && !migrate_to_version_2(pg)))
		return schema_refuse(pg);
	if (version > SCHEMA_VERSION)
		return report(
			"store '%s' has schema version %lld, newer than this twheeld's %d; %s",
			pg->options.name, (long long)version, SCHEMA_VERSION,
			"it was left untouched");
	return version > 0 || report("store '%s' is damaged (the table meta is wrong); %s",
				     pg->options.name, "it was left untouched");
}

bool schema_open(struct postgres *pg)
{
	struct store *store = &pg->store;
	PGresult *meta;

	if (!create_if_missing(pg))
		return schema_refuse(pg);
	if (!bring_up_to_date(pg))
		return false;
	if (!write_token(pg))
		return schema_refuse(pg);
	meta = link_ask(pg, "SELECT secret, beat, greatest(number_limit,\n"
			    " (SELECT max(number) + 1 FROM messages),\n"
			    " (SELECT max(number) + 1 FROM keys),\n"
			    " (SELECT max(number) + 1 FROM schedules)) FROM meta");
	if (meta) {
		struct slice secret = field_slice(meta, 0, 0);

		memcpy(store->secret, secret.data, MIN(secret.size, sizeof(store->secret)));
		if (field_integer(meta, 0, 1))
			election_note_predecessor(pg);
		store->next_number = field_integer(meta, 0, 2);
		store->number_limit = store->next_number;
	}
	return (succeeded(meta) && statements_prepare(pg)) || schema_refuse(pg);
}
