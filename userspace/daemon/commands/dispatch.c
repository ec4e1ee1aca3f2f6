// SPDX-License-Identifier: MIT
/* Finding a command, and the checks that all of them share. */
#include "commands.h"

static void describe_all(struct call *call);

static const struct command own_commands[] = {
	{ "command", describe_all, 1, ANY, 0 },
	{},
};

static const struct command *const tables[] = {
	queue_commands,	    key_commands,  subscription_commands,
	handshake_commands, info_commands, own_commands,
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

	reply_array(output, 6);
	reply_text(output, command->name);
	reply_integer(output, command->min_argc == command->max_argc ? argc : -argc);
	reply_array(output, 0);
	/* The positions of keys, which only a cluster needs. */
	for (int i = 0; i < 3; i++)
		reply_integer(output, 0);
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

static void reply_wrong_arity(struct call *call)
{
	reply_error(call->output, "ERR wrong number of arguments for '%s' command",
		    call->command->name);
}

static void run(struct call *call)
{
	if (call->command->flags & NAMES_QUEUE && call->argc > 1) {
		if (!check_name(call, "a queue name", call->argv[1]))
			return;
		call->queue = queue_get(call->db, call->argv[1]);
	}
	call->command->run(call);
}

void command_execute(struct client *client, const struct command *command,
		     const struct request *request)
{
	struct call call = {
		.client = client,
		.db = client->hub->db,
		.output = &client->output,
		.command = command,
		.argc = request->argc,
		.argv = request->argv,
		.request_size = request->size,
	};

	if (!command)
		reply_error(call.output, "ERR unknown command '%.*s': %s",
			    excerpt_size(call.argv[0]), call.argv[0].data,
			    "this is twheeld, not a general Redis");
	else if (call.argc < command->min_argc || call.argc > command->max_argc)
		reply_wrong_arity(&call);
	else if (!client->authenticated && !(command->flags & BEFORE_AUTH))
		reply_error(call.output, "NOAUTH Authentication required.");
	else if (only_listens(client) && !(command->flags & WHILE_SUBSCRIBED))
		reply_error(call.output,
			    "ERR Can't execute '%s': only %s are allowed in this context",
			    command->name, "(P)SUBSCRIBE / (P)UNSUBSCRIBE / PING / QUIT");
	else
		run(&call);
}
