// SPDX-License-Identifier: MIT
/* twheel latency: measures how long after a timer's deadline a program reads its event. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "times.h"

#define BATCH 256
#define MAX_COUNT 100000000
#define BAR "########################################"

static const struct {
	const char *name;
	int per_mille;
} percentiles[] = {
	{ "min", 0 },	{ "p50", 500 },	 { "p90", 900 },
	{ "p99", 990 }, { "p999", 999 }, { "max", 1000 },
};

struct run {
	struct twheel *queue;
	size_t count;
	int64_t duration_ns, resolution_ns;
	int64_t *lateness_ns; /* of each timer; measure() sorts them */
};

static void arm_all(const struct run *run, int64_t start_ns)
{
	for (size_t i = 0; i < run->count; i++) {
		/* The deadlines are random, so that they fall evenly within the tick. */
		int64_t deadline_ns = start_ns + (int64_t)(drand48() * (double)run->duration_ns);
		struct twheel_op op = twheel_op_arm_at(i, 0, CLOCK_MONOTONIC, deadline_ns);

		must(twheel_apply(run->queue, &op), "arm the timers");
	}
}

static int compare_lateness(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return COMPARE(*a, *b);
}

static void measure(struct run *run)
{
	int64_t began_ns = twheel_now(CLOCK_MONOTONIC), now_ns;
	struct twheel_event events[BATCH];

	/* A first pass measures how long arming takes, so that arming makes no timer late. */
	arm_all(run, TWHEEL_NEVER / 2);
	now_ns = twheel_now(CLOCK_MONOTONIC);
	arm_all(run, now_ns + 2 * (now_ns - began_ns) + 20 * TWHEEL_MSEC);

	for (size_t done = 0; done < run->count;) {
		int count = twheel_read(run->queue, events, BATCH, TWHEEL_NEVER);

		now_ns = twheel_now(CLOCK_MONOTONIC);
		if (count != -EINTR)
			must(count, "read the queue");
		for (int i = 0; i < count; i++)
			run->lateness_ns[done++] = now_ns - events[i].deadline_ns;
	}
	qsort(run->lateness_ns, run->count, sizeof(*run->lateness_ns), compare_lateness);
}

static int64_t percentile(const struct run *run, size_t which)
{
	uint64_t rank = ((uint64_t)run->count * percentiles[which].per_mille + 999) / 1000;

	return run->lateness_ns[rank ? rank - 1 : 0];
}

/* The upper limit doubles from each bucket to the next. */
static void print_histogram(const struct run *run, bool json)
{
	int64_t below_ns = TWHEEL_USEC;

	while (below_ns <= run->lateness_ns[0])
		below_ns *= 2;
	for (size_t done = 0; done < run->count; below_ns *= 2) {
		size_t first = done, count;
		double share;

		while (done < run->count && run->lateness_ns[done] < below_ns)
			done++;
		count = done - first;
		share = (double)count / (double)run->count;
		if (json)
			printf("%s{\"below_ns\":%" PRId64 ",\"count\":%zu}", first ? "," : "",
			       below_ns, count);
		else
			printf("< %7s %9zu %5.1f%% %.*s\n", format_duration(below_ns).text, count,
			       share * 100, (int)(share * (sizeof(BAR) - 1) + 0.999), BAR);
	}
}

static void print_plain(const struct run *run)
{
	printf("%zu timers over %s, %s back end, resolution %s\n", run->count,
	       format_duration(run->duration_ns).text, backend_name(run->queue),
	       format_duration(run->resolution_ns).text);
	puts("Time from deadline to delivery, rounding to the resolution included:\n");
	print_histogram(run, false);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		printf("%s%s %s", i ? "  " : "\n", percentiles[i].name,
		       format_duration(percentile(run, i)).text);
	putchar('\n');
}

static void print_json(const struct run *run)
{
	printf("{\"backend\":\"%s\",\"count\":%zu,\"duration_ns\":%" PRId64,
	       backend_name(run->queue), run->count, run->duration_ns);
	printf(",\"resolution_ns\":%" PRId64, run->resolution_ns);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		printf(",\"%s_ns\":%" PRId64, percentiles[i].name, percentile(run, i));
	printf(",\"histogram\":[");
	print_histogram(run, true);
	puts("]}");
}

int run_latency(const struct arguments *arguments)
{
	struct run run = {
		.count = number_argument("--count", arguments->count ?: "10000", 1, MAX_COUNT),
		.duration_ns = duration_argument("--duration", arguments->duration ?: "2s"),
	};
	struct twheel_info info;

	run.lateness_ns = must_resize(NULL, run.count, sizeof(*run.lateness_ns));
	must(twheel_open(&run.queue, TWHEEL_BACKEND_BEST, 0), "open a queue");
	warn_if_in_process(run.queue);
	must(twheel_get_info(run.queue, &info), "ask about the queue");
	run.resolution_ns = info.resolution_ns;

	measure(&run);
	(arguments->json ? print_json : print_plain)(&run);
	twheel_close(run.queue);
	free(run.lateness_ns);
	return EXIT_SUCCESS;
}
