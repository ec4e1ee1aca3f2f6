// SPDX-License-Identifier: MIT
/* twheel top: the difference between two readings of the module's counters. */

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
#define BUCKETS 24 /* bucket i counts what was under 2^i us late; the last, the rest */
#define CLEAR_SCREEN "\033[H\033[J"

static const char *const counter_names[] = { "expiries",      "callbacks", "cascades",
					     "postponements", "exhausted", "flushes" };

struct cpu {
	int number; /* -1 for the total */
	uint64_t timers, longest_ns;
	uint64_t counters[ARRAY_SIZE(counter_names)], lateness[BUCKETS];
};

struct sample {
	int64_t time_ns;
	size_t count;
	struct cpu *cpus;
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

static void read_cpu(struct cpu *cpu, const char *name)
{
	char path[sizeof(COUNTERS) + NAME_MAX + 1], text[2048], *at;
	int error;

	snprintf(path, sizeof(path), COUNTERS "/%s", name);
	error = read_text(AT_FDCWD, path, text, sizeof(text));
	if (error)
		exit_unreadable(-error);
	*cpu = (struct cpu){
		.number = strtol(name + 3, NULL, 10),
		.timers = number_field(text, "timers"),
		.longest_ns = number_field(text, "longest_ns"),
	};
	for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
		cpu->counters[i] = number_field(text, counter_names[i]);
	at = (char *)find_field(text, "lateness_us");
	for (int i = 0; at && i < BUCKETS; i++)
		cpu->lateness[i] = strtoull(at, &at, 10);
}

static struct sample take_sample(void)
{
	struct dirent **entries;
	int count = scandir(COUNTERS, &entries, is_cpu, versionsort);
	struct sample sample = { twheel_now(CLOCK_MONOTONIC), count, NULL };

	if (count < 0)
		exit_unreadable(errno);
	sample.cpus = must_resize(NULL, count, sizeof(*sample.cpus));
	for (int i = 0; i < count; i++) {
		read_cpu(&sample.cpus[i], entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return sample;
}

/* Counters start again when the module is reloaded. */
static void subtract(uint64_t *now, const uint64_t *before, uint64_t *total, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		now[i] -= now[i] >= before[i] ? before[i] : 0;
		total[i] += now[i];
	}
}

static struct time_text format_p99(const uint64_t *lateness)
{
	struct time_text result = { "-" };
	uint64_t all = 0, seen = 0;
	int bucket = 0;

	for (int i = 0; i < BUCKETS; i++)
		all += lateness[i];
	while ((seen += lateness[bucket]) < all - all / 100)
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
		printf(" %9.0f", (double)cpu->counters[i] * TWHEEL_SEC / (double)interval_ns);
	printf(" %8s", cpu->longest_ns ? format_duration(cpu->longest_ns).text : "-");
	printf(" %8s\n", format_p99(cpu->lateness).text);
}

static void print_object(const struct cpu *cpu)
{
	printf("{\"cpu\":%d,\"timers\":%" PRIu64, cpu->number, cpu->timers);
	for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
		printf(",\"%s\":%" PRIu64, counter_names[i], cpu->counters[i]);
	printf(",\"longest_ns\":%" PRIu64 ",\"lateness_us\":[", cpu->longest_ns);
	for (int i = 0; i < BUCKETS; i++)
		printf("%s%" PRIu64, i ? "," : "", cpu->lateness[i]);
	printf("]}");
}

static void print_change(const struct sample *before, const struct sample *now, bool json)
{
	int64_t interval_ns = now->time_ns - before->time_ns;
	struct cpu total = { .number = -1 };

	if (json)
		printf("{\"interval_ns\":%" PRId64 ",\"cpus\":[", interval_ns);
	else
		puts(" CPU    TIMERS  EXPIRE/s    RUNS/s CASCADE/s  POSTPN/s EXHAUST/s   FLUSH/s  LONGEST P99 LATE");
	for (size_t i = 0; i < MIN(before->count, now->count); i++) {
		struct cpu cpu = now->cpus[i];

		subtract(cpu.counters, before->cpus[i].counters, total.counters,
			 ARRAY_SIZE(counter_names));
		subtract(cpu.lateness, before->cpus[i].lateness, total.lateness, BUCKETS);
		total.timers += cpu.timers;
		total.longest_ns = MAX(total.longest_ns, cpu.longest_ns);
		if (json) {
			fputs(i ? "," : "", stdout);
			print_object(&cpu);
		} else if (cpu.timers || cpu.longest_ns || now->count <= 16) {
			/* A large machine lists many CPUs that it could have and does not use. */
			print_row(&cpu, interval_ns);
		}
	}
	if (json)
		puts("]}");
	else
		print_row(&total, interval_ns);
}

int run_top(const struct arguments *arguments)
{
	const char *interval = arguments->interval ? arguments->interval : "1s";
	int64_t interval_ns = duration_argument("--interval", interval);
	struct timespec pause = { interval_ns / TWHEEL_SEC, interval_ns % TWHEEL_SEC };
	bool terminal = isatty(STDOUT_FILENO);
	uint64_t count = terminal ? 0 : 1;
	struct sample before;

	if (arguments->count)
		count = number_argument("--count", arguments->count, 0, UINT32_MAX);
	before = take_sample();
	for (uint64_t shown = 0; !count || shown < count; shown++) {
		struct sample now;

		nanosleep(&pause, NULL);
		now = take_sample();
		if (terminal && !count && !arguments->json)
			fputs(CLEAR_SCREEN, stdout);
		print_change(&before, &now, arguments->json);
		flush_output();
		free(before.cpus);
		before = now;
	}
	free(before.cpus);
	return EXIT_SUCCESS;
}
