// SPDX-License-Identifier: MIT
/*
 * Reserving the disk space that consumers need to drain the queues when the disk is full.
 *
 * Draining needs space too. A deletion writes to the log, and the log can be reused only after a
 * checkpoint has copied its pages into the file. A lease lengthens a row, and a dead letter is
 * appended while its old page is still in use. So SQLite is asked to allocate space for all of that
 * when a row is added, and on a full disk it is adding that fails. If the reserve runs out too,
 * moves to a dead-letter queue fail first, and deletions last.
 */
#include "internal.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define RESERVE_FILE "twheeld.reserve"
#define COUNT_PAGES "PRAGMA page_count"
#define COUNT_FREE_PAGES "PRAGMA freelist_count"
#define MARGIN ((int64_t)(256 * KIB))
#define MAX_RESERVE ((int64_t)(64 * MIB))
#define MAX_CAPPED_BYTES ((int64_t)(64 * KIB))
#define GIB ((int64_t)(1024 * MIB))
/* The largest row without a body, and what a lease or a move adds to a row besides queue names. */
#define MAX_ROW_SIZE 1200
#define ROW_GROWTH 32
/* The most that changing a small row adds to the database, by splitting or overflowing pages. */
#define MAX_CHANGE_SIZE ((int64_t)(4 * STORE_PAGE_SIZE))

/* The allocated space that each kind of transaction must leave unused, for more urgent kinds. */
static const int64_t margins[] = {
	[GROWTH_DELETE] = 0,
	[GROWTH_UPDATE] = MARGIN / 8,
	[GROWTH_MOVE] = MARGIN,
	[GROWTH_ADD] = MARGIN,
};

/* A checkpoint cuts the file down to whole chunks, so the last chunk must end at @size. */
static void set_chunk_size(sqlite3_file *file, int64_t size)
{
	int chunk = size / (size / GIB + 1);

	file->pMethods->xFileControl(file, SQLITE_FCNTL_CHUNK_SIZE, &chunk);
}

/* Returns false if the disk is full. SQLite heeds a size hint only if a chunk size is set. */
static bool grow(struct allocation *allocation, sqlite3_int64 size)
{
	sqlite3_file *file = allocation->file;
	int chunk = STORE_PAGE_SIZE;

	if (size <= allocation->size)
		return true;
	file->pMethods->xFileControl(file, SQLITE_FCNTL_CHUNK_SIZE, &chunk);
	if (!file->pMethods->xFileControl(file, SQLITE_FCNTL_SIZE_HINT, &size))
		allocation->size = size;
	if (allocation->is_database)
		set_chunk_size(file, allocation->size);
	return allocation->size == size;
}

/* Allocates as much of @size as the disk has space for, by halving the step. */
static void grow_towards(struct allocation *allocation, int64_t size)
{
	for (int64_t step = size - allocation->size; step >= STORE_PAGE_SIZE; step /= 2)
		grow(allocation, MIN(size, roundup(allocation->size + step, STORE_PAGE_SIZE)));
}

static int64_t count_bytes(struct sqlite *db, const char *sql)
{
	return sql_integer(db, sql) * STORE_PAGE_SIZE;
}

/* SQLite frees a page only once two thirds of it are empty, so scattered rows can double. */
static int64_t file_needed(const struct reserve *reserve, int64_t used)
{
	int64_t extra = MIN(used, reserve->rows * MAX_ROW_SIZE) +
			reserve->rows * (ROW_GROWTH + reserve->longest_names);

	return used + MIN(extra, MAX_RESERVE) + MARGIN;
}

/* One command can change every page, so the log needs as much space as the database. */
static int64_t log_needed(int64_t used)
{
	return MIN(roundup(used + MARGIN, MARGIN), (int64_t)MAX_LOG_RESERVE);
}

static int64_t free_space(struct sqlite *db)
{
	struct statfs system;

	return fstatfs(db->file_fd, &system) ? INT64_MAX : system.f_bavail * system.f_bsize;
}

static bool overwrites_in_place(struct sqlite *db)
{
	struct statfs system;

	return !fstatfs(db->file_fd, &system) &&
	       (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
		system.f_type == TMPFS_MAGIC);
}

static bool is_reserved(const struct reserve *reserve, int64_t used)
{
	return file_needed(reserve, used) <= reserve->file.size &&
	       log_needed(used) <= reserve->log.size;
}

