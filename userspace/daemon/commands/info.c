// SPDX-License-Identifier: MIT
/* INFO and CONFIG, the commands about the server itself. */
#include "commands.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *sync_mode(const struct shared_state *shared)
{
	return shared->sync_each_commit ? "always" : "everysec";
}

/* Returns whether INFO was asked for the section, and if so prints its heading. */
static bool start_section(const struct call *call, FILE *text, const char *name)
{
	bool wanted = call->argc == 1;

	for (size_t i = 1; i < call->argc && !wanted; i++)
		wanted = slice_is(call->argv[i], name) || slice_is(call->argv[i], "all") ||
			 slice_is(call->argv[i], "default") ||
			 slice_is(call->argv[i], "everything");
	if (wanted)
		fprintf(text, "%s# %s\r\n", ftell(text) ? "\r\n" : "", name);
	return wanted;
}

static void print_sections(const struct call *call, FILE *text)
{
	const struct shared_state *shared = call->client->shared;
	const struct db *db = call->db;

	if (start_section(call, text, "Server")) {
		bool kernel = twheel_get_backend(db->timers) == TWHEEL_BACKEND_KERNEL;
		int64_t uptime_ns = twheel_now(CLOCK_MONOTONIC) - db->started_ns;

		fprintf(text, "twheeld_version:%s\r\n", twheel_version());
		fprintf(text, "redis_version:%s\r\nredis_mode:standalone\r\n", REDIS_VERSION);
		fprintf(text, "timer_backend:%s\r\n", kernel ? "kernel" : "process");
		fprintf(text, "process_id:%d\r\ntcp_port:%d\r\n", getpid(), shared->port);
		fprintf(text, "uptime_in_seconds:%lld\r\n", uptime_ns / TWHEEL_SEC);
	}
	if (start_section(call, text, "Clients")) {
		fprintf(text, "connected_clients:%zu\r\n", shared->client_count);
		fprintf(text, "blocked_clients:%zu\r\n", shared->blocked_count);
		fprintf(text, "maxclients:%zu\r\n", shared->max_clients);
		fprintf(text, "buffered_bytes:%zu\r\n", shared->buffered);
		fprintf(text, "evicted_clients:%" PRIu64 "\r\n", shared->evictions);
	}
	if (start_section(call, text, "Persistence")) {
		fprintf(text, "loading:0\r\nsync:%s\r\n", sync_mode(shared));
		fprintf(text, "commits:%" PRIu64 "\r\n", db->store->commits);
		fprintf(text, "failed_commits:%" PRIu64 "\r\n", shared->failed_commits);
	}
	if (start_section(call, text, "Stats")) {
		fprintf(text, "total_connections_received:%" PRIu64 "\r\n", shared->connections);
		fprintf(text, "total_commands_processed:%" PRIu64 "\r\n", shared->commands);
		fprintf(text, "expired_keys:%" PRIu64 "\r\n", db->expired_keys);
		fprintf(text, "keys:%zu\r\nqueues:%zu\r\n", db->keys.count, db->queue_count);
		fprintf(text, "timers:%" PRIu64 "\r\n", db_count_timers(db));
	}
	if (start_section(call, text, "Replication"))
		fprintf(text, "role:master\r\nconnected_slaves:0\r\n");
}

static void info(struct call *call)
{
	struct buffer buffer = {};
	FILE *text = open_memstream(&buffer.data, &buffer.size);

	if (!text)
		out_of_memory();
	print_sections(call, text);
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
		{ "notify-keyspace-events", call->client->shared->keyspace_notices ? "xKE" : "xE" },
		{ "save", "" },
		{ "appendonly", "yes" },
		{ "appendfsync", sync_mode(call->client->shared) },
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

static void set_notices(struct call *call, struct slice flags)
{
	bool others = false;

	for (size_t i = 0; i < flags.size; i++)
		others |= flags.data[i] != 'K' && flags.data[i] != 'E' && flags.data[i] != 'x';
	if (others)
		report_often(
			"notify-keyspace-events was set to '%.*s', but only expiries (x) are sent",
			excerpt_size(flags), flags.data);
	call->client->shared->keyspace_notices = memchr(flags.data, 'K', flags.size);
	reply_status(call->output, "OK");
}

static void config(struct call *call)
{
	if (slice_is(call->argv[1], "get") && call->argc >= 3)
		config_get(call);
	else if (!slice_is(call->argv[1], "set") || call->argc != 4)
		reply_unknown_subcommand(call);
	else if (slice_is(call->argv[2], "notify-keyspace-events"))
		set_notices(call, call->argv[3]);
	else
		reply_error(call->output, "ERR Unknown option for CONFIG SET - '%.*s'",
			    excerpt_size(call->argv[2]), call->argv[2].data);
}

const struct command info_commands[] = {
	{ "info", info, 1, ANY, 0 },
	{ "config", config, 2, ANY, 0 },
	{},
};
