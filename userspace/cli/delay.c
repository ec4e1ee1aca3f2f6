// SPDX-License-Identifier: MIT
/* twheel delay */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "input.h"
#include "request.h"
#include "hash.h"

#define TAKE_BATCH 256

/* A line that waits to be printed. It is the argument of a task in the delay queue. */
struct line {
	struct hash_node node; /* first, so that a node is its line */
	uint64_t handle;
	char key_and_text[]; /* two strings */
};

struct waiting_lines {
	struct twheel_sched *delay_queue;
	struct hash_table by_key;
};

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

static void cancel_line(struct waiting_lines *lines, const struct request *request)
{
	struct line *line = (struct line *)hash_find(&lines->by_key, request->key,
						     request->key_size);

	if (line) {
		twheel_sched_cancel(lines->delay_queue, line->handle);
		hash_remove(&lines->by_key, &line->node);
		free(line);
	}
}

/* A delay counts from @now_ns. Returns 0 or a negative errno. */
static int add_line(struct waiting_lines *lines, const struct request *request, int64_t now_ns)
{
	size_t size = sizeof(struct line) + request->key_size + request->text_size + 2;
	int clock = request->kind == REQUEST_AT ? CLOCK_REALTIME : CLOCK_MONOTONIC;
	struct line *line = must_resize(NULL, 1, size);
	char *at = mempcpy(line->key_and_text, request->key, request->key_size);
	int64_t deadline_ns = request->time_ns;
	int error;

	*at++ = '\0';
	at = mempcpy(at, request->text, request->text_size);
	*at = '\0';
	if (request->kind == REQUEST_DELAY &&
	    __builtin_add_overflow(request->time_ns, now_ns, &deadline_ns))
		deadline_ns = TWHEEL_NEVER;
	error = twheel_sched_at(lines->delay_queue, clock, deadline_ns, NULL, line, &line->handle);
	if (error)
		free(line);
	else
		hash_add(&lines->by_key, &line->node, line->key_and_text, request->key_size);
	return error;
}

/* Returns NULL, or why the line was refused. */
static const char *apply(struct waiting_lines *lines, const struct request *request, int64_t now_ns)
{
	int error = 0;

	if (request->kind != REQUEST_NOTHING)
		cancel_line(lines, request);
	if (request->kind == REQUEST_DELAY || request->kind == REQUEST_AT)
		error = add_line(lines, request, now_ns);
	return error ? twheel_strerror(error) : NULL;
}

/* Returns whether every line was good. */
static bool take_input(struct input *input, struct waiting_lines *lines)
{
	struct request request;
	bool good = true;
	int64_t now_ns;
	size_t length;

	input_read(input);
	/* Lines that arrive together count from one instant, so equal delays tie. */
	now_ns = twheel_now(CLOCK_MONOTONIC);
	for (const char *line; (line = input_line(input, &length));) {
		const char *why = request.why;

		if (request_parse(&request, line, length))
			why = apply(lines, &request, now_ns);
		if (why) {
			warnx("line %" PRIu64 ": %s", input->line_number, why);
			good = false;
		}
	}
	return good && !input->failed;
}

static void print_due(struct waiting_lines *lines, void (*print)(const char *key, const char *text))
{
	struct twheel_task tasks[TAKE_BATCH];
	int count;

	do {
		count = must(twheel_sched_take(lines->delay_queue, tasks, TAKE_BATCH, 0),
			     "take the lines that are due");
		/* In a loop of their own, the cache misses of these removals overlap. */
		for (int i = 0; i < count; i++)
			hash_remove(&lines->by_key, tasks[i].arg);
		for (int i = 0; i < count; i++) {
			struct line *line = tasks[i].arg;

			print(line->key_and_text, line->key_and_text + line->node.key_size + 1);
			free(line);
		}
	} while (count == TAKE_BATCH);
}

/* Sleeps until there is something to do. Returns whether there is input. */
static bool wait_for_work(const struct input *input, const struct waiting_lines *lines)
{
	struct pollfd watched[] = {
		{ input->ended ? -1 : STDIN_FILENO, POLLIN, 0 },
		{ STDOUT_FILENO, 0, 0 },
		{ twheel_sched_fd(lines->delay_queue), POLLIN, 0 },
	};

	if (poll(watched, ARRAY_SIZE(watched), -1) < 0 && errno != EINTR)
		must(-errno, "wait");
	/* The next line might be days away, and the pipeline should not have to wait for it. */
	if (watched[1].revents && !watched[0].revents) {
		raise(SIGPIPE);
		errx(EXIT_FAILURE, "the output was closed");
	}
	return watched[0].revents;
}

int run_delay(const struct arguments *arguments)
{
	static struct input input;
	struct waiting_lines lines;
	bool good = true;

	/* If either were closed, the delay queue's descriptor would get its number. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0 || fcntl(STDOUT_FILENO, F_GETFD) < 0)
		errx(EXIT_FAILURE, "standard input or output is closed");
	must(twheel_sched_new(&lines.delay_queue, TWHEEL_SCHED_DELAY_QUEUE, TWHEEL_BACKEND_BEST,
			      NULL),
	     "open a queue");
	warn_if_in_process(twheel_sched_queue(lines.delay_queue));
	hash_init(&lines.by_key);

	while (!input.ended || lines.by_key.count) {
		if (wait_for_work(&input, &lines))
			good &= take_input(&input, &lines);
		print_due(&lines, arguments->json ? print_json : print_plain);
		flush_output();
	}

	free(input.text);
	hash_destroy(&lines.by_key);
	twheel_sched_free(lines.delay_queue);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
