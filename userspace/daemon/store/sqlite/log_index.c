// SPDX-License-Identifier: MIT
/*
 * The index of the log, which SQLite maps from a file and shares with any process that reads the
 * store. Its layout and locks are those of SQLite's "WAL-mode File Format".
 *
 * On a full btrfs disk, a write through a mapping raises SIGBUS even where write() would succeed.
 * The index then becomes private memory, and other processes are locked out until there is room.
 */
#include "internal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#define BLOCK_SIZE 32768
#define HEADER_SIZE 136
#define COMMITS_WORD 2
/* Each user of the index holds a read lock on this byte. */
#define USERS_BYTE 128
#define ROOM_TO_SHARE MIB

static struct sqlite *guarded;

static size_t part_size(void)
{
	return MAX(BLOCK_SIZE, sysconf(_SC_PAGESIZE));
}

/* Returns NULL past the end. */
static char *part(struct sqlite *db, int number)
{
	int block = number * (part_size() / BLOCK_SIZE);
	volatile void *address = NULL;

	db->file->pMethods->xShmMap(db->file, block, BLOCK_SIZE, false, &address);
	return (char *)address;
}

/* F_SETLK changes SQLite's own lock. F_OFD_SETLK sets one that it takes for another user's. */
static bool lock_users(struct sqlite *db, int command, short type)
{
	struct flock lock = { .l_type = type, .l_start = USERS_BYTE, .l_len = 1 };

	return !fcntl(db->index_fd, command, &lock);
}

/*
 * The first user rebuilds the index. SQLite would begin by truncating it, but a full disk may not
 * give the blocks back. A blank header has the same effect, and SQLite is told that it came second.
 */
static void invalidate_in_place(struct sqlite *db)
{
	static const char blank[HEADER_SIZE];
	bool invalid;

	if (!lock_users(db, F_OFD_SETLK, F_WRLCK))
		return;
	/* Where even overwriting needs room, only emptying the file makes any. */
	invalid = pwrite(db->index_fd, blank, sizeof(blank), 0) == sizeof(blank) ||
		  (!ftruncate(db->index_fd, 0) && !fsync(db->index_fd));
	lock_users(db, F_OFD_SETLK, invalid ? F_RDLCK : F_UNLCK);
}

static void map_part(struct sqlite *db, int number, int sharing)
{
	if (mmap(part(db, number), part_size(), PROT_READ | PROT_WRITE, MAP_FIXED | sharing,
		 db->index_fd, number * part_size()) == MAP_FAILED)
		store_abandon("cannot map %s: %m", db->index_path);
}

/* The fault is SQLite's own plain store to memory, so no lock of it or of the C library is held. */
static void on_bus_error(int number, siginfo_t *fault, void *context)
{
	struct sqlite *db = guarded;
	int last = db->private_parts;

	while (part(db, last) && (size_t)((char *)fault->si_addr - part(db, last)) >= part_size())
		last++;
	lock_users(db, F_OFD_SETLK, F_UNLCK);
	if (!part(db, last))
		signal(SIGBUS, SIG_DFL);
	else if (!lock_users(db, F_SETLK, F_WRLCK))
		usleep(100000); /* for a backup to end, or room to come */
	else
		while (db->private_parts <= last)
			map_part(db, db->private_parts++, MAP_PRIVATE);
}

void log_index_guard(struct sqlite *db)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_FILE_POINTER, &db->file);
	invalidate_in_place(db);
	guarded = db;
	sigaction(SIGBUS, &action, NULL);
}

void log_index_unguard(struct sqlite *db)
{
	if (guarded == db)
		signal(SIGBUS, SIG_DFL);
}

static void share_if_there_is_room(struct sqlite *db)
{
	struct statfs system;

	if (fstatfs(db->index_fd, &system) || system.f_bavail * system.f_bsize < ROOM_TO_SHARE)
		return;
	for (; db->private_parts; db->private_parts--) {
		int last = db->private_parts - 1;

		if (pwrite(db->index_fd, part(db, last), part_size(), last * part_size()) !=
		    (ssize_t)part_size())
			return;
		map_part(db, last, MAP_SHARED);
	}
	lock_users(db, F_SETLK, F_RDLCK);
}

static int note_commit(void *context, sqlite3 *sql, const char *name, int pages)
{
	struct sqlite *db = context;

	db->known_log_commits++;
	db->room.log_pages = pages;
	return SQLITE_OK;
}

/* PRAGMA data_version would cost system calls, and takes some checkpoints for writes. */
bool log_index_watch(struct sqlite *db)
{
	if (!part(db, 0))
		return report("cannot map %s", db->index_path);
	/* SQLite has its own lock by now, and only as the last user will it remove the log. */
	lock_users(db, F_OFD_SETLK, F_UNLCK);
	db->log_commits = (const uint32_t *)part(db, 0) + COMMITS_WORD;
	db->known_log_commits = __atomic_load_n(db->log_commits, __ATOMIC_RELAXED);
	sqlite3_wal_hook(db->sql, note_commit, db);
	return true;
}

void log_index_check(struct sqlite *db)
{
	/* Memory would no longer match the rows. */
	if (__atomic_load_n(db->log_commits, __ATOMIC_RELAXED) != db->known_log_commits)
		store_abandon("another program wrote to %s", db->path);
	if (db->private_parts)
		share_if_there_is_room(db);
}
