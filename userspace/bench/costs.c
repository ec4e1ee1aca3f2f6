// SPDX-License-Identifier: MIT
/* What one timer costs: to arm, re-arm, cancel and expire, and to hold. */
#include <pthread.h>

#include "bench.h"

#define WARM_UP 256
#define SEARCH_SAMPLE 100
#define DUE_PER_MSEC 1000

enum {
	ARM,
	REARM,
	CANCEL,
	NR_STEPS
};

/* Three passes over one set of timers. */
struct passes {
	struct timers *timers;
	struct request *requests[NR_STEPS];
	size_t counts[NR_STEPS];
	double costs[NR_STEPS]; /* per operation */
};

static struct passes prepare(const struct job *job, size_t size, bool at_random)
{
	struct passes passes = { .timers = open_timers(job, size, at_random ? 0 : 30 * MINUTE_US) };

	for (int step = ARM; step < NR_STEPS; step++) {
		passes.counts[step] = size;
		passes.requests[step] = at_random ? make_requests(size, 10 * MINUTE_US,
								  20 * MINUTE_US) :
						    make_requests(size, 30 * MINUTE_US, 0);
		if (!at_random || step == ARM)
			continue;
		shuffle(passes.requests[step], size);
		if (job->peer->searches)
			passes.counts[step] = smaller(size, SEARCH_SAMPLE);
	}
	return passes;
}

static void play(struct passes *passes)
{
	const struct peer *peer = passes->timers->peer;
	const change_fn changes[NR_STEPS] = { peer->arm, peer->rearm, peer->cancel };

	for (int step = ARM; step < NR_STEPS; step++)
		passes->costs[step] = (double)timed(changes[step], passes->timers,
						    passes->requests[step], passes->counts[step]) /
				      passes->counts[step];
	expect_expired(passes->timers, 0);
}

/* Runs the code once on another queue, so that the first page faults and misses are paid. */
static struct passes warm_up_and_prepare(const struct job *job, bool at_random)
{
	struct passes rehearsal = prepare(job, WARM_UP, at_random);

	play(&rehearsal);
	return prepare(job, job->size, at_random);
}

static void run_passes(const struct job *job, bool at_random)
{
	struct passes passes = warm_up_and_prepare(job, at_random);

	play(&passes);
	report("arm", passes.costs[ARM], NULL);
	report("rearm", passes.costs[REARM], NULL);
	report("cancel", passes.costs[CANCEL], NULL);
	report("total", passes.costs[ARM] + passes.costs[REARM] + passes.costs[CANCEL], NULL);
}

void run_random(const struct job *job)
{
	run_passes(job, true);
}

void run_fifo(const struct job *job)
{
	run_passes(job, false);
}

/*
 * All that the CPU does from the end of arming to the last delivery, cascades included. The
 * deadlines are whole milliseconds, so that every peer can take many in one interrupt.
 */
void run_expire(const struct job *job)
{
	struct request *requests = make_requests(job->size, 0, 0);
	struct timers *timers = open_timers(job, job->size, 0);
	int64_t idle, start, elapsed;

	for (size_t i = 0; i < job->size; i++)
		requests[i].delay_us = i / DUE_PER_MSEC * USEC_PER_MSEC;
	shuffle(requests, job->size);
	for (size_t i = 0; i < job->size; i++)
		requests[i].id = i;
	timers->origin = choose_origin(job, job->size);
	idle = idle_clock();
	job->peer->arm(timers, requests, job->size);
	retry_if_past(timers->origin);
	start = work_clock();
	while (timers->expired < job->size)
		job->peer->turn(timers, true);
	elapsed = work_clock() - start;
	expect_expired(timers, job->size);
	report_busy("expire", elapsed, idle, job->size);
}

struct worker {
	const struct job *job;
	pthread_barrier_t *ready;
	pthread_t thread;
	int cpu;
	int64_t start, end;
	size_t operations;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct passes passes;

	pin_to_cpu(worker->cpu);
	passes = warm_up_and_prepare(worker->job, true);
	pthread_barrier_wait(worker->ready);
	worker->start = now_ns();
	play(&passes);
	worker->end = now_ns();
	worker->operations = passes.counts[ARM] + passes.counts[REARM] + passes.counts[CANCEL];
	return NULL;
}

/* Thousands of operations a second, from the first thread's start to the last one's end. */
static double rate_on(const struct job *job, int cpus)
{
	struct worker *workers = allocate(cpus, sizeof(*workers));
	int64_t start = INT64_MAX, end = 0;
	pthread_barrier_t ready;
	size_t operations = 0;

	pthread_barrier_init(&ready, NULL, cpus);
	for (int i = 0; i < cpus; i++) {
		workers[i] = (struct worker){ .job = job, .ready = &ready, .cpu = i };
		LIBRARY(-pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	for (int i = 0; i < cpus; i++) {
		pthread_join(workers[i].thread, NULL);
		start = workers[i].start < start ? workers[i].start : start;
		end = workers[i].end > end ? workers[i].end : end;
		operations += workers[i].operations;
	}
	return operations * 1e6 / (end - start);
}

void run_threads(const struct job *job)
{
	report("one-cpu", rate_on(job, 1), "thousand/s");
	report("all-cpus", rate_on(job, count_cpus()), "thousand/s");
}

/* The process's part includes what a caller must embed for each timer. */
void run_memory(const struct job *job)
{
	struct request *requests = make_requests(job->size, 10 * MINUTE_US, 20 * MINUTE_US);
	int64_t process, machine;

	avoid_huge_pages();
	process = process_memory();
	machine = free_memory();
	job->peer->arm(open_timers(job, job->size, 0), requests, job->size);
	machine -= free_memory();
	process = process_memory() - process;
	report("process", (double)process / job->size, "bytes");
	if (mode != MODE_NATIVE)
		report("kernel", machine > process ? (double)(machine - process) / job->size : 0,
		       "bytes");
}
