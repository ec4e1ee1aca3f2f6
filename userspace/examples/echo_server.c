// SPDX-License-Identifier: MIT
/*
 * A TCP echo server on loopback that drops idle clients. Each packet postpones its client's
 * timer through a cell, with no system call.
 *
 * usage: echo_server [IDLE_MS [PORT]]
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "listen.h"

#define MAX_FDS 65536

static struct twheel_cell cells[MAX_FDS]; /* by descriptor, which is also the timer's key */
static struct twheel *queue;
static int64_t idle_ns;
static int epoll;

static void watch(int operation, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.fd = fd };

	if (epoll_ctl(epoll, operation, fd, &event))
		err(1, "epoll_ctl");
}

static void admit(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct twheel_op op = twheel_op_arm(fd, 0, idle_ns);

	if (fd >= MAX_FDS)
		close(fd);
	if (fd < 0 || fd >= MAX_FDS)
		return;
	check(twheel_cell_alloc(queue, &cells[fd]));
	check(twheel_cell_reset(queue, &cells[fd], &op));
	watch(EPOLL_CTL_ADD, fd, EPOLLIN);
}

static void drop(int fd)
{
	check(twheel_cancel(queue, fd));
	check(twheel_cell_free(queue, &cells[fd]));
	close(fd);
}

/* Consumes only what it could send back, so a client that does not read needs no buffer. */
static void echo(int fd, uint32_t events, int64_t now_ns)
{
	char bytes[16384];
	ssize_t size = recv(fd, bytes, sizeof(bytes), MSG_PEEK);
	ssize_t sent = size > 0 ? send(fd, bytes, size, MSG_NOSIGNAL) : size;

	if (!size || (sent < 0 && errno != EAGAIN)) {
		drop(fd);
		return;
	}
	if (sent > 0 && recv(fd, bytes, sent, 0) == sent)
		twheel_cell_touch(&cells[fd], now_ns + idle_ns);
	if (sent < size || events & EPOLLOUT)
		watch(EPOLL_CTL_MOD, fd, sent < size ? EPOLLOUT : EPOLLIN);
}

static void drop_idle(void)
{
	struct twheel_event expired[64];
	int count = check(twheel_read(queue, expired, 64, 0));

	for (int i = 0; i < count; i++)
		drop(expired[i].key);
}

int main(int argc, char **argv)
{
	int listener;

	idle_ns = (argc > 1 ? atoll(argv[1]) : 10000) * TWHEEL_MSEC;
	check(twheel_open(&queue, TWHEEL_BACKEND_BEST, 0));
	check(twheel_configure(queue, &(struct twheel_config){ .cells = MAX_FDS }));
	listener = listen_on(argc > 2 ? atoi(argv[2]) : 0);
	epoll = epoll_create1(EPOLL_CLOEXEC);
	watch(EPOLL_CTL_ADD, listener, EPOLLIN);
	watch(EPOLL_CTL_ADD, twheel_fd(queue), EPOLLIN);

	for (;;) {
		struct epoll_event ready[64];
		int count = epoll_wait(epoll, ready, 64, -1), timers_due = 0;
		int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

		for (int i = 0; i < count; i++) {
			if (ready[i].data.fd == listener)
				admit(listener);
			else if (ready[i].data.fd == twheel_fd(queue))
				timers_due = 1;
			else
				echo(ready[i].data.fd, ready[i].events, now_ns);
		}
		/* Last, so that a packet which has just come still saves its client. */
		if (timers_due)
			drop_idle();
	}
}
