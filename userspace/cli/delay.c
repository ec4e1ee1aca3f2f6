// SPDX-License-Identifier: MIT
/*
 * twheel delay: holds back each line of the input until it is due. A waiting line is in a delay
 * queue, which finds it by deadline, and in a hash table, which finds it by key.
 *
 * The C library has no suitable table: hsearch() cannot remove, and with tsearch() a million lines
 * for half a million keys take about four times the CPU time.
 */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../lib/saturate.h"
#include "cli.h"
#include "request.h"

#define READ_SIZE 65536
#define TAKE_BATCH 256
#define FIRST_BUCKETS 256
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

struct line {
	struct line *next; /* in its bucket */
	size_t hash, key_size;
	uint64_t handle; /* of its task in the delay queue */
	char output[]; /* "KEY TEXT" or "KEY" */
};

struct waiting_lines {
	struct twheel_sched *delay_queue;
	struct line **buckets;
	size_t bucket_count, count;
	uint64_t seed; /* It varies, so that no input makes its keys collide in every run. */
};

/* Standard input. getline() would not do, since it waits for the end of a line. */
struct input {
	char *text; /* what has been read of the next line */
	size_t size, capacity;
	uint64_t line_number;
	bool ended, failed;
};

static size_t hash_key(uint64_t hash, const char *key, size_t size)
{
	while (size--) {
		hash = (hash ^ (unsigned char)*key++) * GOLDEN_RATIO;
		hash ^= hash >> 32;
	}
	return hash;
}

static struct line **bucket(const struct waiting_lines *lines, size_t hash)
{
	return &lines->buckets[hash & (lines->bucket_count - 1)];
}

static void link_line(struct waiting_lines *lines, struct line *line)
{
	line->next = *bucket(lines, line->hash);
	*bucket(lines, line->hash) = line;
}

static void unlink_line(struct waiting_lines *lines, const struct line *line)
{
	struct line **link = bucket(lines, line->hash);

	while (*link != line)
		link = &(*link)->next;
	*link = line->next;
	lines->count--;
}

static void resize_table(struct waiting_lines *lines, size_t bucket_count)
{
	struct waiting_lines old = *lines;

	lines->bucket_count = bucket_count;
	lines->buckets = must_resize(NULL, bucket_count, sizeof(struct line *));
	memset(lines->buckets, 0, bucket_count * sizeof(struct line *));
	for (size_t i = 0; i < old.bucket_count; i++) {
		for (struct line *line = old.buckets[i], *next; line; line = next) {
			next = line->next;
			link_line(lines, line);
		}
	}
	free(old.buckets);
}

static void cancel_line(struct waiting_lines *lines, const struct request *request, size_t hash)
{
	for (struct line *line = *bucket(lines, hash); line; line = line->next) {
		if (line->hash == hash && line->key_size == request->key_size &&
		    !memcmp(line->output, request->key, line->key_size)) {
			twheel_sched_cancel(lines->delay_queue, line->handle);
			unlink_line(lines, line);
			free(line);
			return;
		}
	}
}

static void add_line(struct waiting_lines *lines, const struct request *request, size_t hash,
		     int clock, int64_t deadline_ns)
{
	size_t size = sizeof(struct line) + request->key_size + request->text_size + 2;
	struct line *line = must_resize(NULL, 1, size);
	char *at = mempcpy(line->output, request->key, request->key_size);

	*at++ = request->text_size ? ' ' : '\0';
	at = mempcpy(at, request->text, request->text_size);
	*at = '\0';
	line->hash = hash;
	line->key_size = request->key_size;
	must(twheel_sched_at(lines->delay_queue, clock, deadline_ns, NULL, line, &line->handle),
	     "keep a line");
	if (lines->count++ == lines->bucket_count)
		resize_table(lines, lines->bucket_count * 2);
	link_line(lines, line);
}

