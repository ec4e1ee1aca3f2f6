// SPDX-License-Identifier: MIT
#include "service.h"

#include "../commands/commands.h"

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

static void join_group(struct client *client)
{
	if (!client->grouped) {
		client->grouped = true;
		client->joined_consumed = client->consumed;
		client->joined_output = client->output.bytes.size;
		client->grouped_commands = 0;
		LIST_INSERT_HEAD(&service_of(client)->group, client, group_link);
	}
	client->grouped_commands++;
	client_note_change(client);
}

static void serve_waiter(struct waiter *waiter)
{
	struct client *client = container_of(waiter, struct client, waiter);

	join_group(client);
	take_messages(client, waiter->queue, &client->take);
	client_end_take(client);
}

static void wind_back(struct client *client)
{
	client_unblock(client);
	client->consumed = client->joined_consumed;
	client->progress = (struct parse_progress){};
	client->output.bytes.size = client->joined_output;
	client->lone_commands += client->grouped_commands;
	client_wake(client);
}

static void note_failure(struct service *service, const char *failure)
{
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

	if (!service->hub.failed_commits++ ||
	    now_ns - service->failure_logged_ns > FAILURE_LOG_INTERVAL_NS) {
		report("%s", failure);
		service->failure_logged_ns = now_ns;
	}
}

/* Returns NULL, or why the group was wound back. */
static const char *commit_group(struct service *service)
{
	const char *failure = db_commit(service->hub.db);
	struct client *client;

	LIST_FOREACH(client, &service->group, group_link) {
		client->grouped = false;
		if (failure)
			wind_back(client);
	}
	LIST_INIT(&service->group);
	if (failure)
		note_failure(service, failure);
	key_drain_notices(service->hub.db, publish_expiry, &service->hub);
	return failure;
}

/* Returns false if that wound the client back, so that the request in hand is not its next. */
static bool leave_group(struct client *client)
{
	return !client->grouped || !commit_group(service_of(client));
}

static void execute(struct client *client, const struct command *command)
{
	struct service *service = service_of(client);

	db_read_clock(service->hub.db);
	command_execute(client, command, &service->request);
	service->hub.commands++;
	if (!client_is_blocked(client))
		client->consumed += service->request.size;
	queue_trim_all(service->hub.db);
}

static void execute_alone(struct client *client, const struct command *command)
{
	struct service *service = service_of(client);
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
	const struct command *command = command_find(service_of(client)->request.argv[0]);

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
		client_dismiss(client, "Protocol error: %s", service_of(client)->request.error);
	else
		client_dismiss(client, "Protocol error: %s until AUTH succeeds",
			       service_of(client)->request.error);
}

/* Returns false if the client must wait for something. */
static bool run_one(struct client *client)
{
	struct request *request = &service_of(client)->request;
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

	client_suspend(client);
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

	db_read_clock(service->hub.db);
	queue_serve_all_waiters(service->hub.db);
	queue_trim_all(service->hub.db);
	had_clients = !LIST_EMPTY(&service->group);
	/* With no client to run again, the next turn would only fail alike. Timers will retry. */
	if (commit_group(service) && !had_clients)
		queue_unstir_all(service->hub.db);
	while (!TAILQ_EMPTY(&service->hub.changed)) {
		struct client *client = TAILQ_FIRST(&service->hub.changed);

		TAILQ_REMOVE(&service->hub.changed, client, changed_link);
		client->changed = false;
		drop_consumed_input(client);
		service->update(client);
	}
}

void service_expire(struct service *service)
{
	db_expire(service->hub.db);
	finish_turn(service);
}

void service_run(struct service *service)
{
	size_t count = service->hub.runnable_count;
	size_t budget = MAX(MIN_COMMANDS_PER_CLIENT, COMMANDS_PER_TURN / MAX(count, 1));

	while (count--)
		run_client(TAILQ_FIRST(&service->hub.runnable), budget);
	finish_turn(service);
}

bool service_is_busy(const struct service *service)
{
	return service->hub.runnable_count || !LIST_EMPTY(&service->hub.db->stirred);
}

void service_init(struct service *service)
{
	TAILQ_INIT(&service->hub.runnable);
	TAILQ_INIT(&service->hub.changed);
}

void service_release(struct service *service)
{
	request_release(&service->request);
}

void service_add_client(struct service *service, struct client *client)
{
	client_init(client, &service->hub);
	client->waiter.serve = serve_waiter;
}

void service_remove_client(struct client *client)
{
	drop_subscriptions(client);
	client_release(client);
}
