// SPDX-License-Identifier: MIT
/* The port that Prometheus scrapes, on libmicrohttpd within the event loop. */
#include "server.h"

#include "../service/metrics.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_CONNECTIONS 8
#define IDLE_SECONDS 10

/* A connection's buffer size. It also limits how much is printed in one iteration of the loop. */
#define CONNECTION_MEMORY ((size_t)256 << 10)

static bool is_authorized(struct shared_state *shared, struct MHD_Connection *connection)
{
	char *user, *password = NULL, peer[INET6_ADDRSTRLEN] = "";
	bool authorized;

	if (!shared->password)
		return true;
	user = MHD_basic_auth_get_username_password(connection, &password);
	authorized = password && clients_check_password(shared, slice_of(password));
	if (user && !authorized) {
		getnameinfo(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
				    ->client_addr,
			    sizeof(struct sockaddr_in6), peer, sizeof(peer), NULL, 0,
			    NI_NUMERICHOST);
		clients_note_failed_login(shared, peer);
	}
	MHD_free(user);
	MHD_free(password);
	return authorized;
}

static ssize_t read_page(void *page, uint64_t position, char *bytes, size_t capacity)
{
	return (ssize_t)metrics_read(page, bytes, capacity) ?: MHD_CONTENT_READER_END_OF_STREAM;
}

static struct MHD_Response *text_response(const char *text)
{
	return MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *upload, size_t *upload_size, void **state)
{
	struct service *service = context;
	unsigned int status = MHD_HTTP_OK;
	struct MHD_Response *response;
	enum MHD_Result result;

	if (!is_authorized(&service->shared, connection)) {
		status = MHD_HTTP_UNAUTHORIZED;
		response = text_response("give twheeld's password, by basic authentication\n");
	} else if (strcmp(path, "/metrics") != 0 ||
		   (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)) {
		status = MHD_HTTP_NOT_FOUND;
		response = text_response("there is only GET /metrics\n");
	} else {
		response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CONNECTION_MEMORY,
							     read_page, metrics_start(service),
							     metrics_free);
	}
	if (!response)
		out_of_memory();
	MHD_add_response_header(response, "Content-Type",
				"text/plain; version=0.0.4; charset=utf-8");
	if (status == MHD_HTTP_UNAUTHORIZED)
		result = MHD_queue_basic_auth_fail_response(connection, "twheeld", response);
	else
		result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static void run_http(uv_timer_t *timer)
{
	struct server *server = timer->loop->data;
	MHD_UNSIGNED_LONG_LONG timeout_ms;

	MHD_run(server->http);
	if (MHD_get_timeout(server->http, &timeout_ms) == MHD_YES)
		uv_timer_start(timer, run_http, MAX(timeout_ms, 1), 0);
	else
		uv_timer_stop(timer);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
	run_http(&((struct server *)poll->loop->data)->http_timer);
}

/* We open the socket ourselves, because libmicrohttpd would not say why that failed. */
static int open_socket(const struct settings *settings)
{
	union address address = settings->address;
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* IPv4 and IPv6 addresses have the port at the same offset. */
	address.v4.sin_port = htons(settings->metrics_port);
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, &address.any, sizeof(address)) && !listen(fd, SOMAXCONN))
		return fd;
	report("cannot listen on %s port %d: %m", settings->bind, settings->metrics_port);
	if (fd >= 0)
		close(fd);
	return -1;
}

bool http_start(struct server *server)
{
	int fd = open_socket(server->settings);

	if (fd < 0)
		return false;
	server->http = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, &server->service,
					MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
					MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
					IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
					CONNECTION_MEMORY, MHD_OPTION_END);
	if (!server->http ||
	    uv_poll_init(&server->loop, &server->http_poll,
			 MHD_get_daemon_info(server->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd))
		return report("cannot start the HTTP server for --metrics-port");
	uv_timer_init(&server->loop, &server->http_timer);
	uv_poll_start(&server->http_poll, UV_READABLE, on_readable);
	server->service.shared.db->keeps_totals = true;
	return true;
}

void http_stop(struct server *server)
{
	if (server->http)
		MHD_stop_daemon(server->http);
}
