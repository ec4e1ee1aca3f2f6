// SPDX-License-Identifier: MIT
/* Reading and writing one client's socket, without ever blocking on it. */
#include "server.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define READ_SIZE (64 * KIB)

/* At most this many clients beyond max_clients are kept open so that they can read the error. */
#define MAX_REJECTED_CLIENTS 16

struct connection {
	struct client client;
	union {
		uv_handle_t handle;
		uv_stream_t stream;
		uv_pipe_t pipe;
		uv_tcp_t tcp;
	};
	int fd;
	uv_timer_t timer; /* for @send_deadline_ns, and the time-out of a blocked DQ.TAKE */

	/* A closing or congested client must read something by this deadline. */
	int64_t send_deadline_ns; /* or TWHEEL_NEVER */
	size_t unsent_before; /* bytes that were unsent when the deadline was set */

	uv_write_t write;
	size_t discarded; /* bytes of input that were ignored because the client is closing */
	int open_handles;
};

static struct server *server_of(const struct connection *connection)
{
	return container_of(service_of(&connection->client), struct server, service);
}

static void on_closed(uv_handle_t *handle)
{
	struct connection *connection = handle->data;

	if (--connection->open_handles)
		return;
	buffer_release(&connection->client.writing);
	free(connection);
}

static void close_connection(struct connection *connection)
{
	if (uv_is_closing(&connection->handle))
		return;
	server_of(connection)->connection_count--;
	service_remove_client(&connection->client);
	uv_close(&connection->handle, on_closed);
	uv_close((uv_handle_t *)&connection->timer, on_closed);
}

void connection_close_all(struct server *server)
{
	struct client *client;

	while ((client = LIST_FIRST(&server->service.shared.clients)))
		close_connection(container_of(client, struct connection, client));
}

/* The service will run the client, and then call connection_update(). */
static void wake(struct connection *connection)
{
	client_wake(&connection->client);
	server_stay_awake(server_of(connection));
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
	static char scratch[READ_SIZE];

	*buffer = uv_buf_init(scratch, sizeof(scratch));
}

/*
 * A client may still be sending the request that was refused. Restarting its send deadline gives it
 * time to finish, and then to read the error.
 */
static void discard_input(struct connection *connection, size_t size)
{
	connection->discarded += size;
	if (connection->discarded <= client_buffer_limit(&connection->client))
		connection->send_deadline_ns = TWHEEL_NEVER;
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
	struct connection *connection = stream->data;
	struct client *client = &connection->client;

	if (size < 0 && size != UV_EOF) {
		close_connection(connection);
		return;
	}
	if (size == UV_EOF)
		client->input_ended = true;
	else if (client->closing)
		discard_input(connection, size);
	else
		buffer_append(&client->input, buffer->base, size);
	client_count_buffers(client);
	clients_enforce_buffer_limit(client->shared);
	/* Much more input may follow. Leave it in the socket until this input has run. */
	if (size == READ_SIZE)
		uv_read_stop(&connection->stream);
	wake(connection);
}

static void on_written(uv_write_t *write, int status)
{
	struct connection *connection = write->handle->data;

	if (status || uv_is_closing(&connection->handle)) {
		close_connection(connection);
		return;
	}
	buffer_release(&connection->client.writing);
	wake(connection);
}

static bool send_output(struct connection *connection)
{
	struct buffer *output = &connection->client.output.bytes;
	uv_buf_t bytes = { output->data, output->size };
	int sent;

	if (!output->size || connection->client.writing.size)
		return true;
	sent = uv_try_write(&connection->stream, &bytes, 1);
	if (sent < 0 && sent != UV_EAGAIN)
		return false;
	bytes.base += MAX(sent, 0);
	bytes.len -= MAX(sent, 0);
	if (!bytes.len) {
		buffer_release(output);
		return true;
	}
	connection->client.writing = *output;
	*output = (struct buffer){};
	return !uv_write(&connection->write, &connection->stream, &bytes, 1, on_written);
}

/* Updates client->sending, and returns how many bytes of output are not yet in the socket. */
static size_t count_unsent(struct connection *connection)
{
	connection->client.sending = uv_stream_get_write_queue_size(&connection->stream);
	return connection->client.sending + connection->client.output.bytes.size;
}

static void on_timer(uv_timer_t *timer)
{
	struct connection *connection = timer->data;
	struct client *client = &connection->client;
	/* The loop's clock is coarse, so the timer may be a little early. */
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);
	bool sent_nothing = false;

	if (now_ns >= connection->send_deadline_ns) {
		sent_nothing = count_unsent(connection) == connection->unsent_before;
		connection->send_deadline_ns = TWHEEL_NEVER;
	}
	if (sent_nothing && client->closing) {
		close_connection(connection);
		return;
	}
	if (sent_nothing && client_is_congested(client))
		client_end_as_slow(client);
	if (client_is_blocked(client) && now_ns >= client->take_deadline_ns)
		client_time_out(client);
	wake(connection);
}

