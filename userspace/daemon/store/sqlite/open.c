// SPDX-License-Identifier: MIT
/* Creating, locking, opening and closing the store. */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_FILE STORE_FILE ".new"
/* Even a reader may hold the write lock, but only for a moment. */
#define LOCK_PATIENCE_MS 2000

/* A link counts even if its target is missing, as on a disk that is not mounted. */
static bool exists(const char *path)
{
	struct stat status;

	return !lstat(path, &status);
}

static void sync_parent(const struct sqlite *db)
{
	int parent = openat(db->directory_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (parent >= 0) {
		fsync(parent);
		close(parent);
	}
}

static bool lock_directory(struct sqlite *db, const char *directory)
{
	db->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (db->directory_fd < 0)
		return report("cannot open %s: %m", directory);
	if (!flock(db->directory_fd, LOCK_EX | LOCK_NB))
		return true;
	if (errno == EWOULDBLOCK)
		return report("%s is in use by another twheeld", directory);
	return report("cannot lock %s: %m", directory);
}

/* A store appears whole or not at all, so an empty or partial one is known to be damaged. */
static bool create_file(struct sqlite *db)
{
	int directory = db->directory_fd;
	bool created;
	char *path;
	int draft;

	if (db->had_log)
		return report("%s is missing but its log is there: the store is damaged", db->path);
	draft = room_open_or_create(directory, DRAFT_FILE, O_TRUNC, 0600);
	if (draft < 0)
		return report("cannot create %s: %m", db->path);
	path = sqlite3_mprintf("%s.new", db->path);
	created = schema_create(db, path);
	sqlite3_free(path);
	if (created && (fsync(draft) || renameat(directory, DRAFT_FILE, directory, STORE_FILE) ||
			fsync(directory)))
		created = report("cannot create %s: %m", db->path);
	close(draft);
	unlinkat(directory, DRAFT_FILE, 0);
	sync_parent(db);
	return created;
}

/* btrfs lets only an empty file choose to be overwritten in place, so an older one is copied. */
static void replace_with_overwritable_copy(struct sqlite *db, const struct stat *status)
{
	int draft = room_open_or_create(db->directory_fd, DRAFT_FILE, O_TRUNC,
					status->st_mode & 0777);
	off_t copied = 0;

	while (draft >= 0 && sendfile(draft, db->file_fd, &copied, status->st_size) > 0)
		;
	if (copied == status->st_size && !fchown(draft, status->st_uid, status->st_gid) &&
	    !fsync(draft) && !renameat(db->directory_fd, DRAFT_FILE, db->directory_fd, STORE_FILE))
		dup3(draft, db->file_fd, O_CLOEXEC);
	unlinkat(db->directory_fd, DRAFT_FILE, 0);
	if (draft >= 0)
		close(draft);
}

/* Until SQLite held a lock, a reader that left could remove the log, taking itself for the last. */
static bool watch_log(struct sqlite *db)
{
	return log_open(db) && log_index_watch(db);
}

static bool open_file(struct sqlite *db)
{
	struct stat status;

	log_locate(db);
	db->had_log = exists(db->log_path);
	if (!exists(db->path) && !create_file(db))
		return false;
	db->file_fd = openat(db->directory_fd, STORE_FILE, O_RDWR | O_CLOEXEC);
	if (db->file_fd < 0 || fstat(db->file_fd, &status))
		return report("cannot open %s: %m", db->path);
	if (db->linked && !log_check_none_beside_link(db))
		return false;
	/* SQLite would take an empty file for a new database, and delete its log. */
	if (status.st_size < STORE_PAGE_SIZE)
		return sql_refuse_as_damaged(db, "it is cut short");
	/* Without a log, no other program has it open. */
	if (!db->had_log && !db->linked && room_copies_on_write(db->file_fd))
		replace_with_overwritable_copy(db, &status);
	if (!exists(db->index_path))
		room_before_open(db);
	return log_open(db) && log_check(db);
}

static bool has_wal_mode(struct sqlite *db)
{
	sqlite3_stmt *row = sql_ask(db, "PRAGMA journal_mode");
	bool has = slice_is(column_slice(row, 0), "wal");

	sqlite3_finalize(row);
	return has;
}

/* Leaves a transaction open, so that nothing is written until the store has proved sound. */
static bool connect_to_file(struct sqlite *db, bool sync_each_commit)
{
	char settings[512];

	snprintf(
		settings, sizeof(settings),
		"PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -1024;"
		"PRAGMA trusted_schema = OFF; PRAGMA journal_size_limit = %zu;"
		"PRAGMA synchronous = %s; BEGIN IMMEDIATE;",
		MAX_LOG_RESERVE, sync_each_commit ? "FULL" : "NORMAL");
	if (sqlite3_open_v2(db->path, &db->sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) ||
	    sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, db->had_log, NULL) ||
	    sqlite3_busy_timeout(db->sql, LOCK_PATIENCE_MS))
		return sql_refuse(db);
	log_index_guard(db);
	return sql_run(db, settings) && (!has_wal_mode(db) || watch_log(db));
}

