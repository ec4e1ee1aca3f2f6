// SPDX-License-Identifier: MIT
/* The DQ commands that add, deliver and remove messages and schedules. */
#include "commands.h"

#define DEFAULT_LEASE_MS 30000

/* An empty id is most likely an unset variable, and would make messages replace each other. */
static bool check_id(struct call *call, struct slice id)
{
	if (!id.size)
		reply_error(call->output, "ERR an id must not be empty");
	return id.size;
}

/* Any number of dead letters can share an id. Returns true once few enough are left to remove. */
static bool remove_duplicates(struct call *call, const struct slice *ids, size_t count)
{
	for (size_t i = 0; i < count && call->queue->messages.duplicates; i++) {
		if (!call->in_transaction) {
			call->client->messages_done +=
				message_remove_duplicates(call->db, call->queue, ids[i]);
			if (call->db->budget > 0)
				continue;
			client_defer(call->client);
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
	enum {
		ID,
		DELAY,
		AT,
		TTL,
		NX,
		XX,
		OPTIONS
	};
	static const struct option options[OPTIONS] = {
		[ID] = { .name = "ID", .type = OPTION_TEXT },
		[DELAY] = { .name = "DELAY", .type = OPTION_DURATION, .excludes = 1 },
		[AT] = { .name = "AT", .type = OPTION_INSTANT, .excludes = 1 },
		[TTL] = { .name = "TTL", .type = OPTION_DURATION, .min = 1 },
		[NX] = { .name = "NX", .excludes = 2 },
		[XX] = { .name = "XX", .excludes = 2 },
	};
	struct new_message message = { .payload = call->argv[2] };
	struct option_value values[OPTIONS];

	if (!parse_options(call, 3, options, OPTIONS, values))
		return;
	message.id = values[ID].text;
	if (values[ID].given && !check_id(call, message.id))
		return;
	if (values[XX].given && !values[ID].given) {
		reply_error(call->output, "ERR syntax error: XX needs ID, to say what to replace");
		return;
	}
	if (values[NX].given || values[XX].given) {
		bool exists = values[ID].given && message_find(call->db, call->queue, message.id);

		if (exists && call->queue->backlogs) {
			reply_too_much_work(call); /* The backlog may be about to remove it. */
			return;
		}
		if (exists != values[XX].given) {
			reply_nil(call->output);
			return;
		}
	}
	if (values[ID].given && !remove_duplicates(call, &message.id, 1))
		return;
	message.due = integer_or(&values[AT], db_after(call->db, values[DELAY].integer));
	message.ttl = values[TTL].integer;
	message_add(call->db, call->queue, &message);
	reply_bulk(call->output, message.id);
}

static void dq_reschedule(struct call *call)
{
	enum {
		DELAY,
		AT,
		OPTIONS
	};
	static const struct option options[OPTIONS] = {
		[DELAY] = { .name = "DELAY", .type = OPTION_DURATION, .excludes = 1 },
		[AT] = { .name = "AT", .type = OPTION_INSTANT, .excludes = 1 },
	};
	struct item *message = message_find(call->db, call->queue, call->argv[2]);
	struct option_value values[OPTIONS];
	int64_t due;

	if (!parse_options(call, 3, options, OPTIONS, values))
		return;
	due = integer_or(&values[AT], db_after(call->db, values[DELAY].integer));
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
	enum {
		COUNT,
		BLOCK,
		LEASE,
		NOACK,
		OPTIONS
	};
	static const struct option options[OPTIONS] = {
		[COUNT] = { .name = "COUNT", .type = OPTION_COUNT, .min = 1 },
		[BLOCK] = { .name = "BLOCK", .type = OPTION_DURATION },
		[LEASE] = { .name = "LEASE", .type = OPTION_DURATION, .min = 1, .excludes = 1 },
		[NOACK] = { .name = "NOACK", .excludes = 1 },
	};
	struct option_value values[OPTIONS];
	struct take_options take;
	bool blocking;

	if (!parse_options(call, 2, options, OPTIONS, values))
		return;
	take.count = integer_or(&values[COUNT], 1);
	take.block = values[BLOCK].integer;
	take.lease = values[NOACK].given ? 0 : integer_or(&values[LEASE], DEFAULT_LEASE_MS);
	blocking = values[BLOCK].given && !call->in_transaction;
	if (blocking && !take.lease && client_end_if_gone(call->client))
		return;
	if (blocking && client_may_block(call->client) && !message_next(call->db, call->queue))
		client_block(call->client, call->queue, &take, call->request_size);
	else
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
	enum {
		DELAY,
		DEAD,
		ERROR,
		OPTIONS
	};
	static const struct option options[OPTIONS] = {
		[DELAY] = { .name = "DELAY", .type = OPTION_DURATION, .excludes = 1 },
		[DEAD] = { .name = "DEAD", .excludes = 1 },
		[ERROR] = { .name = "ERROR", .type = OPTION_TEXT },
	};
	struct item *message = message_of_receipt(call->db, call->queue, call->argv[2]);
	struct option_value values[OPTIONS];

	if (!parse_options(call, 3, options, OPTIONS, values))
		return;
	if (values[ERROR].text.size > MAX_ERROR_SIZE) {
		reply_error(call->output, "ERR ERROR may have up to %zu bytes, not %zu",
			    MAX_ERROR_SIZE, values[ERROR].text.size);
		return;
	}
	if (message && values[ERROR].given)
		call->db->rows->set_error(call->db->store, message->number, values[ERROR].text);
	if (message && values[DEAD].given)
		message_kill(call->db, message, REASON_REJECTED);
	else if (message)
		message_put_back(call->db, message, integer_or(&values[DELAY], -1));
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

/* It removes all the dead letters that share the id or none, so it cannot work in steps. */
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
	static const struct option option = { .name = "TZ", .type = OPTION_TEXT };
	struct schedule_row row = {
		.id = call->argv[2],
		.expression = call->argv[3],
		.payload = call->argv[4],
	};
	struct option_value zone;
	char why[256];

	if (!parse_options(call, 5, &option, 1, &zone) || !check_id(call, row.id) ||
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
