// SPDX-License-Identifier: MIT
/* Which descriptors name one queue, and how long it lives. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../support/tasks.h"

#define INHERITED "TWHEEL_TEST_INHERITED_FD"

TEST(sharing_keys_are_private_to_a_queue)
{
	int first = open_queue(), second = open_queue();

	CHECK_EQ(arm(first, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(cancel(second, 1), TWHEEL_ABSENT);
	CHECK_EQ(arm(second, 1, MSEC), TWHEEL_ABSENT);
	CHECK_EQ(next_event(second).key, 1);
	close(second);
	CHECK_COUNTS(first, 1, 0);
}

TEST(sharing_by_dup)
{
	int fd = open_queue(), copy = dup(fd);

	CHECK_EQ(arm(fd, 1, 5 * MSEC), TWHEEL_ABSENT);
	close(fd);
	CHECK_EQ(next_event(copy).key, 1);
}

static void swap_timers(int fd)
{
	CHECK_EQ(cancel(fd, 1), TWHEEL_PENDING);
	CHECK_EQ(arm(fd, 2, 5 * MSEC), TWHEEL_ABSENT);
}

static void check_shared_with(void (*child)(int fd))
{
	int fd = open_queue();

	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	in_child(child, fd);
	CHECK_EQ(next_event(fd).key, 2);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(sharing_by_fork)
{
	check_shared_with(swap_timers);
}

/* This program, when exec_self() has started it. */
__attribute__((constructor)) static void use_inherited_queue(void)
{
	const char *number = getenv(INHERITED);

	if (!number)
		return;
	swap_timers(strtol(number, NULL, 10));
	_exit(EXIT_SUCCESS);
}

static void exec_self(int fd)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", fd);
	CHECK(!setenv(INHERITED, number, 1));
	CHECK(!execl("/proc/self/exe", "contract", NULL));
}

TEST(sharing_by_exec)
{
	check_shared_with(exec_self);
}

TEST(sharing_by_scm_rights)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	int fd = open_queue(), pair[2];

	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_ABSENT);
	CHECK_EQ(sendmsg(pair[0], &message, 0), 0);
	close(fd);
	sleep_for(10 * MSEC);
	CHECK_EQ(recvmsg(pair[1], &message, 0), 0);
	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	CHECK_EQ(next_event(fd).key, 1);
}

TEST(sharing_a_mapping_keeps_timers_alive)
{
	int fd = open_queue(), notice = eventfd(0, 0);

	map_cells(fd, 1);
	CHECK_EQ(set_eventfd(fd, notice), 0);
	CHECK_EQ(arm(fd, 1, 200 * MSEC), TWHEEL_ABSENT);
	close(fd);
	CHECK(readable(notice, PATIENCE));
}

TEST(sharing_the_last_close_ends_all_timers)
{
	int fd = open_queue(), notice = eventfd(0, EFD_NONBLOCK);
	eventfd_t count;

	CHECK_EQ(set_eventfd(fd, notice), 0);
	for (int key = 0; key < 100; key++)
		CHECK_EQ(arm(fd, key, 2 * MSEC * key), TWHEEL_ABSENT);
	close(fd);
	CHECK(!eventfd_read(notice, &count));
	CHECK(!readable(notice, 250 * MSEC));
}

static void read_and_die(int fd)
{
	CHECK_EQ(next_event(fd).data, 42);
}

TEST(sharing_an_interval_redelivers_after_a_reader_dies)
{
	int fd = open_queue();

	CHECK_EQ(apply(fd, ARM(1, .data = 42, .interval_ns = 20 * MSEC)), TWHEEL_ABSENT);
	in_child(read_and_die, fd);
	CHECK_EQ(next_event(fd).data, 42);
	CHECK_GE(cancel(fd, 1), TWHEEL_PENDING);
	CHECK(!readable(fd, 40 * MSEC));
}
