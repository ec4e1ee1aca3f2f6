// SPDX-License-Identifier: MIT
#include <errno.h>
#include <twheel.h>

int64_t twheel_now(int clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		return -errno;
	return now.tv_sec * TWHEEL_SEC + now.tv_nsec;
}
