// SPDX-License-Identifier: MIT
#include "service.h"

#include "../commands/commands.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A turn is shared among the runnable clients, and is short so that timers are not kept waiting. */
#define COMMANDS_PER_TURN 4096
#define MIN_COMMANDS_PER_CLIENT 16
#define OUTPUT_PER_TURN MIB

#define FAILURE_LOG_INTERVAL_NS (10 * TWHEEL_SEC)

static const struct request_limits member_limits = {
	.arguments = MAX_ARGUMENTS,
	.argument_size = MAX_ARGUMENT_SIZE,
	.request_size = MAX_REQUEST_SIZE,
	.line_size = MAX_INLINE_SIZE,
};

static const struct request_limits stranger_limits = {
	.arguments = MAX_STRANGER_ARGUMENTS,
	.argument_size = MAX_STRANGER_BACKLOG / 4,
	.request_size = MAX_STRANGER_BACKLOG,
	.line_size = MAX_STRANGER_BACKLOG,
};

void client_note_change(struct client *client)
{
	if (!client->changed)
		TAILQ_INSERT_TAIL(&client->service->changed, client, changed_link);
	client->changed = true;
}

void client_wake(struct client *client)
{
	if (client->runnable)
		return;
	client->runnable = true;
	client->service->runnable_count++;
	TAILQ_INSERT_TAIL(&client->service->runnable, client, runnable_link);
}

static void suspend(struct client *client)
{
	if (!client->runnable)
		return;
	client->runnable = false;
	client->service->runnable_count--;
	TAILQ_REMOVE(&client->service->runnable, client, runnable_link);
}

size_t client_backlog_limit(const struct client *client)
{
	return client->authenticated ? MAX_BACKLOG : MAX_STRANGER_BACKLOG;
}

bool client_is_congested(const struct client *client)
{
	return client->sending + client->output.bytes.size > client_backlog_limit(client);
}

static void join_group(struct client *client)
{
	if (!client->grouped) {
		client->grouped = true;
		client->joined_consumed = client->consumed;
		client->joined_output = client->output.bytes.size;
		client->grouped_commands = 0;
		LIST_INSERT_HEAD(&client->service->group, client, group_link);
	}
	client->grouped_commands++;
	client_note_change(client);
}

static void unblock(struct client *client)
{
	client->service->blocked_count -= client_is_blocked(client);
	queue_stop_waiting(client->service->db, &client->waiter);
}

void client_block(struct client *client, struct queue *queue, const struct take_options *options)
{
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

	client->take = *options;
	client->take_size = client->service->request.size;
	client->take_deadline_ns = TWHEEL_NEVER;
	if (options->block && options->block < (TWHEEL_NEVER - now_ns) / TWHEEL_MSEC)
		client->take_deadline_ns = now_ns + options->block * TWHEEL_MSEC;
	client->service->blocked_count++;
	queue_wait(queue, &client->waiter);
}

static void end_take(struct client *client)
{
	unblock(client);
	client->consumed += client->take_size;
	client_wake(client);
}

static void serve_waiter(struct waiter *waiter)
{
	struct client *client = container_of(waiter, struct client, waiter);

	join_group(client);
	take_messages(client, waiter->queue, &client->take);
	end_take(client);
}

void client_time_out(struct client *client)
{
	reply_array(&client->output, 0);
	end_take(client);
}

