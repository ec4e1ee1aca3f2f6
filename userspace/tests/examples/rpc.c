// SPDX-License-Identifier: MIT
/* The RPC server's time-outs, tested without waiting for them: it runs on a manual clock. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "../../examples/rpc/server.h"
#include "../support/harness.h"

#define REQUESTS 100

static struct twheel_manual *manual;
static struct server *server;

static void start(void)
{
	CHECK_EQ(twheel_manual_new(&manual, 0), 0);
	server = server_start(manual);
}

static void stop(void)
{
	server_stop(server);
	twheel_manual_free(manual);
}

static void advance(int64_t by_ns)
{
	CHECK_EQ(twheel_manual_advance(manual, by_ns), 0);
}

static FILE *new_client(void)
{
	int ends[2];

	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	server_admit(server, ends[0]);
	return fdopen(ends[1], "r");
}

static void expect(FILE *client, const char *wanted)
{
	char line[64];
	const char *got = fgets(line, sizeof(line), client) ?: "the end";

	if (strcmp(got, wanted) != 0)
		FAIL("got \"%s\", not \"%s\"", got, wanted);
}

static void expect_end(FILE *client)
{
	expect(client, "the end");
	fclose(client);
}

/* Returns once the server has read @requests, so the clock cannot move ahead of them. */
static void ask(FILE *client, const char *requests)
{
	CHECK_GE(dprintf(fileno(client), "%s0 0\n", requests), 0);
	expect(client, "0 done\n");
}

TEST(rpc_request_is_done_in_time_or_times_out)
{
	FILE *client;

	start();
	client = new_client();
	ask(client, "1 29999\n2 31000\n");
	advance(REQUEST_TIMEOUT_NS - TWHEEL_MSEC);
	expect(client, "1 done\n");
	ask(client, "");
	advance(TWHEEL_MSEC);
	expect(client, "2 timeout\n");
	/* Its job ends now, and must not answer again. */
	advance(TWHEEL_SEC);
	ask(client, "");
	stop();
	expect_end(client);
}

TEST(rpc_idle_client_is_dropped_and_a_busy_one_kept)
{
	FILE *idle, *busy;

	start();
	idle = new_client();
	busy = new_client();
	advance(IDLE_TIMEOUT_NS - 1);
	ask(busy, "");
	advance(1);
	expect_end(idle);
	ask(busy, "");
	advance(IDLE_TIMEOUT_NS);
	expect_end(busy);
	stop();
}

TEST(rpc_shutdown_answers_what_is_pending_and_bad_input_is_named)
{
	FILE *client;

	start();
	client = new_client();
	CHECK_GE(dprintf(fileno(client), "hello\n1 -5\n%600s\n", "9 0"), 0);
	for (int i = 0; i < 3; i++)
		expect(client, "error: expected ID MILLISECONDS, up to an hour\n");
	ask(client, "7 1000\n");
	stop();
	expect(client, "7 shutdown\n");
	expect_end(client);
}

/* Each job ends at the instant that it times out, and the shutdown comes while they do. */
TEST(rpc_request_has_one_answer_when_all_three_race)
{
	for (int round = 0; round < 50; round++) {
		int answers[1 + REQUESTS] = { 0 };
		char line[64];
		FILE *client;

		start();
		client = new_client();
		for (int id = 1; id <= REQUESTS; id++)
			CHECK_GE(dprintf(fileno(client), "%d 30000\n", id), 0);
		ask(client, "");
		advance(REQUEST_TIMEOUT_NS);
		for (int i = 0; i < round && fgets(line, sizeof(line), client); i++)
			answers[atoi(line)]++;
		stop();
		while (fgets(line, sizeof(line), client))
			answers[atoi(line)]++;
		fclose(client);
		for (int id = 1; id <= REQUESTS; id++)
			CHECK_EQ(answers[id], 1);
	}
}