static bool reserve_for_draining(struct sqlite *db, int64_t used)
{
	struct reserve *reserve = &db->reserve;

	/* On btrfs or ZFS an overwrite takes new blocks, so only free space is of any use. */
	if (reserve->copies_on_write &&
	    free_space(db) < MIN(used, GIB) + (int64_t)(4 * MAX_LOG_RESERVE))
		return false;
	if (is_reserved(reserve, used))
		return true;
	used -= count_bytes(db, COUNT_FREE_PAGES);
	return grow(&reserve->log, log_needed(used)) &&
	       grow(&reserve->file, roundup(file_needed(reserve, used), MARGIN));
}

void reserve_note_policy(struct sqlite *db, const struct queue_row *row)
{
	if (row->dead_letter.size)
		db->reserve.longest_names = MAX(db->reserve.longest_names,
						(int64_t)(row->name.size + row->dead_letter.size));
}

void reserve_note_capped(struct sqlite *db, int64_t *total, size_t size)
{
	*total += size;
	reserve_note(db, *total > MAX_CAPPED_BYTES ? GROWTH_ADD : GROWTH_UPDATE, 0);
}

/* SQLite compiles PRAGMA page_count anew each time, which costs a sixth of a small commit. */
static bool fits_without_counting(const struct reserve *reserve)
{
	if (reserve->growth == GROWTH_ADD)
		return !reserve->copies_on_write && is_reserved(reserve, reserve->size_bound);
	return reserve->size_bound + MARGIN <= reserve->file.size;
}

static bool count_and_allocate(struct sqlite *db)
{
	struct reserve *reserve = &db->reserve;
	int64_t size = count_bytes(db, COUNT_PAGES);

	if ((reserve->growth == GROWTH_ADD && !reserve_for_draining(db, size)) ||
	    (size > reserve->size && !grow(&reserve->file, size + margins[reserve->growth])))
		return false;
	reserve->size = size;
	reserve->size_bound = size;
	return true;
}

void reserve_check(struct sqlite *db)
{
	struct reserve *reserve = &db->reserve;
	uint32_t changes = sqlite3_total_changes(db->sql);

	reserve->size_bound += (changes - reserve->changes) * MAX_CHANGE_SIZE;
	reserve->changes = changes;
	if (!db->store.failed && !fits_without_counting(reserve) && !count_and_allocate(db))
		store_fail(&db->store, "cannot write to the store: the disk is full");
	if (!db->store.failed && reserve->growth == GROWTH_ADD) {
		reserve->errors = 0;
		reserve->policies = 0;
	}
}

void reserve_end_transaction(struct sqlite *db)
{
	struct reserve *reserve = &db->reserve;

	if (db->store.failed) {
		reserve->rows = reserve->committed_rows;
		reserve->size = count_bytes(db, COUNT_PAGES);
	}
	reserve->committed_rows = reserve->rows;
	reserve->growth = GROWTH_DELETE;
}

bool reserve_is_disk_full(struct sqlite *db)
{
	return free_space(db) < log_needed(lseek(db->file_fd, 0, SEEK_END)) + MARGIN;
}

void reserve_create_file(struct sqlite *db)
{
	int fd = openat(db->directory_fd, RESERVE_FILE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
			0600);

	if (fd < 0)
		return;
	fallocate(fd, 0, 0, log_needed(db->reserve.size) + MARGIN);
	close(fd);
}

void reserve_remove_file(struct sqlite *db)
{
	unlinkat(db->directory_fd, RESERVE_FILE, 0);
}

/* Returns the space that an earlier run allocated. A sparse copy of the file has less. */
static int64_t allocated_to(int fd)
{
	struct stat file;

	return fstat(fd, &file) ? 0 : MIN(file.st_size, file.st_blocks * 512);
}

void reserve_start(struct sqlite *db)
{
	struct reserve *reserve = &db->reserve;

	sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_FILE_POINTER, &reserve->file.file);
	sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_JOURNAL_POINTER, &reserve->log.file);
	reserve->copies_on_write = !overwrites_in_place(db);
	reserve->committed_rows = reserve->rows;
	reserve->size = count_bytes(db, COUNT_PAGES);
	reserve->size_bound = reserve->size;
	reserve->file.is_database = true;
	reserve->file.size = MAX(reserve->size, allocated_to(db->file_fd));
	reserve->log.size = allocated_to(db->store.log_fd);
	set_chunk_size(reserve->file.file, reserve->file.size);
	reserve_remove_file(db);
}

/* Allocates as much of the reserve as fits. The log and the file each get a minimum first. */
void reserve_fill(struct sqlite *db)
{
	struct reserve *reserve = &db->reserve;
	int64_t used = reserve->size - count_bytes(db, COUNT_FREE_PAGES);

	grow_towards(&reserve->log, MARGIN);
	grow_towards(&reserve->file, reserve->size + MARGIN);
	grow_towards(&reserve->log, log_needed(used));
	grow_towards(&reserve->file, file_needed(reserve, used));
}
