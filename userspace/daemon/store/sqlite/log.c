// SPDX-License-Identifier: MIT
/* The files of the log and its index: where they are, and whether they are this store's. */
#include "internal.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_MAGIC 0x377f0682 /* the last bit gives a byte order */
#define MODE_OFFSET 18
#define ROLLBACK_MODE 1
/* SQLite locks these bytes of the file, and every user of the log holds some. */
#define LOCK_BYTES_START 0x40000000
#define LOCK_BYTES 512

/* SQLite keeps them beside the file that a link leads to. */
void log_locate(struct sqlite *db)
{
	struct stat status;
	char *target;

	db->linked = !lstat(db->path, &status) && S_ISLNK(status.st_mode);
	target = db->linked ? realpath(db->path, NULL) : NULL;
	if (asprintf(&db->log_path, "%s-wal", target ?: db->path) < 0 ||
	    asprintf(&db->index_path, "%s-shm", target ?: db->path) < 0)
		out_of_memory();
	free(target);
}

/* Keeps a descriptor that is still good, since closing it would drop SQLite's locks. */
static bool open_beside(struct sqlite *db, const char *path, int *fd)
{
	struct stat status;

	if (!fstat(*fd, &status) && status.st_nlink)
		return true;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	if (!fstat(db->file_fd, &status))
		*fd = room_open_or_create(AT_FDCWD, path, 0, status.st_mode & 0777);
	return (*fd >= 0 && !fsync(db->directory_fd)) || report("cannot open %s: %m", path);
}

bool log_open(struct sqlite *db)
{
	return open_beside(db, db->log_path, &db->store.log_fd) &&
	       open_beside(db, db->index_path, &db->index_fd);
}

/* Zero for a log with nothing in it. A crash can leave only zeros. */
static uint32_t log_magic(int fd)
{
	uint32_t magic;

	return pread(fd, &magic, sizeof(magic), 0) == sizeof(magic) ? be32toh(magic) : 0;
}

bool log_check(const struct sqlite *db)
{
	uint32_t magic = log_magic(db->store.log_fd);
	uint8_t mode;

	/* SQLite would take it for an empty one. */
	if (magic && (magic & ~1U) != LOG_MAGIC)
		return report("%s is damaged (its header is wrong); it was left untouched",
			      db->log_path);
	if (pread(db->file_fd, &mode, 1, MODE_OFFSET) != 1 || mode != ROLLBACK_MODE)
		return true;
	/* A backup has no log. SQLite would replay this one, or use it and leave the mode alone. */
	if (magic)
		return report("%s is a backup, but has a log. If it was restored, remove %s",
			      db->path, db->log_path);
	return !ftruncate(db->store.log_fd, 0) || report("cannot empty %s: %m", db->log_path);
}

bool log_check_none_beside_link(const struct sqlite *db)
{
	int fd = openat(db->directory_fd, STORE_FILE "-wal", O_RDONLY | O_CLOEXEC);
	bool left_behind;

	if (fd < 0)
		return true;
	left_behind = log_magic(fd);
	close(fd);
	return !left_behind ||
	       report("%s-wal is beside a link, where it would not be read. %s, move it to %s",
		      db->path, "If it is this store's", db->log_path);
}

/* SQLite removes these only if it came to use them. Another program may have, meanwhile. */
void log_remove_if_unused(struct sqlite *db)
{
	struct flock all = { .l_type = F_WRLCK, .l_start = LOCK_BYTES_START, .l_len = LOCK_BYTES };
	struct stat log;

	if (!fcntl(db->file_fd, F_OFD_SETLK, &all) && !stat(db->log_path, &log) && !log.st_size) {
		unlink(db->log_path);
		unlink(db->index_path);
	}
}
