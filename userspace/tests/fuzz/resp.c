// SPDX-License-Identifier: MIT
/*
 * A libFuzzer target. Bytes must parse alike whole and in pieces. Then they are run as two
 * clients' commands, with few timers allowed so that commits fail too.
 */
#include "../../daemon/commands/commands.h"
#include "../daemon/rig.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct request_limits limits = { 16, 128, 512, 256 };

static void require(bool condition)
{
	if (!condition)
		abort();
}

/* Each piece is a copy of its exact size, so that reading past it is caught. */
static enum parse_result parse_in_pieces(struct request *request, struct slice input, char **copy)
{
	struct parse_progress progress = {};
	enum parse_result result = PARSE_MORE;

	for (size_t size = 0; result == PARSE_MORE && size < input.size;) {
		size = MIN(input.size, size + 1 + (uint8_t)input.data[size] % 5);
		free(*copy);
		*copy = memcpy(allocate(size), input.data, size);
		result = request_parse(request, (struct slice){ *copy, size }, &limits, &progress);
	}
	return result;
}

/* Returns whether any request names a command. */
static bool compare_parses(struct slice input)
{
	struct request whole = {}, pieces = {};
	bool has_command = false;
	char *copy = NULL;

	while (input.size) {
		struct parse_progress progress = {};
		enum parse_result result = request_parse(&whole, input, &limits, &progress);

		require(parse_in_pieces(&pieces, input, &copy) == result);
		if (result != PARSE_DONE)
			break;
		require(whole.size && whole.size == pieces.size && whole.argc == pieces.argc);
		for (size_t i = 0; i < whole.argc; i++)
			require(!slice_compare(whole.argv[i], pieces.argv[i]));
		has_command |= whole.argc && command_find(whole.argv[0]);
		input.data += whole.size;
		input.size -= whole.size;
	}
	free(copy);
	request_release(&whole);
	request_release(&pieces);
	return has_command;
}

static void run_commands(struct db *db, struct slice input)
{
	struct client clients[2];
	struct service service;

	rig_start_service(&service, db);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		service_add_client(&service, &clients[i]);
		rig_send(&clients[i], input);
	}
	rig_settle(&service);
	service_expire(&service);
	rig_settle(&service);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		service_remove_client(&clients[i]);
	service_release(&service);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct slice input = { (const char *)data, size };
	static unsigned int runs;
	static struct db *db;

	if (!compare_parses(input))
		return 0;
	/* A store is slow to make, so each serves a while. What it then holds must load. */
	if (runs++ % 256 == 0) {
		if (db)
			rig_discard(rig_reopen(db));
		db = rig_open();
		twheel_configure(db->timers, &(struct twheel_config){ .max_timers = 8 });
	}
	run_commands(db, input);
	return 0;
}
