// SPDX-License-Identifier: MIT
/*
 * A simulated clock for every library in this process. With it, a workload covers minutes of
 * deadlines without sleeping, and does the same work however busy the machine is.
 */
#include <dlfcn.h>

#include "bench.h"

/* Keeps a timerfd that a peer sets by the simulated clock from firing in real time. */
#define HEAD_START (86400 * TWHEEL_SEC)

static int (*real_clock_gettime)(clockid_t clock, struct timespec *time);
static int64_t simulated_ns; /* 0 while the clock is real */

/* Takes the place of the C library's. It always reads the real clock, so that peers pay for it. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result;

	if (!real_clock_gettime)
		real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	if (!simulated_ns || clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_MONOTONIC_RAW)
		return real_clock_gettime(clock, time);
	result = real_clock_gettime(clock, time);
	*time = to_timespec(simulated_ns);
	return result;
}

void simulate_clock(void)
{
	simulated_ns = now_ns() / TWHEEL_SEC * TWHEEL_SEC + HEAD_START;
}

int64_t advance_clock(int64_t by_ns)
{
	simulated_ns += by_ns;
	return simulated_ns;
}
