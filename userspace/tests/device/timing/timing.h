/* SPDX-License-Identifier: MIT */
/* Tests that bound lateness, which is repeatable only under scripts/vm --icount. */
#ifndef TWHEEL_TESTS_TIMING_H
#define TWHEEL_TESTS_TIMING_H

#include "../support/guest.h"
#include "../support/ledger.h"

#define TICK MSEC

/* Less than a tick, so that a timer in the wrong slot is late. */
#define ON_TIME (TICK - 1)

/* The next event must be for @key, and on time for the first tick at or after @deadline_ns. */
static inline void expect_on_time(int fd, uint64_t key, int64_t deadline_ns)
{
	struct twheel_event event;
	int64_t late;

	CHECK(readable(fd, TWHEEL_NEVER));
	CHECK_EQ(read_events(fd, &event, 1), 1);
	late = now_on(event.clock) - round_up(deadline_ns, TICK);
	CHECK_EQ(event.key, key);
	CHECK_EQ(event.deadline_ns, deadline_ns);
	CHECK_EQ(event.overruns, 0);
	CHECK_GE(late, 0);
	CHECK_LE(late, ON_TIME);
}

/*
 * At each of @positions ticks, arms timers one tick under, at and over each of four whole laps
 * and each power of two up to 2^@bits ticks, which takes in every level's boundary.
 */
static inline void check_boundaries(int slots, int positions, int bits)
{
	struct ledger *ledger = new_ledger(open_queue(), positions * 3 * (bits + 5));
	int64_t tick = round_up(now(), TICK);

	/* An odd step reaches every position, and leaves slow kernels time to arm. */
	for (int position = 0; position < positions; position++, tick += 7 * TICK) {
		for (int64_t left; (left = tick - now()) > 0;)
			ledger_read(ledger, left);
		for (int distance = 0; distance < bits + 5; distance++) {
			int64_t ticks = distance <= bits ? 1LL << distance :
							   (distance - bits) * slots;

			for (int off = -1; off <= 1; off++)
				if (ticks + off > 2)
					ledger_add(ledger, CLOCK_MONOTONIC,
						   tick + (ticks + off) * TICK);
		}
		ledger_flush(ledger);
	}
	CHECK_LE(ledger_settle(ledger), ON_TIME);
}

#endif
