// SPDX-License-Identifier: MIT
/* What the server says about itself: INFO and CONFIG. */
#include "commands.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *sync_mode(const struct shared_state *shared)
{
	return shared->sync_each_commit ? "always" : "everysec";
}

static void print_server(FILE *text, struct shared_state *shared)
{
	bool kernel = twheel_get_backend(shared->db->timers) == TWHEEL_BACKEND_KERNEL;
	int64_t uptime_ns = twheel_now(CLOCK_MONOTONIC) - shared->db->started_ns;

	fprintf(text, "twheeld_version:%s\r\n", twheel_version());
	fprintf(text, "redis_version:%s\r\nredis_mode:standalone\r\n", REDIS_VERSION);
	fprintf(text, "timer_backend:%s\r\n", kernel ? "kernel" : "process");
	fprintf(text, "process_id:%d\r\ntcp_port:%d\r\n", getpid(), shared->port);
	fprintf(text, "uptime_in_seconds:%lld\r\n", uptime_ns / TWHEEL_SEC);
}

static void print_clients(FILE *text, struct shared_state *shared)
{
	fprintf(text, "connected_clients:%zu\r\n", shared->client_count);
	fprintf(text, "blocked_clients:%zu\r\n", shared->blocked_count);
	fprintf(text, "maxclients:%zu\r\n", shared->max_clients);
	fprintf(text, "buffered_bytes:%zu\r\n", shared->buffered);
	fprintf(text, "evicted_clients:%llu\r\n", (unsigned long long)shared->evictions);
}

static void print_persistence(FILE *text, struct shared_state *shared)
{
	fprintf(text, "loading:0\r\nsync:%s\r\n", sync_mode(shared));
	fprintf(text, "commits:%llu\r\n", (unsigned long long)shared->db->store->commits);
	fprintf(text, "failed_commits:%llu\r\n", (unsigned long long)shared->failed_commits);
}

static void print_stats(FILE *text, struct shared_state *shared)
{
	struct db *db = shared->db;

	fprintf(text, "total_connections_received:%llu\r\n",
		(unsigned long long)shared->connections);
	fprintf(text, "total_commands_processed:%llu\r\n", (unsigned long long)shared->commands);
	fprintf(text, "expired_keys:%llu\r\n", (unsigned long long)db->expired_keys);
	fprintf(text, "keys:%zu\r\nqueues:%zu\r\n", db->keys.count, db->queue_count);
	fprintf(text, "timers:%llu\r\n", (unsigned long long)db_count_timers(db));
}

static void print_replication(FILE *text, struct shared_state *shared)
{
	fprintf(text, "role:master\r\nconnected_slaves:0\r\n");
}

static const struct section {
	const char *name;
	void (*print)(FILE *text, struct shared_state *shared);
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
		sections[i].print(text, call->client->shared);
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
