// SPDX-License-Identifier: MIT
/* The tables of each format version. A new store is created at version 1, and then migrated. */
#include "internal.h"

#include <stdlib.h>

#include "../respell.h"

/* Large columns come last, so that reading the others touches no overflow page. */
static const char version_1[] =
	"CREATE TABLE meta (secret BLOB NOT NULL, number_limit INTEGER NOT NULL,\n"
	" checksum INTEGER);\n"
	"CREATE TABLE queues (name BLOB PRIMARY KEY, ttl INTEGER, max_length INTEGER,\n"
	" max_attempts INTEGER, dropped INTEGER, checksum INTEGER, dead_letter BLOB)\n"
	" WITHOUT ROWID;\n"
	"CREATE TABLE messages (number INTEGER PRIMARY KEY, due INTEGER, ttl INTEGER DEFAULT 0,\n"
	" attempt INTEGER DEFAULT 0, lease INTEGER DEFAULT 0, lease_end INTEGER DEFAULT 0,\n"
	" lease_checksum INTEGER DEFAULT 0, reason INTEGER DEFAULT 0, body INTEGER,\n"
	" checksum INTEGER, queue BLOB, id BLOB, payload BLOB);\n"
	"CREATE TABLE keys (number INTEGER PRIMARY KEY, expires INTEGER, body INTEGER,\n"
	" checksum INTEGER, name BLOB, value BLOB);\n"
	"CREATE TABLE bodies (number INTEGER PRIMARY KEY, name BLOB, content BLOB);\n"
	"CREATE TABLE schedules (number INTEGER PRIMARY KEY, next INTEGER, checksum INTEGER,\n"
	" queue BLOB, id BLOB, expression BLOB, zone BLOB, payload BLOB);\n";

/* Adding a column rewrites no row, so this is instant, and needs only a few pages of the log. */
static const char version_2[] = "ALTER TABLE messages ADD source BLOB;"
				"ALTER TABLE messages ADD error BLOB;"
				"ALTER TABLE queues ADD backoff_first INTEGER DEFAULT 0;"
				"ALTER TABLE queues ADD backoff_max INTEGER DEFAULT 0;"
				"ALTER TABLE queues ADD paused INTEGER DEFAULT 0;"
				"ALTER TABLE queues ADD purged_below INTEGER DEFAULT 0;"
				"ALTER TABLE schedules ADD planned INTEGER DEFAULT 0;"
				"ALTER TABLE schedules ADD ran_from INTEGER DEFAULT 0;"
				"ALTER TABLE schedules ADD ran_to INTEGER DEFAULT 0;"
				"ALTER TABLE schedules ADD ran_from_2 INTEGER DEFAULT 0;"
				"ALTER TABLE schedules ADD ran_to_2 INTEGER DEFAULT 0;"
				"PRAGMA user_version = 2;";

static const char version_3[] =
	"ALTER TABLE meta ADD copied INTEGER DEFAULT 0;"
	"ALTER TABLE meta ADD needs_log INTEGER DEFAULT 0;"
	"ALTER TABLE meta ADD stamp INTEGER DEFAULT 0;"
	"ALTER TABLE meta ADD old_stamp INTEGER DEFAULT 0;"
	"ALTER TABLE meta ADD new_stamp INTEGER DEFAULT 0;"
	"ALTER TABLE messages ADD run INTEGER DEFAULT 0;"
	"ALTER TABLE messages ADD history INTEGER DEFAULT 0;"
	"ALTER TABLE schedules ADD ran BLOB;"
	"UPDATE schedules SET ran = CAST(printf('%d %d %d %d ', min(ran_from, ran_from_2),\n"
	" min(ran_to, ran_to_2), max(ran_from, ran_from_2), max(ran_to, ran_to_2)) AS BLOB)\n"
	" WHERE ran_to;"
	"UPDATE schedules SET checksum = amend(checksum, 8, ran_from, ran, 9, ran_to, 0,\n"
	" 10, ran_from_2, 0, 11, ran_to_2, 0), ran_from = 0, ran_to = 0, ran_from_2 = 0,\n"
	" ran_to_2 = 0 WHERE ran_from OR ran_to OR ran_from_2 OR ran_to_2;"
	"UPDATE schedules SET expression = respell(expression, zone),\n"
	" checksum = amend(checksum, 4, expression, respell(expression, zone))\n"
	" WHERE respell(expression, zone) IS NOT NULL;"
	"UPDATE schedules SET zone = respell(zone),\n"
	" checksum = amend(checksum, 5, zone, respell(zone))\n"
	" WHERE respell(zone) IS NOT NULL;"
	"PRAGMA user_version = 3;";

