// SPDX-License-Identifier: MIT
/* A queue that thousands of epoll items watch. */
#include <sys/epoll.h>
#include <unistd.h>

#include "../support/guest.h"

#define EACH 100

TEST(ten_thousand_pollers_are_woken_but_not_in_a_slice)
{
	int fd = open_queue(), copies[EACH], epolls[EACH];
	struct epoll_event events[EACH], wanted = { .events = EPOLLIN | EPOLLET };

	require_icount();
	for (int i = 0; i < EACH; i++) {
		copies[i] = dup(fd);
		epolls[i] = epoll_create1(0);
	}
	for (int i = 0; i < EACH * EACH; i++)
		CHECK(!epoll_ctl(epolls[i / EACH], EPOLL_CTL_ADD, copies[i % EACH], &wanted));
	WRITE(COUNTERS "reset", "1");
	CHECK_EQ(arm(fd, 1, 5 * MSEC), TWHEEL_ABSENT);
	for (int i = 0; i < EACH; i++)
		CHECK_EQ(epoll_wait(epolls[i], events, EACH, PATIENCE / MSEC), EACH);
	CHECK_LE(counter("longest_ns"), 100 * USEC);
}
