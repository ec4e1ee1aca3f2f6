// SPDX-License-Identifier: MIT
/*
 * A multi-threaded RPC server on loopback, with request and idle time-outs. server.h has the
 * protocol. SIGINT or SIGTERM shuts it down.
 *
 * usage: rpc_server [PORT]
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>

#include "../listen.h"
#include "server.h"

int main(int argc, char **argv)
{
	struct pollfd watch[2] = { { .events = POLLIN }, { .events = POLLIN } };
	struct server *server;
	sigset_t stops;

	/* Before there are other threads, so that they inherit the mask. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	watch[0].fd = signalfd(-1, &stops, SFD_CLOEXEC);
	if (watch[0].fd < 0)
		err(1, "signalfd");
	server = server_start(NULL);
	watch[1].fd = listen_on(argc > 1 ? atoi(argv[1]) : 0);

	while (poll(watch, 2, -1) > 0 && !watch[0].revents) {
		int fd = accept4(watch[1].fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0)
			server_admit(server, fd);
		else if (errno == EMFILE || errno == ENFILE)
			poll(watch, 1, 100); /* the listener stays readable until a client leaves */
	}
	server_stop(server);
	return 0;
}
