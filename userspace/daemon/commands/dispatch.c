// SPDX-License-Identifier: MIT
/* Finding a command, and the checks that all of them share. */
#include "commands.h"

static const struct command *const tables[] = {
	queue_commands, key_commands, subscription_commands, handshake_commands, info_commands,
};

const struct command *command_find(struct slice name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct command *command = tables[i]; command->name; command++)
			if (slice_is(name, command->name))
				return command;
	return NULL;
}

size_t command_for_each(void (*visit)(struct output *output, const struct command *command),
			struct output *output)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct command *command = tables[i]; command->name; command++, count++)
			visit(output, command);
	return count;
}

void reply_unknown_subcommand(struct call *call)
{
	reply_error(call->output,
		    "ERR unknown subcommand or wrong number of arguments for '%s %.*s'",
		    call->command->name, excerpt_size(call->argv[1]), call->argv[1].data);
}

static void reply_wrong_arity(struct call *call)
{
	reply_error(call->output, "ERR wrong number of arguments for '%s' command",
		    call->command->name);
}

bool check_name(struct call *call, const char *what, struct slice name)
{
	if (name.size && name.size <= MAX_NAME_SIZE)
		return true;
	reply_error(call->output, "ERR %s must have 1 to %d bytes, not %zu", what, MAX_NAME_SIZE,
		    name.size);
	return false;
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
		.db = client->service->db,
		.output = &client->output,
		.command = command,
		.argc = request->argc,
		.argv = request->argv,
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
