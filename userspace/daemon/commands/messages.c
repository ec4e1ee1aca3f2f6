// SPDX-License-Identifier: MIT
/* The DQ commands that add, deliver and remove messages and schedules. */
#include "commands.h"

#define DEFAULT_LEASE_MS 30000

/* An empty id is most likely an unset variable, and would make messages replace each other. */
static bool check_id(struct call *call, struct slice id)
{
	return id.size || reply_error(call->output, "ERR an id must not be empty");
}

/*
 * Any number of dead letters can share an id, so they are removed in steps. Returns true once the
 * command can remove the remaining ones at once, and false if it was deferred or refused.
 */
static bool remove_duplicates(struct call *call, const struct slice *ids, size_t count)
{
	for (size_t i = 0; i < count && call->queue->messages.duplicates; i++) {
		if (!call->in_transaction) {
			call->client->messages_done +=
				message_remove_duplicates(call->db, call->queue, ids[i]);
			if (call->db->budget > 0)
				continue;
			call->client->deferred = true;
			return false;
		}
		if (!message_can_cancel(call->db, call->queue, ids[i])) {
			reply_too_much_work(call);
			return false;
		}
	}
	return true;
}

static void dq_add(struct call *call)
{
	struct option id = { .name = "ID", .type = OPTION_TEXT };
	struct option delay = { .name = "DELAY", .type = OPTION_DURATION, .excludes = 1 };
	struct option at = { .name = "AT", .type = OPTION_INSTANT, .excludes = 1 };
	struct option ttl = { .name = "TTL", .type = OPTION_DURATION, .min = 1 };
	struct option nx = { .name = "NX", .excludes = 2 };
	struct option xx = { .name = "XX", .excludes = 2 };
	struct new_message message = { .payload = call->argv[2] };

	if (!parse_options(call, 3, &id, &delay, &at, &ttl, &nx, &xx))
		return;
	message.id = id.text;
	if (id.given && !check_id(call, message.id))
		return;
	if (xx.given && !id.given) {
		reply_error(call->output, "ERR syntax error: XX needs ID, to say what to replace");
		return;
	}
	if (nx.given || xx.given) {
		bool exists = id.given && message_find(call->db, call->queue, message.id);

		if (exists && call->queue->backlogs) {
			reply_too_much_work(call); /* The backlog may be about to remove it. */
			return;
		}
		if (exists != xx.given) {
			reply_nil(call->output);
			return;
		}
	}
	if (id.given && !remove_duplicates(call, &message.id, 1))
		return;
	message.due = integer_or(&at, db_after(call->db, delay.integer));
	message.ttl = ttl.integer;
	message_add(call->db, call->queue, &message);
	reply_bulk(call->output, message.id);
}

static void dq_reschedule(struct call *call)
{
	struct option delay = { .name = "DELAY", .type = OPTION_DURATION, .excludes = 1 };
	struct option at = { .name = "AT", .type = OPTION_INSTANT, .excludes = 1 };
	struct item *message = message_find(call->db, call->queue, call->argv[2]);
	int64_t due;

	if (!parse_options(call, 3, &delay, &at))
		return;
	due = integer_or(&at, db_after(call->db, delay.integer));
	reply_integer(call->output, message && message_reschedule(call->db, message, due));
}

void take_messages(struct client *client, struct queue *queue, const struct take_options *options)
{
	struct listing listing =
		listing_start(client, MIN(options->count, client->take_limit ?: INT64_MAX));

	while (listing_wants_more(&listing)) {
		struct item *message = message_next(listing.db, queue);
		char receipt[RECEIPT_SIZE + 1];
		struct message_row row;

		if (!message)
			break;
		if (listing.count % READ_AHEAD == 0)
			message_read_ahead(listing.db, queue, listing.wanted - listing.count);
		listing.db->rows->read_message(listing.db->store, message->number, &row);
		message_deliver(listing.db, message, options->lease);
		message_receipt(listing.db, message, receipt);
		listing_add(&listing, message, &row, options->lease ? receipt : NULL);
	}
	client->taken = listing.count;
	reply_array_at(listing.output, listing.start, listing.count);
}

static void dq_take(struct call *call)
{
	struct option count = { .name = "COUNT", .type = OPTION_COUNT, .min = 1 };
	struct option block = { .name = "BLOCK", .type = OPTION_DURATION };
	struct option lease = { .name = "LEASE", .type = OPTION_DURATION, .min = 1, .excludes = 1 };
	struct option noack = { .name = "NOACK", .excludes = 1 };
	struct take_options take;
	bool blocking;

	if (!parse_options(call, 2, &count, &block, &lease, &noack))
		return;
	take.count = integer_or(&count, 1);
	take.block = block.integer;
	take.lease = noack.given ? 0 : integer_or(&lease, DEFAULT_LEASE_MS);
	blocking = block.given && !call->in_transaction;
	/* A message that was taken with NOACK for a closed connection would be lost. */
	if (blocking && !take.lease && client_end_if_gone(call->client))
		return;
	if (!blocking || message_next(call->db, call->queue) ||
	    !client_block(call->client, call->queue, &take, call->request_size))
		take_messages(call->client, call->queue, &take);
}

