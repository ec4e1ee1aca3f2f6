// SPDX-License-Identifier: MIT
/* From adding to consuming: one producer, and consumers that work as Redis users' do. */
#include "client.h"

#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PIPELINE 100
#define MAX_BATCH 1000
#define POLL_US 1000
#define LEASE_MS 30000

/* Moves due members into the future, so that they come back unless they are removed. */
static const char lease_script[] =
	"local due = redis.call('ZRANGEBYSCORE', KEYS[1], 0, ARGV[1], 'LIMIT', 0, ARGV[2])\n"
	"local leased = {}\n"
	"for i, member in ipairs(due) do leased[2 * i - 1] = ARGV[3] leased[2 * i] = member end\n"
	"if #due > 0 then redis.call('ZADD', KEYS[1], unpack(leased)) end\n"
	"return due";

struct flow {
	const char *socket;
	const struct style *style;
	long count, batch;
	bool to_twheeld, shared;
	atomic_long consumed;
	sem_t done;
};

struct consumer {
	struct flow *flow;
	redisContext *connection;
	const char *script;
};

static void *produce(void *context)
{
	const struct flow *flow = context;
	redisContext *connection = dial(flow->socket);

	for (long i = 0; i < flow->count; i++) {
		long long due = now();

		if (flow->to_twheeld)
			redisAppendCommand(connection, "DQ.ADD q %s ID %ld AT %lld", PAYLOAD, i,
					   due);
		else
			redisAppendCommand(connection, "ZADD q %lld %ld:%s", due, i, PAYLOAD);
		if (i % PIPELINE == PIPELINE - 1 || i == flow->count - 1)
			skip_replies(connection, i % PIPELINE + 1);
	}
	return NULL;
}

/* Sends @command for all of @messages, which it frees. Returns the server's count. */
static long finish(struct consumer *consumer, const char *command, redisReply *messages,
		   bool one_by_one)
{
	const char *argv[2 + MAX_BATCH] = { command, "q" };
	size_t step = one_by_one ? 1 : messages->elements;
	long count = 0;

	for (size_t i = 0; i < messages->elements; i++) {
		const redisReply *message = messages->element[i];

		argv[2 + i % step] = message->elements ? message->element[4]->str : message->str;
		if (i % step == step - 1)
			redisAppendCommandArgv(consumer->connection, 2 + step, argv, NULL);
	}
	for (size_t i = 0; i < messages->elements; i += step) {
		redisReply *reply = next_reply(consumer->connection);

		count += reply->integer;
		freeReplyObject(reply);
	}
	if (!messages->elements)
		usleep(POLL_US);
	freeReplyObject(messages);
	return count;
}

static long take_and_ack(struct consumer *consumer)
{
	redisReply *messages = ask(consumer->connection, "DQ.TAKE q COUNT %ld BLOCK 0",
				   consumer->flow->batch);

	return finish(consumer, "DQ.ACK", messages, false);
}

static long take_without_ack(struct consumer *consumer)
{
	redisReply *messages = ask(consumer->connection, "DQ.TAKE q COUNT %ld BLOCK 0 NOACK",
				   consumer->flow->batch);
	long count = messages->elements;

	freeReplyObject(messages);
	return count;
}

/* Consumers that share a set see the same members. Each is for the one whose ZREM removes it. */
static long poll_and_remove(struct consumer *consumer)
{
	redisReply *messages = ask(consumer->connection, "ZRANGEBYSCORE q 0 %lld LIMIT 0 %ld",
				   (long long)now(), consumer->flow->batch);

	return finish(consumer, "ZREM", messages, consumer->flow->shared);
}

static long lease_and_remove(struct consumer *consumer)
{
	long long time = now();
	redisReply *messages;

	if (!consumer->script)
		consumer->script = ask(consumer->connection, "SCRIPT LOAD %s", lease_script)->str;
	messages = ask(consumer->connection, "EVALSHA %s 1 q %lld %ld %lld", consumer->script, time,
		       consumer->flow->batch, time + LEASE_MS);
	return finish(consumer, "ZREM", messages, false);
}

static const struct style {
	const char *name;
	long (*consume)(struct consumer *consumer);
	bool to_twheeld;
} styles[] = {
	{ "ack", take_and_ack, true },
	{ "noack", take_without_ack, true },
	{ "poll", poll_and_remove, false },
	{ "lease", lease_and_remove, false },
	{},
};

static void *consume(void *context)
{
	struct flow *flow = context;
	struct consumer consumer = { flow, dial(flow->socket), NULL };

	while (flow->consumed < flow->count)
		flow->consumed += flow->style->consume(&consumer);
	sem_post(&flow->done);
	return NULL;
}

double measure_flow(const char *socket, const char *style, long count, long batch, long consumers)
{
	/* Static, because consumers that are blocked outlive this call. */
	static struct flow flow;
	double start = now();
	pthread_t thread;

	flow = (struct flow){ socket, styles, count, batch, .shared = consumers > 1 };
	while (flow.style->name && strcmp(flow.style->name, style) != 0)
		flow.style++;
	if (!flow.style->name || batch > MAX_BATCH)
		errx(2, "the styles are ack, noack, poll and lease, in batches up to %d",
		     MAX_BATCH);
	flow.to_twheeld = flow.style->to_twheeld;
	sem_init(&flow.done, 0, 0);
	for (long i = 0; i <= consumers; i++)
		if (pthread_create(&thread, NULL, i < consumers ? consume : produce, &flow))
			errx(1, "cannot start a thread");
	sem_wait(&flow.done);
	return count * 1000 / (now() - start);
}
