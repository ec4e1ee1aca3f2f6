// SPDX-License-Identifier: MIT
/* The DQ commands. */
#include "commands.h"

#define DEFAULT_LEASE_MS 30000
#define DEFAULT_LIST_COUNT 10
#define TEN_YEARS_S (3653LL * 86400)

static const char *const reason_names[REASON_COUNT] = {
	[REASON_EXPIRED] = "expired",
	[REASON_REJECTED] = "rejected",
	[REASON_ATTEMPTS] = "attempts",
	[REASON_MAXLEN] = "maxlen",
};

static int64_t integer_or(const struct option_value *value, int64_t fallback)
{
	return value->given ? value->integer : fallback;
}

/* An empty one is most likely an unset variable, and would have messages replace each other. */
static bool check_id(struct call *call, struct slice id)
{
	if (!id.size)
		reply_error(call->output, "ERR an id must not be empty");
	return id.size;
}

/* Nobody means January 1970 by a number that, as seconds, is in the near future. */
static bool check_instant(struct call *call, const struct option_value *at)
{
	int64_t ahead_s = at->integer - call->db->now / 1000;

	if (!at->given || ahead_s < 60 || ahead_s > TEN_YEARS_S)
		return true;
	reply_error(call->output,
		    "ERR AT takes Unix milliseconds, and %lld looks like seconds: %s %lld000",
		    (long long)at->integer, "as it stands it is in January 1970. Send",
		    (long long)at->integer);
	return false;
}

/* Any number of dead letters can share an id. Returns true once few enough are left to remove. */
static bool thin_out(struct call *call, const struct slice *ids, size_t count)
{
	for (size_t i = 0; i < count && call->queue->messages.twins; i++) {
		if (!call->in_transaction) {
			call->client->tally += message_thin(call->db, call->queue, ids[i]);
			if (call->db->allowance > 0)
				continue;
			client_put_off(call->client);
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
		[DELAY] = { .name = "DELAY", .type = OPTION_INTEGER, .excludes = 1 },
		[AT] = { .name = "AT", .type = OPTION_INTEGER, .excludes = 1 },
		[TTL] = { .name = "TTL", .type = OPTION_INTEGER, .min = 1 },
		[NX] = { .name = "NX", .excludes = 2 },
		[XX] = { .name = "XX", .excludes = 2 },
	};
	struct new_message message = { .payload = call->argv[2] };
	struct option_value values[OPTIONS];

	if (!parse_options(call, 3, options, OPTIONS, values) || !check_instant(call, &values[AT]))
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

		if (exists != values[XX].given) {
			reply_nil(call->output);
			return;
		}
	}
	if (values[ID].given && !thin_out(call, &message.id, 1))
		return;
	message.due = integer_or(&values[AT], db_after(call->db, values[DELAY].integer));
	message.ttl = values[TTL].integer;
	message_add(call->db, call->queue, &message);
	reply_bulk(call->output, message.id);
}

static void reply_message(struct output *output, const struct item *message,
			  const struct message_row *row, const char *receipt)
{
	reply_array(output, 6);
	reply_bulk(output, row->id);
	reply_bulk(output, row->payload);
	reply_integer(output, message->due);
	reply_integer(output, message->attempt);
	reply_text(output, receipt);
	reply_text(output, reason_names[row->reason]);
}

/* An array of messages, as it is written. */
struct listing {
	struct db *db;
	struct output *output;
	size_t start;
	int64_t count, wanted;
};

static struct listing start_listing(struct client *client, int64_t wanted)
{
	return (struct listing){ client->hub->db, &client->output, client->output.bytes.size, 0,
				 wanted };
}

static bool has_room(const struct listing *listing)
{
	return listing->count < listing->wanted &&
	       listing->output->bytes.size - listing->start < FULL_REPLY_SIZE;
}