void client_end(struct client *client)
{
	unblock(client);
	client->service->client_count -= !client->closing;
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

static void wind_back(struct client *client)
{
	unblock(client);
	client->consumed = client->joined_consumed;
	client->progress = (struct parse_progress){};
	client->output.bytes.size = client->joined_output;
	client->lone_commands += client->grouped_commands;
	client_wake(client);
}

static void note_failure(struct service *service, const char *failure)
{
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

	if (!service->failed_commits++ ||
	    now_ns - service->failure_logged_ns > FAILURE_LOG_INTERVAL_NS) {
		report("%s", failure);
		service->failure_logged_ns = now_ns;
	}
}

/* Returns NULL, or why the group was wound back. */
static const char *commit_group(struct service *service)
{
	const char *failure = db_commit(service->db);
	struct client *client;

	LIST_FOREACH(client, &service->group, group_link) {
		client->grouped = false;
		if (failure)
			wind_back(client);
	}
	LIST_INIT(&service->group);
	if (failure)
		note_failure(service, failure);
	key_drain_notices(service->db, publish_expiry, service);
	return failure;
}

/* Returns false if that wound the client back, so that the request in hand is not its next. */
static bool leave_group(struct client *client)
{
	return !client->grouped || !commit_group(client->service);
}

static void execute(struct client *client, const struct command *command)
{
	struct service *service = client->service;

	db_read_clock(service->db);
	command_execute(client, command, &service->request);
	service->commands++;
	if (!client_is_blocked(client))
		client->consumed += service->request.size;
	queue_trim_all(service->db);
}

static void execute_alone(struct client *client, const struct command *command)
{
	struct service *service = client->service;
	const char *failure;
	size_t left;

	if (!leave_group(client))
		return;
	commit_group(service);
	join_group(client);
	execute(client, command);
	left = client->lone_commands - 1;
	failure = commit_group(service);
	client->lone_commands = left;
	if (failure) {
		reply_error(&client->output, "ERR %s; nothing was changed", failure);
		client->consumed += service->request.size;
	}
}

static void run_request(struct client *client)
{
	const struct command *command = command_find(client->service->request.argv[0]);

	if (command && command->flags & CHANGES_CONNECTION) {
		/* It could not be wound back. */
		if (leave_group(client))
			execute(client, command);
	} else if (client->lone_commands) {
		execute_alone(client, command);
	} else {
		join_group(client);
		execute(client, command);
	}
}

static void refuse_request(struct client *client, enum parse_result result)
{
	if (!leave_group(client))
		return;
	if (result == PARSE_HTTP)
		client_end(client);
	else if (client->authenticated)
		client_dismiss(client, "Protocol error: %s", client->service->request.error);
	else
		client_dismiss(client, "Protocol error: %s until AUTH succeeds",
			       client->service->request.error);
}

/* Returns false if the client must wait for something. */
static bool run_one(struct client *client)
{
	struct request *request = &client->service->request;
	const struct request_limits *limits = client->authenticated ? &member_limits :
								      &stranger_limits;
	struct slice input = { client->input.data, client->input.size - client->consumed };
	enum parse_result result;

	if (!input.size || client->closing || client_is_blocked(client) ||
	    client_is_congested(client))
		return false;
	input.data += client->consumed;
	result = request_parse(request, input, limits, &client->progress);
	if (result == PARSE_MORE)
		return false;
	if (result != PARSE_DONE)
		refuse_request(client, result);
	else if (request->argc)
		run_request(client);
	else
		client->consumed += request->size;
	return true;
}

static void run_client(struct client *client, size_t budget)
{
	size_t output_limit = client->output.bytes.size + OUTPUT_PER_TURN;

	suspend(client);
	client_note_change(client);
	while (run_one(client)) {
		if (!--budget || client->output.bytes.size > output_limit) {
			client_wake(client);
			break;
		}
	}
}

static void drop_consumed_input(struct client *client)
{
	struct buffer *input = &client->input;
	size_t left = client->closing ? 0 : input->size - client->consumed;

	/* Moving no more than was consumed keeps a long pipeline linear. */
	if (left > client->consumed)
		return;
	if (left)
		memmove(input->data, input->data + client->consumed, left);
	else
		buffer_release(input);
	input->size = left;
	client->consumed = 0;
}

static void finish_turn(struct service *service)
{
	bool had_clients;

	db_read_clock(service->db);
	queue_serve_all_waiters(service->db);
	queue_trim_all(service->db);
	had_clients = !LIST_EMPTY(&service->group);
	/* With no client to run again, the next turn would only fail alike. Timers will retry. */
	if (commit_group(service) && !had_clients)
		queue_unstir_all(service->db);
	while (!TAILQ_EMPTY(&service->changed)) {
		struct client *client = TAILQ_FIRST(&service->changed);

		TAILQ_REMOVE(&service->changed, client, changed_link);
		client->changed = false;
		drop_consumed_input(client);
		service->update(client);
	}
}

void service_expire(struct service *service)
{
	db_expire(service->db);
	finish_turn(service);
}

void service_run(struct service *service)
{
	size_t count = service->runnable_count;
	size_t budget = MAX(MIN_COMMANDS_PER_CLIENT, COMMANDS_PER_TURN / MAX(count, 1));

	while (count--)
		run_client(TAILQ_FIRST(&service->runnable), budget);
	finish_turn(service);
}

bool service_is_busy(const struct service *service)
{
	return service->runnable_count || !LIST_EMPTY(&service->db->stirred);
}

void client_init(struct client *client, struct service *service)
{
	*client = (struct client){
		.service = service,
		.id = ++service->connections,
		.authenticated = !service->password,
		.waiter.serve = serve_waiter,
	};
	service->client_count++;
}

void client_release(struct client *client)
{
	client_end(client);
	suspend(client);
	if (client->changed)
		TAILQ_REMOVE(&client->service->changed, client, changed_link);
	drop_subscriptions(client);
	buffer_release(&client->input);
	buffer_release(&client->output.bytes);
	free(client->name);
}

void service_init(struct service *service)
{
	TAILQ_INIT(&service->runnable);
	TAILQ_INIT(&service->changed);
}

void service_release(struct service *service)
{
	request_release(&service->request);
}
