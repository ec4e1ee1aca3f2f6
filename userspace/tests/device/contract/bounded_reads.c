// SPDX-License-Identifier: MIT
/* A read that finds thousands of withdrawn events ahead of a real one may stop early. */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "../support/table.h"
#include "../support/tasks.h"

#define STALE 10000

/* These leave one event, whose key is STALE, behind as many that have been withdrawn. */
static int postponed_cells(int fd)
{
	atomic_int_least64_t *cell = map_cells(fd, 1);

	apply_range(fd, ARM(0, .flags = TWHEEL_F_CELL), STALE);
	await_expired(fd, STALE);
	CHECK_EQ(arm(fd, STALE, 0), TWHEEL_ABSENT);
	*cell = TWHEEL_NEVER;
	return fd;
}

static int withdrawn_entries(int fd)
{
	struct table *table = new_table(fd, CLOCK_MONOTONIC, STALE + 1);

	table_arm_range(table, 0, STALE + 1, 1);
	for (int i = 0; i < STALE; i += 2) {
		table_cancel(table, i);
		table_arm(table, i + 1, TWHEEL_NEVER);
	}
	return fd;
}

static int (*const makers[])(int fd) = { postponed_cells, withdrawn_entries };

TEST(read_that_stops_early_signals_again)
{
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++) {
		int fd = makers[i](open_queue()), epoll = epoll_create1(0), notice = eventfd(0, 0);
		struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
		struct twheel_event event;
		int reads = 0, got;
		eventfd_t count;

		CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &edge));
		CHECK_EQ(set_eventfd(fd, notice), 0);
		do {
			CHECK_EQ(epoll_wait(epoll, &edge, 1, 0), 1);
			CHECK(readable(notice, 0) && !eventfd_read(notice, &count));
			got = read_events(fd, &event, 1);
			reads++;
		} while (got == -EAGAIN);
		CHECK(got == 1 && event.key == STALE);
		CHECK_GE(reads, 2);
		CHECK(!readable(fd, 0));
	}
}

TEST(read_that_blocks_goes_on_to_the_event)
{
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++) {
		int fd = makers[i](open_blocking_queue());

		CHECK_EQ(finish_task(start_task(read_one_key, fd, NULL)), STALE);
	}
}
