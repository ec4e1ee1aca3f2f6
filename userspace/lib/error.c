// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <twheel.h>

const char *twheel_strerror(int error)
{
	switch (error) {
	case -ENODEV:
		return "there is no /dev/twheel: load the module with 'modprobe twheel', or pass the device into this container";
	case -EACCES:
		return "permission denied: to open /dev/twheel, join the 'twheel' group or run as root";
	case -ENOPROTOOPT:
		return "TWHEEL_BACKEND must be 'kernel' or 'process'";
	case -ENOTTY:
		return "the descriptor is not a twheel queue, or the loaded module is older than this library: reload it";
	case -ENOSPC:
		return "the queue or scheduler is at its max_timers";
	case -EDQUOT:
		return "this user is at the limit in /sys/module/twheel/parameters/max_user_timers";
	case -E2BIG:
		return "more than TWHEEL_MAX_BATCH operations in one call";
	case -EBUSY:
		return "busy: a queue's resolution changes only while it is empty, a table's before its first arm, and its cells only once";
	case -ENOBUFS:
		return "no cell is free: set enough twheel_config.cells with twheel_configure() first";
	case -EOPNOTSUPP:
		return "not supported here: eventfd and sharing need the module, and cells a 64-bit machine; a table has no keyed operations, cells or max_timers";
	case -ECHILD:
		return "this was made before fork(): make it afterwards, or open a queue or table with TWHEEL_BACKEND_KERNEL to share it";
	case -EXDEV:
		return "the table keeps the times of another time namespace";
	case -ESHUTDOWN:
		return "the scheduler has been stopped";
	case -ERANGE:
		return "the cron expression never fires again";
	default:
		return strerror(-(unsigned int)error);
	}
}
