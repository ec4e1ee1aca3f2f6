// SPDX-License-Identifier: MIT
/* When timers reach the program, and whether it is left in peace until then. */
#include <stdlib.h>

#include "bench.h"

#define SPREAD_US (10 * USEC_PER_SEC)
#define GRACE_US (2 * USEC_PER_SEC)

struct arrivals {
	int64_t *times; /* by id; 0 until it arrives */
	size_t doubled;
};

static void on_arrival(struct timers *timers, uint32_t id)
{
	struct arrivals *arrivals = timers->context;

	arrivals->doubled += arrivals->times[id] != 0;
	arrivals->times[id] = now_ns();
}

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

/* In microseconds, of times that are sorted. */
static double percentile(const int64_t *times, size_t count, size_t per_thousand)
{
	int64_t time = times[smaller(count * per_thousand / 1000, count - 1)];

	return time / 1e3;
}

static void report_lateness(const struct timers *timers, const struct request *requests,
			    size_t size)
{
	const struct arrivals *arrivals = timers->context;
	int64_t *late = arrivals->times;
	size_t count = 0, early = 0;

	for (size_t i = 0; i < size; i++) {
		int64_t arrived = arrivals->times[i], deadline = time_of(timers, &requests[i]);

		if (!arrived)
			continue;
		early += arrived < deadline;
		late[count++] = arrived - deadline;
	}
	if (!count)
		fail("no timer arrived");
	qsort(late, count, sizeof(*late), compare_times);
	report("p50", percentile(late, count, 500), "us");
	report("p99", percentile(late, count, 990), "us");
	report("max", percentile(late, count, 1000), "us");
	report("early", early, "count");
	report("lost", size - count, "count");
	report("doubled", arrivals->doubled, "count");
}

void run_lateness(const struct job *job)
{
	size_t size = job->size;
	struct arrivals arrivals = { .times = allocate(size + 1, sizeof(int64_t)) };
	struct request *requests = make_requests(size + 1, 0, SPREAD_US);
	struct timers *timers = open_timers(job, size + 1, 0);

	/* One more timer ends the run; whatever has not come by then is lost. */
	requests[size].delay_us = SPREAD_US + GRACE_US;
	avoid_huge_pages();
	timers->on_expiry = on_arrival;
	timers->context = &arrivals;
	timers->origin = choose_origin(job, size);
	job->peer->arm(timers, requests, size + 1);
	retry_if_past(timers->origin);
	while (!arrivals.times[size])
		job->peer->turn(timers, true);
	report_lateness(timers, requests, size);
}

/* The timers are 10 to 30 minutes away, but for one that ends the wait and is not counted. */
void run_quiet(const struct job *job)
{
	uint32_t wait_us = mode == MODE_ICOUNT ? 2 * MINUTE_US : 5 * USEC_PER_SEC;
	struct request *requests = make_requests(job->size + 1, 10 * MINUTE_US, 20 * MINUTE_US);
	struct timers *timers = open_timers(job, job->size + 1, 0);
	double minutes = (double)wait_us / MINUTE_US;
	long sleeps;

	requests[job->size].delay_us = wait_us;
	job->peer->arm(timers, requests, job->size + 1);
	sleeps = count_sleeps();
	while (!timers->expired)
		job->peer->turn(timers, true);
	report("wakeups", (count_sleeps() - sleeps - 1) / minutes, "per-minute");
	expect_expired(timers, 1);
}
