// SPDX-License-Identifier: MIT
/* From adding to consuming: one producer and one consumer, each way that a Redis user might. */
#include "client.h"

#include <err.h>
#include <pthread.h>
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
	long count, batch;
	redisContext *consumer;
	const char *script;
	int to_twheeld;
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

/* Sends @command for every message in @messages, which it frees. Returns the server's count. */
static long finish(struct flow *flow, const char *command, redisReply *messages)
{
	const char *argv[2 + MAX_BATCH] = { command, "q" };
	long count = messages->elements;
	redisReply *reply;

	for (long i = 0; i < count; i++)
		argv[2 + i] = (flow->to_twheeld ? messages->element[i]->element[4] :
						  messages->element[i])
				      ->str;
	if (count) {
		redisAppendCommandArgv(flow->consumer, 2 + count, argv, NULL);
		reply = next_reply(flow->consumer);
		count = reply->integer;
		freeReplyObject(reply);
	} else {
		usleep(POLL_US);
	}
	freeReplyObject(messages);
	return count;
}

static long take_and_ack(struct flow *flow)
{
	return finish(flow, "DQ.ACK",
		      ask(flow->consumer, "DQ.TAKE q COUNT %ld BLOCK 0", flow->batch));
}

static long take_without_ack(struct flow *flow)
{
	redisReply *messages = ask(flow->consumer, "DQ.TAKE q COUNT %ld BLOCK 0 NOACK",
				   flow->batch);
	long count = messages->elements;

	freeReplyObject(messages);
	return count;
}

static long poll_and_remove(struct flow *flow)
{
	return finish(flow, "ZREM",
		      ask(flow->consumer, "ZRANGEBYSCORE q 0 %lld LIMIT 0 %ld", (long long)now(),
			  flow->batch));
}

static long lease_and_remove(struct flow *flow)
{
	long long time = now();

	if (!flow->script)
		flow->script = ask(flow->consumer, "SCRIPT LOAD %s", lease_script)->str;
	return finish(flow, "ZREM",
		      ask(flow->consumer, "EVALSHA %s 1 q %lld %ld %lld", flow->script, time,
			  flow->batch, time + LEASE_MS));
}

static const struct style {
	const char *name;
	long (*consume)(struct flow *flow);
	int to_twheeld;
} styles[] = {
	{ "ack", take_and_ack, 1 },
	{ "noack", take_without_ack, 1 },
	{ "poll", poll_and_remove, 0 },
	{ "lease", lease_and_remove, 0 },
	{},
};

double measure_flow(const char *socket, const char *name, long count, long batch)
{
	struct flow flow = { socket, count, batch, dial(socket), NULL, 0 };
	const struct style *style = styles;
	double start = now();
	pthread_t producer;

	while (style->name && strcmp(style->name, name) != 0)
		style++;
	if (!style->name || batch > MAX_BATCH)
		errx(2, "the styles are ack, noack, poll and lease, in batches up to %d",
		     MAX_BATCH);
	flow.to_twheeld = style->to_twheeld;
	if (pthread_create(&producer, NULL, produce, &flow))
		errx(1, "cannot start the producer");
	for (long consumed = 0; consumed < count;)
		consumed += style->consume(&flow);
	pthread_join(producer, NULL);
	return count * 1000 / (now() - start);
}
