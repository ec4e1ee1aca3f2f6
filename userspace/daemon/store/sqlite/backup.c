// SPDX-License-Identifier: MIT
/* Reading the store as any other program may, whether or not a daemon has it open. */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* If the path is a hard link, a daemon may have the file open with its log elsewhere. */
static bool is_served_with_log(struct sqlite *db)
{
	int fd = open(db->path, O_RDONLY | O_CLOEXEC);
	bool served = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return served && !access(sql_log_path(db), F_OK);
}

/* Without this check, a file that lacks its log or has the wrong one would give a valid backup. */
static bool check_log(const struct store_options *options)
{
	struct sqlite *db = open_store(options, TO_BACK_UP, NULL);

	if (db)
		open_close(&db->store);
	return db;
}

static bool check_target(struct sqlite *db, const char *target)
{
	char path[PATH_MAX];
	struct stat status, own;

	if (stat(target, &status))
		return true;
	if (!S_ISREG(status.st_mode))
		return report("--backup takes the name of a file, which %s is not", target);
	for (int i = 0; i < FILE_COUNT; i++) {
		files_path(db, i, path);
		if (!stat(path, &own) && own.st_dev == status.st_dev && own.st_ino == status.st_ino)
			return report("%s is part of the store itself", target);
	}
	return true;
}

/* The new file is always private, and replaces an earlier backup only once it is on disk. */
static bool write_backup(struct sqlite *db, const char *target)
{
	char *temporary = sqlite3_mprintf("%s%s.XXXXXX", *target == '/' ? "" : "./", target);
	int fd = mkostemp(temporary, O_CLOEXEC);
	char *command = sqlite3_mprintf("VACUUM INTO %Q", temporary);
	bool written = true;

	if (fd >= 0 && sqlite3_exec(db->sql, command, NULL, NULL, NULL))
		written = report("cannot back %s up to %s: %s", db->path, target, sql_error(db));
	else if (fd < 0 || fsync(fd) || rename(temporary, target))
		written = report("cannot write %s: %m", target);
	if (fd >= 0 && !written)
		unlink(temporary);
	if (fd >= 0)
		close(fd);
	written = written && (files_sync_directory(AT_FDCWD, dirname(temporary)) ||
			      report("cannot sync %s: %m", target));
	sqlite3_free(command);
	sqlite3_free(temporary);
	return written;
}

bool store_back_up(const struct store_options *options, const char *target)
{
	struct sqlite *db = open_new(options->directory);
	bool done = open_connection(db) && (is_served_with_log(db) || check_log(options)) &&
		    check_target(db, target) && write_backup(db, target);

	open_close(&db->store);
	return done;
}

static bool check_rows_were_copied(struct sqlite *db)
{
	sqlite3_stmt *row = sql_query(
		db, "SELECT EXISTS (SELECT 1 FROM messages UNION ALL SELECT 1 FROM keys UNION ALL\n"
		    /* 1 is COPIED_YES. If meta lacks the column, it is the 0 below. */
		    " SELECT 1 FROM schedules) AND (SELECT copied FROM meta) != 1\n"
		    " FROM (SELECT 0 AS copied)");
	bool left = sqlite3_column_int(row, 0);

	sqlite3_finalize(row);
	if (left)
		report("%s holds messages, keys or schedules that --store would leave behind. %s %s",
		       db->path, "Move them with --copy-to URL.",
		       "If they are not wanted, or were copied already, move the file away");
	return row && !left;
}

bool sqlite_check_nothing_left(const struct store_options *options)
{
	struct sqlite *db = open_new(options->directory);
	bool nothing = access(db->path, F_OK) ||
		       (open_connection(db) && check_rows_were_copied(db));

	open_close(&db->store);
	return nothing;
}
