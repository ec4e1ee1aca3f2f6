// SPDX-License-Identifier: MIT
#include "client.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void client_note_change(struct client *client)
{
	if (!client->changed)
		TAILQ_INSERT_TAIL(&client->hub->changed, client, changed_link);
	client->changed = true;
}

void client_wake(struct client *client)
{
	if (client->runnable)
		return;
	client->runnable = true;
	client->hub->runnable_count++;
	TAILQ_INSERT_TAIL(&client->hub->runnable, client, runnable_link);
}

void client_suspend(struct client *client)
{
	if (!client->runnable)
		return;
	client->runnable = false;
	client->hub->runnable_count--;
	TAILQ_REMOVE(&client->hub->runnable, client, runnable_link);
}

size_t client_backlog_limit(const struct client *client)
{
	return client->authenticated ? MAX_BACKLOG : MAX_STRANGER_BACKLOG;
}

bool client_is_congested(const struct client *client)
{
	return client->sending + client->output.bytes.size > client_backlog_limit(client);
}

void client_unblock(struct client *client)
{
	client->hub->blocked_count -= client_is_blocked(client);
	queue_stop_waiting(client->hub->db, &client->waiter);
}

void client_block(struct client *client, struct queue *queue, const struct take_options *options,
		  size_t request_size)
{
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

	client->take = *options;
	client->take_size = request_size;
	client->take_deadline_ns = TWHEEL_NEVER;
	if (options->block && options->block < (TWHEEL_NEVER - now_ns) / TWHEEL_MSEC)
		client->take_deadline_ns = now_ns + options->block * TWHEEL_MSEC;
	client->hub->blocked_count++;
	queue_wait(queue, &client->waiter);
}

void client_end_take(struct client *client)
{
	client_unblock(client);
	client->consumed += client->take_size;
	client_wake(client);
}

void client_time_out(struct client *client)
{
	reply_array(&client->output, 0);
	client_end_take(client);
}

void client_end(struct client *client)
{
	client_unblock(client);
	client->hub->client_count -= !client->closing;
	client->closing = true;
}

void client_dismiss(struct client *client, const char *format, ...)
{
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	reply_error(&client->output, "ERR %s", text);
	client_end(client);
	client_note_change(client);
}

void client_dismiss_as_slow(struct client *client)
{
	size_t limit = client_backlog_limit(client);

	report("closing client %llu: its unsent output is over the limit of %zu bytes",
	       (unsigned long long)client->id, limit);
	client_dismiss(client, "unsent output is over the limit of %zu bytes", limit);
}

void client_init(struct client *client, struct hub *hub)
{
	*client = (struct client){
		.hub = hub,
		.id = ++hub->connections,
		.authenticated = !hub->password,
	};
	hub->client_count++;
}

void client_release(struct client *client)
{
	client_end(client);
	client_suspend(client);
	if (client->changed)
		TAILQ_REMOVE(&client->hub->changed, client, changed_link);
	buffer_release(&client->input);
	buffer_release(&client->output.bytes);
	free(client->name);
}
