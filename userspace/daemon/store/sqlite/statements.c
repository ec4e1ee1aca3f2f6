// SPDX-License-Identifier: MIT
/* The SQL, running it, and saying why it failed. */
#include "internal.h"

#include <errno.h>

#define ADD_TO_MESSAGES                                                                         \
	"INSERT OR FAIL INTO messages (number, due, ttl, body, checksum, queue, id, payload,\n" \
	" undelivered) VALUES"
#define MESSAGE_VALUES "(?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define FOUR(values) values "," values "," values "," values

_Static_assert(INSERTS_PER_STATEMENT == 4 * 4, "ADD_MESSAGES has that many rows");

/* OR FAIL spares SQLite a journal for the statement: any failure ends the transaction anyway. */
static const char *const queries[STATEMENT_COUNT] = {
	[BEGIN] = "BEGIN IMMEDIATE",
	[COMMIT] = "COMMIT",
	[ROLLBACK] = "ROLLBACK",
	[COUNT_PAGES] = "PRAGMA page_count",
	[COUNT_FREE_PAGES] = "PRAGMA freelist_count",
	[DATA_VERSION] = "PRAGMA data_version",
	[SET_META] =
		("UPDATE OR FAIL meta SET copied = ?, needs_log = ?, stamp = ?, old_stamp = ?,\n"
		 " new_stamp = ?, checksum = checksum(number_limit, ?1, ?2, ?3, ?4, ?5)"),
	[SET_NUMBER_LIMIT] = ("UPDATE OR FAIL meta SET number_limit = ?1,\n"
			      " checksum = amend(checksum, 0, number_limit, ?1)"),
	[ADD_BODY] = "INSERT INTO bodies VALUES (?, ?, ?)",
	[DELETE_MESSAGE_BODY] = ("DELETE FROM bodies\n"
				 " WHERE number = (SELECT body FROM messages WHERE number = ?)"),
	[DELETE_KEY_BODY] = "DELETE FROM bodies WHERE number = ?",
	[READ_MESSAGES] = ("SELECT number, iif(body, " BODY_NAME ", id),\n"
			   " iif(body, " BODY_CONTENT ", payload), reason, source, error\n"
			   " FROM messages WHERE number >= ?"),
	[ADD_MESSAGE] = (ADD_TO_MESSAGES MESSAGE_VALUES),
	[ADD_MESSAGES] = (ADD_TO_MESSAGES FOUR(FOUR(MESSAGE_VALUES))),
	/* Only a new attempt stores this run, ?6. An extended lease must keep its receipt. */
	[LEASE_MESSAGES] =
		("UPDATE messages SET attempt = ?3, lease = ?4, lease_end = ?5,\n"
		 " run = iif(attempt = ?3, run, ?6), lease_checksum = iif(attempt = ?3,\n"
		 " checksum(?3, ?4, ?5, run), checksum(?3, ?4, ?5, ?6))\n"
		 " WHERE number BETWEEN ?1 AND ?2"),
	[RETURN_MESSAGE] =
		("UPDATE messages SET due = ?2, ttl = ?3, lease = 0, lease_end = 0,\n"
		 " lease_checksum = amend(lease_checksum, 1, lease, 0, 2, lease_end, 0),\n"
		 " checksum = amend(checksum, 1, due, ?2, 2, ttl, ?3) WHERE number = ?1"),
	/* An empty error or source is stored as NULL, as in the rows of version 1. */
	[SET_ERROR] = ("UPDATE messages SET error = nullif(?2, x''),\n"
		       " checksum = amend(checksum, 9, error, nullif(?2, x'')) WHERE number = ?1"),
	[MOVE_MESSAGE] =
		("UPDATE OR FAIL messages SET number = ?2, due = ?3, ttl = 0,\n"
		 " reason = ?4, queue = ?5, source = nullif(?6, x''), undelivered = ?7, attempt = 0,\n"
		 " lease = 0, lease_end = 0, run = 0, lease_checksum = 0, checksum = amend(checksum,\n"
		 " 0, number, ?2, 1, due, ?3, 2, ttl, 0, 3, reason, ?4, 4, queue, ?5,\n"
		 " 8, source, nullif(?6, x''), 10, undelivered, ?7) WHERE number = ?1"),
	[DELETE_MESSAGES] = "DELETE FROM messages WHERE number BETWEEN ? AND ?",
	[READ_KEY_NAME] = ("SELECT number, iif(body, " BODY_NAME ", name)\n"
			   " FROM keys WHERE number = ?"),
	[READ_KEY_VALUE] = ("SELECT number, iif(body, " BODY_CONTENT ", value)\n"
			    " FROM keys WHERE number = ?"),
	[ADD_KEY] = "INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)",
	[EXPIRE_KEY] = ("UPDATE keys SET expires = ?2,\n"
			" checksum = amend(checksum, 1, expires, ?2) WHERE number = ?1"),
	[DELETE_KEYS] = "DELETE FROM keys WHERE number BETWEEN ? AND ?",
	[READ_SCHEDULE] = ("SELECT number, next, planned, ran, queue, id, expression, zone,\n"
			   " payload FROM schedules WHERE number = ?"),
	[ADD_SCHEDULE] = ("INSERT INTO schedules (number, next, planned, ran, queue, id,\n"
			  " expression, zone, payload, checksum)\n"
			  " VALUES (?1, ?2, ?3, nullif(?4, x''), ?5, ?6, ?7, ?8, ?9,\n"
			  " checksum(?1, ?2, ?5, ?6, ?7, ?8, ?9, ?3, nullif(?4, x'')))"),
	[ADVANCE_SCHEDULE] = ("UPDATE schedules SET next = ?2, planned = ?3,\n"
			      " ran = nullif(?4, x''), checksum = amend(checksum, 1, next, ?2,\n"
			      " 7, planned, ?3, 8, ran, nullif(?4, x'')) WHERE number = ?1"),
	[DELETE_SCHEDULES] = "DELETE FROM schedules WHERE number BETWEEN ? AND ?",
	[ADD_QUEUE] = ("INSERT INTO queues VALUES (?, ?, ?, ?, ?,\n"
		       " checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10), ?6, ?7, ?8, ?9, ?10)"),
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

sqlite3_stmt *sql_bind(struct sqlite *db, enum statement which, const struct value *values)
{
	sqlite3_stmt *statement = db->statements[which];
	int count = sqlite3_bind_parameter_count(statement);

	for (int i = 0; i < count; i++) {
		struct slice bytes = values[i].bytes;

		if (bytes.data)
			sqlite3_bind_blob(statement, i + 1, bytes.data, bytes.size, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, values[i].integer);
	}
	return statement;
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
	const struct value values[] = { integer(meta->copied), integer(meta->needs_log),
					integer(meta->stamp), integer(meta->old_stamp),
					integer(meta->new_stamp) };

	if (sql_commit(db, sql_bind(db, SET_META, values))) {
		db->meta = *meta;
		return true;
	}
	if (unchanged)
		db->data_version = sql_integer(db, DATA_VERSION);
	return false;
}

/* The second column of a read is NULL only if the row's body is missing. */
static bool is_at_row(sqlite3_stmt *read, int64_t number)
{
	return sqlite3_column_int64(read, 0) == number &&
	       sqlite3_column_type(read, 1) != SQLITE_NULL;
}

sqlite3_stmt *sql_read(struct sqlite *db, enum statement which, int64_t number)
{
	sqlite3_stmt *read = db->statements[which];
	int result;

	/* Messages are mostly taken in the order added, and a step is cheaper than a search. */
	if (which == READ_MESSAGES && read == db->reading && !db->store.failed &&
	    sqlite3_column_int64(read, 0) == number - 1 && sqlite3_step(read) == SQLITE_ROW &&
	    is_at_row(read, number))
		return read;
	sqlite3_reset(db->reading);
	db->reading = read;
	if (db->store.failed)
		return read;
	sqlite3_bind_int64(read, 1, number);
	result = sqlite3_step(read);
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		store_fail(&db->store, "cannot read the store: %s", sql_error(db));
	else if (!is_at_row(read, number))
		store_fail(&db->store, "the store is damaged: row %lld is missing",
			   (long long)number);
	return read;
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

bool sql_define(struct sqlite *db, const char *name,
		void (*function)(sqlite3_context *context, int count, sqlite3_value **arguments))
{
	int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY | SQLITE_DETERMINISTIC;

	return !sqlite3_create_function(db->sql, name, -1, flags, &db->store, function, NULL,
					NULL) ||
	       sql_report_error(db);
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
