// SPDX-License-Identifier: MIT
/* What an event loop pays for each turn, however few timers it changes. */
#include "bench.h"

#define SAMPLES 200
#define OVERDUE_RUN 50
#define EMPTY_TURNS 10000
#define WAKEUP_DELAY_US (20 * USEC_PER_MSEC)

/* Timers that are 1 to 3 minutes away, and that the wheel has had time to take in. */
static struct timers *open_with_pending(const struct job *job, size_t spare_ids)
{
	struct timers *timers = open_timers(job, job->size + spare_ids, 0);

	job->peer->arm(timers, make_requests(job->size, MINUTE_US, 2 * MINUTE_US), job->size);
	sleep_until(now_ns() + 20 * TWHEEL_MSEC);
	job->peer->turn(timers, false);
	return timers;
}

/* Each question follows a re-arm, as the manual advises. */
void run_due_in(const struct job *job)
{
	struct timers *timers = open_with_pending(job, 0);
	int64_t sum = 0, most = 0;

	for (int i = 0; i < SAMPLES; i++) {
		struct request one = { random_below(job->size),
				       MINUTE_US + random_below(MINUTE_US) };
		int64_t start, cost;

		job->peer->rearm(timers, &one, 1);
		start = work_clock();
		LIBRARY(job->peer->due_in(timers));
		cost = time_since(start);
		sum += cost;
		most = cost > most ? cost : most;
	}
	report("call", (double)sum / SAMPLES, NULL);
	report("slowest", most, NULL);
}

/* A loop that has fallen behind arms a run of deadlines that have passed already. */
void run_overdue(const struct job *job)
{
	struct request *requests = make_requests(OVERDUE_RUN, 0, USEC_PER_MSEC);
	struct timers *timers = open_with_pending(job, OVERDUE_RUN);
	int64_t sum = 0;

	for (size_t i = 0; i < OVERDUE_RUN; i++)
		requests[i].id += job->size;
	for (int i = 0; i < SAMPLES; i++) {
		timers->origin = now_ns() - 10 * TWHEEL_MSEC;
		timers->expired = 0;
		sum += timed(job->peer->arm, timers, requests, OVERDUE_RUN);
		while (timers->expired < OVERDUE_RUN)
			job->peer->turn(timers, true);
		expect_expired(timers, OVERDUE_RUN);
	}
	report("arm", (double)sum / SAMPLES / OVERDUE_RUN, NULL);
}

void run_empty(const struct job *job)
{
	struct timers *timers = open_with_pending(job, 0);
	int64_t start = work_clock();

	for (int i = 0; i < EMPTY_TURNS; i++)
		job->peer->turn(timers, false);
	report("turn", (double)time_since(start) / EMPTY_TURNS, NULL);
	expect_expired(timers, 0);
}

/* One timer at a time is armed, slept for and delivered. The size is how often. */
void run_wakeup(const struct job *job)
{
	struct timers *timers = open_timers(job, 1, 0);
	struct request one = { 0, WAKEUP_DELAY_US };
	int64_t idle, start;

	job->peer->arm(timers, &one, 1);
	idle = idle_clock();
	start = work_clock();
	for (size_t i = 0; i < job->size; i++) {
		job->peer->rearm(timers, &one, 1);
		while (timers->expired == i)
			job->peer->turn(timers, true);
	}
	report_busy("wakeup", work_clock() - start, idle, job->size);
	expect_expired(timers, job->size);
}