void take_messages(struct client *client, struct queue *queue, const struct take_options *options)
{
	struct listing listing =
		start_listing(client, MIN(options->count, client->take_limit ?: INT64_MAX));

	for (; has_room(&listing); listing.count++) {
		struct item *message = message_next(listing.db, queue);
		char receipt[RECEIPT_SIZE + 1];
		struct message_row row;

		if (!message)
			break;
		store_read_message(listing.db->store, message->number, &row);
		message_deliver(listing.db, message, options->lease);
		message_receipt(message, receipt);
		reply_message(listing.output, message, &row, options->lease ? receipt : NULL);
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
		[COUNT] = { .name = "COUNT", .type = OPTION_INTEGER, .min = 1 },
		[BLOCK] = { .name = "BLOCK", .type = OPTION_INTEGER },
		[LEASE] = { .name = "LEASE", .type = OPTION_INTEGER, .min = 1, .excludes = 1 },
		[NOACK] = { .name = "NOACK", .excludes = 1 },
	};
	struct option_value values[OPTIONS];
	struct take_options take;

	if (!parse_options(call, 2, options, OPTIONS, values))
		return;
	take.count = integer_or(&values[COUNT], 1);
	take.block = values[BLOCK].integer;
	take.lease = values[NOACK].given ? 0 : integer_or(&values[LEASE], DEFAULT_LEASE_MS);
	if (values[BLOCK].given && !call->in_transaction && !message_next(call->db, call->queue))
		client_block(call->client, call->queue, &take, call->request_size);
	else
		take_messages(call->client, call->queue, &take);
}

static bool list_message(void *context, struct item *message)
{
	struct listing *listing = context;
	struct message_row row;

	store_read_message(listing->db->store, message->number, &row);
	reply_message(listing->output, message, &row, NULL);
	listing->count++;
	return has_room(listing);
}

static void dq_list(struct call *call)
{
	static const struct option option = { .name = "COUNT", .type = OPTION_INTEGER, .min = 1 };
	struct option_value count;
	struct listing listing;

	if (!parse_options(call, 2, &option, 1, &count))
		return;
	listing = start_listing(call->client, integer_or(&count, DEFAULT_LIST_COUNT));
	heap_walk(&call->queue->heap, list_message, &listing);
	reply_array_at(call->output, listing.start, listing.count);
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
		OPTIONS
	};
	static const struct option options[OPTIONS] = {
		[DELAY] = { .name = "DELAY", .type = OPTION_INTEGER, .excludes = 1 },
		[DEAD] = { .name = "DEAD", .excludes = 1 },
	};
	struct item *message = message_of_receipt(call->db, call->queue, call->argv[2]);
	struct option_value values[OPTIONS];

	if (!parse_options(call, 3, options, OPTIONS, values))
		return;
	if (message && values[DEAD].given)
		message_kill(call->db, message, REASON_REJECTED);
	else if (message)
		message_put_back(call->db, message, values[DELAY].integer);
	reply_integer(call->output, !!message);
}

static void dq_extend(struct call *call)
{
	struct item *message = message_of_receipt(call->db, call->queue, call->argv[2]);
	int64_t lease;

	if (!parse_bounded(call, "the lease", call->argv[3], 1, &lease))
		return;
	if (message)
		message_lease(call->db, message, lease);
	reply_integer(call->output, !!message);
}

static void dq_cancel(struct call *call)
{
	size_t count;

	if (!thin_out(call, call->argv + 2, call->argc - 2))
		return;
	count = call->client->tally;
	for (size_t i = 2; i < call->argc; i++) {
		count += message_cancel(call->db, call->queue, call->argv[i]);
		count += call->queue->schedules.count &&
			 schedule_cancel(call->db, call->queue, call->argv[i]);
	}
	reply_integer(call->output, count);
}

static void reply_stats(struct output *output, const struct queue *queue)
{
	reply_map(output, 5);
	reply_field(output, "delayed", queue->delayed);
	reply_field(output, "ready", queue->ready + queue->doomed.count);
	reply_field(output, "leased", queue->leased);
	reply_field(output, "schedules", queue->schedules.count);
	reply_field(output, "dropped", queue->dropped);
}

