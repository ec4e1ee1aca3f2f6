// SPDX-License-Identifier: MIT
/* poll, select, epoll and eventfd. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

#include "../support/tasks.h"

static int watch(int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };
	int epoll = epoll_create1(0);

	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	return epoll;
}

static int epoll_events(int epoll, int64_t timeout_ns)
{
	struct epoll_event event = { 0 };

	return epoll_wait(epoll, &event, 1, timeout_ns / MSEC) < 0 ? -errno : (int)event.events;
}

static void check_ready(int fd, int epoll, bool ready)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN | POLLOUT | POLLPRI };
	struct timeval no_wait = { 0 };
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	CHECK_EQ(select(fd + 1, &set, NULL, NULL, &no_wait), ready);
	CHECK_EQ(poll(&watched, 1, 0), ready);
	CHECK_EQ(watched.revents, ready ? POLLIN : 0);
	CHECK_EQ(epoll_events(epoll, 0), ready ? EPOLLIN : 0);
}

TEST(poll_is_ready_exactly_while_a_timer_is_expired)
{
	int fd = open_queue(), epoll = watch(fd, EPOLLIN | EPOLLOUT);
	struct twheel_op taken;

	check_ready(fd, epoll, false);
	apply_range(fd, ARM(0, .time_ns = HOUR), 2);
	check_ready(fd, epoll, false);
	apply_range(fd, ARM(0, .time_ns = MSEC), 2);
	CHECK_EQ(epoll_events(epoll, PATIENCE), EPOLLIN);
	next_event(fd);
	await_expired(fd, 1);
	check_ready(fd, epoll, true);
	next_event(fd);
	check_ready(fd, epoll, false);

	for (int ending = 0; ending < 3; ending++) {
		CHECK_GE(arm(fd, 0, 0), 0);
		check_ready(fd, epoll, true);
		if (ending == 0)
			CHECK_EQ(cancel(fd, 0), TWHEEL_EXPIRED);
		else if (ending == 1)
			CHECK_EQ(arm(fd, 0, HOUR), TWHEEL_EXPIRED);
		else
			CHECK_EQ(list(fd, NULL, &taken, 1, TWHEEL_LIST_TAKE), 1);
		check_ready(fd, epoll, false);
	}
}

TEST(epoll_sees_an_edge_for_each_addition)
{
	int fd = open_queue(), epoll = watch(fd, EPOLLIN | EPOLLET);

	for (int key = 0; key < 6; key++) {
		CHECK_EQ(arm(fd, key, key % 2 * MSEC), TWHEEL_ABSENT);
		CHECK_EQ(epoll_events(epoll, PATIENCE), EPOLLIN);
		CHECK_EQ(arm(fd, 100 + key, HOUR), TWHEEL_ABSENT);
		CHECK_EQ(epoll_events(epoll, 0), 0);
	}
	CHECK_EQ(arm(fd, 0, 0), TWHEEL_EXPIRED);
	CHECK_EQ(epoll_events(epoll, 0), EPOLLIN);
	CHECK_COUNTS(fd, 6, 6);
}

TEST(epoll_sees_an_edge_from_a_batch_that_fails_later)
{
	const struct twheel_op ops[] = { ARM(1, .time_ns = 0), ARM(2, .interval_ns = -1) };
	int fd = open_queue(), epoll = watch(fd, EPOLLIN | EPOLLET);

	CHECK_EQ(submit(fd, ops, 2, NULL), 1);
	CHECK_EQ(epoll_events(epoll, 0), EPOLLIN);
}

static long wait_in_epoll(struct task *task)
{
	return epoll_events(task->fd, PATIENCE);
}

TEST(epoll_wakes_every_ordinary_waiter)
{
	struct task *waiters[3];
	int fd = open_queue();

	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++) {
		waiters[i] = start_task(wait_in_epoll, watch(fd, EPOLLIN), NULL);
		await_sleep(waiters[i]);
	}
	CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_ABSENT);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		CHECK_EQ(finish_task(waiters[i]), EPOLLIN);
}

TEST(epoll_wakes_one_exclusive_waiter)
{
	int fd = open_queue(), woken;
	struct task *waiters[2];

	for (int i = 0; i < 2; i++) {
		waiters[i] = start_task(wait_in_epoll, watch(fd, EPOLLIN | EPOLLEXCLUSIVE), NULL);
		await_sleep(waiters[i]);
	}
	CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_ABSENT);
	while (!waiters[0]->done && !waiters[1]->done)
		sleep_for(MSEC);
	woken = waiters[1]->done;
	CHECK_EQ(finish_task(waiters[woken]), EPOLLIN);
	await_sleep(waiters[!woken]);
	CHECK_EQ(arm(fd, 2, MSEC), TWHEEL_ABSENT);
	CHECK_EQ(finish_task(waiters[!woken]), EPOLLIN);
}

static bool signalled(int notice)
{
	eventfd_t count;

	return !eventfd_read(notice, &count);
}

TEST(eventfd_is_signalled_for_each_addition)
{
	int fd = open_queue(), notice = eventfd(0, EFD_NONBLOCK);

	CHECK_EQ(set_eventfd(fd, notice), 0);
	for (int key = 0; key < 4; key++) {
		CHECK_EQ(arm(fd, key, HOUR), TWHEEL_ABSENT);
		CHECK(!signalled(notice));
		CHECK_EQ(arm(fd, key, key % 2 * MSEC), TWHEEL_PENDING);
		CHECK(readable(notice, key % 2 * PATIENCE));
		CHECK(signalled(notice));
	}
	CHECK_EQ(drain(fd), 4);
	CHECK(!signalled(notice));
}

TEST(eventfd_is_signalled_on_attaching_if_events_wait)
{
	int fd = open_queue(), notice = eventfd(0, EFD_NONBLOCK);

	CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
	CHECK_EQ(set_eventfd(fd, notice), 0);
	CHECK(signalled(notice));
}

TEST(eventfd_can_be_replaced_and_detached)
{
	int fd = open_queue(), first = eventfd(0, EFD_NONBLOCK), second = eventfd(0, EFD_NONBLOCK);

	CHECK_EQ(set_eventfd(fd, -1), 0);
	CHECK_EQ(set_eventfd(fd, first), 0);
	CHECK_EQ(set_eventfd(fd, second), 0);
	CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
	CHECK(!signalled(first));
	CHECK(signalled(second));
	CHECK_EQ(set_eventfd(fd, -1), 0);
	CHECK_EQ(arm(fd, 2, 0), TWHEEL_ABSENT);
	CHECK(!signalled(second));
}

TEST(eventfd_stays_attached_when_another_is_refused)
{
	int fd = open_queue(), notice = eventfd(0, EFD_NONBLOCK), other_name = dup(notice);

	CHECK_EQ(set_eventfd(fd, other_name), 0);
	close(other_name);
	CHECK_EQ(set_eventfd(fd, other_name), -EBADF);
	CHECK_EQ(set_eventfd(fd, -2), -EBADF);
	CHECK_EQ(set_eventfd(fd, fd), -EINVAL);
	CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
	CHECK(signalled(notice));
}

TEST(eventfd_that_is_full_holds_nothing_up)
{
	int fd = open_queue(), notice = eventfd(0, 0);

	CHECK(!eventfd_write(notice, UINT64_MAX - 1));
	CHECK_EQ(set_eventfd(fd, notice), 0);
	for (int key = 0; key < 3; key++) {
		CHECK_EQ(arm(fd, key, MSEC), TWHEEL_ABSENT);
		CHECK_EQ(next_event(fd).key, key);
	}
}
