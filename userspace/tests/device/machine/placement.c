// SPDX-License-Identifier: MIT
/* A busy queue follows its thread to another CPU. Needs two. */
#include <unistd.h>

#include "../support/guest.h"
#include "../support/ledger.h"

#define CALLS 100

static void call_from(int cpu, struct ledger *ledger)
{
	run_on_cpu(cpu);
	for (int i = 0; i < CALLS; i++) {
		if (ledger->table)
			CHECK_EQ(flush(ledger->fd, TWHEEL_NEVER), 0);
		else
			CHECK_EQ(cancel(ledger->fd, UINT64_MAX), TWHEEL_ABSENT);
	}
}

static void follow(struct ledger *ledger)
{
	run_on_cpu(0);
	for (size_t i = 0; i < ledger->capacity; i++) {
		int clock = ledger->table ? CLOCK_MONOTONIC : all_clocks[i % CLOCK_COUNT];

		ledger_add(ledger, clock, now_on(clock) + random_below(600 * MSEC));
	}
	ledger_flush(ledger);
	for (int move = 1; move <= 5; move++) {
		call_from(move % 2, ledger);
		CHECK_EQ(fdinfo_number(ledger->fd, "cpu"), move % 2);
		sleep_for(30 * MSEC);
	}
	ledger_settle(ledger);
	CHECK_EQ(counter("timers"), 0);
}

GUEST_TEST(placement_of_a_queue_of_any_size_follows_its_thread)
{
	for (int timers = 40; timers < 10000; timers *= 10)
		follow(new_ledger(open_queue(), timers));
}

GUEST_TEST(placement_of_a_table_follows_its_thread)
{
	follow(table_ledger(open_table(2000)));
}

GUEST_TEST(placement_follows_a_thread_that_only_reads)
{
	int fd = open_queue();

	run_on_cpu(0);
	CHECK_EQ(apply(fd, ARM(1, .interval_ns = MSEC)), TWHEEL_ABSENT);
	run_on_cpu(1);
	for (int i = 0; i < CALLS; i++)
		next_event(fd);
	CHECK_EQ(fdinfo_number(fd, "cpu"), 1);
	CHECK_EQ(read_number("timers: ", COUNTERS "cpu1"), 1);
}

GUEST_TEST(placement_stays_while_two_cpus_take_turns)
{
	int fd = open_queue();

	run_on_cpu(0);
	CHECK_EQ(arm(fd, 0, HOUR), TWHEEL_ABSENT);
	for (int i = 1; i < CALLS; i++) {
		run_on_cpu(i % 2);
		CHECK_EQ(arm(fd, i, HOUR), TWHEEL_ABSENT);
		CHECK_EQ(fdinfo_number(fd, "cpu"), 0);
	}
}
