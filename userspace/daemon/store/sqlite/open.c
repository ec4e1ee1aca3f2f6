// SPDX-License-Identifier: MIT
/* Creating, locking, opening and closing the store. */
#include "internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TEMPORARY_FILE STORE_FILE ".new"
/* Even a reader may hold the write lock for a moment, so the daemon waits this long for it. */
#define BUSY_TIMEOUT_MS 2000

/* A symbolic link exists even if its target is missing, as when a disk is not mounted. */
static bool exists(const char *path)
{
	struct stat status;

	return !lstat(path, &status);
}

/* The file is created under another name and renamed, so a partial store always means damage. */
static bool create_file(struct sqlite *db)
{
	int directory = db->directory_fd;
	bool created;
	char *path;
	int temporary;

	if (!faccessat(directory, STORE_FILE "-wal", F_OK, 0))
		return report("%s is missing but its log is there: the store is damaged", db->path);
	temporary = openat(directory, TEMPORARY_FILE, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (temporary < 0)
		return report("cannot create %s: %m", db->path);
	path = sqlite3_mprintf("%s.new", db->path);
	created = schema_create(db, path);
	sqlite3_free(path);
	if (created &&
	    (fsync(temporary) || renameat(directory, TEMPORARY_FILE, directory, STORE_FILE) ||
	     fsync(directory)))
		created = report("cannot create %s: %m", db->path);
	close(temporary);
	unlinkat(directory, TEMPORARY_FILE, 0);
	/* The directory itself may be new. */
	files_sync_directory(directory, "..");
	return created;
}

struct sqlite *open_new(const char *directory)
{
	struct sqlite *db = allocate(sizeof(*db));

	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	db->store.log_fd = -1;
	db->directory_fd = -1;
	db->file_fd = -1;
	db->store.watch_fd = -1;
	/* SQLite would read a name that starts with "file:" as a URI. */
	if (asprintf(&db->path, "%s%s/" STORE_FILE, strncmp(directory, "file:", 5) ? "" : "./",
		     directory) < 0)
		out_of_memory();
	return db;
}

/* Closing must leave a refused store untouched, so SQLite may not checkpoint a log that exists. */
bool open_connection(struct sqlite *db)
{
	if (sqlite3_open_v2(db->path, &db->sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
		return sql_report_error(db);
	sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, exists(sql_log_path(db)),
			  NULL);
	sqlite3_busy_timeout(db->sql, BUSY_TIMEOUT_MS);
	return true;
}

/* Locking the file as well as the directory also stops a daemon that reaches it through a link. */
static bool open_file(struct sqlite *db, const char *directory, bool may_create)
{
	if (!files_lock(&db->directory_fd, directory) ||
	    (may_create && !exists(db->path) && !create_file(db)) ||
	    !files_lock(&db->file_fd, db->path))
		return false;
	/* SQLite would take an empty file for a new database, and delete its log. */
	if (lseek(db->file_fd, 0, SEEK_END) < STORE_PAGE_SIZE)
		return sql_report_damage(db, "it is cut short");
	if (reserve_is_disk_full(db))
		reserve_remove_file(db);
	return open_connection(db) && checkpoint_check_headers(db);
}

/* Leaves a transaction open, so that nothing is written until the store has passed its checks. */
static bool begin(struct sqlite *db, bool sync_each_commit)
{
	char settings[512];

	snprintf(
		settings, sizeof(settings),
		"PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -1024;"
		"PRAGMA trusted_schema = OFF; PRAGMA journal_size_limit = %zu;"
		"PRAGMA synchronous = %s; BEGIN IMMEDIATE;",
		MAX_LOG_RESERVE, sync_each_commit ? "FULL" : "NORMAL");
	if (!sqlite3_exec(db->sql, settings, NULL, NULL, NULL))
		return true;
	if (sqlite3_extended_errcode(db->sql) != SQLITE_IOERR_SHMSIZE)
		return sql_report_error(db);
	/* In exclusive mode, SQLite keeps the log's index in memory. */
	report("the disk is full, so other programs cannot read %s until the next start", db->path);
	sqlite3_close(db->sql);
	return open_connection(db) && sql_run(db, "PRAGMA locking_mode = EXCLUSIVE") &&
	       sql_run(db, settings);
}

bool open_commit(struct sqlite *db)
{
	bool had_wal_mode = exists(sql_log_path(db));

	db->data_version = sql_integer(db, DATA_VERSION);
	if (!sql_run(db, "COMMIT; PRAGMA journal_mode = WAL; SELECT * FROM meta") ||
	    !files_watch(db))
		return false;
	/* A backup is not in WAL mode, and switching to it changes the data version. */
	if (!had_wal_mode)
		db->data_version = sql_integer(db, DATA_VERSION);
	reserve_start(db);
	if (!checkpoint_at_start(db))
		return false;
	reserve_fill(db);
	db->loaded = true;
	return true;
}

static bool report_bad_row(struct sqlite *db, const char *table, sqlite3_stmt *row)
{
	return report("%s is damaged (row %s of %s fails its check); %s", db->path,
		      sqlite3_column_text(row, 0), table,
		      "it was left untouched, and --repair would set such rows aside");
}

static bool load(struct store *store, const struct store_visitor *visitor)
{
	struct sqlite *db = sqlite_of(store);

	return scan_rows(db, visitor, report_bad_row) && open_commit(db);
}

void open_close(struct store *store)
{
	struct sqlite *db = sqlite_of(store);
	/* On a full disk the log is kept, since its space might not be available again. */
	bool remove_log = db->loaded && checkpoint_at_stop(db) && !reserve_is_disk_full(db);
	const int fds[] = { store->log_fd, db->store.watch_fd, db->file_fd, db->directory_fd };

	sql_finalize_all(db);
	if (db->loaded)
		sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !remove_log, NULL);
	sqlite3_close(db->snapshot);
	sqlite3_close(db->sql);
	if (remove_log)
		reserve_create_file(db);
	/* Closing any descriptor of the file drops SQLite's locks, so these come last. */
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	free(db->path);
	free(db);
}

static bool check_not_copied(struct sqlite *db)
{
	const char *accept =
		"To serve it from here after all, first run twheeld --data DIR --accept";

	if (db->meta.copied == COPIED_MAYBE)
		return report("%s may have been copied to PostgreSQL. Run --copy-to again. %s",
			      db->path, accept);
	return db->meta.copied == COPIED_NO ||
	       report("%s was copied to PostgreSQL, and both would deliver its messages. %s %s",
		      db->path, "Start with --store.", accept);
}

struct sqlite *open_store(const struct store_options *options, enum purpose purpose,
			  bad_row_handler *handle_meta)
{
	static const struct engine engine = { &sqlite_rows, load, transaction_end, open_close };
	struct sqlite *db = open_new(options->directory);

	db->store.engine = &engine;
	if (store_start_hashing() && open_file(db, options->directory, purpose == TO_SERVE) &&
	    begin(db, options->sync_each_commit) && schema_migrate(db) &&
	    scan_meta(db, handle_meta ?: report_bad_row) &&
	    checkpoint_check_stamps(db, purpose == TO_ACCEPT) &&
	    (purpose == TO_BACK_UP || scan_structure(db)) &&
	    (purpose != TO_SERVE || check_not_copied(db)))
		return db;
	open_close(&db->store);
	return NULL;
}

struct store *sqlite_open(const struct store_options *options, bool to_serve)
{
	struct sqlite *db = open_store(options, to_serve ? TO_SERVE : TO_READ, NULL);

	return db ? &db->store : NULL;
}

bool sqlite_mark_copied(struct store *store, enum copied *copied)
{
	struct sqlite *db = sqlite_of(store);
	struct meta meta = db->meta;

	meta.copied = *copied;
	*copied = db->meta.copied;
	return sql_commit_meta(db, &meta) ||
	       report("cannot write to %s: the disk is full, or it is in use", db->path);
}

bool store_accept(const struct store_options *options)
{
	struct sqlite *db = open_store(options, TO_ACCEPT, NULL);
	enum copied copied = COPIED_NO;
	bool accepted = db && open_commit(db) && sqlite_mark_copied(&db->store, &copied);

	if (accepted)
		report("%s is accepted as it is", db->path);
	if (db)
		open_close(&db->store);
	return accepted;
}
