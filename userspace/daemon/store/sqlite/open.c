// SPDX-License-Identifier: MIT
/* Creating, locking, opening and closing the store. */
#include "internal.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define APPLICATION_ID 0x74776864 /* "twhd" */
#define FORMAT_VERSION 1
#define LOG_MAGIC 0x377f0682 /* the last bit gives a byte order */
#define DRAFT_FILE STORE_FILE ".new"

/* Large columns come last, so that reading the others touches no overflow page. */
static const char schema[] =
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

static bool exists(const struct store *store, const char *name)
{
	return !faccessat(store->directory_fd, name, F_OK, 0);
}

static void sync_parent(const struct store *store)
{
	int parent = openat(store->directory_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (parent >= 0) {
		fsync(parent);
		close(parent);
	}
}

static bool lock_directory(struct store *store, const char *directory)
{
	if (mkdir(directory, 0700) && errno != EEXIST)
		return report("cannot create %s: %m", directory);
	store->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->directory_fd < 0)
		return report("cannot open %s: %m", directory);
	if (!flock(store->directory_fd, LOCK_EX | LOCK_NB))
		return true;
	if (errno == EWOULDBLOCK)
		return report("%s is in use by another twheeld", directory);
	return report("cannot lock %s: %m", directory);
}

static bool write_schema(struct store *store)
{
	char *path = sqlite3_mprintf("%s.new", store->path);
	char *script =
		sqlite3_mprintf("PRAGMA page_size = %d; PRAGMA journal_mode = OFF;"
				"BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;"
				"%s INSERT INTO meta VALUES (randomblob(16), 1, %d);"
				"COMMIT; PRAGMA journal_mode = WAL;",
				STORE_PAGE_SIZE, APPLICATION_ID, FORMAT_VERSION, schema,
				store_meta_checksum(1));
	bool written = !sqlite3_open_v2(path, &store->sql, SQLITE_OPEN_READWRITE, NULL) &&
		       !sqlite3_exec(store->sql, script, NULL, NULL, NULL);

	if (!written)
		report("cannot create %s: %s", store->path, store_sql_error(store));
	sqlite3_close(store->sql);
	store->sql = NULL;
	sqlite3_free(script);
	sqlite3_free(path);
	return written;
}

