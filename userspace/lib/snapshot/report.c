// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "snapshot.h"

int twheel_snapshot_fail(const struct snapshot_report *report, int error, const char *format, ...)
{
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (report->why)
		snprintf(report->why, report->size, "%s: %s", report->path, message);
	return error;
}

int twheel_snapshot_fail_errno(const struct snapshot_report *report, const char *what)
{
	int error = errno ? errno : EIO;

	return twheel_snapshot_fail(report, -error, "cannot %s: %s", what, strerror(error));
}
