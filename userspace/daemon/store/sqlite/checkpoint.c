// SPDX-License-Identifier: MIT
/*
 * Checkpoints, which copy the log into the file, and checks that a file and a log belong together.
 *
 * SQLite will open a file without its log, and will replay any log over any file. Either silently
 * loses messages. To detect both, the daemon keeps the row of the table meta different in the file
 * and in the log. Before a checkpoint it commits a random stamp and sets needs_log, which the
 * checkpoint copies into the file. Afterwards it clears both, and that commit stays in the log.
 *
 * So whoever sees needs_log has the file without its log. A copy that SQLite made includes the
 * log's commits, and so has neither. The row in the log also lists the stamps that its file may
 * have, in old_stamp and new_stamp. There are two because a crash can interrupt a checkpoint.
 *
 * Another program's checkpoint would clear the stamp in the file. SQLite lets no checkpoint go past
 * a reader's snapshot, so between its own checkpoints the daemon holds one on a second connection.
 *
 * If the daemon crashes during a checkpoint, and another program then applies the log and removes
 * it, the file has needs_log although it is complete. A copy taken after later commits would have
 * the same bytes, so the evidence must be elsewhere. During each checkpoint, while nothing is being
 * confirmed, the daemon keeps the stamp in STAMP_FILE. A file that has that stamp is complete.
 */
#include "internal.h"

#include <endian.h>
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

/* These come from SQLite's page "Database File Format". */
#define LOG_MAGIC 0x377f0682 /* the last bit gives a byte order */
#define MODE_OFFSET 18
#define ROLLBACK_MODE 1
#define FRAME_SIZE (STORE_PAGE_SIZE + 24)

#define LOG_PAGES 1000 /* a checkpoint is due at this size */
/* A failed commit may mean a full disk, so for a while the log is kept well within its reserve. */
#define SHORT_LOG_PAGES 16
#define SHORT_LOG_COMMITS 10000

#define STAMP_FILE "twheeld.checkpoint"
#define TAKE_SNAPSHOT "BEGIN; SELECT 1 FROM meta"

/* If this fails or a power cut undoes it, the worst outcome is a needless refusal. */
static bool write_stamp_file(struct sqlite *db)
{
	int fd = openat(db->directory_fd, STAMP_FILE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
			0600);
	bool written = write(fd, &db->next_stamp, sizeof(db->next_stamp)) > 0;

	close(fd);
	return written;
}

static bool commit_stamp(struct sqlite *db, int64_t stamp, int needs_log)
{
	struct meta meta = { db->meta.copied, needs_log, stamp, db->file_stamp, db->next_stamp };

	return !memcmp(&meta, &db->meta, sizeof(meta)) || sql_commit_meta(db, &meta);
}

/* Returns how many of the log's @pages are now in the file, or -1. Readers can hold some back. */
static int copy_pages(struct sqlite *db, int *pages)
{
	int copied;

	if (!sqlite3_wal_checkpoint_v2(db->sql, NULL, SQLITE_CHECKPOINT_PASSIVE, pages, &copied))
		return copied;
	/* After a failed sync the kernel may drop the pages, so a retry would only seem to work. */
	if (sqlite3_extended_errcode(db->sql) == SQLITE_IOERR_FSYNC)
		store_abandon("cannot sync %s: %s", db->path, sql_error(db));
	return -1;
}

/* Ends the daemon's own snapshot, and returns whether the whole log could then be copied. */
static bool copy_log(struct sqlite *db)
{
	int pages, copied;

	sqlite3_exec(db->snapshot, "COMMIT", NULL, NULL, NULL);
	copied = copy_pages(db, &pages);
	db->blocked_pages = copied >= 0 && copied < pages ? pages : 0;
	if (copied < 0 || copied < pages)
		return false;
	db->file_stamp = db->meta.stamp;
	db->file_needs_log = db->meta.needs_log;
	db->next_stamp = 1 + randombytes_uniform(UINT32_MAX);
	return true;
}

/* An attempt costs three commits, so first see whether the reader that blocked it has left. */
static bool is_still_blocked(struct sqlite *db)
{
	int pages, growth = db->log_pages - db->blocked_pages;

	return db->blocked_pages && growth > 0 && growth < LOG_PAGES &&
	       copy_pages(db, &pages) < db->blocked_pages;
}

static bool is_log_full(struct sqlite *db)
{
	return !db->log_pages ||
	       lseek(db->store.log_fd, 0, SEEK_END) / FRAME_SIZE <= db->log_pages + 1;
}

/* Returns false if the stamp could not be committed. */
static bool copy_log_with_stamp(struct sqlite *db)
{
	int pages;

	write_stamp_file(db);
	if (!commit_stamp(db, db->next_stamp, true))
		return false;
	/*
	 * The stamp must reach the file last, or a half-copied file would pass for complete. A
	 * checkpoint skips any page that was changed after a snapshot. So move the snapshot to the
	 * end of the log, change the row again (any needs_log but 0 counts), and copy in two steps.
	 * The commit above keeps another program from copying a cleared row as the snapshot moves.
	 */
	sqlite3_exec(db->snapshot, "COMMIT", NULL, NULL, NULL);
	sqlite3_exec(db->snapshot, TAKE_SNAPSHOT, NULL, NULL, NULL);
	if (commit_stamp(db, db->next_stamp, db->meta.needs_log + 1))
		copy_pages(db, &pages);
	copy_log(db);
	return true;
}

static void checkpoint(struct sqlite *db)
{
	if (is_still_blocked(db))
		return;
	/* If a full disk keeps the log from growing, it must be emptied to take the stamp. */
	if (!copy_log_with_stamp(db) && is_log_full(db) && copy_log(db))
		copy_log_with_stamp(db);
	sqlite3_exec(db->snapshot, TAKE_SNAPSHOT, NULL, NULL, NULL);
	commit_stamp(db, 0, false);
	/* If a power cut brought it back, it would vouch for a file that lacks later commits. */
	unlinkat(db->directory_fd, STAMP_FILE, 0);
	fsync(db->directory_fd);
}