static void list_queue(void *context, struct queue *queue)
{
	struct listing *listing = context;

	if (queue_is_blank(queue))
		return;
	reply_bulk(listing->output, queue->name);
	reply_stats(listing->output, queue);
	listing->count++;
}

static void dq_stats(struct call *call)
{
	static const struct option option = { .name = "RESET" };
	struct listing listing = start_listing(call->client, 0);
	struct option_value reset;

	if (!parse_options(call, 2, &option, 1, &reset))
		return;
	if (call->queue) {
		reply_stats(call->output, call->queue);
		if (reset.given)
			queue_reset_dropped(call->db, call->queue);
		return;
	}
	queue_for_each(call->db, list_queue, &listing);
	reply_map_at(call->output, listing.start, listing.count);
}

static void reply_policy(struct output *output, const struct policy *policy)
{
	reply_map(output, 4);
	reply_field(output, "ttl", policy->ttl);
	reply_field(output, "maxlen", policy->max_length);
	reply_field(output, "maxattempts", policy->max_attempts);
	reply_text(output, "deadletter");
	if (policy->dead_letter)
		reply_bulk(output, policy->dead_letter->name);
	else
		reply_nil(output);
}

static void dq_config(struct call *call)
{
	enum {
		TTL,
		MAXLEN,
		MAXATTEMPTS,
		DEADLETTER,
		OPTIONS
	};
	static const struct option options[OPTIONS] = {
		[TTL] = { .name = "TTL", .type = OPTION_INTEGER },
		[MAXLEN] = { .name = "MAXLEN", .type = OPTION_INTEGER },
		[MAXATTEMPTS] = { .name = "MAXATTEMPTS", .type = OPTION_INTEGER },
		[DEADLETTER] = { .name = "DEADLETTER", .type = OPTION_TEXT },
	};
	struct policy policy = call->queue->policy;
	struct option_value values[OPTIONS];
	struct slice target;

	if (call->argc == 2) {
		reply_policy(call->output, &policy);
		return;
	}
	if (!parse_options(call, 2, options, OPTIONS, values))
		return;
	target = values[DEADLETTER].text;
	if (target.size && !check_name(call, "a queue name", target))
		return;
	if (values[DEADLETTER].given)
		policy.dead_letter = target.size ? queue_get(call->db, target) : NULL;
	policy.ttl = integer_or(&values[TTL], policy.ttl);
	policy.max_length = integer_or(&values[MAXLEN], policy.max_length);
	policy.max_attempts = integer_or(&values[MAXATTEMPTS], policy.max_attempts);
	if (queue_configure(call->db, call->queue, &policy))
		reply_status(call->output, "OK");
	else
		reply_error(call->output, "ERR DEADLETTER '%.*s' would make a cycle back to '%.*s'",
			    excerpt_size(target), target.data, excerpt_size(call->queue->name),
			    call->queue->name.data);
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

const struct command queue_commands[] = {
	{ "dq.add", dq_add, 3, ANY, NAMES_QUEUE },
	{ "dq.take", dq_take, 2, ANY, NAMES_QUEUE | NEEDS_LIVE_HEAD },
	{ "dq.ack", dq_ack, 3, ANY, NAMES_QUEUE },
	{ "dq.nack", dq_nack, 3, ANY, NAMES_QUEUE },
	{ "dq.extend", dq_extend, 4, 4, NAMES_QUEUE },
	{ "dq.cancel", dq_cancel, 3, ANY, NAMES_QUEUE },
	{ "dq.list", dq_list, 2, ANY, NAMES_QUEUE },
	{ "dq.stats", dq_stats, 1, 3, NAMES_QUEUE },
	{ "dq.config", dq_config, 2, ANY, NAMES_QUEUE },
	{ "dq.cron", dq_cron, 5, ANY, NAMES_QUEUE },
	{},
};
