// SPDX-License-Identifier: MIT
/* What the costliest legal calls do to a real-time task on the same CPU. */
#include <sched.h>
#include <stdio.h>

#include "../support/abuse.h"
#include "../support/guest.h"

/* Far above a slice of work, and far below what an unsliced million would take. */
#define STALL (5 * MSEC)

static int64_t worst_oversleep(int64_t duration)
{
	int64_t worst = 0;

	for (int64_t end = now() + duration; now() < end;) {
		int64_t wake = now() + MSEC + random_below(MSEC), late;

		sleep_until(wake);
		late = now() - wake;
		worst = late > worst ? late : worst;
	}
	return worst;
}

TEST(no_legal_load_stalls_the_cpu)
{
	const struct sched_param priority = { .sched_priority = 10 };

	require_icount();
	CHECK(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority));
	for (int i = 0; i < ABUSE_COUNT; i++) {
		pid_t pid = start_abuse(&abuses[i], abuses[i].timers);
		int64_t worst;

		WRITE(COUNTERS "reset", "0");
		worst = worst_oversleep(100 * MSEC + abuses[i].timers * 1500LL);
		printf("# %s: neighbour %lld us late, longest callback %lld us\n", abuses[i].name,
		       worst / USEC, counter("longest_ns") / USEC);
		CHECK_LE(worst, STALL);
		CHECK_LE(counter("longest_ns"), STALL / 10);
		kill_child(pid);
	}
}