/* A backup is in another mode, and a tool may have left the file so. */
static bool ensure_wal_mode(struct sqlite *db)
{
	return db->log_commits || (sql_run(db, "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE") &&
				   watch_log(db) && sql_run(db, "COMMIT"));
}

static bool refuse_row(struct sqlite *db, const char *table, sqlite3_stmt *row)
{
	return report("%s is damaged (row %s of %s fails its check); %s", db->path,
		      sqlite3_column_text(row, 0), table,
		      "it was left untouched, and --repair would set such rows aside");
}

static bool read_all(struct store *store, const struct store_visitor *visitor, void *context)
{
	return scan_rows(sqlite_of(store), visitor, context, refuse_row);
}

static bool load(struct store *store, const struct store_visitor *visitor, void *context)
{
	struct sqlite *db = sqlite_of(store);

	db->loaded = read_all(store, visitor, context) && sql_run(db, "COMMIT") &&
		     ensure_wal_mode(db);
	if (db->loaded)
		room_after_load(db);
	return db->loaded;
}

static void close_store(struct store *store)
{
	struct sqlite *db = sqlite_of(store);

	for (int i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(db->statements[i]);
	/* Only a store that proved sound has its log folded into it. */
	if (db->loaded)
		sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, room_keep_log(db),
				  NULL);
	sqlite3_close(db->sql);
	log_index_unguard(db);
	if (store->log_fd >= 0 && !db->had_log && !db->log_commits)
		log_remove_if_unused(db);
	/* Closing any descriptor of the file drops SQLite's lock, so these come last. */
	if (store->log_fd >= 0)
		close(store->log_fd);
	if (db->index_fd >= 0)
		close(db->index_fd);
	if (db->loaded && !exists(db->log_path))
		room_after_close(db);
	if (db->file_fd >= 0)
		close(db->file_fd);
	if (db->directory_fd >= 0)
		close(db->directory_fd);
	free(db->path);
	free(db->log_path);
	free(db->index_path);
	free(db);
}

static struct sqlite *open_sound_file(const struct store_options *options,
				      const struct engine *engine, bool may_create)
{
	const char *directory = options->directory;
	struct sqlite *db = allocate(sizeof(*db));

	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	db->store.engine = engine;
	db->store.log_fd = -1;
	db->directory_fd = -1;
	db->file_fd = -1;
	db->index_fd = -1;
	/* SQLite would read a name that starts with "file:" as a URI. */
	if (asprintf(&db->path, "%s%s/" STORE_FILE, strncmp(directory, "file:", 5) ? "" : "./",
		     directory) < 0)
		out_of_memory();
	if (store_start_hashing() &&
	    (may_create || !access(db->path, F_OK) || report("cannot open %s: %m", db->path)) &&
	    lock_directory(db, directory) && open_file(db) &&
	    connect_to_file(db, options->sync_each_commit) && schema_migrate(db) &&
	    scan_structure(db) && sql_prepare_all(db))
		return db;
	close_store(&db->store);
	return NULL;
}

static struct store *with_sound_meta(struct sqlite *db)
{
	if (db && scan_meta(db, refuse_row))
		return &db->store;
	if (db)
		close_store(&db->store);
	return NULL;
}

struct store *sqlite_open(const struct store_options *options)
{
	static const struct engine engine = { &sqlite_rows, load, transaction_end, close_store };

	return with_sound_meta(open_sound_file(options, &engine, true));
}

struct store *sqlite_open_to_read(const struct store_options *options)
{
	static const struct engine engine = { .load = read_all, .close = close_store };

	return with_sound_meta(open_sound_file(options, &engine, false));
}

bool sqlite_repair(const struct store_options *options)
{
	struct sqlite *db = open_sound_file(options, NULL, false);
	bool repaired = db && repair_rows(db);

	if (db)
		close_store(&db->store);
	return repaired;
}
