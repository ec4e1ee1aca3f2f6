// SPDX-License-Identifier: MIT
/* Locking the store's file, and noticing when it, its log or the log's index is removed. */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <unistd.h>

static const char *const suffixes[FILE_COUNT] = { "", "-wal", "-shm" };

/* SQLite locks with fcntl(), so flock() does not interfere with it or with other readers. */
bool files_lock(int *fd, const char *path)
{
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd < 0)
		return report("cannot open %s: %m", path);
	if (!flock(*fd, LOCK_EX | LOCK_NB))
		return true;
	if (errno == EWOULDBLOCK)
		return report("%s is in use by another twheeld", path);
	return report("cannot lock %s: %m", path);
}

bool files_sync_directory(int base, const char *path)
{
	int fd = openat(base, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool synced = fd >= 0 && !fsync(fd);

	if (fd >= 0)
		close(fd);
	return synced;
}

/* If the store's path is a symbolic link, the log and its index are beside the target. */
void files_path(struct sqlite *db, int which, char path[PATH_MAX])
{
	sqlite3_snprintf(PATH_MAX, path, "%s%s", sqlite3_db_filename(db->sql, "main"),
			 suffixes[which]);
}

static ino_t inode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

bool files_watch(struct sqlite *db)
{
	char path[PATH_MAX];

	db->store.log_fd = open(sql_log_path(db), O_RDONLY | O_CLOEXEC);
	if (db->store.log_fd < 0 || fsync(db->directory_fd))
		return report("cannot open %s: %m", sql_log_path(db));
	db->store.watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	for (int i = 0; i < FILE_COUNT; i++) {
		files_path(db, i, path);
		db->inodes[i] = inode_of(path);
		/* Removing a file changes its count of links, which is an attribute. */
		if (db->inodes[i] &&
		    (db->store.watch_fd < 0 ||
		     inotify_add_watch(db->store.watch_fd, path, IN_ATTRIB | IN_MOVE_SELF) < 0))
			report("cannot watch %s with inotify: %m", path);
	}
	return true;
}

void store_check_files(struct store *store)
{
	struct sqlite *db = sqlite_of(store);
	char path[PATH_MAX], events[1024];

	while (read(db->store.watch_fd, events, sizeof(events)) > 0)
		;
	for (int i = 0; i < FILE_COUNT; i++) {
		files_path(db, i, path);
		if (!db->inodes[i] || inode_of(path) == db->inodes[i])
			continue;
		/* A deleted log is still open here, so its commits can be saved. */
		store_abandon("%s was removed or replaced%s", path,
			      i && checkpoint_at_stop(db) ? "; all that was confirmed is saved" :
							    "");
	}
}
