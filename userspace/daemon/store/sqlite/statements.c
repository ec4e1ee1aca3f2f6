// SPDX-License-Identifier: MIT
/* Running SQL statements, and saying why they failed. */
#include "internal.h"

#include <errno.h>

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

/* sqlite3_system_errno() does not report why a commit could not write to the log. */
static int log_errno(struct sqlite *db)
{
	sqlite3_file *log = NULL;
	int error = 0;

	sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
	if (log && log->pMethods && log->pMethods->xFileControl)
		log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &error);
	return error;
}

const char *sql_error(struct sqlite *db)
{
	int code = sqlite3_errcode(db->sql);
	int error = sqlite3_system_errno(db->sql);

	if (sqlite3_extended_errcode(db->sql) == SQLITE_IOERR_WRITE)
		error = log_errno(db) ?: error;
	if (code == SQLITE_FULL)
		return "the disk is full";
	if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && error)
		return strerror(error);
	return sqlite3_errmsg(db->sql);
}

/* A statement is compiled at its first use, and found again by the address of its text. */
static sqlite3_stmt *prepare(struct sqlite *db, const char *sql)
{
	const struct prepared *all = (const void *)db->statements.data;
	struct prepared new = { .sql = sql };

	for (size_t i = 0; i < db->statements.size / sizeof(*all); i++)
		if (all[i].sql == sql)
			return all[i].statement;
	if (sqlite3_prepare_v3(db->sql, sql, -1, SQLITE_PREPARE_PERSISTENT, &new.statement, NULL))
		store_abandon("cannot use %s: %s", db->path, sql_error(db));
	buffer_append(&db->statements, &new, sizeof(new));
	return new.statement;
}

void sql_finalize_all(struct sqlite *db)
{
	const struct prepared *all = (const void *)db->statements.data;

	for (size_t i = 0; i < db->statements.size / sizeof(*all); i++)
		sqlite3_finalize(all[i].statement);
	buffer_release(&db->statements);
}

static sqlite3_stmt *prepare_and_bind(struct sqlite *db, const char *sql,
				      const struct value *values)
{
	sqlite3_stmt *statement = prepare(db, sql);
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

void sql_write(struct sqlite *db, const char *sql, const struct value *values)
{
	sqlite3_stmt *statement = prepare_and_bind(db, sql, values);

	if (!db->store.failed && sqlite3_step(statement) != SQLITE_DONE)
		store_fail(&db->store, "cannot write to the store: %s", sql_error(db));
	sqlite3_reset(statement);
}

int64_t sql_integer(struct sqlite *db, const char *sql)
{
	sqlite3_stmt *query = prepare(db, sql);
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
	int code = sqlite3_extended_errcode(db->sql), error = log_errno(db);

	return code == SQLITE_FULL || code == SQLITE_BUSY ||
	       (code == SQLITE_IOERR_WRITE && (error == EFBIG || error == EDQUOT));
}

bool sql_commit(struct sqlite *db, const char *sql, const struct value *values)
{
	sqlite3_stmt *statement = prepare_and_bind(db, sql, values);
	bool done = sqlite3_step(statement) == SQLITE_DONE;

	if (!done && !was_refused(db))
		store_abandon("cannot write to the store: %s; the last commit may or may not last",
			      sql_error(db));
	sqlite3_reset(statement);
	return done;
}

bool sql_commit_meta(struct sqlite *db, const struct meta *meta)
{
	const char *sql =
		"UPDATE OR FAIL meta SET copied = ?, needs_log = ?, stamp = ?, old_stamp = ?,\n"
		" new_stamp = ?, checksum = checksum(number_limit, ?1, ?2, ?3, ?4, ?5)";
	bool unchanged = sql_integer(db, DATA_VERSION) == db->data_version;
	const struct value values[] = { integer(meta->copied), integer(meta->needs_log),
					integer(meta->stamp), integer(meta->old_stamp),
					integer(meta->new_stamp) };

	if (sql_commit(db, sql, values)) {
		db->meta = *meta;
		return true;
	}
	if (unchanged)
		db->data_version = sql_integer(db, DATA_VERSION);
	return false;
}

/* The first column of a read is NULL only if the row's body is missing. */
sqlite3_stmt *sql_read(struct sqlite *db, const char *sql, int64_t number)
{
	sqlite3_stmt *read = prepare(db, sql);
	int result;

	sqlite3_reset(db->reading);
	db->reading = read;
	if (db->store.failed)
		return read;
	sqlite3_bind_int64(read, 1, number);
	result = sqlite3_step(read);
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		store_fail(&db->store, "cannot read the store: %s", sql_error(db));
	else if (result == SQLITE_DONE || sqlite3_column_type(read, 0) == SQLITE_NULL)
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

bool sql_define(struct sqlite *db, const char *name, sql_function *function)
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
