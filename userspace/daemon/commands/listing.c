// SPDX-License-Identifier: MIT
/* Writing messages into replies. */
#include "commands.h"

const char *const reason_names[REASON_COUNT] = {
	[REASON_EXPIRED] = "expired",
	[REASON_REJECTED] = "rejected",
	[REASON_ATTEMPTS] = "attempts",
	[REASON_MAXLEN] = "maxlen",
};

const char *state_name(const struct db *db, const struct item *message)
{
	if (message->state == ITEM_GONE)
		return "finished";
	if (message->state == ITEM_LEASED)
		return "leased";
	return message->state == ITEM_DELAYED && message->due > db->now ? "delayed" : "ready";
}

void reply_unless_empty(struct output *output, struct slice value)
{
	if (value.size)
		reply_bulk(output, value);
	else
		reply_nil(output);
}

struct listing listing_start(struct client *client, int64_t wanted)
{
	return (struct listing){
		.db = client->shared->db,
		.output = &client->output,
		.start = client->output.bytes.size,
		.wanted = wanted,
	};
}

bool listing_wants_more(const struct listing *listing)
{
	return listing->count < listing->wanted &&
	       listing->output->bytes.size - listing->start + listing->expected_size <
		       FULL_REPLY_SIZE;
}

void listing_add(struct listing *listing, const struct item *message, const struct message_row *row,
		 const char *receipt)
{
	struct output *output = listing->output;

	reply_array(output, 9);
	reply_bulk(output, row->id);
	reply_bulk(output, row->payload);
	reply_integer(output, message->due);
	reply_integer(output, message->attempt);
	reply_text(output, receipt);
	reply_text(output, reason_names[row->reason]);
	reply_text(output, state_name(listing->db, message));
	reply_unless_empty(output, row->source);
	reply_unless_empty(output, row->error);
	listing->count++;
}
