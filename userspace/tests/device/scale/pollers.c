// SPDX-License-Identifier: MIT
/* Queues that many epoll items or threads watch. */
#include <poll.h>
#include <pthread.h>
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

TEST(many_pollers_are_woken_before_an_arm_that_is_due_returns)
{
	struct epoll_event wanted = { .events = EPOLLIN };
	int fd = open_queue(), epoll = -1;

	for (int i = 0; i < 2 * EACH; i++) {
		epoll = epoll_create1(0);
		CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &wanted));
	}
	for (int i = 0; i < EACH; i++) {
		CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
		CHECK_EQ(epoll_wait(epoll, &wanted, 1, 0), 1);
		CHECK_EQ(cancel(fd, 1), TWHEEL_EXPIRED);
		CHECK_EQ(epoll_wait(epoll, &wanted, 1, 0), 0);
	}
}

static void *sleep_in_poll(void *fd)
{
	CHECK_EQ(poll(&(struct pollfd){ *(int *)fd, POLLIN, 0 }, 1, -1), 1);
	return NULL;
}

/* Each has as many as are woken under the lock. */
TEST(pollers_of_many_queues_are_not_woken_in_one_slice)
{
	static pthread_t threads[20][32];
	static int fds[ARRAY_SIZE(threads)];
	int64_t due;

	require_icount();
	for (size_t q = 0; q < ARRAY_SIZE(fds); q++) {
		fds[q] = open_queue();
		for (size_t i = 0; i < ARRAY_SIZE(*threads); i++)
			CHECK(!pthread_create(&threads[q][i], NULL, sleep_in_poll, &fds[q]));
	}
	due = now() + 500 * MSEC;
	for (size_t q = 0; q < ARRAY_SIZE(fds); q++)
		CHECK_EQ(arm_at(fds[q], 1, CLOCK_MONOTONIC, due), TWHEEL_ABSENT);
	WRITE(COUNTERS "reset", "1");
	for (size_t q = 0; q < ARRAY_SIZE(fds); q++)
		for (size_t i = 0; i < ARRAY_SIZE(*threads); i++)
			CHECK(!pthread_join(threads[q][i], NULL));
	CHECK_LE(counter("longest_ns"), 250 * USEC);
}
