// SPDX-License-Identifier: MIT
/*
 * The room on disk that draining needs.
 *
 * Even a deletion writes to the log, and the log can start over only once the file has taken in
 * its pages. A lease lengthens a row, and a dead letter is appended while the page that it left is
 * still in use. So the blocks for all of that are allocated when a row is added, and it is adding
 * that fails on a full disk. Should they run out, moves are refused first, and deletions last.
 */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MARGIN ((int64_t)(256 * KIB))
#define ALLOCATION_STEP ((int64_t)(256 * KIB))
#define MAX_RESERVE ((int64_t)(64 * MIB))
#define MAX_EXTRAS ((int64_t)(64 * KIB))
/* A row without a body, and what a lease or a move adds to one besides names */
#define MAX_ROW_SIZE 1200
#define ROW_GROWTH 32
/* Changing fewer rows cannot use up the margin. Counting costs a tenth of a small commit. */
#define CHANGES_PER_COUNT 16
#define LOG_HEADER_SIZE 32
#define LOG_PAGES 1000
/* For a while after a failure, the log is kept well within the blocks set aside for it. */
#define CRAMPED_LOG_PAGES 16
#define CRAMPED_COMMITS 10000

/* What each kind of transaction must leave for those before it. */
static const int64_t margins[] = {
	[GROWTH_DELETE] = 0,
	[GROWTH_UPDATE] = MARGIN / 8,
	[GROWTH_MOVE] = MARGIN,
	[GROWTH_ADD] = MARGIN,
};

bool room_copies_on_write(int fd)
{
	struct statfs system;
	int flags;

	return !fstatfs(fd, &system) && (uint32_t)system.f_type == BTRFS_SUPER_MAGIC &&
	       !ioctl(fd, FS_IOC_GETFLAGS, &flags) && !(flags & FS_NOCOW_FL);
}

int room_open_or_create(int directory, const char *name, int flags, mode_t mode)
{
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_CLOEXEC | flags, mode);
	int in_place = FS_NOCOW_FL;

	if (fd >= 0 && room_copies_on_write(fd))
		ioctl(fd, FS_IOC_SETFLAGS, &in_place);
	return fd;
}

/* A file system that cannot allocate ahead is taken at its word when it is written to. */
static bool grow(int fd, int64_t *allocated, int64_t size)
{
	if (size <= *allocated)
		return true;
	if (fallocate(fd, FALLOC_FL_KEEP_SIZE, *allocated, size - *allocated) &&
	    (errno == ENOSPC || errno == EDQUOT))
		return false;
	*allocated = size;
	return true;
}

static void grow_towards(int fd, int64_t *allocated, int64_t size)
{
	for (int64_t step = size - *allocated; step >= STORE_PAGE_SIZE; step /= 2)
		grow(fd, allocated, MIN(size, roundup(*allocated + step, STORE_PAGE_SIZE)));
}

/* What an earlier run set aside. Asking for it again can fail on a full disk, even so. */
static int64_t allocated_to(int fd)
{
	struct stat file;

	if (fstat(fd, &file))
		return 0;
	/* Some of the blocks may be the file system's map of the others. */
	return MAX(file.st_size, file.st_blocks * 508 / MARGIN * MARGIN);
}

static int64_t count_bytes(struct sqlite *db, enum statement which)
{
	sqlite3_stmt *count = db->statements[which];
	int64_t pages = sqlite3_step(count) == SQLITE_ROW ? sqlite3_column_int64(count, 0) : 0;

	sqlite3_reset(count);
	return pages * STORE_PAGE_SIZE;
}

/* SQLite frees a page only once two thirds of it are empty, so scattered rows can double. */
static int64_t file_needed(const struct room *room, int64_t used)
{
	int64_t reserve = MIN(used, room->rows * MAX_ROW_SIZE) +
			  room->rows * (ROW_GROWTH + room->longest_names);

	return used + MIN(reserve, MAX_RESERVE) + MARGIN;
}

/* One command can change every page. */
static int64_t log_needed(int64_t used)
{
	return MIN(roundup(used + MARGIN, ALLOCATION_STEP), (int64_t)MAX_LOG_RESERVE);
}

static bool reserve_for_draining(struct sqlite *db, int64_t used)
{
	struct room *room = &db->room;

	if (file_needed(room, used) <= room->file && log_needed(used) <= room->log)
		return true;
	used -= count_bytes(db, COUNT_FREE_PAGES);
	return grow(db->store.log_fd, &room->log, log_needed(used)) &&
	       grow(db->file_fd, &room->file, roundup(file_needed(room, used), ALLOCATION_STEP));
}

void room_note_policy(struct sqlite *db, const struct queue_row *row)
{
	if (row->dead_letter.size)
		db->room.longest_names = MAX(db->room.longest_names,
					     (int64_t)(row->name.size + row->dead_letter.size));
}

void room_note_extra(struct sqlite *db, int64_t *total, size_t size)
{
	*total += size;
	room_note(db, *total > MAX_EXTRAS ? GROWTH_ADD : GROWTH_UPDATE, 0);
}

