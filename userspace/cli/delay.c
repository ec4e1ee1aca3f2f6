// SPDX-License-Identifier: MIT
/* twheel delay */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"
#include "input.h"
#include "waiting.h"

static void print_plain(const char *key, const char *text)
{
	fputs_unlocked(key, stdout);
	if (*text)
		putchar_unlocked(' ');
	fputs_unlocked(text, stdout);
	putchar_unlocked('\n');
}

static void print_json(const char *key, const char *text)
{
	fputs("{\"key\":", stdout);
	print_json_string(key);
	fputs(",\"text\":", stdout);
	print_json_string(text);
	puts("}");
}

/* Returns whether every line was good. */
static bool take_input(struct input *input, struct waiting *waiting)
{
	struct request request;
	bool good = true;
	int64_t now_ns;
	size_t length;

	input_read(input);
	/* Lines that arrive together count from one instant, so equal delays tie. */
	now_ns = twheel_now(CLOCK_MONOTONIC);
	for (const char *line; (line = input_line(input, &length));) {
		request.line_number = input->line_number;
		if (!request_parse(&request, line, length))
			good = false;
		else if (request.kind != REQUEST_NOTHING)
			waiting_apply(waiting, &request, now_ns);
		if (request.why[0])
			complain("line %" PRIu64 ": %s", request.line_number, request.why);
	}
	return good && !input->failed;
}

/* Sleeps until there is something to do. Returns whether there is input. */
static bool wait_for_work(const struct input *input, const struct twheel *queue)
{
	struct pollfd watched[] = {
		{ input->ended ? -1 : STDIN_FILENO, POLLIN, 0 },
		{ STDOUT_FILENO, 0, 0 },
		{ twheel_fd(queue), POLLIN, 0 },
	};

	if (poll(watched, ARRAY_SIZE(watched), -1) < 0 && errno != EINTR)
		must(-errno, "wait");
	/* The next line might be days away, and the pipeline should not have to wait for it. */
	if (watched[1].revents && !watched[0].revents) {
		raise(SIGPIPE);
		die(EXIT_FAILURE, "the output was closed");
	}
	return watched[0].revents;
}

int run_delay(const struct arguments *arguments)
{
	static struct waiting waiting;
	static struct input input;
	struct twheel *queue;
	bool good = true;

	/* Or the queue would take the number. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0 || fcntl(STDOUT_FILENO, F_GETFD) < 0)
		die(EXIT_FAILURE, "standard input or output is closed");
	queue = open_best_queue();
	waiting_init(&waiting, queue);

	while (!input.ended || waiting.lines.count) {
		if (wait_for_work(&input, queue))
			good &= take_input(&input, &waiting);
		waiting_deliver(&waiting, arguments->json ? print_json : print_plain);
		flush_output();
	}

	input_destroy(&input);
	waiting_destroy(&waiting);
	twheel_close(queue);
	return good && !waiting.refused ? EXIT_SUCCESS : EXIT_FAILURE;
}
