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

/* In microseconds. With a @budget, the work is done in steps first, and those count too. */
static double longest_call(struct timers *timers, uint32_t spread_ns, size_t budget)
{
	int64_t now = arm_on_one_tick(timers, spread_ns), longest = 0;
	struct twheel_local *wheel = timers->state;
	bool prepared = !budget;

	for (timers->expired = 0; timers->expired < timers->capacity;) {
		int64_t start = work_clock(), cost;

		if (!prepared)
			prepared = twheel_local_prepare(wheel, now, budget);
		else if (twheel_local_pop(wheel, now))
			timers->expired++;
		else
			expect_expired(timers, timers->capacity);
		cost = work_clock() - start;
		longest = cost > longest ? cost : longest;
	}
	return longest / 1e3;
}

void run_pops(const struct job *job)
{
	struct timers *timers;

	simulate_clock();
	timers = open_timers(job, job->size, 0);
	report("pop-equal", longest_call(timers, 0, 0), "us");
	report("pop-random", longest_call(timers, TWHEEL_MSEC, 0), "us");
	report("step-equal", longest_call(timers, 0, job->batch), "us");
	report("step-random", longest_call(timers, TWHEEL_MSEC, job->batch), "us");
}
