// SPDX-License-Identifier: MIT
/* Which peers run which workloads, at which sizes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define MAX_JOBS 4096
#define MIN_SIZE 100
#define MAX_SIZE 100000000

static const struct peer *const peers[] = {
	&peer_table,	      &peer_sched,   &peer_sched_after,	 &peer_keyed,	    &peer_cell,
	&peer_fine,	      &peer_timerfd, &peer_timerfd_pool, &peer_posix,	    &peer_uring,
	&peer_libuv,	      &peer_libev,   &peer_libev_lazy,	 &peer_libev_mutex, &peer_libevent,
	&peer_libevent_locks, &peer_local,   &peer_timeout_c,
};

static const struct workload workloads[] = {
	{ "random", run_random, run_native_random,
	  "arm, re-arm, cancel: random delays, in random order" },
	{ "threads", run_threads, NULL, "the same, by two threads on one queue" },
	{ "churn", run_churn, run_native_churn, "cancel the oldest and arm a new one, sustained" },
	{ "expire", run_expire, run_native_expire,
	  "expire and deliver, 1,000 timers each millisecond" },
	{ "burst", run_burst, run_native_burst, "expire and deliver, all due at one instant" },
	{ "due_in", run_due_in, NULL, "ask how long the loop may sleep, after a re-arm" },
	{ "overdue", run_overdue, NULL, "arm 50 deadlines that have passed" },
	{ "empty", run_empty, NULL, "a turn of the loop in which nothing is due" },
	{ "wakeup", run_wakeup, NULL, "arm one timer, sleep and deliver it" },
	{ "idle", run_idle, NULL, "idle timeouts, refreshed 100 times per timeout" },
	{ "rpc", run_rpc, NULL, "request timeouts, 99% of them cancelled" },
	{ "heartbeats", run_heartbeats, NULL, "eight processes renew leases that a ninth watches" },
	{ "lateness", run_lateness, NULL, "timers spread over 10 s" },
	{ "quiet", run_quiet, NULL, "wake-ups while nothing is due" },
	/* After lateness: the kernel goes on tidying its free lists long after a large job. */
	{ "memory", run_memory, NULL, "bytes per timer" },
	{ "peak", run_peak, NULL, "memory kept when one timer in a thousand is left" },
	{ "pops", run_pops, NULL, "a local wheel's longest call, with all timers on one tick" },
	{ "growth", run_growth, NULL, "the slowest call while a queue grows" },
	{ "neighbour", run_neighbour, NULL, "a lone timer's lateness beside a large queue" },
};

#define MODULE (1U << MODE_ICOUNT | 1U << MODE_WALL)
#define NATIVE (1U << MODE_NATIVE)
#define FULL (1U << 3)

#define TWHEEL "twheel-local,twheel-table,twheel-sched,twheel-keyed,"
#define LOOPS "libev,libevent,libuv"
#define OTHERS LOOPS ",timerfd,posix,io_uring"

static const struct row {
	unsigned int when;
	const char *workloads, *peers, *sizes, *batches;
} plan[] = {
	{ MODULE, "random,churn,expire,burst,memory", TWHEEL OTHERS, "1e5", "256" },
	{ MODULE, "random,churn", "twheel-sched-after", "1e5", "256" },
	{ MODULE, "random,churn,expire,burst", "twheel-keyed", "1e5", "1" },
	{ MODULE, "random,expire", "twheel-table,twheel-keyed,libev", "1e6", "256" },
	{ MODULE, "due_in", "twheel-table,twheel-keyed", "1e3,1e5", "256" },
	{ MODULE | NATIVE, "overdue,empty", TWHEEL "libev", "1e3", "256" },
	{ MODULE, "wakeup", "twheel-table,twheel-keyed,libev,timerfd", "1e3", "256" },
	{ MODULE, "idle", TWHEEL "twheel-cell,libev-lazy," OTHERS, "1e4", "256" },
	{ MODULE, "rpc", TWHEEL "timerfd-pool," OTHERS, "2e4", "256" },
	{ MODULE, "heartbeats", "twheel-table,twheel-keyed,twheel-cell,libev,libev-lazy,timerfd",
	  "1e3", "256" },
	{ MODULE, "lateness,quiet", "twheel-table,twheel-keyed,twheel-fine," OTHERS, "1e4", "256" },
	{ MODULE, "peak", "twheel-table,twheel-sched,twheel-keyed,libev", "1e6", "256" },
	{ MODULE, "neighbour", "twheel-table,twheel-keyed,twheel-cell", "1e6", "256" },
	{ MODULE, "growth", "twheel-table,twheel-sched,twheel-keyed,libev", "4e6", "256" },
	{ MODULE | FULL, "random,churn,expire,burst,memory", TWHEEL LOOPS, "1e4,1e6", "256" },
	{ MODULE | FULL, "random,expire,neighbour", "twheel-table,twheel-keyed", "1e7", "256" },

	{ NATIVE, "random,churn,expire", TWHEEL "libev,libev-mutex,timeout.c,libevent,libuv",
	  "1e3,1e5,1e6", "256" },
	{ NATIVE, "pops", "twheel-local", "1e6", "256" },
	{ NATIVE, "threads", "twheel-table,twheel-sched,twheel-keyed,libev-mutex,libevent-locks",
	  "1e5", "256" },
	{ NATIVE | FULL, "random,churn,expire", TWHEEL "libev,libev-mutex,timeout.c", "1e4,1e7",
	  "256" },
	{ NATIVE | FULL, "burst,memory", TWHEEL "timeout.c," LOOPS, "1e6", "256" },
	{ NATIVE | FULL, "rpc", TWHEEL LOOPS, "1e6", "256" },
	{ NATIVE | FULL, "idle,lateness,quiet", TWHEEL LOOPS, "1e4", "256" },
};

