// SPDX-License-Identifier: MIT
/* What timers hold in the kernel and the process together, with what a caller must embed. */
#include "bench.h"

#define ONE_SURVIVOR_IN 1000
#define SETTLING_TIME (5 * TWHEEL_SEC)

/* Rises with the memory in use. Only its changes mean anything. */
static int64_t memory_level(void)
{
	return mode == MODE_NATIVE ? process_memory() : -free_memory();
}

void run_memory(const struct job *job)
{
	struct request *requests = make_requests(job->size, 10 * MINUTE_US, 20 * MINUTE_US);
	struct timers *timers;
	int64_t before;
	size_t unrelated;

	avoid_huge_pages();
	before = memory_level();
	timers = open_timers(job, job->size, 0);
	job->peer->arm(timers, requests, job->size);
	unrelated = timers->object_size - job->peer->embeds;
	report("total", (double)(memory_level() - before) / job->size - unrelated, "bytes");
}

/* The survivors are scattered. What the caller embeds is its own to free, so it is left out. */
void run_peak(const struct job *job)
{
	struct request *requests = make_requests(job->size, 10 * MINUTE_US, 20 * MINUTE_US);
	struct timers *timers;
	int64_t before, end;

	avoid_huge_pages();
	timers = open_timers(job, job->size, 0);
	before = memory_level();
	job->peer->arm(timers, requests, job->size);
	report("peak", (memory_level() - before) / 0x1p20, "MiB");
	shuffle(requests, job->size);
	job->peer->cancel(timers, requests, job->size - job->size / ONE_SURVIVOR_IN);
	for (end = now_ns() + SETTLING_TIME; now_ns() < end;) {
		job->peer->turn(timers, false);
		sleep_until(now_ns() + 100 * TWHEEL_MSEC);
	}
	report("after", (memory_level() - before) / 0x1p20, "MiB");
}