static const struct version {
	const char *script;
	int columns; /* the total over its tables, to detect a damaged schema */
} versions[] = { { version_1, 40 }, { version_2, 51 }, { version_3, 59 } };

bool schema_create(struct sqlite *db, const char *path)
{
	char *script = sqlite3_mprintf("PRAGMA page_size = %d; PRAGMA journal_mode = OFF;"
				       "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = 1;"
				       "%s INSERT INTO meta VALUES (randomblob(16), 1, %d);"
				       "COMMIT; PRAGMA journal_mode = WAL;",
				       STORE_PAGE_SIZE, STORE_APPLICATION_ID, version_1,
				       (int32_t)checksum_term(0, 1));
	bool written = !sqlite3_open_v2(path, &db->sql, SQLITE_OPEN_READWRITE, NULL) &&
		       !sqlite3_exec(db->sql, script, NULL, NULL, NULL);

	if (!written)
		report("cannot create %s: %s", db->path, sql_error(db));
	sqlite3_close(db->sql);
	db->sql = NULL;
	sqlite3_free(script);
	return written;
}

/* In SQL: respell(expression, zone) and respell(zone) */
static void respell(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct slice zone = value_slice(arguments[count - 1]);
	char *text = count == 2 ? respell_expression(value_slice(arguments[0]), zone) :
				  respell_zone(zone);

	if (text)
		sqlite3_result_blob(context, text, strlen(text), free);
}

/* Returns the version of the store's format, or logs why it cannot be used and returns 0. */
static int check_version(struct sqlite *db)
{
	sqlite3_stmt *row = sql_query(
		db,
		"SELECT * FROM pragma_application_id, pragma_user_version,\n"
		" (SELECT count(*) FROM sqlite_master t, pragma_table_info(t.name) WHERE t.name\n"
		" IN ('meta', 'queues', 'messages', 'keys', 'bodies', 'schedules'))");
	int application = sqlite3_column_int(row, 0), version = sqlite3_column_int(row, 1);
	int columns = sqlite3_column_int(row, 2), newest = ARRAY_SIZE(versions);

	if (!row)
		return 0;
	sqlite3_finalize(row);
	if (application != STORE_APPLICATION_ID || version < 1)
		return report("%s is damaged, or is not a twheeld store; it was left untouched",
			      db->path);
	if (version > newest)
		return report("%s has format version %d, newer than this twheeld's %d; %s",
			      db->path, version, newest, "it was left untouched");
	if (columns != versions[version - 1].columns)
		return sql_report_damage(db, "its tables are not those of its version");
	return version;
}

static bool read_secret(struct sqlite *db)
{
	sqlite3_stmt *row = sql_query(db, "SELECT (SELECT secret FROM meta)");
	struct slice secret = column_slice(row, 0);
	bool found = secret.size == STORE_SECRET_SIZE;

	if (found)
		memcpy(db->store.secret, secret.data, secret.size);
	else if (row)
		sql_report_damage(db, "the table meta lacks its secret");
	sqlite3_finalize(row);
	return found;
}

bool schema_migrate(struct sqlite *db)
{
	size_t version = check_version(db);

	/* The scripts amend checksums, which depend on the secret. */
	if (!version || !read_secret(db) || !checksum_define_functions(db) ||
	    !sql_define(db, "respell", respell))
		return false;
	for (; version < ARRAY_SIZE(versions); version++)
		if (!sql_run(db, versions[version].script))
			return false;
	return true;
}
