// SPDX-License-Identifier: MIT
/* The DQ commands that show messages and schedules, and change nothing. */
#include "commands.h"

#define DEFAULT_LIST_COUNT 10
/* The limit is low because a scan reads scattered rows, while every other client waits. */
#define MAX_SCAN_COUNT 1000

/* A scan replies early once it has found no match in COUNT times this many buckets. */
#define MISSES_PER_WANTED 10

#define MIN_ELEMENT_SIZE 48 /* of a message or schedule in a reply */

/* Visits an item in a first pass, which tells a remote store what the second will read. */
static bool expect_item(void *context, struct item *item)
{
	struct listing *listing = context;

	item_expect(listing->db, item);
	listing->count++;
	listing->expected_size += MIN_ELEMENT_SIZE + item->pages * WORK_PAGE_SIZE;
	return listing_wants_more(listing);
}

static bool list_message(void *context, struct item *message)
{
	struct listing *listing = context;
	struct message_row row;

	listing->db->rows->read_message(listing->db->store, message->number, &row);
	listing->db->work++;
	listing_add(listing, message, &row, NULL);
	return listing_wants_more(listing);
}

static void dq_get(struct call *call)
{
	struct item *message = message_find(call->db, call->queue, call->argv[2]);
	struct listing listing = listing_start(call->client, 1);

	if (message)
		list_message(&listing, message);
	else
		reply_nil(call->output);
}

static void dq_list(struct call *call)
{
	struct option count = { .name = "COUNT", .type = OPTION_COUNT, .min = 1 };
	struct listing listing;

	if (!parse_options(call, 2, &count))
		return;
	listing = listing_start(call->client, integer_or(&count, DEFAULT_LIST_COUNT));
	if (call->db->store->is_remote) {
		struct listing first_pass = listing;

		heap_walk(&call->queue->heap, expect_item, &first_pass);
	}
	heap_walk(&call->queue->heap, list_message, &listing);
	reply_array_at(call->output, listing.start, listing.count);
}

struct scan {
	struct listing listing;
	const struct option *state;
	bool (*list)(void *listing, struct item *item);
};

static void scan_item(void *context, struct item *item)
{
	struct scan *scan = context;

	if (item->kind == ITEM_MESSAGE && message_is_purged(item))
		return;
	if (!scan->state->given || slice_is(scan->state->text, state_name(scan->listing.db, item)))
		scan->list(&scan->listing, item);
}

static bool list_schedule(void *context, struct item *schedule)
{
	struct listing *listing = context;
	struct schedule_row row;

	listing->db->rows->read_schedule(listing->db->store, schedule->number, &row);
	listing->db->work++;
	reply_array(listing->output, 5);
	reply_bulk(listing->output, row.id);
	reply_bulk(listing->output, row.expression);
	reply_bulk(listing->output, row.payload);
	reply_unless_empty(listing->output, row.zone);
	if (schedule->cron)
		reply_integer(listing->output, schedule->due);
	else
		reply_nil(listing->output);
	listing->count++;
	return listing_wants_more(listing);
}

static bool check_scan(struct call *call, const struct option *state, int64_t *cursor)
{
	if (!slice_to_integer(call->argv[2], cursor) || *cursor < 0 || *cursor > UINT32_MAX)
		return reply_error(call->output,
				   "ERR invalid cursor: start with 0, and pass on what comes back");
	if (state->given && !slice_is(state->text, "delayed") && !slice_is(state->text, "ready") &&
	    !slice_is(state->text, "leased"))
		return reply_error(call->output,
				   "ERR STATE must be delayed, ready or leased, not '%.*s'",
				   excerpt_size(state->text), state->text.data);
	return true;
}

/* Returns the next cursor. */
static uint32_t scan_buckets(const struct index *index, uint32_t cursor, struct scan *scan)
{
	int64_t misses = MISSES_PER_WANTED * scan->listing.wanted;

	do {
		int64_t before = scan->listing.count;

		cursor = index_scan(index, cursor, scan_item, scan);
		misses -= scan->listing.count == before;
		scan->listing.db->work++;
	} while (cursor && misses && listing_wants_more(&scan->listing));
	return cursor;
}

static void scan_index(struct call *call, const struct index *index,
		       bool (*list)(void *listing, struct item *item))
{
	struct option count = { .name = "COUNT", .type = OPTION_COUNT, .min = 1 };
	struct option state = { .name = "STATE", .type = OPTION_TEXT };
	struct scan scan = { .state = &state, .list = list };
	int64_t cursor, wanted;

	if (!parse_options(call, 3, &count, list == list_message ? &state : NULL) ||
	    !check_scan(call, &state, &cursor))
		return;
	wanted = MIN(integer_or(&count, DEFAULT_LIST_COUNT), MAX_SCAN_COUNT);
	scan.listing = listing_start(call->client, wanted);
	if (call->db->store->is_remote)
		scan_buckets(index, cursor,
			     &(struct scan){ scan.listing, scan.state, expect_item });
	cursor = scan_buckets(index, cursor, &scan);
	reply_page_at(call->output, scan.listing.start, cursor, scan.listing.count);
}

static void dq_scan(struct call *call)
{
	scan_index(call, &call->queue->messages, list_message);
}

static void dq_schedules(struct call *call)
{
	scan_index(call, &call->queue->schedules, list_schedule);
}

const struct command inspection_commands[] = {
	{ "dq.get", dq_get, 3, 3, NAMES_QUEUE },
	{ "dq.list", dq_list, 2, ANY, NAMES_QUEUE },
	{ "dq.scan", dq_scan, 3, ANY, NAMES_QUEUE },
	{ "dq.schedules", dq_schedules, 3, ANY, NAMES_QUEUE },
	{},
};
