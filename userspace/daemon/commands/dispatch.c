// SPDX-License-Identifier: MIT
/* Finding a command and running it, alone or in a transaction, once its queue has no backlog. */
#include "commands.h"

/* A transaction's budget for backlog work, and how much each of its commands adds to that. */
#define TRANSACTION_WORK (4 * STEP_WORK)
#define WORK_PER_COMMAND 8

static void describe_all(struct call *call);
static void exec(struct call *call);

static const struct command own_commands[] = {
	{ "multi", multi_begin, 1, 1, NEVER_QUEUED },
	{ "exec", exec, 1, 1, NEVER_QUEUED },
	{ "discard", multi_discard, 1, 1, NEVER_QUEUED },
	{ "command", describe_all, 1, ANY, 0 },
	{},
};

static const struct command *const tables[] = {
	message_commands,      inspection_commands, queue_commands, key_commands,
	subscription_commands, handshake_commands,  info_commands,  own_commands,
};

const struct command *command_find(struct slice name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct command *command = tables[i]; command->name; command++)
			if (slice_is(name, command->name))
				return command;
	return NULL;
}

static void describe(struct output *output, const struct command *command)
{
	int64_t argc = command->min_argc;

	reply_array(output, 10);
	reply_text(output, command->name);
	reply_integer(output, command->min_argc == command->max_argc ? argc : -argc);
	reply_array(output, 0);
	/* These are the positions of keys, which only a cluster needs. */
	for (int i = 0; i < 3; i++)
		reply_integer(output, 0);
	/* Redis 7 adds ACL categories, tips, key specifications and subcommands. */
	for (int i = 0; i < 4; i++)
		reply_array(output, 0);
}

static void describe_all(struct call *call)
{
	size_t start = call->output->bytes.size, count = 0;

	if (call->argc > 1) {
		if (slice_is(call->argv[1], "docs"))
			reply_map(call->output, 0);
		else
			reply_unknown_subcommand(call);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct command *command = tables[i]; command->name; command++, count++)
			describe(call->output, command);
	reply_array_at(call->output, start, count);
}

static struct call make_call(struct client *client, const struct command *command,
			     const struct request *request)
{
	return (struct call){
		.client = client,
		.db = client->shared->db,
		.output = &client->output,
		.command = command,
		.argc = request->argc,
		.argv = request->argv,
		.request_size = request->size,
	};
}

static bool is_about_sorted_sets(struct slice name)
{
	size_t skip = name.size > 1 && tolower((uint8_t)name.data[0]) == 'b';

	return name.size && tolower((uint8_t)name.data[skip]) == 'z';
}

static bool reply_unknown_command(struct call *call)
{
	struct slice name = call->argv[0];

	if (!is_about_sorted_sets(name))
		return reply_error(
			call->output,
			"ERR unknown command '%.*s': this is twheeld, not a general Redis",
			excerpt_size(name), name.data);
	return reply_error(
		call->output, "ERR unknown command '%.*s': %s %s %s", excerpt_size(name), name.data,
		"twheeld has no sorted sets. For ZADD use DQ.ADD queue payload ID id AT ms,",
		"for ZRANGEBYSCORE DQ.TAKE, for ZREM DQ.CANCEL and for ZCARD DQ.STATS.",
		"See 'From a sorted set' in twheeld(8), which shows how to import one");
}

/*
 * As in Redis, a command with too many arguments is queued, and fails when it runs, unless the
 * number of its arguments is fixed.
 */
static bool has_wrong_arity(const struct call *call, bool queueing)
{
	const struct command *command = call->command;

	return call->argc < command->min_argc ||
	       (call->argc > command->max_argc &&
		(!queueing || command->min_argc == command->max_argc));
}

/* Replies with an error when it returns false. */
static bool check_allowed(struct call *call, bool queueing)
{
	const struct command *command = call->command;

	if (!command)
		return reply_unknown_command(call);
	if (has_wrong_arity(call, queueing))
		return reply_error(call->output, "ERR wrong number of arguments for '%s' command",
				   command->name);
	if (!call->client->authenticated && !(command->flags & BEFORE_AUTH))
		return reply_error(call->output, "NOAUTH Authentication required.");
	if (is_resp2_subscriber(call->client) && !(command->flags & WHILE_SUBSCRIBED))
		return reply_error(
			call->output,
			"ERR Can't execute '%s': only (P)SUBSCRIBE / (P)UNSUBSCRIBE / PING / QUIT are allowed in this context",
			command->name);
	if (queueing && command->flags & NOT_IN_TRANSACTION)
		return reply_error(call->output, "ERR Command not allowed inside a transaction");
	return true;
}

