// SPDX-License-Identifier: MIT
/* What the server says about itself: INFO, CONFIG and COMMAND. */
#include "commands.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *sync_mode(const struct service *service)
{
	return service->sync_each_commit ? "always" : "everysec";
}

static void print_server(FILE *text, struct service *service)
{
	bool kernel = twheel_get_backend(service->db->timers) == TWHEEL_BACKEND_KERNEL;
	int64_t uptime_ns = twheel_now(CLOCK_MONOTONIC) - service->db->started_ns;

	fprintf(text, "twheeld_version:%s\r\n", twheel_version());
	fprintf(text, "redis_version:%s\r\nredis_mode:standalone\r\n", REDIS_VERSION);
	fprintf(text, "timer_backend:%s\r\n", kernel ? "kernel" : "process");
	fprintf(text, "process_id:%d\r\ntcp_port:%d\r\n", getpid(), service->port);
	fprintf(text, "uptime_in_seconds:%lld\r\n", uptime_ns / TWHEEL_SEC);
}

static void print_clients(FILE *text, struct service *service)
{
	fprintf(text, "connected_clients:%zu\r\n", service->client_count);
	fprintf(text, "blocked_clients:%zu\r\n", service->blocked_count);
	fprintf(text, "maxclients:%zu\r\n", service->max_clients);
}

static void print_persistence(FILE *text, struct service *service)
{
	fprintf(text, "loading:0\r\nsync:%s\r\n", sync_mode(service));
	fprintf(text, "commits:%llu\r\n",
		(unsigned long long)store_commit_count(service->db->store));
	fprintf(text, "failed_commits:%llu\r\n", (unsigned long long)service->failed_commits);
}

static void print_stats(FILE *text, struct service *service)
{
	struct db *db = service->db;
	struct twheel_info timers = {};

	twheel_get_info(db->timers, &timers);
	fprintf(text, "total_connections_received:%llu\r\n",
		(unsigned long long)service->connections);
	fprintf(text, "total_commands_processed:%llu\r\n", (unsigned long long)service->commands);
	fprintf(text, "expired_keys:%llu\r\n", (unsigned long long)db->expired_keys);
	fprintf(text, "keys:%zu\r\nqueues:%zu\r\n", db->key_count, db->queue_count);
	fprintf(text, "timers:%llu\r\n", (unsigned long long)(timers.pending + timers.expired));
}

static void print_replication(FILE *text, struct service *service)
{
	fprintf(text, "role:master\r\nconnected_slaves:0\r\n");
}

static const struct section {
	const char *name;
	void (*print)(FILE *text, struct service *service);
} sections[] = {
	{ "Server", print_server },	      { "Clients", print_clients },
	{ "Persistence", print_persistence }, { "Stats", print_stats },
	{ "Replication", print_replication },
};

static bool is_wanted(const struct call *call, const struct section *section)
{
	for (size_t i = 1; i < call->argc; i++)
		if (slice_is(call->argv[i], section->name) || slice_is(call->argv[i], "all") ||
		    slice_is(call->argv[i], "default") || slice_is(call->argv[i], "everything"))
			return true;
	return call->argc == 1;
}

static void info(struct call *call)
{
	struct buffer buffer = {};
	FILE *text = open_memstream(&buffer.data, &buffer.size);

	if (!text)
		out_of_memory();
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!is_wanted(call, &sections[i]))
			continue;
		fprintf(text, "%s# %s\r\n", ftell(text) ? "\r\n" : "", sections[i].name);
		sections[i].print(text, call->client->service);
	}
	fclose(text);
	reply_bulk(call->output, buffer_slice(&buffer));
	buffer_release(&buffer);
}

static bool is_asked_for(const struct call *call, const char *setting)
{
	bool matches = false;

	for (size_t i = 2; i < call->argc && !matches; i++) {
		struct slice text = call->argv[i];
		char *pattern = text.size <= MAX_NAME_SIZE ? slice_to_string(text) : NULL;

		matches = pattern && !fnmatch(pattern, setting, FNM_CASEFOLD);
		free(pattern);
	}
	return matches;
}

static void config_get(struct call *call)
{
	/* Tools such as redis-benchmark ask how durable the server is. */
	const char *const settings[][2] = {
		{ "notify-keyspace-events", "xE" },
		{ "save", "" },
		{ "appendonly", "yes" },
		{ "appendfsync", sync_mode(call->client->service) },
	};
	size_t start = call->output->bytes.size, count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!is_asked_for(call, settings[i][0]))
			continue;
		reply_text(call->output, settings[i][0]);
		reply_text(call->output, settings[i][1]);
		count++;
	}
	reply_map_at(call->output, start, count);
}

static void config(struct call *call)
{
	if (slice_is(call->argv[1], "get") && call->argc >= 3)
		config_get(call);
	else if (!slice_is(call->argv[1], "set") || call->argc != 4)
		reply_unknown_subcommand(call);
	else if (slice_is(call->argv[2], "notify-keyspace-events"))
		reply_status(call->output, "OK");
	else
		reply_error(call->output, "ERR Unknown option for CONFIG SET - '%.*s'",
			    excerpt_size(call->argv[2]), call->argv[2].data);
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

static void command(struct call *call)
{
	size_t start = call->output->bytes.size;

	if (call->argc == 1)
		reply_array_at(call->output, start, command_for_each(describe, call->output));
	else if (slice_is(call->argv[1], "docs"))
		reply_map(call->output, 0);
	else
		reply_unknown_subcommand(call);
}

const struct command info_commands[] = {
	{ "info", info, 1, ANY, 0 },
	{ "config", config, 2, ANY, 0 },
	{ "command", command, 1, ANY, 0 },
	{},
};