/* A delay counts from @now_ns. */
static void apply_request(struct waiting_lines *lines, const struct request *request,
			  int64_t now_ns)
{
	size_t hash = hash_key(lines->seed, request->key, request->key_size);

	cancel_line(lines, request, hash);
	if (request->kind == REQUEST_AT)
		add_line(lines, request, hash, CLOCK_REALTIME, request->time_ns);
	if (request->kind == REQUEST_DELAY)
		add_line(lines, request, hash, CLOCK_MONOTONIC,
			 saturating_add(now_ns, request->time_ns));
}

/* Makes one read(), and returns how many bytes it added to @input. */
static size_t read_input(struct input *input)
{
	ssize_t got;

	if (input->capacity - input->size < READ_SIZE) {
		input->capacity = 2 * input->size + READ_SIZE;
		input->text = must_resize(input->text, input->capacity, 1);
	}
	got = read(STDIN_FILENO, input->text + input->size, READ_SIZE);
	if (!got) {
		input->ended = true;
		input->text[input->size] = '\n'; /* The last line may lack its own. */
		return 1;
	}
	if (got < 0 && errno != EINTR && errno != EAGAIN) {
		warnx("cannot read the rest of the input: %s", strerror(errno));
		input->ended = true;
		input->failed = true;
	}
	return got < 0 ? 0 : got;
}

static void process_input(struct input *input, struct waiting_lines *lines)
{
	size_t added = read_input(input);
	/* Lines that arrive together count from one instant, so that equal delays tie. */
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);
	char *line = input->text, *end = line + input->size + added;
	char *newline = memchr(end - added, '\n', added);

	for (; newline; line = newline + 1, newline = memchr(line, '\n', end - line)) {
		struct request request;

		*newline = '\0';
		input->line_number++;
		if (!request_parse(&request, line, newline - line)) {
			warnx("line %" PRIu64 ": %s", input->line_number, request.why);
			input->failed = true;
		} else if (request.kind != REQUEST_NOTHING) {
			apply_request(lines, &request, now_ns);
		}
	}
	input->size = end - line;
	if (line > input->text)
		memmove(input->text, line, input->size);
}

static void print_json(char *output)
{
	fputs("{\"key\":", stdout);
	print_json_string(strsep(&output, " "));
	fputs(",\"text\":", stdout);
	print_json_string(output ? output : "");
	puts("}");
}

static void print_due(struct waiting_lines *lines, bool json)
{
	struct twheel_task tasks[TAKE_BATCH];
	int count;

	do {
		count = must(twheel_sched_take(lines->delay_queue, tasks, TAKE_BATCH, 0),
			     "take the lines that are due");
		/* These removals have a loop of their own, so that their cache misses overlap. */
		for (int i = 0; i < count; i++)
			unlink_line(lines, tasks[i].arg);
		for (int i = 0; i < count; i++) {
			struct line *line = tasks[i].arg;

			if (json)
				print_json(line->output);
			else
				puts(line->output);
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
	/* End as soon as the output is closed, since the next write might be days away. */
	if (watched[1].revents && !watched[0].revents) {
		raise(SIGPIPE);
		errx(EXIT_FAILURE, "the output was closed");
	}
	return watched[0].revents;
}

int run_delay(const struct arguments *arguments)
{
	struct waiting_lines lines = { .seed = twheel_now(CLOCK_REALTIME) ^ (uintptr_t)&lines };
	struct input input = { 0 };

	/* If either were closed, the delay queue's descriptor would get its number. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0 || fcntl(STDOUT_FILENO, F_GETFD) < 0)
		errx(EXIT_FAILURE, "standard input or output is closed");
	must(twheel_sched_new(&lines.delay_queue, TWHEEL_SCHED_DELAY_QUEUE, TWHEEL_BACKEND_BEST,
			      NULL),
	     "open a queue");
	warn_if_in_process(twheel_sched_queue(lines.delay_queue));
	resize_table(&lines, FIRST_BUCKETS);

	while (!input.ended || lines.count) {
		if (wait_for_work(&input, &lines))
			process_input(&input, &lines);
		print_due(&lines, arguments->json);
		flush_output();
	}

	free(input.text);
	free(lines.buckets);
	twheel_sched_free(lines.delay_queue);
	return input.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
