// SPDX-License-Identifier: MIT
#include "client.h"

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define PIPELINE 1000
#define HOUR 3600000LL

static const char usage[] = "usage: twheeld-load SOCKET fill twheeld|redis|keys COUNT SIZE\n"
			    "       twheeld-load SOCKET flow STYLE COUNT BATCH CONSUMERS\n"
			    "       twheeld-load SOCKET late messages|notices COUNT SECONDS";

redisContext *dial(const char *socket)
{
	redisContext *connection = redisConnectUnix(socket);

	if (!connection || connection->err)
		errx(1, "cannot connect to %s", socket);
	return connection;
}

redisReply *next_reply(redisContext *connection)
{
	redisReply *reply;

	if (redisGetReply(connection, (void **)&reply) != REDIS_OK)
		errx(1, "%s", connection->errstr);
	if (reply->type == REDIS_REPLY_ERROR)
		errx(1, "%s", reply->str);
	return reply;
}

void skip_replies(redisContext *connection, long count)
{
	while (count--)
		freeReplyObject(next_reply(connection));
}

redisReply *ask(redisContext *connection, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	redisvAppendCommand(connection, format, arguments);
	va_end(arguments);
	return next_reply(connection);
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

/* Adds entries that are due in one to two hours. */
static void fill(redisContext *connection, const char *kind, long count, size_t size)
{
	char *payload = calloc(size + 1, 1);
	long long start = now();

	for (long i = 0; i < count; i++) {
		long long due = start + HOUR + random() % HOUR;
		long name = random();

		if (!strcmp(kind, "twheeld"))
			redisAppendCommand(connection, "DQ.ADD q %b ID %ld-%ld AT %lld", payload,
					   size, name, i, due);
		else if (!strcmp(kind, "redis"))
			redisAppendCommand(connection, "ZADD q %lld %ld-%ld%b", due, name, i,
					   payload, size);
		else
			redisAppendCommand(connection, "SET %ld-%ld %b PXAT %lld", name, i, payload,
					   size, due);
		if (i % PIPELINE == PIPELINE - 1 || i == count - 1)
			skip_replies(connection, i % PIPELINE + 1);
	}
	free(payload);
}

/* Prints the lateness of each of @count probes, which come due over 2 s, that arrives in time. */
static void measure_lateness(const char *socket, const char *kind, long count, long seconds)
{
	redisContext *writer = dial(socket), *reader = dial(socket);
	long long start = now() + 2000, end = start + 2000 + seconds * 1000;
	double *lateness = calloc(count, sizeof(*lateness));
	int notices = !strcmp(kind, "notices");
	long heard = 0;

	if (notices)
		freeReplyObject(ask(reader, "SUBSCRIBE __keyevent@0__:expired"));
	for (long i = 0; i < count; i++) {
		long long due = start + i * 2000 / count;

		if (notices)
			redisAppendCommand(writer, "SET %lld-%ld x PXAT %lld", due, i, due);
		else
			redisAppendCommand(writer, "DQ.ADD q %s AT %lld", PAYLOAD, due);
	}
	skip_replies(writer, count);
	while (heard < count && now() < end - 1000) {
		redisReply *reply;

		redisSetTimeout(reader, (struct timeval){ (end - now()) / 1000, 0 });
		if (!notices)
			redisAppendCommand(reader, "DQ.TAKE q BLOCK 0");
		if (redisGetReply(reader, (void **)&reply) != REDIS_OK)
			break;
		lateness[heard++] = now() - (notices ? strtoll(reply->element[2]->str, NULL, 10) :
						       reply->element[0]->element[2]->integer);
		freeReplyObject(reply);
	}
	for (long i = 0; i < heard; i++)
		printf("%.3f\n", lateness[i]);
	free(lateness);
}

int main(int argc, char **argv)
{
	long count, other;

	if (argc < 6)
		errx(2, "%s", usage);
	count = strtol(argv[4], NULL, 10);
	other = strtol(argv[5], NULL, 10);
	/* A guest that counts instructions lets its clock leap while it waits for a page. */
	mlockall(MCL_CURRENT);
	if (!strcmp(argv[2], "fill"))
		fill(dial(argv[1]), argv[3], count, other);
	else if (!strcmp(argv[2], "flow") && argc == 7)
		printf("%.0f\n",
		       measure_flow(argv[1], argv[3], count, other, strtol(argv[6], NULL, 10)));
	else if (!strcmp(argv[2], "late"))
		measure_lateness(argv[1], argv[3], count, other);
	else
		errx(2, "%s", usage);
	return 0;
}
