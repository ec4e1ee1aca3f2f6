/* SPDX-License-Identifier: MIT */
/* Each client's buffers, and what it waits for. This layer knows neither sockets nor commands. */
#ifndef TWHEELD_CLIENT_H
#define TWHEELD_CLIENT_H

#include "../bounds.h"
#include "../db/db.h"
#include "../protocol/reply.h"
#include "../protocol/request.h"

struct take_options {
	int64_t count;
	int64_t lease; /* in ms, or 0 for NOACK */
	int64_t block; /* in ms, or 0 to wait without limit */
};

/* A MULTI transaction. Its requests are in the client's @queued buffer, from @start on. */
struct transaction {
	bool open;
	bool aborted; /* a command was refused, so none will run */
	size_t start;
	size_t commands, arguments;
};

/* The remaining work of a DQ.REDRIVE that runs in steps. It is rebuilt after a rollback. */
struct redrive_plan {
	struct buffer entries; /* a heap of the messages that are still to be tried */
	uint32_t cursor; /* into the queue's index */
	bool complete; /* the scan has ended, or @entries is full */
};

/* The state that a client is rolled back to when a commit fails. */
struct savepoint {
	size_t consumed, queued, output;
	int64_t messages_done, take_deadline_ns;
	struct transaction transaction;
};

struct client {
	struct shared_state *shared;
	uint64_t id;
	char *name;
	char peer[64]; /* for the log */
	bool authenticated;
	bool closing; /* no more commands run, and it is closed once its output is sent */
	bool input_ended; /* the peer will send nothing more */
	bool evicted; /* it is to be closed without sending its output */

	struct buffer input;
	size_t consumed; /* bytes of @input whose requests have been answered */
	struct parse_progress progress;
	struct output output;
	struct buffer writing; /* earlier output, which the connection is sending and will free */
	size_t sending; /* bytes of @writing that are not yet in the socket */
	size_t buffered; /* this client's part of shared->buffered */

	struct transaction transaction;
	struct buffer queued;

	/* A deferred command stays in @input, and runs again in the loop's next iteration. */
	bool deferred;
	bool watching; /* the deferred command runs again only when a backlog has ended */
	struct waiter watcher;
	int64_t messages_done; /* messages that the command has handled so far */
	struct redrive_plan plan;

	/* A blocked DQ.TAKE stays in @input until it is answered. */
	struct waiter waiter;
	struct take_options take;
	size_t take_size; /* of its request */
	int64_t take_deadline_ns; /* CLOCK_MONOTONIC, or 0 until it first blocks */

	/* Clients whose commands share a commit are a group. See service.h. */
	struct savepoint joined; /* the state when the client joined the group */
	size_t grouped_commands; /* commands that it has run since then */
	size_t isolated_commands; /* commands that must each get a commit of their own */
	bool failed_isolated; /* the current command failed in its own commit, and is retried */
	int64_t taken, take_limit; /* a failed DQ.TAKE is retried with half of @taken */

	struct subscription *subscriptions;
	size_t subscription_count, subscription_bytes;

	TAILQ_ENTRY(client) runnable_link, changed_link;
	LIST_ENTRY(client) link, group_link, subscriber_link;
	bool runnable, changed, grouped;
};

/* The state that all clients share. */
struct shared_state {
	struct db *db;
	char *password; /* or NULL */
	bool sync_each_commit;
	int port;
	bool (*has_hung_up)(const struct client *client); /* or NULL */
	size_t max_clients;

	TAILQ_HEAD(, client) runnable, changed;
	LIST_HEAD(, client) clients, subscribers;
	struct client *running;
	size_t buffered;
	bool keyspace_notices;
	size_t client_count; /* not counting those that are closing */
	size_t runnable_count, blocked_count;
	uint64_t connections, commands, failed_commits, evictions, failed_logins;
};

void client_init(struct client *client, struct shared_state *shared);
void client_release(struct client *client);

/* Makes the client runnable, because it has new input or space for more output. */
void client_wake(struct client *client);
void client_suspend(struct client *client);

/* Answers the blocked DQ.TAKE with no messages. */
void client_time_out(struct client *client);

/* These make the client close once its output is sent. The second adds an error that says why. */
void client_end(struct client *client);
void client_end_as_slow(struct client *client);

/*
 * Ends the client, and returns true, if its peer has closed the connection. The event loop may not
 * have read that far yet, and a message that was handed to the client would be lost.
 */
bool client_end_if_gone(struct client *client);

/* Updates the client's part of the shared count of buffered bytes. */
void client_count_buffers(struct client *client);

/* Closes the clients with the largest buffers until MAX_BUFFERED is met. Commit beforehand. */
void clients_enforce_buffer_limit(struct shared_state *shared);

bool clients_check_password(const struct shared_state *shared, struct slice guess);
void clients_note_failed_login(struct shared_state *shared, const char *peer);

const struct request_limits *client_request_limits(const struct client *client);
size_t client_buffer_limit(const struct client *client);

/* Returns whether the unsent output is over the limit, so that the client's commands must wait. */
bool client_is_congested(const struct client *client);

static inline bool client_is_blocked(const struct client *client)
{
	return client->waiter.queue;
}

/*
 * Makes a DQ.TAKE wait for a message. A DQ.TAKE that runs again after a rollback keeps its first
 * deadline. If that has passed, this does not block, and returns false.
 */
bool client_block(struct client *client, struct queue *queue, const struct take_options *options,
		  size_t request_size);

/* Defers the command until no backlog affects @queue, or any queue if that is NULL. */
void client_await_backlog(struct client *client, struct queue *queue);

void client_drop_plan(struct client *client);

/* Moves past a request that has been answered. */
void client_consume(struct client *client, size_t request_size);

/* Ends the client's wait, whether for a message or for a backlog. */
void client_unblock(struct client *client);
void client_end_take(struct client *client);

void client_save(const struct client *client, struct savepoint *savepoint);
void client_restore(struct client *client, const struct savepoint *savepoint);

/* Frees the requests that have been answered. Do not call it while a rollback is possible. */
void client_compact(struct client *client);

/* Puts the client on the list of those whose connections are updated after the next commit. */
void client_note_change(struct client *client);

#endif