/* Finds the command's queue. Returns whether the command must wait for a backlog to end. */
static bool must_wait(struct call *call)
{
	struct db *db = call->db;

	if (!(call->command->flags & NAMES_QUEUE))
		return false;
	if (call->argc == 1)
		return !TAILQ_EMPTY(&db->backlogged);
	call->queue = queue_get(db, call->argv[1]);
	if (call->command->flags & READS_HEAD && !call->queue->backlogs) {
		/* Blocked consumers are served first, except within a transaction. */
		if (!call->in_transaction)
			queue_serve_waiters(db, call->queue);
		message_next(db, call->queue);
		queue_catch_up(db, call->queue);
	}
	return call->queue->backlogs;
}

static void run(struct call *call)
{
	if (call->command->flags & NAMES_QUEUE && call->argc > 1 &&
	    !check_name(call, "a queue name", call->argv[1]))
		return;
	if (!must_wait(call) || (call->in_transaction && call->command->flags & IGNORES_BACKLOG)) {
		call->command->run(call);
		queue_catch_up(call->db, call->queue);
	} else if (call->in_transaction) {
		reply_too_much_work(call);
	} else {
		client_await_backlog(call->client, call->queue);
	}
}

/* Visits the transaction's commands in order. Stops, and returns false, if @visit does. */
static bool visit_queued(struct client *client, bool (*visit)(struct call *call))
{
	const struct buffer *queued = &client->queued;
	struct request request = {};
	bool ok = true;

	for (size_t at = client->transaction.start; ok && at < queued->size; at += request.size) {
		struct slice remaining = { queued->data + at, queued->size - at };
		struct call call;

		request_parse(&request, remaining, client_request_limits(client),
			      &(struct parse_progress){});
		call = make_call(client, command_find(request.argv[0]), &request);
		call.in_transaction = true;
		ok = visit(&call);
	}
	request_release(&request);
	return ok;
}

static bool await_queue(struct call *call)
{
	if (!must_wait(call))
		return true;
	client_await_backlog(call->client, call->queue);
	return false;
}

static bool run_queued(struct call *call)
{
	call->db->budget = MAX(call->db->budget, 0) + WORK_PER_COMMAND +
			   call->request_size / WORK_PAGE_SIZE;
	if (check_allowed(call, false))
		run(call);
	return call->output->bytes.size <= 2 * MAX_CLIENT_BUFFER;
}

static void exec(struct call *call)
{
	struct client *client = call->client;

	if (!client->transaction.open) {
		reply_error(call->output, "ERR EXEC without MULTI");
	} else if (client->transaction.aborted) {
		reply_error(call->output,
			    "EXECABORT Transaction discarded because of previous errors.");
	} else if (visit_queued(client, await_queue)) {
		call->db->budget = TRANSACTION_WORK;
		reply_array(call->output, client->transaction.commands);
		if (!visit_queued(client, run_queued))
			store_fail(call->db->store, "its replies are over the limit of %zu bytes",
				   2 * MAX_CLIENT_BUFFER);
	} else {
		return;
	}
	multi_close(client);
}

void command_execute(struct client *client, const struct command *command,
		     const struct request *request)
{
	struct call call = make_call(client, command, request);
	bool queueing = client->transaction.open && !(command && command->flags & NEVER_QUEUED);

	if (!check_allowed(&call, queueing))
		client->transaction.aborted = client->transaction.open;
	else if (queueing)
		multi_enqueue(&call);
	else
		run(&call);
}

void command_fail(struct client *client, const struct command *command, const char *why)
{
	if (command && command->run == exec) {
		reply_error(&client->output,
			    "EXECABORT Transaction discarded because of: %s; nothing was stored",
			    why);
		multi_close(client);
	} else if (client->messages_done) {
		reply_error(&client->output, "ERR %s; it stopped after %lld messages", why,
			    (long long)client->messages_done);
	} else {
		reply_error(&client->output, "ERR %s; nothing was changed", why);
		client->transaction.aborted = client->transaction.open;
	}
	client->messages_done = 0;
}
