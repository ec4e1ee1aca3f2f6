// SPDX-License-Identifier: MIT
/* The longest that a local wheel keeps its caller, when all its timers are due on one tick. */
#include "bench.h"

/* Arms them a minute ahead and in random order of address. Returns the end of their tick. */
static int64_t arm_on_one_tick(struct timers *timers, uint32_t spread_ns)
{
	struct request *order = make_requests(timers->capacity, 0, 0);
	int64_t tick = now_ns() + 60 * TWHEEL_SEC;

	shuffle(order, timers->capacity);
	for (size_t i = 0; i < timers->capacity; i++)
		twheel_local_arm(timers->state, use_object(timers, order[i].id),
				 tick - random_below(spread_ns));
	return advance_clock(tick - now_ns());
}

/* Calls @step until it returns true. Returns the longest call, in microseconds. */
static double longest(bool (*step)(struct timers *, int64_t), struct timers *timers, int64_t now)
{
	int64_t most = 0;

	for (bool done = false; !done;) {
		int64_t start = work_clock(), cost;

		done = step(timers, now);
		cost = work_clock() - start;
		most = cost > most ? cost : most;
	}
	return most / 1e3;
}

static bool pop(struct timers *timers, int64_t now)
{
	if (!twheel_local_pop(timers->state, now))
		return true;
	timers->expired++;
	return false;
}

static bool prepare(struct timers *timers, int64_t now)
{
	return twheel_local_prepare(timers->state, now, timers->batch);
}

static void measure(struct timers *timers, uint32_t spread_ns, const char *pops, const char *steps)
{
	timers->expired = 0;
	report(pops, longest(pop, timers, arm_on_one_tick(timers, spread_ns)), "us");
	report(steps, longest(prepare, timers, arm_on_one_tick(timers, spread_ns)), "us");
	timers->peer->turn(timers, false);
	expect_expired(timers, 2 * timers->capacity);
}

void run_pops(const struct job *job)
{
	struct timers *timers;

	simulate_clock();
	timers = open_timers(job, job->size, 0);
	measure(timers, 0, "pop-equal", "step-equal");
	measure(timers, TWHEEL_MSEC, "pop-random", "step-random");
}
