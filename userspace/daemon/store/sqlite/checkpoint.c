// SPDX-License-Identifier: MIT
/*
 * Checkpoints, which copy the log into the file, and telling whether a file and a log go together.
 *
 * SQLite accepts a file without its log, and replays any log over any file. So just before each
 * checkpoint the row in the table meta gets a random stamp and needs_log, and just afterwards it
 * loses both. They stay in the file, where only a reader that ignores the log sees them. The row
 * in the log lists the stamps that its file may have: the one from before that checkpoint, and the
 * one from after. A copy that SQLite made is whole, and has no stamp.
 */
#include "internal.h"

#include <endian.h>
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

/* From SQLite's "Database File Format" */
#define LOG_MAGIC 0x377f0682 /* the last bit gives a byte order */
#define MODE_OFFSET 18
#define ROLLBACK_MODE 1
#define FRAME_SIZE (STORE_PAGE_SIZE + 24)

static bool set_stamp(struct sqlite *db, bool needs_log)
{
	struct meta meta = db->meta;

	if (!db->stamped) {
		meta.old_stamp = db->file_stamp;
		meta.stamp = 1 + randombytes_uniform(UINT32_MAX);
		meta.new_stamp = meta.stamp;
	}
	meta.needs_log = needs_log;
	if (!sql_commit_meta(db, &meta))
		return false;
	db->stamped = true;
	return true;
}

/* Says whether readers let all of it be copied. */
static bool copy_log(struct sqlite *db)
{
	int pages, copied;

	if (sqlite3_wal_checkpoint_v2(db->sql, NULL, SQLITE_CHECKPOINT_PASSIVE, &pages, &copied)) {
		/* The kernel may have dropped the pages, so another try would only seem to work. */
		if (sqlite3_extended_errcode(db->sql) == SQLITE_IOERR_FSYNC)
			store_abandon("cannot sync %s: %s", db->path, sql_error(db));
		return false;
	}
	if (copied == pages)
		db->file_stamp = db->meta.stamp;
	return copied == pages;
}

/* A log that a full disk has stopped at its very end must start over before it takes a stamp. */
static bool stamp_full_log(struct sqlite *db)
{
	return (!db->log_pages ||
		lseek(db->store.log_fd, 0, SEEK_END) / FRAME_SIZE <= db->log_pages + 1) &&
	       copy_log(db) && set_stamp(db, true);
}

void checkpoint_run(struct sqlite *db)
{
	struct meta meta;

	if (!(db->stamped || set_stamp(db, true) || stamp_full_log(db)) || !copy_log(db))
		return;
	meta = (struct meta){ .copied = db->meta.copied,
			      .old_stamp = db->file_stamp,
			      .new_stamp = db->file_stamp };
	db->stamped = !sql_commit_meta(db, &meta);
	db->log_restarted = false;
}

bool checkpoint_to_stop(struct sqlite *db)
{
	checkpoint_run(db);
	return set_stamp(db, false) && copy_log(db);
}

/* With immutable=1, SQLite reads the file and ignores the log. An older format has no stamp. */
static int64_t read_file_stamp(struct sqlite *db)
{
	sqlite3_str *text = sqlite3_str_new(NULL);
	sqlite3_stmt *row = NULL;
	int64_t stamp = 0;
	sqlite3 *file;
	char *uri;

	for (const char *at = sqlite3_db_filename(db->sql, "main"); *at; at++)
		sqlite3_str_appendf(text, "%%%02x", (uint8_t)*at);
	uri = sqlite3_mprintf("file:%z?immutable=1", sqlite3_str_finish(text));
	/* A crash in a checkpoint leaves the file too short, which this setting tolerates. */
	if (!sqlite3_open_v2(uri, &file, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) &&
	    !sqlite3_db_config(file, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL) &&
	    !sqlite3_prepare_v2(file, "SELECT stamp FROM meta", -1, &row, NULL) &&
	    sqlite3_step(row) == SQLITE_ROW)
		stamp = sqlite3_column_int64(row, 0);
	sqlite3_finalize(row);
	sqlite3_close(file);
	sqlite3_free(uri);
	return stamp;
}

/* Zero for a log that is missing or has nothing in it. */
static uint32_t log_magic(struct sqlite *db)
{
	int fd = open(sql_log_path(db), O_RDONLY | O_CLOEXEC);
	uint32_t magic;

	if (fd < 0)
		return 0;
	if (read(fd, &magic, sizeof(magic)) != sizeof(magic))
		magic = 0;
	close(fd);
	return be32toh(magic);
}

/* VACUUM INTO makes such a file. It is whole, whatever its row in meta says. */
static bool has_rollback_mode(struct sqlite *db)
{
	uint8_t mode;

	return pread(db->file_fd, &mode, 1, MODE_OFFSET) == 1 && mode == ROLLBACK_MODE;
}

bool checkpoint_check_headers(struct sqlite *db)
{
	uint32_t magic = log_magic(db);

	/* SQLite would take it for an empty one. */
	if (magic && (magic & ~1U) != LOG_MAGIC)
		return report("%s is damaged (its header is wrong); it was left untouched",
			      sql_log_path(db));
	return !magic || !has_rollback_mode(db) ||
	       report("%s is a backup, but has a log. If it was restored, remove %s", db->path,
		      sql_log_path(db));
}

bool checkpoint_check_stamps(struct sqlite *db, bool accept)
{
	const struct meta *meta = &db->meta;
	bool has_log = log_magic(db);

	db->file_stamp = has_log ? read_file_stamp(db) : meta->stamp;
	if (accept || has_rollback_mode(db))
		return true;
	if (has_log)
		return db->file_stamp == meta->old_stamp || db->file_stamp == meta->new_stamp ||
		       report("%s does not match its log. If it was restored, remove %s. %s",
			      db->path, sql_log_path(db),
			      "If not, twheeld --data DIR --accept applies the log to it");
	return !meta->needs_log ||
	       report("%s lacks its log, %s, which has the latest writes. %s %s", db->path,
		      sql_log_path(db),
		      "Was it copied while in use? Put the log there, or use a copy from --backup.",
		      "To go on without those writes, run twheeld --data DIR --accept");
}
