// SPDX-License-Identifier: MIT
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/twheel.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

const int all_clocks[CLOCK_COUNT] = { CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME };

static struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / SEC, .tv_nsec = ns % SEC };
}

int64_t now_on(int clock)
{
	struct timespec time;

	CHECK(!clock_gettime(clock, &time));
	return time.tv_sec * SEC + time.tv_nsec;
}

int64_t now(void)
{
	return now_on(CLOCK_MONOTONIC);
}

void sleep_until(int64_t monotonic_ns)
{
	struct timespec end = to_timespec(monotonic_ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
		;
}

void sleep_for(int64_t ns)
{
	sleep_until(now() + ns);
}

bool readable(int fd, int64_t timeout_ns)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };
	struct timespec timeout = to_timespec(timeout_ns);

	CHECK_GE(ppoll(&watch, 1, timeout_ns == TWHEEL_NEVER ? NULL : &timeout, NULL), 0);
	CHECK_EQ(watch.revents & ~POLLIN, 0);
	return watch.revents;
}

void require_guest(void)
{
	if (!getenv("TWHEEL_GUEST"))
		FAIL("this test changes the whole machine, so it runs only through scripts/vm");
}

int load_module(const char *parameters)
{
	int fd, error;

	require_guest();
	fd = open("/run/twheel.ko", O_RDONLY);
	CHECK(fd >= 0);
	error = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return error;
}

int unload_module(void)
{
	require_guest();
	return syscall(SYS_delete_module, "twheel", O_NONBLOCK) ? -errno : 0;
}

void remove_module(void)
{
	int64_t end = now() + PATIENCE;
	int error;

	/* The queues of a process that has just died may still be closing. */
	while ((error = unload_module()) == -EWOULDBLOCK && now() < end)
		sleep_for(10 * MSEC);
	CHECK(!error || error == -ENOENT);
}

void reload_module(const char *parameters)
{
	remove_module();
	CHECK_EQ(load_module(parameters), 0);
}