void room_check(struct sqlite *db)
{
	struct room *room = &db->room;
	int changes = sqlite3_total_changes(db->sql);
	bool adding = room->growth == GROWTH_ADD;
	int64_t size;

	if (db->store.failed ||
	    (!adding && room->file - room->size >= 2 * MARGIN &&
	     (uint32_t)changes - (uint32_t)room->counted_changes < CHANGES_PER_COUNT))
		return;
	size = count_bytes(db, COUNT_PAGES);
	if ((adding && !reserve_for_draining(db, size)) ||
	    (size > room->size && !grow(db->file_fd, &room->file, size + margins[room->growth]))) {
		store_fail(&db->store, "cannot write to the store: the disk is full");
		return;
	}
	room->size = size;
	room->counted_changes = changes;
	if (adding) {
		room->errors = 0;
		room->policies = 0;
	}
}

/* Copies the log into the file, so that it can be written over. Says if readers let all of it. */
static bool checkpoint(struct sqlite *db)
{
	int pages, copied;

	if (!sqlite3_wal_checkpoint_v2(db->sql, NULL, SQLITE_CHECKPOINT_PASSIVE, &pages, &copied))
		return pages >= 0 && copied == pages;
	/* The kernel may have dropped the pages, so another try would only seem to work. */
	if (sqlite3_extended_errcode(db->sql) == SQLITE_IOERR_FSYNC)
		store_abandon("cannot sync %s: %s", db->path, sql_error(db));
	return false;
}

void room_end_transaction(struct sqlite *db)
{
	struct room *room = &db->room;
	bool cramped = db->store.commits < room->cramped_until;

	if (db->store.failed) {
		room->rows = room->committed_rows;
		room->size = count_bytes(db, COUNT_PAGES);
		room->cramped_until = db->store.commits + CRAMPED_COMMITS;
	}
	room->committed_rows = room->rows;
	room->growth = GROWTH_DELETE;
	if (db->store.failed || room->log_pages >= (cramped ? CRAMPED_LOG_PAGES : LOG_PAGES))
		checkpoint(db);
}

static bool no_room_for_a_log(struct sqlite *db, int64_t size)
{
	struct statfs system;

	return !fstatfs(db->file_fd, &system) &&
	       (int64_t)(system.f_bavail * system.f_bsize) < log_needed(size) + MARGIN;
}

/* A clean stop removes the log and its index. If the disk filled since, the file gives up room. */
void room_before_open(struct sqlite *db)
{
	struct stat file;

	if (!fstat(db->file_fd, &file) && no_room_for_a_log(db, file.st_size) &&
	    ftruncate(db->file_fd, file.st_size))
		report("cannot release the reserve of %s: %m", db->path);
}

/* Else its pages would be replayed over a restored backup. Only then is it safe to cut short. */
static bool empty_log_in_place(int fd)
{
	static const char blank[LOG_HEADER_SIZE];

	return pwrite(fd, blank, sizeof(blank), 0) == sizeof(blank) && !fdatasync(fd) &&
	       (allocated_to(fd) <= (int64_t)MAX_LOG_RESERVE || !ftruncate(fd, MAX_LOG_RESERVE));
}

/* On a full disk, freed blocks may go to root's reserve or another writer, and not come back. */
bool room_keep_log(struct sqlite *db)
{
	bool alone;

	if (!no_room_for_a_log(db, db->room.size))
		return false;
	/* As in SQLite's own close, this lock shows that no other program uses the log. */
	alone = !db->file->pMethods->xLock(db->file, SQLITE_LOCK_EXCLUSIVE);
	if (checkpoint(db) && alone && !empty_log_in_place(db->store.log_fd))
		report("cannot empty %s: %m", db->log_path);
	return true;
}

void room_after_close(struct sqlite *db)
{
	struct room *room = &db->room;

	grow_towards(db->file_fd, &room->file,
		     file_needed(room, room->size) + log_needed(room->size) + 2 * MARGIN);
}

static int keep_reserve(sqlite3_file *file, sqlite3_int64 size)
{
	return SQLITE_OK;
}

void room_after_load(struct sqlite *db)
{
	struct room *room = &db->room;
	int64_t used;

	/* A checkpoint ends by truncating the file to its size, which frees the blocks beyond. */
	room->methods = *db->file->pMethods;
	room->methods.xTruncate = keep_reserve;
	db->file->pMethods = &room->methods;

	/* After a failed sync, the log may be whole only in the page cache. */
	checkpoint(db);
	room->committed_rows = room->rows;
	room->size = count_bytes(db, COUNT_PAGES);
	used = room->size - count_bytes(db, COUNT_FREE_PAGES);
	room->file = allocated_to(db->file_fd);
	room->log = allocated_to(db->store.log_fd);
	/* Where there is not enough for all, the least that each needs comes first. */
	grow_towards(db->store.log_fd, &room->log, MARGIN);
	grow_towards(db->file_fd, &room->file, room->size + MARGIN);
	grow_towards(db->store.log_fd, &room->log, log_needed(used));
	grow_towards(db->file_fd, &room->file, file_needed(room, used));
}
