// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "snapshot.h"

static int refuse_type(const struct snapshot *snapshot, mode_t mode)
{
	return twheel_snapshot_fail(snapshot, S_ISDIR(mode) ? -EISDIR : -EINVAL,
				    "not a regular file");
}

/* Closes @fd. */
static int write_durably(struct snapshot *snapshot, int fd)
{
	FILE *file = fdopen(fd, "w");
	int error = 0;

	if (!file) {
		error = twheel_snapshot_fail_errno(snapshot, "write it");
		close(fd);
		return error;
	}
	twheel_snapshot_encode(snapshot, file);
	if (fflush(file) || ferror(file) || fsync(fd))
		error = twheel_snapshot_fail_errno(snapshot, "write it");
	if (fclose(file) && !error)
		error = twheel_snapshot_fail_errno(snapshot, "write it");
	return error;
}

static int sync_directory(const struct snapshot *snapshot, const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), error = 0;

	/* EINVAL comes from a file system that cannot sync a directory. */
	if (fd < 0 || (fsync(fd) && errno != EINVAL))
		error = twheel_snapshot_fail_errno(snapshot, "sync its directory");
	if (fd >= 0)
		close(fd);
	return error;
}

int twheel_snapshot_write(struct snapshot *snapshot)
{
	char resolved[PATH_MAX], temporary[PATH_MAX];
	/* Replace what a symbolic link points to, not the link. */
	const char *path = realpath(snapshot->path, resolved) ? resolved : snapshot->path;
	struct stat old;
	bool exists = !stat(path, &old);
	int fd, error;

	if (exists && !S_ISREG(old.st_mode))
		return refuse_type(snapshot, old.st_mode);
	if (snprintf(temporary, PATH_MAX, "%s.XXXXXX", path) >= PATH_MAX)
		return twheel_snapshot_fail(snapshot, -ENAMETOOLONG, "the name is too long");
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return twheel_snapshot_fail_errno(snapshot, "create a file in its directory");
	if (exists)
		fchmod(fd, old.st_mode & 0777);
	error = write_durably(snapshot, fd);
	if (!error && rename(temporary, path))
		error = twheel_snapshot_fail_errno(snapshot, "replace it");
	if (error) {
		unlink(temporary);
		return error;
	}
	return sync_directory(snapshot, dirname(temporary));
}

int twheel_snapshot_read(struct snapshot *snapshot)
{
	/* Without O_NONBLOCK, opening a FIFO would hang before we could refuse it. */
	int fd = open(snapshot->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), error;
	struct stat status;
	FILE *file;

	if (fd < 0)
		return twheel_snapshot_fail_errno(snapshot, "open it");
	file = fstat(fd, &status) ? NULL : fdopen(fd, "r");
	if (!file) {
		error = twheel_snapshot_fail_errno(snapshot, "read it");
		close(fd);
		return error;
	}
	if (S_ISREG(status.st_mode))
		error = twheel_snapshot_decode(snapshot, file, status.st_size);
	else
		error = refuse_type(snapshot, status.st_mode);
	fclose(file);
	return error;
}
