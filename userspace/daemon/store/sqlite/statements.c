// SPDX-License-Identifier: MIT
/* The SQL, running it, and saying why it failed. */
#include "internal.h"

#include <errno.h>

/* OR FAIL spares SQLite a journal for the statement: any failure ends the transaction anyway. */
#define ADD_TO_MESSAGES                                                                         \
	"INSERT OR FAIL INTO messages (number, due, ttl, body, checksum, queue, id, payload,\n" \
	" undelivered) VALUES"
#define MESSAGE_VALUES "(?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define FOUR(values) values "," values "," values "," values

_Static_assert(INSERTS_PER_STATEMENT == 4 * 4, "ADD_MESSAGES has that many rows");

static const char *const queries[STATEMENT_COUNT] = {
	[BEGIN] = "BEGIN IMMEDIATE",
	[COMMIT] = "COMMIT",
	[ROLLBACK] = "ROLLBACK",
	[COUNT_PAGES] = "PRAGMA page_count",
	[COUNT_FREE_PAGES] = "PRAGMA freelist_count",
	[DATA_VERSION] = "PRAGMA data_version",
	[SET_META] = ("UPDATE OR FAIL meta SET number_limit = ?, copied = ?, needs_log = ?,\n"
		      " stamp = ?, old_stamp = ?, new_stamp = ?, checksum = ?"),
	[READ_BODY] = "SELECT number, name, content FROM bodies WHERE number = ?",
	[READ_BODY_NAME] = "SELECT number, name FROM bodies WHERE number = ?",
	[ADD_BODY] = "INSERT INTO bodies VALUES (?, ?, ?)",
	[DELETE_MESSAGE_BODY] = ("DELETE FROM bodies\n"
				 " WHERE number = (SELECT body FROM messages WHERE number = ?)"),
	[DELETE_KEY_BODY] = "DELETE FROM bodies WHERE number = ?",
	[READ_MESSAGES] = ("SELECT number, id, payload, body, reason, source, error FROM messages\n"
			   " WHERE number >= ?"),
	[ADD_MESSAGE] = (ADD_TO_MESSAGES MESSAGE_VALUES),
	[ADD_MESSAGES] = (ADD_TO_MESSAGES FOUR(FOUR(MESSAGE_VALUES))),
	/*
	 * ?7 is this run, which a new attempt stores. ?8 is the checksum with it, and ?6 without.
	 */
	[LEASE_MESSAGES] = ("UPDATE messages SET attempt = ?3, lease = ?4, lease_end = ?5,\n"
			    " run = iif(attempt = ?3, run, ?7),\n"
			    " lease_checksum = iif(attempt = ?3, amend(?6, 3, 0, run), ?8)\n"
			    " WHERE number BETWEEN ?1 AND ?2"),
	[RETURN_MESSAGE] = ("UPDATE messages SET due = ?2, ttl = ?4, lease = 0, lease_end = 0,\n"
			    " lease_checksum = amend(?3, 3, 0, run),\n"
			    " checksum = amend(checksum, 1, due, ?2,\n"
			    " 2, ttl, ?4) WHERE number = ?1"),
	[SET_ERROR] = ("UPDATE messages SET error = ?2, checksum = amend(checksum, 9, error, ?2)\n"
		       " WHERE number = ?1"),
	[MOVE_MESSAGE] =
		("UPDATE OR FAIL messages SET number = ?2, due = ?3, ttl = 0,\n"
		 " reason = ?4, queue = ?5, source = ?6, undelivered = ?7, attempt = 0,\n"
		 " lease = 0, lease_end = 0, run = 0, lease_checksum = 0, checksum = amend(checksum,\n"
		 " 0, number, ?2, 1, due, ?3, 2, ttl, 0, 3, reason, ?4, 4, queue, ?5,\n"
		 " 8, source, ?6, 10, undelivered, ?7) WHERE number = ?1"),
	[DELETE_MESSAGES] = "DELETE FROM messages WHERE number BETWEEN ? AND ?",
	[READ_KEY_NAME] = "SELECT number, name, body FROM keys WHERE number = ?",
	[READ_KEY_VALUE] = "SELECT number, value, body FROM keys WHERE number = ?",
	[ADD_KEY] = "INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)",
	[EXPIRE_KEY] = ("UPDATE keys SET expires = ?2,\n"
			" checksum = amend(checksum, 1, expires, ?2) WHERE number = ?1"),
	[DELETE_KEYS] = "DELETE FROM keys WHERE number BETWEEN ? AND ?",
	[READ_SCHEDULE] = ("SELECT number, next, planned, ran_from, ran_to, ran_from_2, ran_to_2,\n"
			   " queue, id, expression, zone, payload FROM schedules WHERE number = ?"),
	[ADD_SCHEDULE] = ("INSERT INTO schedules (number, next, planned, ran_from, ran_to,\n"
			  " ran_from_2, ran_to_2, checksum, queue, id, expression, zone, payload)\n"
			  " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
	[ADVANCE_SCHEDULE] = ("UPDATE schedules SET next = ?2, planned = ?3, ran_from = ?4,\n"
			      " ran_to = ?5, ran_from_2 = ?6, ran_to_2 = ?7,\n"
			      " checksum = amend(checksum, 1, next, ?2, 7, planned, ?3,\n"
			      " 8, ran_from, ?4, 9, ran_to, ?5, 10, ran_from_2, ?6,\n"
			      " 11, ran_to_2, ?7) WHERE number = ?1"),
	[DELETE_SCHEDULE] = "DELETE FROM schedules WHERE number = ?",
	[ADD_QUEUE] = "INSERT INTO queues VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[DELETE_QUEUE] = "DELETE FROM queues WHERE name = ?",
};

bool sql_prepare_all(struct sqlite *db)
{
	for (int i = 0; i < STATEMENT_COUNT; i++)
		if (sqlite3_prepare_v3(db->sql, queries[i], -1, SQLITE_PREPARE_PERSISTENT,
				       &db->statements[i], NULL))
			return sql_report_error(db);
	return true;
}

const char *sql_error(struct sqlite *db)
{
	int code = sqlite3_errcode(db->sql);
	int error = sqlite3_system_errno(db->sql);

	if (code == SQLITE_FULL)
		return "the disk is full";
	if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && error)
		return strerror(error);
	return sqlite3_errmsg(db->sql);
}

