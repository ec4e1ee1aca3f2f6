// SPDX-License-Identifier: MIT
/* Subscriptions. Any channel may be named, but the only notices are of keys that expire. */
#include "commands.h"

#include <fnmatch.h>
#include <stdlib.h>

#define EXPIRY_CHANNEL "__keyevent@0__:expired"
#define KEYSPACE_PREFIX "__keyspace@0__:"

struct subscription {
	bool is_pattern;
	bool matches_expiries; /* whether it matches EXPIRY_CHANNEL */
	struct buffer name; /* with a NUL after its end */
};

/* @text is @channel as a C string, for fnmatch(). */
static bool matches(const struct subscription *subscription, struct slice channel, const char *text)
{
	const struct buffer *name = &subscription->name;

	if (!subscription->is_pattern)
		return !slice_compare(buffer_slice(name), channel);
	return strlen(name->data) == name->size && !fnmatch(name->data, text, 0);
}

static struct subscription *find(struct client *client, struct slice name, bool is_pattern)
{
	for (size_t i = 0; i < client->subscription_count; i++) {
		struct subscription *subscription = &client->subscriptions[i];

		if (subscription->is_pattern == is_pattern &&
		    !slice_compare(buffer_slice(&subscription->name), name))
			return subscription;
	}
	return NULL;
}

static void add(struct client *client, struct slice name, bool is_pattern)
{
	struct subscription added = { .is_pattern = is_pattern };
	size_t count = client->subscription_count++;

	buffer_append(&added.name, name.data, name.size);
	*buffer_reserve(&added.name, 1) = 0;
	added.matches_expiries = matches(&added, slice_of(EXPIRY_CHANNEL), EXPIRY_CHANNEL);
	client->subscription_bytes += name.size;
	client->shared->db->subscription_count++;
	client->subscriptions = reallocate(client->subscriptions, (count + 1) * sizeof(added));
	client->subscriptions[count] = added;
	if (!count)
		LIST_INSERT_HEAD(&client->shared->subscribers, client, subscriber_link);
}

static void drop(struct client *client, struct subscription *subscription)
{
	client->subscription_bytes -= subscription->name.size;
	client->shared->db->subscription_count--;
	buffer_release(&subscription->name);
	*subscription = client->subscriptions[--client->subscription_count];
	if (!client->subscription_count)
		LIST_REMOVE(client, subscriber_link);
}

void drop_subscriptions(struct client *client)
{
	while (client->subscription_count)
		drop(client, client->subscriptions);
	free(client->subscriptions);
}

static void confirm(struct call *call, const struct slice *name, size_t remaining)
{
	reply_push(call->output, 3);
	reply_text(call->output, call->command->name);
	if (name)
		reply_bulk(call->output, *name);
	else
		reply_nil(call->output);
	reply_integer(call->output, remaining);
}

static bool takes_patterns(const struct call *call)
{
	return call->command->name[0] == 'p';
}

static void subscribe(struct call *call)
{
	struct client *client = call->client;

	for (size_t i = 1; i < call->argc; i++)
		if (!check_name(call, "a channel or pattern", call->argv[i]))
			return;
	if (client->subscription_count + call->argc - 1 > MAX_SUBSCRIPTIONS) {
		reply_error(call->output, "ERR too many subscriptions: the limit is %d",
			    MAX_SUBSCRIPTIONS);
		return;
	}
	for (size_t i = 1; i < call->argc; i++) {
		if (!find(client, call->argv[i], takes_patterns(call)))
			add(client, call->argv[i], takes_patterns(call));
		confirm(call, &call->argv[i], client->subscription_count);
	}
}

static void unsubscribe_from_all(struct call *call)
{
	struct client *client = call->client;
	size_t count = client->subscription_count;

	for (size_t i = count; i--;) {
		struct slice name = buffer_slice(&client->subscriptions[i].name);

		if (client->subscriptions[i].is_pattern != takes_patterns(call))
			continue;
		confirm(call, &name, client->subscription_count - 1);
		drop(client, &client->subscriptions[i]);
	}
	if (client->subscription_count == count)
		confirm(call, NULL, count);
}

static void unsubscribe(struct call *call)
{
	if (call->argc == 1)
		unsubscribe_from_all(call);
	for (size_t i = 1; i < call->argc; i++) {
		struct subscription *found = find(call->client, call->argv[i],
						  takes_patterns(call));

		if (found)
			drop(call->client, found);
		confirm(call, &call->argv[i], call->client->subscription_count);
	}
}

struct notice {
	struct slice channel, message;
	const char *text; /* the channel as a C string, or NULL for EXPIRY_CHANNEL */
};

static void notify(struct client *client, const struct subscription *subscription,
		   const struct notice *notice)
{
	struct output *output = &client->output;

	client_note_change(client);
	/* A slow reader's commands can be paused, but its notices cannot, so it is closed. */
	if (client_is_congested(client)) {
		client_end_as_slow(client);
		return;
	}
	reply_push(output, 3 + subscription->is_pattern);
	reply_text(output, subscription->is_pattern ? "pmessage" : "message");
	if (subscription->is_pattern)
		reply_bulk(output, buffer_slice(&subscription->name));
	reply_bulk(output, notice->channel);
	reply_bulk(output, notice->message);
	client_count_buffers(client);
	clients_enforce_buffer_limit(client->shared);
}

static void notify_all(struct client *client, bool patterns, const struct notice *notice)
{
	for (size_t i = 0; i < client->subscription_count && !client->closing; i++) {
		const struct subscription *subscription = &client->subscriptions[i];

		if (subscription->is_pattern == patterns &&
		    (notice->text ? matches(subscription, notice->channel, notice->text) :
				    subscription->matches_expiries))
			notify(client, subscription, notice);
	}
}

static void publish(struct shared_state *shared, const struct notice *notice)
{
	struct client *client;

	/* Redis notifies channels first, and then patterns. */
	LIST_FOREACH(client, &shared->subscribers, subscriber_link) {
		notify_all(client, false, notice);
		notify_all(client, true, notice);
	}
}

static void publish_in_keyspace(struct shared_state *shared, struct slice key)
{
	struct buffer channel = {};
	char *text;

	buffer_append(&channel, KEYSPACE_PREFIX, strlen(KEYSPACE_PREFIX));
	buffer_append(&channel, key.data, key.size);
	/* fnmatch() would stop at a NUL, so another byte stands in for it. */
	text = allocate(channel.size + 1);
	for (size_t i = 0; i < channel.size; i++)
		text[i] = channel.data[i] ?: '\1';
	publish(shared, &(struct notice){ buffer_slice(&channel), slice_of("expired"), text });
	buffer_release(&channel);
	free(text);
}

void publish_expiry(void *context, struct slice key)
{
	struct shared_state *shared = context;

	if (shared->keyspace_notices && !LIST_EMPTY(&shared->subscribers))
		publish_in_keyspace(shared, key);
	publish(shared, &(struct notice){ slice_of(EXPIRY_CHANNEL), key, NULL });
}

#define FLAGS (WHILE_SUBSCRIBED | CHANGES_CONNECTION | NOT_IN_TRANSACTION)

const struct command subscription_commands[] = {
	{ "subscribe", subscribe, 2, ANY, FLAGS },
	{ "psubscribe", subscribe, 2, ANY, FLAGS },
	{ "unsubscribe", unsubscribe, 1, ANY, FLAGS },
	{ "punsubscribe", unsubscribe, 1, ANY, FLAGS },
	{},
};
