// SPDX-License-Identifier: MIT
/* Subscriptions. Any channel may be named, but notices come on only one. */
#include "commands.h"

#include <fnmatch.h>
#include <stdlib.h>

#define EXPIRY_CHANNEL "__keyevent@0__:expired"

struct subscription {
	bool is_pattern;
	bool hears_expiries;
	struct buffer name;
};

static bool matches_expiry_channel(struct slice name, bool is_pattern)
{
	char *text = slice_to_string(name);
	bool matches = text && !(is_pattern ? fnmatch(text, EXPIRY_CHANNEL, 0) :
					      strcmp(text, EXPIRY_CHANNEL));

	free(text);
	return matches;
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
	struct subscription added = { is_pattern, matches_expiry_channel(name, is_pattern), {} };
	size_t count = client->subscription_count++;

	buffer_append(&added.name, name.data, name.size);
	client->subscriptions = reallocate(client->subscriptions, (count + 1) * sizeof(added));
	client->subscriptions[count] = added;
	if (!count)
		LIST_INSERT_HEAD(&client->hub->subscribers, client, subscriber_link);
}

/* Returns its name, to be released. */
static struct buffer take_out(struct client *client, struct subscription *subscription)
{
	struct buffer name = subscription->name;

	*subscription = client->subscriptions[--client->subscription_count];
	if (!client->subscription_count)
		LIST_REMOVE(client, subscriber_link);
	return name;
}

void drop_subscriptions(struct client *client)
{
	for (size_t i = 0; i < client->subscription_count; i++)
		buffer_release(&client->subscriptions[i].name);
	if (client->subscription_count)
		LIST_REMOVE(client, subscriber_link);
	free(client->subscriptions);
}

static void confirm(struct call *call, const struct slice *name)
{
	reply_push(call->output, 3);
	reply_text(call->output, call->command->name);
	if (name)
		reply_bulk(call->output, *name);
	else
		reply_nil(call->output);
	reply_integer(call->output, call->client->subscription_count);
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
		confirm(call, &call->argv[i]);
	}
}

static void unsubscribe_from_all(struct call *call)
{
	struct client *client = call->client;
	size_t count = client->subscription_count;

	for (size_t i = count; i--;) {
		struct buffer name;

		if (client->subscriptions[i].is_pattern != takes_patterns(call))
			continue;
		name = take_out(client, &client->subscriptions[i]);
		confirm(call, &(struct slice){ name.data, name.size });
		buffer_release(&name);
	}
	if (client->subscription_count == count)
		confirm(call, NULL);
}

static void unsubscribe(struct call *call)
{
	if (call->argc == 1)
		unsubscribe_from_all(call);
	for (size_t i = 1; i < call->argc; i++) {
		struct subscription *found = find(call->client, call->argv[i],
						  takes_patterns(call));
		struct buffer name = found ? take_out(call->client, found) : (struct buffer){};

		confirm(call, &call->argv[i]);
		buffer_release(&name);
	}
}

static void notify(struct client *client, const struct subscription *subscription, struct slice key)
{
	struct output *output = &client->output;

	/* Notices cannot wait for a reader as commands can. */
	if (client_is_congested(client)) {
		client_dismiss_as_slow(client);
		return;
	}
	reply_push(output, 3 + subscription->is_pattern);
	reply_text(output, subscription->is_pattern ? "pmessage" : "message");
	if (subscription->is_pattern)
		reply_bulk(output, buffer_slice(&subscription->name));
	reply_text(output, EXPIRY_CHANNEL);
	reply_bulk(output, key);
	client_note_change(client);
}

static void notify_all(struct client *client, bool patterns, struct slice key)
{
	for (size_t i = 0; i < client->subscription_count && !client->closing; i++) {
		const struct subscription *subscription = &client->subscriptions[i];

		if (subscription->hears_expiries && subscription->is_pattern == patterns)
			notify(client, subscription, key);
	}
}

void publish_expiry(void *context, struct slice key)
{
	struct hub *hub = context;
	struct client *client;

	/* In Redis's order: channels, then patterns. */
	LIST_FOREACH(client, &hub->subscribers, subscriber_link) {
		notify_all(client, false, key);
		notify_all(client, true, key);
	}
}

const struct command subscription_commands[] = {
	{ "subscribe", subscribe, 2, ANY, WHILE_SUBSCRIBED | CHANGES_CONNECTION },
	{ "psubscribe", subscribe, 2, ANY, WHILE_SUBSCRIBED | CHANGES_CONNECTION },
	{ "unsubscribe", unsubscribe, 1, ANY, WHILE_SUBSCRIBED | CHANGES_CONNECTION },
	{ "punsubscribe", unsubscribe, 1, ANY, WHILE_SUBSCRIBED | CHANGES_CONNECTION },
	{},
};