static int count_log_pages(void *db, sqlite3 *sql, const char *name, int pages)
{
	((struct sqlite *)db)->log_pages = pages;
	return SQLITE_OK;
}

bool checkpoint_at_start(struct sqlite *db)
{
	if (sqlite3_open_v2(db->path, &db->snapshot, SQLITE_OPEN_READONLY, NULL))
		return report("cannot open %s: %s", db->path, sqlite3_errmsg(db->snapshot));
	/* The hook also turns SQLite's own checkpoints off. */
	sqlite3_wal_hook(db->sql, count_log_pages, db);
	db->next_stamp = 1 + randombytes_uniform(UINT32_MAX);
	/* An interrupted checkpoint must be ended before STAMP_FILE is overwritten. */
	if (db->meta.needs_log)
		commit_stamp(db, 0, false);
	/* This also makes the log durable. After a failed sync it may be only in memory. */
	checkpoint(db);
	/* Until the file has needs_log, a copy of it alone would be accepted as complete. */
	for (int tries = 0; db->blocked_pages && !db->file_needs_log; tries++) {
		if (tries == 10)
			report("waiting for another program to finish reading %s", db->path);
		usleep(50000);
		checkpoint(db);
	}
	return true;
}

void checkpoint_if_due(struct sqlite *db)
{
	struct store *store = &db->store;
	int limit = store->commits < db->short_log_until ? SHORT_LOG_PAGES : LOG_PAGES;

	if (store->failed) {
		db->short_log_until = store->commits + SHORT_LOG_COMMITS;
		limit = 2; /* a checkpoint itself leaves one page */
	}
	if (db->log_pages >= limit || db->meta.needs_log || !db->file_needs_log)
		checkpoint(db);
}

bool checkpoint_at_stop(struct sqlite *db)
{
	checkpoint(db);
	return commit_stamp(db, db->next_stamp, false) && copy_log(db);
}

/* With immutable=1, SQLite reads the file and ignores the log. An older format has no stamp. */
static void read_file_stamp(struct sqlite *db)
{
	sqlite3_str *text = sqlite3_str_new(NULL);
	sqlite3_stmt *row = NULL;
	sqlite3 *file;
	char *uri;

	for (const char *at = sqlite3_db_filename(db->sql, "main"); *at; at++)
		sqlite3_str_appendf(text, "%%%02x", (uint8_t)*at);
	uri = sqlite3_mprintf("file:%z?immutable=1", sqlite3_str_finish(text));
	/* A crash in a checkpoint leaves the file too short, which this setting tolerates. */
	if (!sqlite3_open_v2(uri, &file, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) &&
	    !sqlite3_db_config(file, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL) &&
	    !sqlite3_prepare_v2(file, "SELECT stamp, needs_log FROM meta", -1, &row, NULL) &&
	    sqlite3_step(row) == SQLITE_ROW) {
		db->file_stamp = sqlite3_column_int64(row, 0);
		db->file_needs_log = sqlite3_column_int(row, 1);
	}
	sqlite3_finalize(row);
	sqlite3_close(file);
	sqlite3_free(uri);
}

static bool read_head(int directory_fd, const char *path, void *head, ssize_t size)
{
	int fd = openat(directory_fd, path, O_RDONLY | O_CLOEXEC);
	bool whole = read(fd, head, size) == size;

	close(fd);
	return whole;
}

/* Returns 0 if the log is missing or empty. */
static uint32_t log_magic(struct sqlite *db)
{
	uint32_t magic;

	return read_head(AT_FDCWD, sql_log_path(db), &magic, sizeof(magic)) ? be32toh(magic) : 0;
}

/* VACUUM INTO makes a file that is not in WAL mode. It is complete, whatever needs_log says. */
static bool has_rollback_mode(struct sqlite *db)
{
	uint8_t mode;

	return pread(db->file_fd, &mode, 1, MODE_OFFSET) == 1 && mode == ROLLBACK_MODE;
}

bool checkpoint_check_headers(struct sqlite *db)
{
	uint32_t magic = log_magic(db);

	/* SQLite would treat a log with a bad header as empty. */
	if (magic && (magic & ~1U) != LOG_MAGIC)
		return report("%s is damaged (its header is wrong); it was left untouched",
			      sql_log_path(db));
	return !magic || !has_rollback_mode(db) ||
	       report("%s is a backup, but has a log. If it was restored, remove %s", db->path,
		      sql_log_path(db));
}

static bool matches_stamp_file(struct sqlite *db)
{
	int64_t stamp;

	return read_head(db->directory_fd, STAMP_FILE, &stamp, sizeof(stamp)) &&
	       stamp == db->file_stamp;
}

bool checkpoint_check_stamps(struct sqlite *db, bool accept)
{
	const struct meta *meta = &db->meta;

	read_file_stamp(db);
	if (accept || has_rollback_mode(db))
		return true;
	if (log_magic(db))
		return db->file_stamp == meta->old_stamp || db->file_stamp == meta->new_stamp ||
		       report("%s does not match its log. If it was restored, remove %s. %s",
			      db->path, sql_log_path(db),
			      "If not, twheeld --data DIR --accept applies the log to it");
	return !meta->needs_log || matches_stamp_file(db) ||
	       report("%s lacks its log, %s, which has the latest writes. %s %s", db->path,
		      sql_log_path(db),
		      "Was it copied while in use? Put the log there, or use a copy from --backup.",
		      "To go on without those writes, run twheeld --data DIR --accept");
}
