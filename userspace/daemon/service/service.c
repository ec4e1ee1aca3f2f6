// SPDX-License-Identifier: MIT
#include "service.h"

#include "../commands/commands.h"

#include <malloc.h>

/* The runnable clients share this budget. It is small so that timers are not kept waiting. */
#define WORK_PER_ITERATION 4096
#define MIN_WORK_PER_CLIENT 16

/* A read from a remote store counts as this much work, since all clients wait for it. */
#define WORK_PER_ROUND_TRIP 64

/* Memory is given back to the system only after a peak of at least this size. */
#define MIN_PEAK (2 * MIB)

#define FAILURE_LOG_INTERVAL_NS (10 * TWHEEL_SEC)

static void join_group(struct client *client)
{
	if (!client->grouped) {
		client->grouped = true;
		client_save(client, &client->joined);
		client->grouped_commands = 0;
		LIST_INSERT_HEAD(&service_of(client)->group, client, group_link);
	}
	client->grouped_commands++;
	client_note_change(client);
}

static void count_output(struct client *client, size_t start)
{
	client->shared->db->work += (client->output.bytes.size - start) / WORK_PAGE_SIZE;
}

static void serve_waiter(struct waiter *waiter)
{
	struct client *client = container_of(waiter, struct client, waiter);
	size_t start = client->output.bytes.size;

	if (client_end_if_gone(client))
		return;
	join_group(client);
	take_messages(client, waiter->queue, &client->take);
	count_output(client, start);
	client_end_take(client);
}

static void roll_back(struct client *client)
{
	client_restore(client, &client->joined);
	client->isolated_commands += client->grouped_commands;
	client_wake(client);
}

static void note_failure(struct service *service, const char *failure)
{
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

	if (!service->shared.failed_commits++ ||
	    now_ns - service->failure_logged_ns > FAILURE_LOG_INTERVAL_NS) {
		report("%s", failure);
		service->failure_logged_ns = now_ns;
	}
}

/* Returns NULL, or why the group was rolled back. */
static const char *commit_group(struct service *service)
{
	const char *failure = db_commit(service->shared.db);
	struct client *client;

	LIST_FOREACH(client, &service->group, group_link) {
		client->grouped = false;
		if (failure)
			roll_back(client);
	}
	LIST_INIT(&service->group);
	if (failure && !service->shared.db->store->lost)
		note_failure(service, failure);
	key_drain_notices(service->shared.db, publish_expiry, &service->shared);
	return failure;
}

/* Commits the client's group. Returns false if that fails, since earlier requests must rerun. */
static bool leave_group(struct client *client)
{
	return !client->grouped || !commit_group(service_of(client));
}

static void execute(struct client *client, const struct command *command)
{
	struct service *service = service_of(client);
	struct db *db = service->shared.db;
	size_t start = client->output.bytes.size;
	uint64_t before = db->work, round_trips = db->store->round_trips;

	/* Enforcing the limit on buffers may have closed the client. */
	if (client->closing)
		return;
	db_read_clock(db);
	db->budget = STEP_WORK;
	command_execute(client, command, &service->request);
	count_output(client, start);
	db->work += (db->store->round_trips - round_trips) * WORK_PER_ROUND_TRIP;
	db->work += db->work == before;
	if (client->deferred)
		return;
	service->shared.commands++;
	client->messages_done = 0;
	if (!client_is_blocked(client))
		client_consume(client, service->request.size);
}

/*
 * Runs a command of a failed group again, with a commit of its own. Backlogs are kept out of that
 * commit, since they may have caused the failure. EXEC is an exception on its first retry, because
 * its later commands cannot wait for a backlog that its earlier ones make.
 *
 * If a DQ.TAKE fails, it is tried again with half as many messages.
 */
static void execute_isolated(struct client *client, const struct command *command)
{
	struct service *service = service_of(client);
	struct db *db = service->shared.db;
	bool retrying = !client->transaction.open || client->failed_isolated;
	const char *failure;
	size_t left;

	if (!leave_group(client))
		return;
	commit_group(service);
	join_group(client);
	client->taken = 0;
	db->retrying = retrying;
	execute(client, command);
	db->retrying = false;
	left = client->isolated_commands - 1;
	failure = commit_group(service);
	/* A command that was deferred has not been retried yet, so it stays isolated. */
	if (client->deferred && !failure) {
		client->isolated_commands = left + 1;
		return;
	}
	client->take_limit = failure && retrying ? client->taken / 2 : 0;
	client->failed_isolated = failure && (client->take_limit || !retrying);
	client->isolated_commands = left + client->failed_isolated;
	if (failure && !client->failed_isolated && !client->closing) {
		command_fail(client, command, failure);
		client_consume(client, service->request.size);
	}
}

static void run_request(struct client *client)
{
	const struct command *command = command_find(service_of(client)->request.argv[0]);

	if (client->transaction.open && !(command && command->flags & NEVER_QUEUED) &&
	    !multi_fits(client, &service_of(client)->request)) {
		if (!leave_group(client))
			return;
		reply_error(
			&client->output,
			"ERR the transaction is too large: the limit is %d arguments and %zu bytes",
			MAX_ARGUMENTS, MAX_REQUEST_SIZE);
		client_end(client);
	} else if (command && command->flags & CHANGES_CONNECTION) {
		/* A change to the connection cannot be rolled back, so it joins no group. */
		if (leave_group(client))
			execute(client, command);
	} else if (client->isolated_commands) {
		execute_isolated(client, command);
	} else {
		join_group(client);
		execute(client, command);
	}
}

