// SPDX-License-Identifier: MIT
/* Signals are neither false nor late, whatever a neighbour does with postponements. */
#include <stdio.h>
#include <unistd.h>

#include "../support/guest.h"
#include "../support/signals.h"
#include "../support/table.h"

#define GREEDY_TIMERS 20000
#define LIMIT (10 * MSEC)

/* Asks for four million postponements a second. */
static void postpone_greedily(int fd)
{
	atomic_int_least64_t *cell = map_cells(fd, 1);

	*cell = now() + 100 * MSEC;
	apply_range(fd, ARM(0, .flags = TWHEEL_F_CELL), GREEDY_TIMERS);
	for (;; sleep_for(MSEC))
		*cell = now() + 5 * MSEC;
}

static void postpone_greedily_with_signals(int unused)
{
	int fd = open_queue();

	CHECK_EQ(set_async(fd, true), 0);
	postpone_greedily(fd);
}

/* Keeps entries and a cell timer just ahead of the clock, then lets them come due. */
static void stay_healthy_then_hang(int64_t duration)
{
	struct table *table = open_table(100);
	int fd = ask_for_signals(open_queue());
	atomic_int_least64_t *cell = map_cells(fd, 1);
	int64_t deadline = now() + LIMIT;

	*cell = deadline;
	ask_for_signals(table->fd);
	CHECK_EQ(apply(fd, ARM(0, .flags = TWHEEL_F_CELL)), TWHEEL_ABSENT);
	for (int64_t end = now() + duration; now() < end;) {
		deadline = now() + LIMIT;
		*cell = deadline;
		table_arm_range(table, 0, 100, deadline);
		CHECK_EQ(take_signal(2 * MSEC), -1);
	}
	for (bool keyed = false, entries = false; !keyed || !entries;) {
		int from = take_signal(SEC);

		keyed |= from == fd;
		entries |= from == table->fd;
		CHECK_GE(now(), deadline);
		CHECK_LE(now(), round_up(deadline, MSEC) + MSEC);
	}
}

TEST(signals_are_true_and_prompt_after_a_neighbour_has_used_up_the_allowance)
{
	int greedy = open_queue();
	pid_t pid;

	require_icount();
	pid = start_child(postpone_greedily, greedy);
	/* Its timers count as expired once the allowance has run out. */
	CHECK(readable(greedy, PATIENCE));
	stay_healthy_then_hang(100 * MSEC);
	kill_child(pid);
}

TEST(signals_let_no_process_postpone_without_limit)
{
	long long before;
	pid_t pid;

	require_icount();
	pid = start_child(postpone_greedily_with_signals, -1);
	sleep_for(500 * MSEC);
	before = counter("postponements");
	stay_healthy_then_hang(500 * MSEC);
	printf("# %lld postponements in half a second\n", counter("postponements") - before);
	CHECK_GE(counter("postponements") - before, 200000);
	CHECK_LE(counter("postponements") - before, 300000);
	kill_child(pid);
}
