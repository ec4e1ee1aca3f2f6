// SPDX-License-Identifier: MIT
/* The counters in debugfs, and the tracepoints. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../support/guest.h"
#include "../support/table.h"

#define TRACING "/sys/kernel/tracing/"
#define HISTOGRAM "lateness_us:"

/* Further than the innermost level reaches, so that it must cascade. */
#define FAR (1100 * MSEC)

static long long histogram_total(void)
{
	char *next = strstr(read_text(COUNTERS "cpu0"), HISTOGRAM);
	long long total = 0;
	int buckets = 0;

	CHECK(next);
	for (next += strlen(HISTOGRAM); *next == ' '; buckets++)
		total += strtoll(next, &next, 10);
	CHECK_EQ(buckets, 24);
	return total;
}

GUEST_TEST(debugfs_counts_the_timers_of_each_cpu)
{
	int fd = open_queue();

	for (int cpu = 0; cpu < cpu_count(); cpu++) {
		run_on_cpu(cpu);
		apply_range(fd, ARM(0, .time_ns = HOUR), 100);
		apply_range(fd, ARM(0, .time_ns = 2 * HOUR), 30);
		apply_range(fd, CANCEL(0), 10);
		CHECK_EQ(read_number("timers: ", COUNTERS "cpu%d", cpu), 90);
		CHECK_EQ(counter("timers"), 90);
		apply_range(fd, CANCEL(0), 100);
	}
	apply_range(fd, ARM(0, .time_ns = HOUR), 100);
	close(fd);
	CHECK_EQ(counter("timers"), 0);
}

GUEST_TEST(debugfs_counts_the_work_of_a_burst)
{
	static struct twheel_op ops[20000];
	const int burst = ARRAY_SIZE(ops);
	atomic_int_least64_t *cell;
	int fd;

	reload_module("");
	run_on_cpu(0);
	CHECK_EQ(counter("callbacks") + counter("expiries") + histogram_total(), 0);
	fd = open_queue();
	cell = map_cells(fd, 1);
	*cell = 0;
	CHECK_EQ(apply(fd, ARM(burst, .time_ns = FAR, .flags = TWHEEL_F_CELL)), TWHEEL_ABSENT);
	*cell = TWHEEL_NEVER;
	for (int key = 0; key < burst; key++)
		ops[key] = ARM(key, .time_ns = FAR);
	CHECK_EQ(submit(fd, ops, burst, NULL), burst);
	await_expired(fd, burst);
	CHECK_EQ(counter("expiries"), burst);
	CHECK_EQ(histogram_total(), burst);
	CHECK_GE(counter("cascades"), 1);
	CHECK_EQ(counter("postponements"), 1);
	CHECK_GE(counter("exhausted"), 1);
	CHECK_GE(counter("callbacks"), counter("exhausted") + 1);
	CHECK_GE(counter("longest_ns"), 1);
	WRITE(COUNTERS "reset", "0");
	CHECK_EQ(read_number("longest_ns: ", COUNTERS "cpu0"), 0);
}

static int times_traced(const char *event, uint64_t key)
{
	char name[32], field[32], *rest;
	char *trace = strdup(read_text(TRACING "trace"));
	int count = 0;

	snprintf(name, sizeof(name), " twheel_%s: ", event);
	snprintf(field, sizeof(field), "key=%llu", (unsigned long long)key);
	for (char *line = strtok_r(trace, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		count += strstr(line, name) && strstr(line, field);
	free(trace);
	return count;
}

GUEST_TEST(tracepoints_follow_a_timer_only_while_enabled)
{
	const uint64_t unseen = 7001, cancelled = 7002, far = UINT64_MAX, due = 7004;
	int fd = open_queue();

	/* A CPU with only a few timers would not wake to cascade them. */
	run_on_cpu(0);
	apply_range(open_queue(), ARM(0, .time_ns = HOUR), 100);
	WRITE(TRACING "trace", "\n");
	CHECK_EQ(arm(fd, unseen, HOUR), TWHEEL_ABSENT);
	WRITE(TRACING "events/twheel/enable", "1");
	CHECK_EQ(arm(fd, cancelled, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, cancelled, 2 * HOUR), TWHEEL_PENDING);
	CHECK_EQ(cancel(fd, cancelled), TWHEEL_PENDING);
	CHECK_EQ(arm(fd, due, 0), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, far, FAR), TWHEEL_ABSENT);
	await_expired(fd, 2);
	WRITE(TRACING "events/twheel/enable", "0");
	CHECK_EQ(cancel(fd, unseen), TWHEEL_PENDING);

	CHECK_EQ(times_traced("arm", unseen) + times_traced("cancel", unseen), 0);
	CHECK_EQ(times_traced("arm", cancelled), 2);
	CHECK_EQ(times_traced("cancel", cancelled), 1);
	CHECK_EQ(times_traced("expire", cancelled), 0);
	CHECK_EQ(times_traced("expire", due), 1);
	CHECK_GE(times_traced("cascade", far), 1);
	CHECK_EQ(times_traced("expire", far), 1);
}

GUEST_TEST(debugfs_and_tracepoints_follow_a_tables_entries)
{
	const uint32_t cancelled = 7001, far = 7002;
	long long flushes = counter("flushes"), expiries = counter("expiries");
	struct table *table = open_table(8000);

	WRITE(TRACING "trace", "\n");
	WRITE(TRACING "events/twheel/enable", "1");
	table_arm(table, cancelled, now() + HOUR);
	table_arm(table, far, now() + FAR);
	CHECK_EQ(counter("flushes") - flushes, 2);
	CHECK_EQ(counter("timers"), 2);
	table_cancel(table, cancelled);
	table_post(table, cancelled, TWHEEL_NEVER);
	CHECK_EQ(flush(table->fd, TWHEEL_NEVER), 0);
	CHECK_EQ(next_event(table->fd).key, far);
	WRITE(TRACING "events/twheel/enable", "0");
	CHECK_EQ(counter("expiries") - expiries, 1);
	CHECK_EQ(counter("timers"), 0);

	CHECK_EQ(times_traced("arm", cancelled), 1);
	CHECK_EQ(times_traced("cancel", cancelled), 1);
	CHECK_EQ(times_traced("expire", cancelled), 0);
	CHECK_EQ(times_traced("arm", far), 1);
	CHECK_EQ(times_traced("expire", far), 1);

	table_arm_range(table, 0, 1000, now() + HOUR);
	close_table(table);
	CHECK_EQ(counter("timers"), 0);
}
