/* SPDX-License-Identifier: MIT */
/* Clients: their buffers, and what each is waiting for. It knows neither sockets nor commands. */
#ifndef TWHEELD_CLIENT_H
#define TWHEELD_CLIENT_H

#include "../bounds.h"
#include "../db/db.h"
#include "../protocol/reply.h"
#include "../protocol/request.h"

struct take_options {
	int64_t count;
	int64_t lease; /* 0 for NOACK */
	int64_t block; /* 0 for ever */
};

struct client {
	struct hub *hub;
	uint64_t id;
	char *name;
	bool authenticated;
	bool closing; /* runs nothing more, and ends once its output is sent */
	bool input_ended;

	struct buffer input;
	size_t consumed; /* of @input */
	struct parse_progress progress;
	struct output output;
	size_t sending; /* bytes that have left @output but not the process */

	/* A blocked DQ.TAKE stays in @input until it is answered. */
	struct waiter waiter;
	struct take_options take;
	size_t take_size;
	int64_t take_deadline_ns; /* CLOCK_MONOTONIC */

	/* Where it joined the group, and how many commands it has run since. */
	size_t joined_consumed, joined_output, grouped_commands;
	size_t lone_commands; /* to be run in a transaction each */

	struct subscription *subscriptions;
	size_t subscription_count;

	TAILQ_ENTRY(client) runnable_link, changed_link;
	LIST_ENTRY(client) group_link, subscriber_link;
	bool runnable, changed, grouped;
};

/* What all clients share. */
struct hub {
	struct db *db;
	char *password; /* or NULL */
	bool sync_each_commit;
	int port;
	size_t max_clients;

	TAILQ_HEAD(, client) runnable, changed;
	LIST_HEAD(, client) subscribers;
	size_t client_count; /* not counting those that are closing */
	size_t runnable_count, blocked_count;
	uint64_t connections, commands, failed_commits;
};

void client_init(struct client *client, struct hub *hub);
void client_release(struct client *client);

/* There is new input, or room for more output. */
void client_wake(struct client *client);

/* Answers the blocked DQ.TAKE with no messages. */
void client_time_out(struct client *client);

/* Has the client closed: with no more said, or with an error as its last reply. */
void client_end(struct client *client);
void client_dismiss(struct client *client, const char *format, ...) __printf(2, 3);
void client_dismiss_as_slow(struct client *client);

size_t client_backlog_limit(const struct client *client);
bool client_is_congested(const struct client *client);

static inline bool client_is_blocked(const struct client *client)
{
	return client->waiter.queue;
}

void client_block(struct client *client, struct queue *queue, const struct take_options *options,
		  size_t request_size);
void client_unblock(struct client *client);
void client_end_take(struct client *client);
void client_suspend(struct client *client);
void client_note_change(struct client *client);

#endif