void sql_execute(struct sqlite *db, sqlite3_stmt *statement)
{
	if (!db->store.failed && sqlite3_step(statement) != SQLITE_DONE)
		store_fail(&db->store, "cannot write to the store: %s", sql_error(db));
	sqlite3_reset(statement);
}

int64_t sql_integer(struct sqlite *db, enum statement which)
{
	sqlite3_stmt *query = db->statements[which];
	int64_t value = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;

	sqlite3_reset(query);
	return value;
}

sqlite3_stmt *sql_bind_meta(struct sqlite *db, int64_t number_limit, const struct meta *meta)
{
	const int64_t values[] = { number_limit,
				   meta->copied,
				   meta->needs_log,
				   meta->stamp,
				   meta->old_stamp,
				   meta->new_stamp,
				   checksum_of_meta(number_limit, meta) };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		sqlite3_bind_int64(db->statements[SET_META], i + 1, values[i]);
	return db->statements[SET_META];
}

/*
 * Returns whether a failed commit certainly did not happen. SQLite writes the log's commit record
 * last, so that holds if a write was rejected. After any other failure, above all of a sync, the
 * next start may find the commit in the log.
 */
static bool was_refused(struct sqlite *db)
{
	int code = sqlite3_extended_errcode(db->sql), error = 0;
	sqlite3_file *log = db->reserve.log.file;

	log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &error);
	return code == SQLITE_FULL || code == SQLITE_BUSY ||
	       (code == SQLITE_IOERR_WRITE && (error == EFBIG || error == EDQUOT));
}

bool sql_commit(struct sqlite *db, sqlite3_stmt *statement)
{
	bool done = sqlite3_step(statement) == SQLITE_DONE;

	if (!done && !was_refused(db))
		store_abandon("cannot write to the store: %s; the last commit may or may not last",
			      sql_error(db));
	sqlite3_reset(statement);
	return done;
}

bool sql_commit_meta(struct sqlite *db, const struct meta *meta)
{
	bool unchanged = sql_integer(db, DATA_VERSION) == db->data_version;
	int64_t limit = db->store.number_limit;

	/* A checkpoint follows a commit before store_commit() has noted that commit's new limit. */
	if (!db->store.failed)
		limit = MAX(limit, db->store.new_number_limit);
	if (sql_commit(db, sql_bind_meta(db, limit, meta))) {
		db->meta = *meta;
		return true;
	}
	if (unchanged)
		db->data_version = sql_integer(db, DATA_VERSION);
	return false;
}

void sql_stop_reading(struct sqlite *db)
{
	sqlite3_reset(db->reading);
	sqlite3_reset(db->reading_body);
	db->reading = NULL;
	db->reading_body = NULL;
}

sqlite3_stmt *sql_read(struct sqlite *db, enum statement which, int64_t number)
{
	bool is_body = which == READ_BODY || which == READ_BODY_NAME;
	sqlite3_stmt **reading = is_body ? &db->reading_body : &db->reading;
	int result;

	sqlite3_reset(*reading);
	*reading = db->statements[which];
	if (db->store.failed)
		return *reading;
	sqlite3_bind_int64(*reading, 1, number);
	result = sqlite3_step(*reading);
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		store_fail(&db->store, "cannot read the store: %s", sql_error(db));
	else if (result == SQLITE_DONE || sqlite3_column_int64(*reading, 0) != number)
		store_fail(&db->store, "the store is damaged: row %lld is missing",
			   (long long)number);
	return *reading;
}

bool sql_report_damage(struct sqlite *db, const char *why)
{
	return report("%s is damaged (%s); it was left untouched", db->path, why);
}

bool sql_report_error(struct sqlite *db)
{
	switch (sqlite3_errcode(db->sql)) {
	case SQLITE_BUSY:
		return report("%s is in use by another program", db->path);
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return sql_report_damage(db, sqlite3_errmsg(db->sql));
	case SQLITE_ERROR:
		return report("cannot open %s with SQLite %s: %s", db->path, sqlite3_libversion(),
			      sqlite3_errmsg(db->sql));
	default:
		return report("cannot open %s: %s", db->path, sql_error(db));
	}
}

bool sql_run(struct sqlite *db, const char *script)
{
	return !sqlite3_exec(db->sql, script, NULL, NULL, NULL) || sql_report_error(db);
}

sqlite3_stmt *sql_query(struct sqlite *db, const char *query)
{
	sqlite3_stmt *statement;

	if (!sqlite3_prepare_v2(db->sql, query, -1, &statement, NULL) &&
	    sqlite3_step(statement) == SQLITE_ROW)
		return statement;
	sql_report_error(db);
	sqlite3_finalize(statement);
	return NULL;
}
