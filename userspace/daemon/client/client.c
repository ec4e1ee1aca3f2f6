// SPDX-License-Identifier: MIT
#include "client.h"

#include <sodium.h>
#include <stdlib.h>

static const struct request_limits authenticated_limits = {
	.arguments = MAX_ARGUMENTS,
	.argument_size = MAX_ARGUMENT_SIZE,
	.request_size = MAX_REQUEST_SIZE,
	.line_size = MAX_INLINE_SIZE,
};

static const struct request_limits unauthenticated_limits = {
	.arguments = MAX_ARGUMENTS_BEFORE_AUTH,
	.argument_size = MAX_BUFFER_BEFORE_AUTH / 4,
	.request_size = MAX_BUFFER_BEFORE_AUTH,
	.line_size = MAX_BUFFER_BEFORE_AUTH,
};

void client_note_change(struct client *client)
{
	if (!client->changed)
		TAILQ_INSERT_TAIL(&client->shared->changed, client, changed_link);
	client->changed = true;
}

void client_wake(struct client *client)
{
	if (client->runnable)
		return;
	client->runnable = true;
	client->shared->runnable_count++;
	TAILQ_INSERT_TAIL(&client->shared->runnable, client, runnable_link);
}

void client_suspend(struct client *client)
{
	if (!client->runnable)
		return;
	client->runnable = false;
	client->shared->runnable_count--;
	TAILQ_REMOVE(&client->shared->runnable, client, runnable_link);
}

const struct request_limits *client_request_limits(const struct client *client)
{
	return client->authenticated ? &authenticated_limits : &unauthenticated_limits;
}

size_t client_buffer_limit(const struct client *client)
{
	return client->authenticated ? MAX_CLIENT_BUFFER : MAX_BUFFER_BEFORE_AUTH;
}

bool client_is_congested(const struct client *client)
{
	return client->sending + client->output.bytes.size > client_buffer_limit(client);
}

void client_unblock(struct client *client)
{
	client->shared->blocked_count -= client_is_blocked(client);
	queue_stop_waiting(client->shared->db, &client->waiter);
	if (client->watching)
		queue_stop_watching(client->shared->db, &client->watcher);
	client->watching = false;
}

bool client_block(struct client *client, struct queue *queue, const struct take_options *options,
		  size_t request_size)
{
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);
	bool unlimited = !options->block || options->block >= (TWHEEL_NEVER - now_ns) / TWHEEL_MSEC;

	if (!client->take_deadline_ns)
		client->take_deadline_ns = unlimited ? TWHEEL_NEVER :
						       now_ns + options->block * TWHEEL_MSEC;
	if (now_ns >= client->take_deadline_ns)
		return false;
	client->take = *options;
	client->take_size = request_size;
	client->shared->blocked_count++;
	queue_wait(client->shared->db, queue, &client->waiter);
	return true;
}

void client_drop_plan(struct client *client)
{
	buffer_release(&client->plan.entries);
	client->plan = (struct redrive_plan){};
}

static void on_backlog_ended(struct waiter *watcher)
{
	struct client *client = container_of(watcher, struct client, watcher);

	client_unblock(client);
	client_wake(client);
}

void client_await_backlog(struct client *client, struct queue *queue)
{
	client->deferred = true;
	client->watching = true;
	client->watcher.serve = on_backlog_ended;
	queue_watch(client->shared->db, queue, &client->watcher);
}

void client_consume(struct client *client, size_t request_size)
{
	client->consumed += request_size;
	client->take_deadline_ns = 0;
}

void client_end_take(struct client *client)
{
	client_unblock(client);
	client_consume(client, client->take_size);
	client_wake(client);
}

void client_time_out(struct client *client)
{
	reply_array(&client->output, 0);
	client_end_take(client);
}

void client_end(struct client *client)
{
	client_unblock(client);
	client->shared->client_count -= !client->closing;
	client->closing = true;
}

bool client_end_if_gone(struct client *client)
{
	if (!client->shared->has_hung_up || !client->shared->has_hung_up(client))
		return false;
	client_end(client);
	client_note_change(client);
	return true;
}

void client_end_as_slow(struct client *client)
{
	size_t limit = client_buffer_limit(client);

	report("closing client %llu: its unsent output is over the limit of %zu bytes",
	       (unsigned long long)client->id, limit);
	reply_error(&client->output, "ERR unsent output is over the limit of %zu bytes", limit);
	client_end(client);
}