/* A store appears whole or not at all, so an empty or partial one is known to be damaged. */
static bool create_file(struct store *store)
{
	int directory = store->directory_fd;
	bool created;
	int draft;

	if (store->had_log)
		return report("%s is missing but its log is there: the store is damaged",
			      store->path);
	draft = openat(directory, DRAFT_FILE, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (draft < 0)
		return report("cannot create %s: %m", store->path);
	created = write_schema(store);
	if (created && (fsync(draft) || renameat(directory, DRAFT_FILE, directory, STORE_FILE) ||
			fsync(directory)))
		created = report("cannot create %s: %m", store->path);
	close(draft);
	unlinkat(directory, DRAFT_FILE, 0);
	sync_parent(store);
	return created;
}

static bool refuse(struct store *store)
{
	switch (sqlite3_errcode(store->sql)) {
	case SQLITE_BUSY:
		return report("%s is in use by another program", store->path);
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR:
		return report("%s is damaged (%s); it was left untouched", store->path,
			      sqlite3_errmsg(store->sql));
	default:
		return report("cannot open %s: %s", store->path, store_sql_error(store));
	}
}

/* Returns the first row of @query, or NULL. */
static sqlite3_stmt *ask(struct store *store, const char *query)
{
	sqlite3_stmt *statement;

	if (!sqlite3_prepare_v2(store->sql, query, -1, &statement, NULL) &&
	    sqlite3_step(statement) == SQLITE_ROW)
		return statement;
	refuse(store);
	sqlite3_finalize(statement);
	return NULL;
}

static bool check_version(struct store *store)
{
	sqlite3_stmt *row = ask(store, "SELECT * FROM pragma_application_id, pragma_user_version");
	int application, version;

	if (!row)
		return false;
	application = sqlite3_column_int(row, 0);
	version = sqlite3_column_int(row, 1);
	sqlite3_finalize(row);
	if (application != APPLICATION_ID || version < 1)
		return report("%s is damaged, or is not a twheeld store; it was left untouched",
			      store->path);
	if (version > FORMAT_VERSION)
		return report("%s has format version %d, newer than this twheeld's %d; %s",
			      store->path, version, FORMAT_VERSION, "it was left untouched");
	return true;
}

static bool check_structure(struct store *store)
{
	sqlite3_stmt *row = ask(store, "SELECT replace(quick_check, char(10), ' '), secret,\n"
				       " number_limit, checksum\n"
				       " FROM pragma_quick_check(1) LEFT JOIN meta");
	struct slice verdict, secret;
	bool sound;

	if (!row)
		return false;
	verdict = column_slice(row, 0);
	secret = column_slice(row, 1);
	store->number_limit = sqlite3_column_int64(row, 2);
	store->next_number = store->number_limit;
	if (slice_is(verdict, "ok") &&
	    (secret.size != STORE_SECRET_SIZE || store->next_number < 1 ||
	     sqlite3_column_int64(row, 3) != store_meta_checksum(store->number_limit)))
		verdict = slice_of("the table meta is wrong");
	sound = slice_is(verdict, "ok");
	if (sound)
		memcpy(store->secret, secret.data, secret.size);
	else
		report("%s is damaged (%.*s); it was left untouched", store->path,
		       (int)verdict.size, verdict.data);
	sqlite3_finalize(row);
	return sound;
}

/* SQLite would take a log with a ruined header for an empty one. A crash can leave only zeros. */
static bool check_log(const struct store *store)
{
	int fd = openat(store->directory_fd, STORE_LOG, O_RDONLY | O_CLOEXEC);
	uint32_t magic = 0;

	if (fd < 0)
		return true;
	if (read(fd, &magic, sizeof(magic)) != sizeof(magic))
		magic = 0;
	close(fd);
	return !magic || (be32toh(magic) & ~1U) == LOG_MAGIC ||
	       report("%s-wal is damaged (its header is wrong); it was left untouched",
		      store->path);
}

static bool connect_to_file(struct store *store, bool sync_each_commit)
{
	/* Exclusive locking needs no shared memory, and no system call per transaction. */
	static const char settings[] =
		"PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = OFF;"
		"PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;"
		"PRAGMA cache_size = -1024; PRAGMA trusted_schema = OFF;";
	const char *sync = sync_each_commit ? "PRAGMA synchronous = FULL" :
					      "PRAGMA synchronous = NORMAL";
	struct stat status;

	store->file_fd = openat(store->directory_fd, STORE_FILE, O_RDWR | O_CLOEXEC);
	if (store->file_fd < 0 || fstat(store->file_fd, &status))
		return report("cannot open %s: %m", store->path);
	/* SQLite would take an empty file for a new database, and delete its log. */
	if (status.st_size < STORE_PAGE_SIZE)
		return report("%s is damaged (it is cut short); it was left untouched",
			      store->path);
	if (sqlite3_open_v2(store->path, &store->sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) ||
	    sqlite3_db_config(store->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL) ||
	    sqlite3_exec(store->sql, settings, NULL, NULL, NULL) ||
	    sqlite3_exec(store->sql, sync, NULL, NULL, NULL))
		return refuse(store);
	return true;
}

static bool open_log(struct store *store)
{
	/* A tool may have left the file in another mode. The read makes SQLite create the log. */
	if (sqlite3_exec(store->sql, "PRAGMA journal_mode = WAL; SELECT 1 FROM meta", NULL, NULL,
			 NULL))
		return refuse(store);
	store->log_fd = openat(store->directory_fd, STORE_LOG, O_RDWR | O_CLOEXEC);
	if (store->log_fd < 0 || fsync(store->directory_fd))
		return report("cannot open %s-wal: %m", store->path);
	return true;
}

struct store *store_open(const char *directory, bool sync_each_commit)
{
	struct store *store = allocate(sizeof(*store));

	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	store->directory_fd = -1;
	store->file_fd = -1;
	store->log_fd = -1;
	/* SQLite would read a name that starts with "file:" as a URI. */
	store->path = sqlite3_mprintf("%s%s/" STORE_FILE,
				      strncmp(directory, "file:", 5) ? "" : "./", directory);
	if (sodium_init() < 0 || !store->path) {
		report("cannot start libsodium and SQLite");
	} else if (lock_directory(store, directory)) {
		store->had_log = exists(store, STORE_LOG);
		if ((exists(store, STORE_FILE) || create_file(store)) && check_log(store) &&
		    connect_to_file(store, sync_each_commit) && check_version(store) &&
		    check_structure(store) && (store_prepare_statements(store) || refuse(store)) &&
		    open_log(store))
			return store;
	}
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	for (int i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(store->statements[i]);
	/* Only a store that proved sound has its log folded into it. */
	if (store->loaded)
		sqlite3_db_config(store->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	sqlite3_close(store->sql);
	if (store->sql && !store->loaded && !store->had_log)
		unlinkat(store->directory_fd, STORE_LOG, 0);
	/* Closing any descriptor of the file drops SQLite's lock, so these come last. */
	if (store->log_fd >= 0)
		close(store->log_fd);
	if (store->file_fd >= 0)
		close(store->file_fd);
	if (store->directory_fd >= 0)
		close(store->directory_fd);
	sqlite3_free(store->path);
	free(store);
}

const unsigned char *store_secret(const struct store *store)
{
	return store->secret;
}

int store_log_fd(const struct store *store)
{
	return store->log_fd;
}

uint64_t store_commit_count(const struct store *store)
{
	return store->commits;
}
