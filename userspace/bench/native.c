// SPDX-License-Identifier: MIT
/*
 * What one timer costs on a real CPU. Each workload plays rounds on one set of timers, by the
 * simulated clock. The first round is not counted, so that all memory has been touched.
 */
#include <pthread.h>

#include "bench.h"

/* Small sizes play more rounds, until they have handled this many timers. */
#define LEAST_TIMERS 200000
#define TIMERS_PER_MSEC 1000
#define ROUNDS_PER_TIMEOUT 10
#define MAX_EMPTY_TURNS 100000
#define THREADS 2

static void *do_nothing(void *argument)
{
	return NULL;
}

static struct timers *open_simulated(const struct job *job, size_t capacity, uint32_t common_us)
{
	pthread_t thread;

	/* Until a process has had a second thread, glibc's mutexes skip their atomic operations. */
	LIBRARY(-pthread_create(&thread, NULL, do_nothing, NULL));
	pthread_join(thread, NULL);
	simulate_clock();
	return open_timers(job, capacity, common_us);
}

static size_t count_rounds(const struct job *job)
{
	return (LEAST_TIMERS + job->size - 1) / job->size;
}

static void turn_until(struct timers *timers, size_t expired)
{
	for (size_t empty = 0; timers->expired < expired;) {
		size_t before = timers->expired;

		timers->peer->turn(timers, false);
		if (timers->expired == before && ++empty == MAX_EMPTY_TURNS)
			expect_expired(timers, expired);
	}
}

/* The time to deliver one more timer, which is due after all the cancelled ones would have been. */
static int64_t wait_out(struct timers *timers)
{
	struct request last = { timers->capacity - 1, 3 * MINUTE_US };
	int64_t start = work_clock();

	timers->peer->arm(timers, &last, 1);
	advance_clock(last.delay_us * TWHEEL_USEC + TWHEEL_SEC);
	turn_until(timers, 1);
	expect_expired(timers, 1);
	timers->expired = 0;
	return time_since(start);
}

/* What a peer still spends on timers after they have been cancelled. */
static int64_t later_visits(struct timers *timers)
{
	int64_t cost = wait_out(timers);

	cost -= wait_out(timers);
	return timers->peer->defers && cost > 0 ? cost : 0;
}

/* New delays and a new order for each pass, or the CPU would learn the branches by heart. */
static void draw_requests(struct request *requests, uint32_t first, size_t count, int step)
{
	for (size_t i = 0; i < count; i++)
		requests[i] = (struct request){ first + i,
						MINUTE_US + random_below(2 * MINUTE_US) };
	if (step != ARM)
		shuffle(requests, count);
}

void run_native_random(const struct job *job)
{
	static const char *const names[NR_STEPS] = { "arm", "rearm", "cancel" };
	const change_fn changes[NR_STEPS] = { job->peer->arm, job->peer->rearm, job->peer->cancel };
	struct timers *timers = open_simulated(job, job->size + 1, 0);
	struct request *requests = make_requests(job->size, 0, 0);
	size_t rounds = count_rounds(job);
	double costs[NR_STEPS] = { 0 }, later = 0;

	for (size_t round = 0; round <= rounds; round++) {
		double weight = round ? 1.0 / rounds / job->size : 0;

		for (int step = ARM; step < NR_STEPS; step++) {
			int64_t start;

			draw_requests(requests, 0, job->size, step);
			start = work_clock();
			changes[step](timers, requests, job->size);
			/* A peer may put off some of the work until the loop's next turn. */
			advance_clock(TWHEEL_MSEC);
			job->peer->turn(timers, false);
			costs[step] += time_since(start) * weight;
		}
		later += later_visits(timers) * weight;
	}
	for (int step = ARM; step < NR_STEPS; step++)
		report(names[step], costs[step], NULL);
	report("later", later, NULL);
	report("total", costs[ARM] + costs[REARM] + costs[CANCEL] + later, NULL);
}

struct worker {
	struct timers *timers;
	struct request *requests[NR_STEPS];
	size_t count;
	pthread_t thread;
	int cpu, *nr_ready;
	int64_t start, end;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	const struct peer *peer = worker->timers->peer;

	pin_to_cpu(worker->cpu);
	/* Spins, since a thread that had to be woken would let the other run alone. */
	__atomic_add_fetch(worker->nr_ready, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(worker->nr_ready, __ATOMIC_RELAXED) < THREADS)
		;
	worker->start = read_clock(CLOCK_MONOTONIC_RAW);
	peer->arm(worker->timers, worker->requests[ARM], worker->count);
	peer->rearm(worker->timers, worker->requests[REARM], worker->count);
	peer->cancel(worker->timers, worker->requests[CANCEL], worker->count);
	worker->end = read_clock(CLOCK_MONOTONIC_RAW);
	return NULL;
}