static void refuse_request(struct client *client, enum parse_result result)
{
	if (!leave_group(client))
		return;
	if (result != PARSE_HTTP)
		reply_error(&client->output, "ERR Protocol error: %s%s",
			    service_of(client)->request.error,
			    client->authenticated ? "" : " until AUTH succeeds");
	client_end(client);
}

/* Returns false if the client must wait for something. */
static bool run_one(struct client *client)
{
	struct request *request = &service_of(client)->request;
	struct slice input = { client->input.data, client->input.size - client->consumed };
	enum parse_result result;

	if (!input.size || client->closing || client_is_blocked(client) || client->watching ||
	    client_is_congested(client))
		return false;
	input.data += client->consumed;
	result = request_parse(request, input, client_request_limits(client), &client->progress);
	if (result == PARSE_MORE)
		return false;
	if (result != PARSE_DONE)
		refuse_request(client, result);
	else if (request->argc)
		run_request(client);
	else
		client->consumed += request->size;
	return true;
}

static void run_client(struct client *client, size_t share)
{
	struct shared_state *shared = client->shared;
	uint64_t end = shared->db->work + share;

	client_suspend(client);
	client_note_change(client);
	client->deferred = false;
	shared->running = client;
	for (size_t count = 1; run_one(client) && !client->watching; count++) {
		if (client->deferred || count == share || shared->db->work >= end) {
			client_wake(client);
			break;
		}
	}
	shared->running = NULL;
}

/* The C library keeps freed blocks until malloc_trim(), which is quick once few are in use. */
static void give_back_memory(struct service *service)
{
	const struct db *db = service->shared.db;
	size_t used = service->shared.buffered + db->item_count * sizeof(struct item) +
		      db->queue_count * sizeof(struct queue);

	service->peak = MAX(service->peak, used);
	if (service->peak < MIN_PEAK || used > service->peak / 4)
		return;
	malloc_trim(0);
	service->peak = used;
}

static void commit_and_reply(struct service *service)
{
	struct client *client;
	bool had_clients;

	db_read_clock(service->shared.db);
	service->shared.db->budget = STEP_WORK;
	queue_serve_all_waiters(service->shared.db);
	had_clients = !LIST_EMPTY(&service->group);
	/*
	 * A rollback signals the queues that it restores. If no client took part in the commit,
	 * serving their waiters would fail in every iteration, so leave the retry to the timers.
	 */
	if (commit_group(service) && !had_clients)
		queue_clear_all_signals(service->shared.db);
	/* It is unknown whether the last commit succeeded, so any reply could be wrong. */
	if (service->shared.db->store->lost)
		return;
	TAILQ_FOREACH(client, &service->shared.changed, changed_link) {
		client_compact(client);
		client_count_buffers(client);
	}
	give_back_memory(service);
	clients_enforce_buffer_limit(&service->shared);
	while ((client = TAILQ_FIRST(&service->shared.changed))) {
		TAILQ_REMOVE(&service->shared.changed, client, changed_link);
		client->changed = false;
		service->update(client);
	}
	give_back_memory(service);
}

void service_expire(struct service *service)
{
	db_expire(service->shared.db);
	commit_and_reply(service);
}

static void run_clients(struct service *service)
{
	struct shared_state *shared = &service->shared;
	size_t count = shared->runnable_count;
	size_t share = MAX(MIN_WORK_PER_CLIENT, WORK_PER_ITERATION / MAX(count, 1));
	uint64_t end = shared->db->work + 2 * WORK_PER_ITERATION;

	/* One command can overrun its share. The other clients then wait for the next iteration. */
	for (; count && shared->db->work < end; count--)
		run_client(TAILQ_FIRST(&shared->runnable), share);
	commit_and_reply(service);
}

void service_run(struct service *service)
{
	struct db *db = service->shared.db;
	size_t runnable;

	if (db_check_clock(db))
		commit_group(service);
	run_clients(service);
	if (TAILQ_EMPTY(&db->backlogged))
		return;
	runnable = service->shared.runnable_count;
	db_catch_up(db);
	commit_and_reply(service);
	/* Run the commands that waited for the backlog, before more timers can make a new one. */
	if (service->shared.runnable_count > runnable)
		run_clients(service);
}

void service_review_schedules(struct service *service)
{
	db_review_schedules(service->shared.db);
	commit_group(service);
}

bool service_is_busy(const struct service *service)
{
	const struct db *db = service->shared.db;

	return service->shared.runnable_count || !TAILQ_EMPTY(&db->signaled) ||
	       !TAILQ_EMPTY(&db->backlogged);
}

void service_init(struct service *service)
{
	TAILQ_INIT(&service->shared.runnable);
	TAILQ_INIT(&service->shared.changed);
}

void service_release(struct service *service)
{
	request_release(&service->request);
}

void service_add_client(struct service *service, struct client *client)
{
	client_init(client, &service->shared);
	client->waiter.serve = serve_waiter;
}

void service_remove_client(struct client *client)
{
	drop_subscriptions(client);
	client_release(client);
}