static void dq_ack(struct call *call)
{
	size_t count = 0;

	for (size_t i = 2; i < call->argc; i++) {
		struct item *message = message_of_receipt(call->db, call->queue, call->argv[i]);

		if (message) {
			message_finish(call->db, message);
			count++;
		}
	}
	reply_integer(call->output, count);
}

static void dq_nack(struct call *call)
{
	struct option delay = { .name = "DELAY", .type = OPTION_DURATION, .excludes = 1 };
	struct option dead = { .name = "DEAD", .excludes = 1 };
	struct option error = { .name = "ERROR", .type = OPTION_TEXT };
	struct item *message = message_of_receipt(call->db, call->queue, call->argv[2]);

	if (!parse_options(call, 3, &delay, &dead, &error))
		return;
	if (error.text.size > MAX_ERROR_SIZE) {
		reply_error(call->output, "ERR ERROR may have up to %zu bytes, not %zu",
			    MAX_ERROR_SIZE, error.text.size);
		return;
	}
	if (message && error.given)
		call->db->rows->set_error(call->db->store, message->number, error.text);
	if (message && dead.given)
		message_kill(call->db, message, REASON_REJECTED);
	else if (message)
		message_put_back(call->db, message, integer_or(&delay, -1));
	reply_integer(call->output, !!message);
}

static void dq_extend(struct call *call)
{
	static const struct option option = { .name = "the lease",
					      .type = OPTION_DURATION,
					      .min = 1 };
	struct item *message = message_of_receipt(call->db, call->queue, call->argv[2]);
	int64_t lease;

	if (!parse_bounded(call, &option, call->argv[3], &lease))
		return;
	if (message)
		message_lease(call->db, message, lease);
	reply_integer(call->output, !!message);
}

static void dq_cancel(struct call *call)
{
	size_t count;

	if (!remove_duplicates(call, call->argv + 2, call->argc - 2))
		return;
	count = call->client->messages_done;
	for (size_t i = 2; i < call->argc; i++) {
		count += message_cancel(call->db, call->queue, call->argv[i]);
		count += call->queue->schedules.count &&
			 schedule_cancel(call->db, call->queue, call->argv[i]);
	}
	reply_integer(call->output, count);
}

/* DQ.PREVENT removes all the dead letters that share the id or none, so it cannot use steps. */
static void dq_prevent(struct call *call)
{
	if (message_can_cancel(call->db, call->queue, call->argv[2]))
		reply_integer(call->output, message_prevent(call->db, call->queue, call->argv[2]));
	else
		reply_error(
			call->output,
			"ERR too many dead letters share that id for DQ.PREVENT; use DQ.CANCEL");
}

static void dq_cron(struct call *call)
{
	struct option zone = { .name = "TZ", .type = OPTION_TEXT };
	struct schedule_row row = {
		.id = call->argv[2],
		.expression = call->argv[3],
		.payload = call->argv[4],
	};
	char why[256];

	if (!parse_options(call, 5, &zone) || !check_id(call, row.id) ||
	    !check_name(call, "a cron expression", row.expression) ||
	    (zone.given && !check_name(call, "a time zone", zone.text)))
		return;
	row.zone = zone.given ? zone.text : slice_of("");
	if (schedule_add(call->db, call->queue, &row, why, sizeof(why)))
		reply_integer(call->output, row.next);
	else
		reply_error(call->output, "ERR invalid cron schedule: %s", why);
}

const struct command message_commands[] = {
	{ "dq.add", dq_add, 3, ANY, NAMES_QUEUE | IGNORES_BACKLOG },
	{ "dq.take", dq_take, 2, ANY, NAMES_QUEUE | READS_HEAD },
	{ "dq.ack", dq_ack, 3, ANY, NAMES_QUEUE },
	{ "dq.nack", dq_nack, 3, ANY, NAMES_QUEUE },
	{ "dq.extend", dq_extend, 4, 4, NAMES_QUEUE },
	{ "dq.cancel", dq_cancel, 3, ANY, NAMES_QUEUE },
	{ "dq.prevent", dq_prevent, 3, 3, NAMES_QUEUE },
	{ "dq.reschedule", dq_reschedule, 4, ANY, NAMES_QUEUE },
	{ "dq.cron", dq_cron, 5, ANY, NAMES_QUEUE | IGNORES_BACKLOG },
	{},
};
