// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "snapshot.h"

int twheel_snapshot_fail(const struct snapshot *snapshot, int error, const char *format, ...)
{
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (snapshot->why)
		snprintf(snapshot->why, snapshot->why_size, "%s: %s", snapshot->path, message);
	return error;
}

int twheel_snapshot_fail_errno(const struct snapshot *snapshot, const char *what)
{
	int error = errno ? errno : EIO;

	return twheel_snapshot_fail(snapshot, -error, "cannot %s: %s", what, strerror(error));
}