/* Each thread has a share of the timers. Returns the real time from first start to last end. */
static int64_t play_in_threads(struct timers *timers, size_t share)
{
	int64_t start = INT64_MAX, end = 0;
	struct worker workers[THREADS];
	int nr_ready = 0;

	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ timers, .count = share, .cpu = i,
					      .nr_ready = &nr_ready };
		for (int step = ARM; step < NR_STEPS; step++) {
			workers[i].requests[step] = make_requests(share, 0, 0);
			draw_requests(workers[i].requests[step], i * share, share, step);
		}
	}
	for (int i = THREADS; i--;)
		LIBRARY(-pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	for (int i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		start = workers[i].start < start ? workers[i].start : start;
		end = workers[i].end > end ? workers[i].end : end;
	}
	return end - start + later_visits(timers);
}

void run_threads(const struct job *job)
{
	struct timers *timers = open_simulated(job, job->size + 1, 0);

	if (count_cpus() < THREADS)
		fail("this needs %d CPUs", THREADS);
	play_in_threads(timers, job->size / THREADS);
	report("total", (double)play_in_threads(timers, job->size / THREADS) / job->size, NULL);
}

/* Timers that are armed in one batch share a reading of the clock, and so their deadline. */
static void pass_over(change_fn change, struct timers *timers, const struct request *requests,
		      size_t rounds)
{
	while (rounds--) {
		for (size_t done = 0; done < timers->capacity; done += timers->batch) {
			size_t count = smaller(timers->batch, timers->capacity - done);
			int64_t step = count * TWHEEL_MSEC / TIMERS_PER_MSEC;

			change(timers, requests + done, count);
			if (advance_clock(step) % TWHEEL_MSEC < step)
				timers->peer->turn(timers, false);
		}
	}
}

/* A timer lives for a tenth of its timeout. Work that a peer defers recurs once in each timeout. */
void run_native_churn(const struct job *job)
{
	uint32_t timeout_us = ROUNDS_PER_TIMEOUT * job->size * USEC_PER_MSEC / TIMERS_PER_MSEC;
	struct timers *timers = open_simulated(job, job->size, timeout_us);
	struct request *requests = make_requests(job->size, timeout_us, 0);
	size_t period = job->peer->defers ? ROUNDS_PER_TIMEOUT : 1;
	size_t rounds = (count_rounds(job) + period - 1) / period * period;
	int64_t start;

	pass_over(job->peer->arm, timers, requests, 1);
	pass_over(replace_each, timers, requests, period);
	start = work_clock();
	pass_over(replace_each, timers, requests, rounds);
	report("replace", (double)time_since(start) / rounds / job->size, NULL);
	expect_expired(timers, 0);
}

/* The time from the end of arming to the last delivery. The loop turns on each millisecond. */
static int64_t expire_once(struct timers *timers, struct request *requests, uint32_t gap_us)
{
	size_t size = timers->capacity, due = 0;
	int64_t start;

	for (size_t i = 0; i < size; i++)
		requests[i].delay_us = i * gap_us;
	shuffle(requests, size);
	for (size_t i = 0; i < size; i++)
		requests[i].id = i;
	timers->expired = 0;
	timers->origin = now_ns() + 100 * TWHEEL_MSEC;
	timers->peer->arm(timers, requests, size);
	start = work_clock();
	advance_clock(TWHEEL_MSEC);
	timers->peer->turn(timers, false);
	expect_expired(timers, 0);
	advance_clock(timers->origin - now_ns());
	while (due < size) {
		due = gap_us ? smaller(due + USEC_PER_MSEC / gap_us, size) : size;
		advance_clock(TWHEEL_MSEC);
		turn_until(timers, due);
	}
	expect_expired(timers, size);
	return time_since(start);
}

static void measure_expiry(const struct job *job, uint32_t gap_us)
{
	struct timers *timers = open_simulated(job, job->size, 0);
	struct request *requests = make_requests(job->size, 0, 0);
	size_t rounds = count_rounds(job);
	int64_t cost = 0;

	expire_once(timers, requests, gap_us);
	for (size_t i = 0; i < rounds; i++)
		cost += expire_once(timers, requests, gap_us);
	report("expire", (double)cost / rounds / job->size, NULL);
}

void run_native_expire(const struct job *job)
{
	measure_expiry(job, USEC_PER_MSEC / TIMERS_PER_MSEC);
}

void run_native_burst(const struct job *job)
{
	measure_expiry(job, 0);
}
