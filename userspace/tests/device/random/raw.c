// SPDX-License-Identifier: MIT
/* Calls that the library would never make. The model notices if one changes a timer. */
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../support/signals.h"
#include "worker.h"

static char *hole;

__attribute__((constructor)) static void make_hole(void)
{
	hole = map_before_hole(1) + 1;
}

static void bad_request(int fd)
{
	struct twheel_op op = CANCEL(key_of(random_below(MAX_KEYS)));
	struct twheel_submit request = { (uintptr_t)&op, 0, 1, 1U << random_below(32) };

	CHECK_EQ(call(fd, TWHEEL_IOC_SUBMIT, &request), -EINVAL);
	CHECK_EQ(submit(fd, &op, TWHEEL_MAX_BATCH + 1 + random_below(INT32_MAX), NULL), -E2BIG);
	CHECK_EQ(submit(fd, &op, 1, (void *)hole), -EFAULT);
	CHECK_EQ(submit(fd, (void *)(hole - 8 * random_below(5)), 1, NULL), -EFAULT);
	CHECK_EQ(call(fd, _IOC(random_below(4), TWHEEL_IOC_TYPE, 12 + random_below(244), 8), &op),
		 -ENOTTY);
}

static void bad_listing(int fd)
{
	uint64_t cursor = test_random() >> random_below(64);
	int result = list(fd, &cursor, (void *)hole, 1 + random_below(100), random_below(2));

	CHECK(result == -EFAULT || !result);
}

/* The descriptor may block, so the read must find an event or be told not to wait. */
static void bad_read(int fd)
{
	struct twheel_event event;
	struct iovec buffer = { hole - random_below(sizeof(event)), 4096 };

	CHECK_EQ(read(fd, &event, random_below(sizeof(event))), -1);
	CHECK_EQ(errno, EINVAL);
	CHECK_EQ(preadv2(fd, &buffer, 1, -1, RWF_NOWAIT), -1);
	CHECK(errno == EFAULT || errno == EAGAIN);
}

static void bad_configuration(int fd)
{
	CHECK_EQ(configure(fd, CONFIG(.max_timers = 1, .cells = CELLS + 1)), -EBUSY);
	CHECK_EQ(configure(fd, CONFIG(.max_timers = 1, .reserved = test_random() | 1)), -EINVAL);
}

static void swap_eventfd(int fd)
{
	int notice = eventfd(0, 0);

	CHECK_EQ(set_eventfd(fd, random_below(3) ? notice : -1), 0);
	CHECK_EQ(set_eventfd(fd, fd), -EINVAL);
	close(notice);
}

/* With no owner, it changes how timers are postponed and sends nothing. */
static void toggle_async(int fd)
{
	CHECK_EQ(set_async(fd, random_below(2)), 0);
}

static void look_on(int fd)
{
	void *cells = map_cells(fd, CELLS);

	readable(fd, 0);
	CHECK_EQ(fdinfo_number(fd, "cells"), CELLS);
	CHECK(!munmap(cells, CELLS * sizeof(int64_t)));
}

static void close_a_busy_neighbour(int fd)
{
	int neighbour = open_queue();

	apply_range(neighbour, ARM(0, .time_ns = random_below(2 * MSEC)), random_below(200));
	CHECK(!close(neighbour));
}

void make_raw_call(struct model *model)
{
	static void (*const calls[])(int fd) = {
		bad_request,  bad_listing,  bad_read, bad_configuration,
		swap_eventfd, toggle_async, look_on,  close_a_busy_neighbour,
	};

	calls[random_below(ARRAY_SIZE(calls))](twheel_fd(model->queue));
}
