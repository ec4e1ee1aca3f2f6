// SPDX-License-Identifier: MIT
/*
 * The random tester, on whichever back end $TWHEEL_BACKEND names. A round opens fresh queues, lets
 * workers loose on them, and audits what is left. $TWHEEL_SEED fixes each worker's choices, though
 * not how they interleave. $TWHEEL_SOAK_SECONDS makes it run for that long.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker.h"

#define QUICK_ROUNDS 8
#define MAX_PROCESSES 3
#define MAX_THREADS 3
#define OPERATIONS_PER_ROUND 40000

static struct model *models[QUEUES];
static struct entries *entries;
static int processes, threads, keys_each;
static bool has_a_peak;

static void run_process(int process)
{
	struct worker workers[MAX_THREADS];
	struct task *tasks[MAX_THREADS];
	int count = threads;

	for (int i = 0; i < count; i++) {
		workers[i] = (struct worker){
			.models = models,
			.entries = entries,
			.first_key = CONTESTED_KEYS + (process * threads + i) * keys_each,
			.keys = keys_each,
			.operations = OPERATIONS_PER_ROUND / processes / threads,
			.cancel_percent = 20,
			.has_a_peak = has_a_peak,
		};
		tasks[i] = start_task(run_worker, -1, &workers[i]);
	}
	for (int i = 0; i < count; i++)
		finish_task(tasks[i]);
}

/* A child that fails may hold a model's lock, so wait for whichever ends first. */
static void run_processes(void)
{
	for (int i = 0; i < processes; i++)
		start_child(run_process, i);
	for (int i = 0; i < processes; i++) {
		int status;

		CHECK(wait(&status) > 0);
		CHECK_EQ(status, 0);
	}
}

/* Returns how many timers it armed. */
static long run_round(int round)
{
	static const int key_counts[] = { 2, 1800, 30, 400 };
	long armings = 0;
	bool shareable;

	test_seed(round);
	for (int i = 0; i < QUEUES; i++)
		models[i] = model_new();
	entries = entries_new();
	shareable = twheel_get_backend(models[0]->queue) == TWHEEL_BACKEND_KERNEL;
	processes = shareable ? 1 + round % MAX_PROCESSES : 1;
	threads = 1 + random_below(MAX_THREADS);
	keys_each = key_counts[round % ARRAY_SIZE(key_counts)];
	has_a_peak = round % QUICK_ROUNDS == 5;
	if (shareable)
		run_processes();
	else
		run_process(0);
	entries_audit(entries, CONTESTED_KEYS + processes * threads * keys_each);
	entries_free(entries);
	for (int i = 0; i < QUEUES; i++) {
		model_audit(models[i], CONTESTED_KEYS + processes * threads * keys_each);
		armings += models[i]->armings_used;
		model_free(models[i]);
	}
	return armings;
}

TEST_TIMEOUT(random_calls_agree_with_the_model, 0)
{
	const char *soak = getenv("TWHEEL_SOAK_SECONDS");
	int64_t start = now(), end = start + (soak ? strtol(soak, NULL, 10) * SEC : 0);
	long armings = 0;
	int round = 0;

	for (int64_t report = start + MINUTE; round < QUICK_ROUNDS || now() < end; round++) {
		alarm(3 * PATIENCE / SEC);
		armings += run_round(round);
		if (now() < report)
			continue;
		printf("# %lld s: %d rounds\n", (now() - start) / SEC, round + 1);
		report += MINUTE;
	}
	printf("# %d rounds, %ld armings\n", round, armings);
}
