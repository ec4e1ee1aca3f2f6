// SPDX-License-Identifier: MIT
/* What one timer costs to arm, re-arm, cancel and expire, beside the module and by the real clock. */
#include "bench.h"

#define WARM_UP 256
#define SEARCH_SAMPLE 100
#define ROUNDS_PER_TIMEOUT 10
#define DUE_PER_MSEC 1000

/* Three passes over one set of timers. */
struct passes {
	struct timers *timers;
	struct request *requests[NR_STEPS];
	size_t counts[NR_STEPS];
	double costs[NR_STEPS]; /* per operation */
};

/* Delays are one to three times this. Only the emulator can skip the wait for them. */
static uint32_t least_delay_us(void)
{
	return mode == MODE_ICOUNT ? MINUTE_US : 1100 * USEC_PER_MSEC * patience;
}

static struct passes prepare(struct timers *timers, size_t size, uint32_t least_us)
{
	struct passes passes = { .timers = timers };

	for (int step = ARM; step < NR_STEPS; step++) {
		passes.counts[step] = size;
		passes.requests[step] = make_requests(size, least_us, 2 * least_us);
		if (step == ARM)
			continue;
		shuffle(passes.requests[step], size);
		if (timers->peer->searches)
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
}

/* Runs the code once on another queue, so that the first page faults and misses are paid. */
static void warm_up(const struct job *job)
{
	struct passes rehearsal = prepare(open_timers(job, WARM_UP, 0), WARM_UP, 20 * MINUTE_US);

	play(&rehearsal);
}

/* All that the CPU does until one more timer, with the last id, is delivered. */
static int64_t cost_of_waiting(struct timers *timers, uint32_t delay_us)
{
	struct request last = { timers->capacity - 1, delay_us };
	int64_t idle = idle_clock(), start = work_clock();

	timers->expired = 0;
	timers->peer->arm(timers, &last, 1);
	while (!timers->expired)
		timers->peer->turn(timers, true);
	expect_expired(timers, 1);
	return work_clock() - start - (idle_clock() - idle);
}

/* Waits out the cancelled timers' deadlines, and takes off what the same wait costs without any. */
static double cost_of_later_visits(const struct job *job, struct timers *timers)
{
	uint32_t wait_us = 3 * least_delay_us();
	int64_t cost;

	if (!job->peer->defers)
		return 0;
	cost = cost_of_waiting(timers, wait_us);
	cost -= cost_of_waiting(timers, wait_us);
	return cost > 0 ? (double)cost / job->size : 0;
}

void run_random(const struct job *job)
{
	uint32_t least_us = least_delay_us();
	struct passes passes = prepare(open_timers(job, job->size + 1, 0), job->size, least_us);
	const double *costs = passes.costs;
	int64_t first_due;
	double later;

	warm_up(job);
	first_due = now_ns() + least_us * TWHEEL_USEC;
	play(&passes);
	retry_if_past(first_due);
	later = cost_of_later_visits(job, passes.timers);
	report("arm", costs[ARM], NULL);
	report("rearm", costs[REARM], NULL);
	report("cancel", costs[CANCEL], NULL);
	report("later", later, NULL);
	report("total", costs[ARM] + costs[REARM] + costs[CANCEL] + later, NULL);
}

/* A batch at a time, so that the clock is read often enough for the deadlines to differ. */
static void in_batches(change_fn change, struct timers *timers, const struct request *requests)
{
	for (size_t done = 0; done < timers->capacity; done += timers->batch)
		change(timers, requests + done, smaller(timers->batch, timers->capacity - done));
}

/* Replaces every timer, oldest first, round after round for @duration. Returns a round's cost. */
static double churn(const struct job *job, uint32_t timeout_us, int64_t duration)
{
	struct request *requests = make_requests(job->size, timeout_us, 0);
	struct timers *timers = open_timers(job, job->size, timeout_us);
	int64_t start, end, cost;
	size_t rounds = 0;

	in_batches(job->peer->arm, timers, requests);
	end = now_ns() + duration;
	start = work_clock();
	do {
		in_batches(replace_each, timers, requests);
		job->peer->turn(timers, false);
		rounds++;
	} while (now_ns() < end && !timers->expired);
	cost = work_clock() - start;
	if (timers->expired)
		retry();
	job->peer->cancel(timers, requests, job->size);
	return (double)cost / rounds;
}

/* A timer lives for a tenth of its timeout. Deferred work is paid for by running past two. */
void run_churn(const struct job *job)
{
	int64_t least = mode == MODE_ICOUNT ? 0 : 20 * TWHEEL_MSEC;
	double round = churn(job, 30 * MINUTE_US, least);

	if (job->peer->defers) {
		int64_t timeout = (ROUNDS_PER_TIMEOUT * (int64_t)round + least / 4) * patience;

		round = churn(job, timeout / TWHEEL_USEC + 1, 2 * timeout + least);
	}
	report("replace", round / job->size, NULL);
}

/*
 * All that the CPU does from the end of arming to the last delivery, cascades included. The
 * deadlines are whole milliseconds, so that every peer can take many in one interrupt.
 */
static void measure_expiry(const struct job *job, size_t due_together)
{
	struct request *requests = make_requests(job->size, 0, 0);
	struct timers *timers = open_timers(job, job->size, 0);
	int64_t idle, start, elapsed;

	for (size_t i = 0; i < job->size; i++)
		requests[i].delay_us = i / due_together * USEC_PER_MSEC;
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

void run_expire(const struct job *job)
{
	measure_expiry(job, DUE_PER_MSEC);
}

void run_burst(const struct job *job)
{
	measure_expiry(job, job->size);
}
