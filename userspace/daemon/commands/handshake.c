// SPDX-License-Identifier: MIT
/* The commands with which clients open, check and close a connection. */
#include "commands.h"

#include <stdlib.h>

static void ping(struct call *call)
{
	if (is_resp2_subscriber(call->client)) {
		reply_array(call->output, 2);
		reply_text(call->output, "pong");
		reply_bulk(call->output, call->argc > 1 ? call->argv[1] : slice_of(""));
	} else if (call->argc > 1) {
		reply_bulk(call->output, call->argv[1]);
	} else {
		reply_status(call->output, "PONG");
	}
}

static void echo(struct call *call)
{
	reply_bulk(call->output, call->argv[1]);
}

static void quit(struct call *call)
{
	reply_status(call->output, "OK");
	client_end(call->client);
}

static void select_database(struct call *call)
{
	if (slice_is(call->argv[1], "0"))
		reply_status(call->output, "OK");
	else
		reply_error(call->output, "ERR DB index is out of range: twheeld has only 0");
}

static bool log_in(struct call *call, struct slice user, struct slice guess)
{
	struct shared_state *shared = call->client->shared;

	if (slice_compare(user, slice_of("default")) ||
	    (shared->password && !clients_check_password(shared, guess))) {
		clients_note_failed_login(shared, call->client->peer);
		return reply_error(call->output,
				   "WRONGPASS invalid username-password pair or user is disabled.");
	}
	call->client->authenticated = true;
	return true;
}

static void auth(struct call *call)
{
	struct slice user = call->argc == 3 ? call->argv[1] : slice_of("default");

	if (call->argc == 2 && !call->client->shared->password)
		reply_error(
			call->output,
			"ERR AUTH <password> called without any password configured for the default user: twheeld has no --password-file");
	else if (log_in(call, user, call->argv[call->argc - 1]))
		reply_status(call->output, "OK");
}

static bool set_name(struct call *call, struct slice name)
{
	if (name.size && !check_name(call, "a client name", name))
		return false;
	free(call->client->name);
	call->client->name = name.size ? slice_to_string(name) : NULL;
	return true;
}

static void reply_greeting(struct output *output, const struct client *client)
{
	reply_map(output, 7);
	reply_text(output, "server");
	reply_text(output, "twheeld");
	reply_text(output, "version");
	reply_text(output, REDIS_VERSION);
	reply_field(output, "proto", output->resp3 ? 3 : 2);
	reply_field(output, "id", client->id);
	reply_text(output, "mode");
	reply_text(output, "standalone");
	reply_text(output, "role");
	reply_text(output, "master");
	reply_text(output, "modules");
	reply_array(output, 0);
}

static void hello(struct call *call)
{
	const struct slice *argv = call->argv, *name = NULL;

	if (call->argc > 1 && !slice_is(argv[1], "2") && !slice_is(argv[1], "3")) {
		reply_error(call->output, "NOPROTO unsupported protocol version");
		return;
	}
	for (size_t i = 2; i < call->argc; i++) {
		if (slice_is(argv[i], "auth") && i + 2 < call->argc) {
			if (!log_in(call, argv[i + 1], argv[i + 2]))
				return;
			i += 2;
		} else if (slice_is(argv[i], "setname") && i + 1 < call->argc) {
			name = &argv[++i];
		} else {
			reply_error(call->output, "ERR Syntax error in HELLO option '%.*s'",
				    excerpt_size(argv[i]), argv[i].data);
			return;
		}
	}
	if (!call->client->authenticated) {
		reply_error(call->output, "NOAUTH HELLO needs AUTH first, or its own AUTH option");
		return;
	}
	if (name && !set_name(call, *name))
		return;
	if (call->argc > 1)
		call->output->resp3 = slice_is(argv[1], "3");
	reply_greeting(call->output, call->client);
}

static void client(struct call *call)
{
	if (slice_is(call->argv[1], "setinfo") && call->argc == 4) {
		reply_status(call->output, "OK");
	} else if (slice_is(call->argv[1], "setname") && call->argc == 3) {
		if (set_name(call, call->argv[2]))
			reply_status(call->output, "OK");
	} else if (slice_is(call->argv[1], "getname") && call->argc == 2) {
		reply_text(call->output, call->client->name);
	} else if (slice_is(call->argv[1], "id") && call->argc == 2) {
		reply_integer(call->output, call->client->id);
	} else {
		reply_unknown_subcommand(call);
	}
}

const struct command handshake_commands[] = {
	{ "ping", ping, 1, 2, WHILE_SUBSCRIBED },
	{ "echo", echo, 2, 2, 0 },
	{ "select", select_database, 2, 2, 0 },
	{ "quit", quit, 1, ANY,
	  BEFORE_AUTH | WHILE_SUBSCRIBED | CHANGES_CONNECTION | NEVER_QUEUED },
	{ "auth", auth, 2, 3, BEFORE_AUTH | CHANGES_CONNECTION | NOT_IN_TRANSACTION },
	{ "hello", hello, 1, ANY, BEFORE_AUTH | CHANGES_CONNECTION | NOT_IN_TRANSACTION },
	{ "client", client, 2, ANY, CHANGES_CONNECTION },
	{},
};