static void set_timer(struct connection *connection)
{
	const struct client *client = &connection->client;
	int64_t deadline_ns = client_is_blocked(client) ? client->take_deadline_ns : TWHEEL_NEVER;
	int64_t left_ns;

	if (!client->closing && !client_is_congested(client)) {
		connection->send_deadline_ns = TWHEEL_NEVER;
	} else if (connection->send_deadline_ns == TWHEEL_NEVER) {
		connection->send_deadline_ns = twheel_now(CLOCK_MONOTONIC) +
					       SEND_TIMEOUT_MS * TWHEEL_MSEC;
		connection->unsent_before = count_unsent(connection);
	}
	deadline_ns = MIN(deadline_ns, connection->send_deadline_ns);
	if (deadline_ns == TWHEEL_NEVER) {
		uv_timer_stop(&connection->timer);
		return;
	}
	left_ns = MAX(0, deadline_ns - twheel_now(CLOCK_MONOTONIC));
	uv_update_time(connection->handle.loop);
	uv_timer_start(&connection->timer, on_timer, left_ns / TWHEEL_MSEC + 1, 0);
}

/* Returns whether a closing client has nothing left to send or to receive. */
static bool finish_closing(struct connection *connection)
{
	const struct client *client = &connection->client;

	if (!client->closing || count_unsent(connection) || client->writing.size)
		return false;
	/* Closing with input unread would reset the connection, and could lose the last reply. */
	shutdown(connection->fd, SHUT_WR);
	return client->input_ended;
}

void connection_update(struct client *client)
{
	struct connection *connection = container_of(client, struct connection, client);
	size_t limit = client_buffer_limit(client);
	bool was_congested = client_is_congested(client);
	/* While a client has commands to run, its further input can wait in the socket. */
	bool has_work = client->runnable || client->watching;

	if (!has_work && !client->closing && client->input.size - client->consumed > limit) {
		reply_error(&client->output,
			    "ERR input waiting to run is over the limit of %zu bytes", limit);
		client_end(client);
	}
	if (client->evicted || !send_output(connection)) {
		close_connection(connection);
		return;
	}
	count_unsent(connection);
	client_count_buffers(client);
	if (was_congested && !client_is_congested(client)) {
		client_wake(client);
		has_work = true;
	}
	/* A client that has stopped sending still gets its replies, but it cannot block. */
	if (client->input_ended && !has_work && !client_is_congested(client))
		client_end(client);
	if (finish_closing(connection)) {
		close_connection(connection);
		return;
	}
	if (has_work && client->input.size - client->consumed > READ_SIZE)
		uv_read_stop(&connection->stream);
	else if (!client->input_ended)
		uv_read_start(&connection->stream, on_allocate, on_read);
	set_timer(connection);
}

bool connection_has_hung_up(const struct client *client)
{
	const struct connection *connection = container_of(client, struct connection, client);

	return poll(&(struct pollfd){ .fd = connection->fd, .events = POLLRDHUP }, 1, 0) > 0;
}

static void describe_peer(struct connection *connection)
{
	struct client *client = &connection->client;
	union address address;
	socklen_t size = sizeof(address);
	struct ucred peer;

	if (connection->handle.type == UV_TCP) {
		if (!getpeername(connection->fd, &address.any, &size))
			getnameinfo(&address.any, size, client->peer, sizeof(client->peer), NULL, 0,
				    NI_NUMERICHOST);
	} else if (!getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &peer,
			       &(socklen_t){ sizeof(peer) })) {
		snprintf(client->peer, sizeof(client->peer), "process %d of user %u", peer.pid,
			 peer.uid);
	}
}

void connection_accept(uv_stream_t *listener, int status)
{
	struct server *server = listener->data;
	size_t max_clients = server->service.shared.max_clients;
	struct connection *connection;

	if (status) {
		report("cannot accept a client: %s", uv_strerror(status));
		return;
	}
	connection = allocate(sizeof(*connection));
	service_add_client(&server->service, &connection->client);
	if (listener->type == UV_TCP)
		uv_tcp_init(&server->loop, &connection->tcp);
	else
		uv_pipe_init(&server->loop, &connection->pipe, 0);
	uv_timer_init(&server->loop, &connection->timer);
	connection->handle.data = connection;
	connection->timer.data = connection;
	connection->send_deadline_ns = TWHEEL_NEVER;
	connection->open_handles = 2;
	server->connection_count++;
	if (uv_accept(listener, &connection->stream) ||
	    uv_fileno(&connection->handle, &connection->fd)) {
		close_connection(connection);
		return;
	}
	describe_peer(connection);
	if (listener->type == UV_TCP) {
		uv_tcp_nodelay(&connection->tcp, 1);
		uv_tcp_keepalive(&connection->tcp, 1, 300);
	}
	if (server->service.shared.client_count > max_clients) {
		reply_error(&connection->client.output, "ERR max number of clients reached");
		client_end(&connection->client);
	}
	connection_update(&connection->client);
	if (server->connection_count > max_clients + MAX_REJECTED_CLIENTS &&
	    connection->client.closing)
		close_connection(connection);
}
