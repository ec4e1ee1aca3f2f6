// SPDX-License-Identifier: MIT
/* twheel top: shows how the module's counters change on each CPU. */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli.h"
#include "times.h"

#define COUNTERS "/sys/kernel/debug/twheel"
#define BUCKETS 24 /* Bucket i of the lateness ends at 2^i us, but the last has no end. */
#define CLEAR_SCREEN "\033[H\033[J"

static const char *const counter_names[] = { "expiries",      "callbacks", "cascades",
					     "postponements", "exhausted", "flushes" };

struct counter {
	uint64_t value, change; /* at the latest reading, and since the one before */
};

struct cpu {
	int number; /* -1 for the total */
	uint64_t timers, longest_ns;
	struct counter counters[ARRAY_SIZE(counter_names)], lateness[BUCKETS];
};

static _Noreturn void exit_unreadable(int error)
{
	if (error == EACCES)
		errx(EXIT_FAILURE, "cannot read " COUNTERS ": it needs root");
	if (access("/sys/module/twheel", F_OK))
		errx(EXIT_FAILURE, "the module is not loaded; see twheel status");
	errx(EXIT_FAILURE, "cannot read " COUNTERS ": %s; is debugfs mounted there?",
	     strerror(error));
}

static int is_cpu(const struct dirent *entry)
{
	return !strncmp(entry->d_name, "cpu", 3);
}

static int find_cpus(struct cpu **cpus)
{
	struct dirent **entries;
	int count = scandir(COUNTERS, &entries, is_cpu, versionsort);

	if (count < 0)
		exit_unreadable(errno);
	*cpus = must_resize(NULL, count, sizeof(**cpus));
	for (int i = 0; i < count; i++) {
		(*cpus)[i] = (struct cpu){ .number = strtol(entries[i]->d_name + 3, NULL, 10) };
		free(entries[i]);
	}
	free(entries);
	return count;
}

static void update_counter(struct counter *counter, uint64_t value, struct counter *total)
{
	/* Counters start again from 0 when they are reset, or the module is reloaded. */
	counter->change = value >= counter->value ? value - counter->value : value;
	counter->value = value;
	total->change += counter->change;
}

/* Reads the counters of each CPU, and returns their total. */
static struct cpu read_cpus(struct cpu *cpus, int count)
{
	struct cpu total = { .number = -1 };

	for (struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
		char path[64], text[2048], *at;
		int error;

		snprintf(path, sizeof(path), COUNTERS "/cpu%d", cpu->number);
		error = read_text(AT_FDCWD, path, text, sizeof(text));
		if (error)
			exit_unreadable(-error);
		cpu->timers = number_field(text, "timers");
		cpu->longest_ns = number_field(text, "longest_ns");
		total.timers += cpu->timers;
		total.longest_ns = MAX(total.longest_ns, cpu->longest_ns);
		for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
			update_counter(&cpu->counters[i], number_field(text, counter_names[i]),
				       &total.counters[i]);
		at = (char *)find_field(text, "lateness_us");
		for (int i = 0; at && i < BUCKETS; i++)
			update_counter(&cpu->lateness[i], strtoull(at, &at, 10),
				       &total.lateness[i]);
	}
	return total;
}

static struct time_text format_p99(const struct counter *lateness)
{
	struct time_text result = { "-" };
	uint64_t all = 0, seen = 0;
	int bucket = 0;

	for (int i = 0; i < BUCKETS; i++)
		all += lateness[i].change;
	while ((seen += lateness[bucket].change) < all - all / 100)
		bucket++;
	if (all)
		snprintf(result.text, sizeof(result.text), "%c%.16s",
			 bucket < BUCKETS - 1 ? '<' : '>',
			 format_duration(TWHEEL_USEC << MIN(bucket, BUCKETS - 2)).text);
	return result;
}

static void print_row(const struct cpu *cpu, int64_t interval_ns)
{
	if (cpu->number < 0)
		printf(" all");
	else
		printf("%4d", cpu->number);
	printf(" %9" PRIu64, cpu->timers);
	for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
		printf(" %9.0f",
		       (double)cpu->counters[i].change * TWHEEL_SEC / (double)interval_ns);
	printf(" %8s", cpu->longest_ns ? format_duration(cpu->longest_ns).text : "-");
	printf(" %8s\n", format_p99(cpu->lateness).text);
}

static void print_plain(const struct cpu *cpus, int count, const struct cpu *total,
			int64_t interval_ns)
{
	puts(" CPU    TIMERS  EXPIRE/s    RUNS/s CASCADE/s  POSTPN/s EXHAUST/s   FLUSH/s  LONGEST P99 LATE");
	for (const struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
		/* The module lists every possible CPU, and a large machine has many unused. */
		if (cpu->timers || cpu->longest_ns || count <= 16)
			print_row(cpu, interval_ns);
	}
	print_row(total, interval_ns);
}

static void print_json(const struct cpu *cpus, int count, int64_t interval_ns)
{
	printf("{\"interval_ns\":%" PRId64 ",\"cpus\":[", interval_ns);
	for (const struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
		printf("%s{\"cpu\":%d,\"timers\":%" PRIu64, cpu > cpus ? "," : "", cpu->number,
		       cpu->timers);
		for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
			printf(",\"%s\":%" PRIu64, counter_names[i], cpu->counters[i].change);
		printf(",\"longest_ns\":%" PRIu64 ",\"lateness_us\":[", cpu->longest_ns);
		for (int i = 0; i < BUCKETS; i++)
			printf("%s%" PRIu64, i ? "," : "", cpu->lateness[i].change);
		printf("]}");
	}
	puts("]}");
}

int run_top(const struct arguments *arguments)
{
	int64_t interval_ns = duration_argument("--interval", arguments->interval ?: "1s");
	struct timespec pause = { interval_ns / TWHEEL_SEC, interval_ns % TWHEEL_SEC };
	bool terminal = isatty(STDOUT_FILENO);
	const char *by_default = terminal ? "0" : "1";
	uint64_t samples = number_argument("--count", arguments->count ?: by_default, 0,
					   UINT32_MAX);
	struct cpu *cpus, total;
	int count = find_cpus(&cpus);
	int64_t now_ns = twheel_now(CLOCK_MONOTONIC);

	read_cpus(cpus, count);
	for (uint64_t shown = 0; !samples || shown < samples; shown++) {
		int64_t before_ns = now_ns;

		nanosleep(&pause, NULL);
		now_ns = twheel_now(CLOCK_MONOTONIC);
		total = read_cpus(cpus, count);
		if (terminal && !samples && !arguments->json)
			fputs(CLEAR_SCREEN, stdout);
		if (arguments->json)
			print_json(cpus, count, now_ns - before_ns);
		else
			print_plain(cpus, count, &total, now_ns - before_ns);
		flush_output();
	}
	free(cpus);
	return EXIT_SUCCESS;
}
