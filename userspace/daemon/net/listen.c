// SPDX-License-Identifier: MIT
/* The Unix socket and the TCP port. */
#include "server.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define MAX_PENDING_CONNECTIONS 4096

/* Removes a socket that a crash left behind. Any other file there is not ours to remove. */
static bool remove_stale_socket(const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat status;
	bool abandoned;
	int probe;

	if (lstat(path, &status))
		return true;
	if (!S_ISSOCK(status.st_mode))
		return report("cannot listen on %s: it exists and is not a socket", path);
	probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	abandoned = probe >= 0 && connect(probe, (const void *)address, sizeof(*address)) &&
		    errno == ECONNREFUSED;
	if (probe >= 0)
		close(probe);
	if (!abandoned)
		return report("cannot listen on %s: another program is using it", path);
	return !unlink(path) || report("cannot remove the old socket %s: %m", path);
}

static bool start_listening(struct server *server, uv_stream_t *listener, int error,
			    const char *name)
{
	listener->data = server;
	if (!error)
		error = uv_listen(listener, MAX_PENDING_CONNECTIONS, connection_accept);
	return !error || report("cannot listen on %s: %s", name, strerror(-error));
}

bool listen_on_socket(struct server *server, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	mode_t mask;
	int error;

	if (strlen(path) >= sizeof(address.sun_path))
		return report(
			"the socket's path is over %zu bytes, so choose one with --socket: %s",
			sizeof(address.sun_path) - 1, path);
	memcpy(address.sun_path, path, strlen(path));
	if (!remove_stale_socket(&address))
		return false;
	uv_pipe_init(&server->loop, &server->unix_listener, 0);
	mask = umask(0117);
	/* libuv reports a missing directory as EACCES; errno still has the cause. */
	error = uv_pipe_bind(&server->unix_listener, path) ? -errno : 0;
	umask(mask);
	return start_listening(server, (uv_stream_t *)&server->unix_listener, error, path);
}

bool listen_on_port(struct server *server, const struct settings *settings)
{
	char name[128];
	int error;

	snprintf(name, sizeof(name), "%s port %d", settings->bind, settings->port);
	uv_tcp_init(&server->loop, &server->tcp_listener);
	error = uv_tcp_bind(&server->tcp_listener, &settings->address.any, 0);
	return start_listening(server, (uv_stream_t *)&server->tcp_listener, error, name);
}