static struct job jobs[MAX_JOBS];
static size_t nr_jobs;

/* Copies the next word of a comma-separated list, and moves *@list past it. */
static bool next_word(const char **list, char word[static 64])
{
	size_t length;

	if (!*list)
		return false;
	length = strcspn(*list, ",");
	snprintf(word, 64, "%.*s", (int)length, *list);
	*list = (*list)[length] ? *list + length + 1 : NULL;
	return true;
}

/* No list at all lets everything through. */
static bool allows(const char *list, const char *name)
{
	char word[64];

	if (!list)
		return true;
	while (next_word(&list, word))
		if (!strcmp(word, name))
			return true;
	return false;
}

size_t parse_count(const char *text, size_t most)
{
	char *end;
	double value = strtod(text, &end);

	if (*end || !(value >= 1 && value <= most) || value != (size_t)value)
		bad_usage("'%s' is not a whole number from 1 to %zu", text, most);
	return value;
}

static const struct workload *find_workload(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!strcmp(workloads[i].name, name))
			return &workloads[i];
	bad_usage("there is no workload '%s'; see --help", name);
}

static const struct peer *find_peer(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		if (!strcmp(peers[i]->name, name))
			return peers[i];
	bad_usage("there is no peer '%s'; see --help", name);
}

static void add_job(const struct job *job)
{
	if (job->size < MIN_SIZE)
		bad_usage("a size must be at least %d", MIN_SIZE);
	for (size_t i = 0; i < nr_jobs; i++)
		if (!memcmp(&jobs[i], job, sizeof(*job)))
			return;
	if (nr_jobs == MAX_JOBS)
		bad_usage("that makes more than %d jobs", MAX_JOBS);
	jobs[nr_jobs++] = *job;
}

static void add_row(const struct selection *selection, const struct row *row, struct job job)
{
	char size[64], batch[64], peer[64];

	for (const char *sizes = selection->sizes ?: row->sizes; next_word(&sizes, size);) {
		job.size = parse_count(size, MAX_SIZE);
		for (const char *list = selection->batches ?: row->batches;
		     next_word(&list, batch);) {
			job.batch = parse_count(batch, MAX_BATCH);
			for (const char *names = row->peers; next_word(&names, peer);) {
				job.peer = find_peer(peer);
				if (job.peer->open && allows(selection->peers, peer))
					add_job(&job);
			}
		}
	}
}

static bool add_rows(const struct selection *selection, const struct workload *workload, bool full)
{
	size_t before = nr_jobs;

	for (const struct row *row = plan; row < plan + ARRAY_SIZE(plan); row++)
		if (row->when & 1U << mode && (full || !(row->when & FULL)) &&
		    allows(row->workloads, workload->name))
			add_row(selection, row, (struct job){ .workload = workload });
	return nr_jobs > before;
}

size_t plan_jobs(const struct selection *selection, const struct job **result)
{
	char word[64];

	for (const char *list = selection->workloads; next_word(&list, word);)
		find_workload(word);
	for (const char *list = selection->peers; next_word(&list, word);)
		find_peer(word);
	for (const struct workload *each = workloads; each < workloads + ARRAY_SIZE(workloads);
	     each++) {
		/* One that is asked for by name runs even if only the long plan has it. */
		if (allows(selection->workloads, each->name) &&
		    !add_rows(selection, each, selection->full) && selection->workloads)
			add_rows(selection, each, true);
	}
	if (!nr_jobs)
		bad_usage("none of those peers runs those workloads; see --list --full");
	*result = jobs;
	return nr_jobs;
}

void plan_describe(void)
{
	puts("\nWorkloads:");
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		printf("  %-14s%s\n", workloads[i].name, workloads[i].summary);
	puts("\nPeers:");
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		printf("  %s\n", peers[i]->name);
}
