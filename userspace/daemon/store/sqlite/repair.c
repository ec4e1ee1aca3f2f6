// SPDX-License-Identifier: MIT
/* Moving the rows that fail their checks into tables of their own. */
#include "internal.h"

#include <stdio.h>

#define CREATE_BAD "CREATE TEMP TABLE IF NOT EXISTS bad (origin, key)"
#define IS_BAD(table) " IN (SELECT key FROM bad WHERE origin = '" table "')"
#define EXCERPT_SIZE 64
/* If more rows than this are bad and none is valid, the secret is the likelier cause. */
#define FEW_ROWS 2

static void print_excerpt(struct slice bytes)
{
	for (size_t i = 0; i < MIN(bytes.size, EXCERPT_SIZE); i++)
		printf(isprint((uint8_t)bytes.data[i]) ? "%c" : "\\x%02x", (uint8_t)bytes.data[i]);
}

static void print_row(const char *table, sqlite3_stmt *row)
{
	printf("%s", table);
	for (int i = 0; i < sqlite3_column_count(row); i++) {
		struct slice column = slice_of(sqlite3_column_name(row, i));

		if (i && !slice_is(column, "queue") && !slice_is(column, "id") &&
		    !slice_is(column, "name"))
			continue;
		printf("\t%s=", column.data);
		print_excerpt(column_slice(row, i));
	}
	putchar('\n');
}

static bool record_bad_row(struct sqlite *db, const char *table, sqlite3_stmt *row)
{
	sqlite3_stmt *insert;
	bool noted = !sqlite3_prepare_v2(db->sql, "INSERT INTO temp.bad VALUES (?, ?)", -1, &insert,
					 NULL) &&
		     !sqlite3_bind_text(insert, 1, table, -1, SQLITE_STATIC) &&
		     !sqlite3_bind_value(insert, 2, sqlite3_column_value(row, 0)) &&
		     sqlite3_step(insert) == SQLITE_DONE;

	if (noted)
		print_row(table, row);
	else
		sql_report_error(db);
	sqlite3_finalize(insert);
	return noted;
}

/* A damaged number_limit is lifted for the scan, and then rebuilt from the valid rows' numbers. */
static bool repair_meta(struct sqlite *db, const char *table, sqlite3_stmt *row)
{
	db->store.number_limit = INT64_MAX;
	/* The checkpoint in open_commit() stores this, and a negative value would fail again. */
	if (db->meta.copied < 0)
		db->meta.copied = COPIED_MAYBE;
	return sql_run(db, CREATE_BAD) && record_bad_row(db, table, row);
}

static bool quarantine(struct sqlite *db, const char *table, const char *condition)
{
	/* A table that an older release's repair made lacks the columns that were added since. */
	char *query = sqlite3_mprintf(
		"SELECT group_concat('ALTER TABLE damaged_%s ADD ' || name, ';') FROM\n"
		" pragma_table_info(%Q) WHERE cid > (SELECT max(cid) FROM\n"
		" pragma_table_info('damaged_%s'))",
		table, table, table);
	sqlite3_stmt *widen = sql_query(db, query);
	char *script = sqlite3_mprintf(
		"%s; CREATE TABLE IF NOT EXISTS damaged_%s AS SELECT * FROM %s WHERE false;"
		"INSERT INTO damaged_%s SELECT * FROM %s WHERE %s; DELETE FROM %s WHERE %s",
		sqlite3_column_text(widen, 0), table, table, table, table, condition, table,
		condition);
	bool moved = widen && !sqlite3_finalize(widen) && sql_run(db, script);

	sqlite3_free(query);
	sqlite3_free(script);
	return moved;
}

/* Old receipts may hold the numbers of deleted rows, so the new limit skips 2^40 of them. */
static const char rebuild_number_limit[] =
	"UPDATE meta SET number_limit = (1 << 40) + (SELECT ifnull(max(number), 0) FROM\n"
	" (SELECT number FROM messages UNION ALL SELECT number FROM keys UNION ALL\n"
	" SELECT number FROM schedules UNION ALL SELECT purged_below FROM queues));"
	"UPDATE meta SET checksum =\n"
	" checksum(number_limit, copied, needs_log, stamp, old_stamp, new_stamp)";

static bool quarantine_all(struct sqlite *db)
{
	return quarantine(db, "queues", "name" IS_BAD("queues")) &&
	       quarantine(db, "messages", "number" IS_BAD("messages")) &&
	       quarantine(db, "keys", "number" IS_BAD("keys")) &&
	       quarantine(db, "schedules", "number" IS_BAD("schedules")) &&
	       /* A bad row may point to a valid row's body, so move only unused bodies. */
	       quarantine(db, "bodies",
			  "number NOT IN (SELECT body FROM messages WHERE body\n"
			  " UNION SELECT body FROM keys WHERE body)") &&
	       (db->store.number_limit != INT64_MAX || sql_run(db, rebuild_number_limit));
}

static bool repair_rows(struct sqlite *db)
{
	int count;

	if (!sql_run(db, CREATE_BAD) || !scan_rows(db, NULL, record_bad_row))
		return false;
	count = sql_integer(db, "SELECT count(*) FROM temp.bad");
	if (!count) {
		report("%s is sound; it was left untouched", db->path);
		return true;
	}
	if (!db->has_valid_rows && count > FEW_ROWS)
		return sql_report_damage(
			db, "every row fails its check, so probably the key in meta is wrong");
	if (!quarantine_all(db) || !open_commit(db))
		return false;
	report("%s is repaired; bad rows: %d, now in its tables damaged_*", db->path, count);
	return true;
}

bool store_repair(const struct store_options *options)
{
	struct sqlite *db = open_store(options, TO_READ, repair_meta);
	bool repaired = db && repair_rows(db);

	if (db)
		open_close(&db->store);
	return repaired;
}
