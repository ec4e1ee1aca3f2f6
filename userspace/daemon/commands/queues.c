// SPDX-License-Identifier: MIT
/* The DQ commands about whole queues. */
#include "commands.h"

static void reply_stats(struct listing *listing, const struct queue *queue, bool full)
{
	struct output *output = listing->output;

	reply_map(output, full ? 7 : 5);
	reply_field(output, "delayed", queue->counts[ITEM_DELAYED]);
	reply_field(output, "ready", queue_count_ready(queue));
	reply_field(output, "leased", queue->counts[ITEM_LEASED]);
	reply_field(output, "schedules", queue->schedules.count);
	reply_field(output, "dropped", queue->row.dropped);
	if (!full)
		return;
	reply_field(output, "paused", queue->row.paused);
	reply_field(output, "oldest", queue_oldest_age(listing->db, queue));
}

static void list_queue(void *context, struct queue *queue)
{
	struct listing *listing = context;

	if (queue_is_unused(queue))
		return;
	reply_bulk(listing->output, queue->name);
	reply_stats(listing, queue, false);
	listing->count++;
}

static void dq_stats(struct call *call)
{
	struct option reset = { .name = "RESET" };
	struct option full = { .name = "FULL" };
	struct listing listing = listing_start(call->client, 0);

	if (!parse_options(call, 2, &reset, &full))
		return;
	if (call->queue) {
		reply_stats(&listing, call->queue, full.given);
		if (reset.given)
			queue_reset_dropped(call->db, call->queue);
		return;
	}
	queue_for_each(call->db, list_queue, &listing);
	reply_map_at(call->output, listing.start, listing.count);
}

static void reply_policy(struct output *output, const struct queue_row *policy, bool full)
{
	reply_map(output, full ? 7 : 4);
	reply_field(output, "ttl", policy->ttl);
	reply_field(output, "maxlen", policy->max_length);
	reply_field(output, "maxattempts", policy->max_attempts);
	reply_text(output, "deadletter");
	reply_unless_empty(output, policy->dead_letter);
	if (!full)
		return;
	if (policy->backoff_max) {
		reply_field(output, "backoff_first", policy->backoff_first);
		reply_field(output, "backoff_max", policy->backoff_first ? policy->backoff_max : 0);
	} else {
		reply_field(output, "backoff_first", DEFAULT_BACKOFF_FIRST);
		reply_field(output, "backoff_max", DEFAULT_BACKOFF_MAX);
	}
	reply_field(output, "paused", policy->paused);
}

static bool set_backoff(struct call *call, struct queue_row *policy, const struct option *backoff)
{
	if (backoff->integer > backoff->second || (!backoff->integer && backoff->second))
		return reply_error(
			call->output,
			"ERR BACKOFF takes a first wait of at least 1 and a longest that is no shorter, 0 0 for none, or DEFAULT");
	policy->backoff_first = MAX(backoff->integer, 0);
	policy->backoff_max = backoff->integer < 0 ? 0 : MAX(backoff->second, 1);
	return true;
}

static void dq_config(struct call *call)
{
	struct option ttl = { .name = "TTL", .type = OPTION_DURATION };
	struct option maxlen = { .name = "MAXLEN", .type = OPTION_COUNT };
	struct option maxattempts = { .name = "MAXATTEMPTS", .type = OPTION_COUNT };
	struct option deadletter = { .name = "DEADLETTER", .type = OPTION_TEXT };
	struct option backoff = { .name = "BACKOFF", .type = OPTION_PAIR };
	struct queue_row policy = call->queue->row;
	struct slice target;

	if (call->argc == 2 || (call->argc == 3 && slice_is(call->argv[2], "FULL"))) {
		reply_policy(call->output, &policy, call->argc == 3);
		return;
	}
	if (!parse_options(call, 2, &ttl, &maxlen, &maxattempts, &deadletter, &backoff))
		return;
	if (backoff.given && !set_backoff(call, &policy, &backoff))
		return;
	target = deadletter.text;
	if (target.size && !check_name(call, "a queue name", target))
		return;
	if (deadletter.given)
		policy.dead_letter = target;
	policy.ttl = integer_or(&ttl, policy.ttl);
	policy.max_length = integer_or(&maxlen, policy.max_length);
	policy.max_attempts = integer_or(&maxattempts, policy.max_attempts);
	if (queue_configure(call->db, call->queue, &policy))
		reply_status(call->output, "OK");
	else
		reply_error(call->output, "ERR DEADLETTER '%.*s' would make a cycle back to '%.*s'",
			    excerpt_size(target), target.data, excerpt_size(call->queue->name),
			    call->queue->name.data);
}

static void dq_pause_or_resume(struct call *call)
{
	struct queue_row policy = call->queue->row;

	policy.paused = !strcmp(call->command->name, "dq.pause");
	queue_configure(call->db, call->queue, &policy);
	reply_status(call->output, "OK");
}

static void dq_purge(struct call *call)
{
	reply_integer(call->output, queue_purge(call->db, call->queue));
}

const struct command queue_commands[] = {
	{ "dq.stats", dq_stats, 1, 4, NAMES_QUEUE },
	{ "dq.config", dq_config, 2, ANY, NAMES_QUEUE },
	{ "dq.pause", dq_pause_or_resume, 2, 2, NAMES_QUEUE | IGNORES_BACKLOG },
	{ "dq.resume", dq_pause_or_resume, 2, 2, NAMES_QUEUE | IGNORES_BACKLOG },
	{ "dq.purge", dq_purge, 2, 2, NAMES_QUEUE },
	{ "dq.redrive", dq_redrive, 2, ANY, NAMES_QUEUE },
	{},
};