void client_save(const struct client *client, struct savepoint *savepoint)
{
	*savepoint = (struct savepoint){ client->consumed,	    client->queued.size,
					 client->output.bytes.size, client->messages_done,
					 client->take_deadline_ns,  client->transaction };
}

void client_restore(struct client *client, const struct savepoint *savepoint)
{
	client_unblock(client);
	client->consumed = savepoint->consumed;
	client->progress = (struct parse_progress){};
	client->output.bytes.size = savepoint->output;
	client->messages_done = savepoint->messages_done;
	client->take_deadline_ns = savepoint->take_deadline_ns;
	client_drop_plan(client);
	client->transaction = savepoint->transaction;
	client->queued.size = savepoint->queued;
}

/*
 * Drops the first @size bytes, and returns true, unless that would move more bytes than it drops.
 * This keeps the cost of a long pipeline linear.
 */
static bool drop_front(struct buffer *buffer, size_t size)
{
	size_t left = buffer->size - size;

	if (left > size)
		return false;
	if (left)
		memmove(buffer->data, buffer->data + size, left);
	else
		buffer_release(buffer);
	buffer->size = left;
	return true;
}

void client_compact(struct client *client)
{
	struct transaction *transaction = &client->transaction;

	if (drop_front(&client->input, client->closing ? client->input.size : client->consumed))
		client->consumed = 0;
	if (drop_front(&client->queued, client->closing ? client->queued.size : transaction->start))
		transaction->start = 0;
}

static void set_buffered(struct client *client, size_t size)
{
	client->shared->buffered += size - client->buffered;
	client->buffered = size;
}

void client_count_buffers(struct client *client)
{
	if (!client->evicted)
		set_buffered(client, client->input.size + client->output.bytes.size +
					     client->writing.size + client->queued.size +
					     client->plan.entries.size +
					     client->subscription_bytes);
}

static void evict(struct client *client)
{
	report_often(
		"closing client %llu (%s): it holds %zu bytes, and all clients' buffers together are over the limit of %zu",
		(unsigned long long)client->id, client->peer, client->buffered, MAX_BUFFERED);
	client->shared->evictions++;
	client->evicted = true;
	client_end(client);
	client_note_change(client);
	set_buffered(client, 0);
	buffer_release(&client->output.bytes);
	/* A running command's arguments point into its client's input, so that must stay. */
	if (client != client->shared->running)
		client_compact(client);
}

void clients_enforce_buffer_limit(struct shared_state *shared)
{
	while (shared->buffered > MAX_BUFFERED) {
		struct client *largest = LIST_FIRST(&shared->clients), *client;

		LIST_FOREACH(client, &shared->clients, link)
			if (client->buffered > largest->buffered)
				largest = client;
		evict(largest);
	}
}

/* Comparing hashes takes constant time, and so reveals nothing, not even the length. */
bool clients_check_password(const struct shared_state *shared, struct slice guess)
{
	const char *password = shared->password;
	unsigned char expected[crypto_generichash_BYTES], given[crypto_generichash_BYTES];

	crypto_generichash(expected, sizeof(expected), (const unsigned char *)password,
			   strlen(password), NULL, 0);
	crypto_generichash(given, sizeof(given), (const unsigned char *)guess.data, guess.size,
			   NULL, 0);
	return !sodium_memcmp(expected, given, sizeof(given));
}

void clients_note_failed_login(struct shared_state *shared, const char *peer)
{
	shared->failed_logins++;
	report_often("failed login from %s", peer);
}

void client_init(struct client *client, struct shared_state *shared)
{
	*client = (struct client){
		.shared = shared,
		.id = ++shared->connections,
		.authenticated = !shared->password,
	};
	shared->client_count++;
	LIST_INSERT_HEAD(&shared->clients, client, link);
}

void client_release(struct client *client)
{
	client_end(client);
	client_suspend(client);
	if (client->changed)
		TAILQ_REMOVE(&client->shared->changed, client, changed_link);
	LIST_REMOVE(client, link);
	set_buffered(client, 0);
	buffer_release(&client->input);
	buffer_release(&client->queued);
	client_drop_plan(client);
	buffer_release(&client->output.bytes);
	free(client->name);
}
