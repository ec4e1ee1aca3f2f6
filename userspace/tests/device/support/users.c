// SPDX-License-Identifier: MIT
#include "users.h"

#include <sys/stat.h>
#include <unistd.h>

void set_limit(int timers)
{
	WRITE(PARAMETERS "max_user_timers", "%d", timers);
	CHECK(!chmod(DEVICE, 0666));
}

void become(uid_t user)
{
	CHECK(!setresuid(0, 0, 0) && !setresuid(user, user, 0));
}

int open_as(uid_t user)
{
	int fd;

	become(user);
	fd = open_queue();
	become(0);
	return fd;
}

int quota_left(uid_t user)
{
	int fd = open_as(user), left = try_range(fd, ARM(0, .time_ns = HOUR), SIZE_MAX);

	CHECK_EQ(arm(fd, left, HOUR), -EDQUOT);
	CHECK(!close(fd));
	return left;
}
