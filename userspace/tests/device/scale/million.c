// SPDX-License-Identifier: MIT
/* The promises at full size, on a kernel without checkers, under scripts/vm --icount. */
#include <stdio.h>
#include <unistd.h>

#include "../timing/timing.h"

#define MILLION 1000000

static struct ledger *arm_spread(int count, int64_t start, int64_t span)
{
	struct ledger *ledger = new_ledger(open_queue(), count);

	for (int i = 0; i < count; i++)
		ledger_add(ledger, CLOCK_MONOTONIC, start + random_below(span));
	ledger_flush(ledger);
	CHECK_LE(now(), start);
	return ledger;
}

static void settle_on_time(struct ledger *ledger)
{
	int64_t worst = ledger_settle(ledger);

	printf("# the latest was read %lld us after its tick\n", worst / USEC);
	CHECK_LE(worst, ON_TIME);
}

TEST(a_million_over_ten_seconds_are_on_time)
{
	require_icount();
	settle_on_time(arm_spread(MILLION, now() + 2 * SEC, 10 * SEC));
}

TEST_TIMEOUT(a_million_thirty_minute_timers_are_quiet_then_on_time, 3600)
{
	struct ledger *ledger;
	long long callbacks, cascades;

	require_icount();
	ledger = arm_spread(MILLION, now() + 30 * MINUTE, 10 * SEC);
	callbacks = counter("callbacks");
	cascades = counter("cascades");
	CHECK(!readable(ledger->fd, 15 * MINUTE));
	CHECK_EQ(counter("callbacks"), callbacks);
	CHECK(!readable(ledger->fd, 14 * MINUTE));
	/* Whatever interrupts there have been since were busy moving timers inward. */
	CHECK_LE(counter("callbacks") - callbacks, (counter("cascades") - cascades) / 16);
	settle_on_time(ledger);
}

TEST(two_million_from_one_far_slot_keep_tick_order)
{
	long long cascades = counter("cascades");

	require_icount();
	ledger_settle(arm_spread(2 * MILLION, round_up(now() + 8 * SEC, 4096 * TICK), 64 * TICK));
	CHECK_GE(counter("cascades") - cascades, 2 * MILLION);
}

TEST_TIMEOUT(each_boundary_is_on_time_from_every_position, 3600)
{
	require_icount();
	check_boundaries(512, 512, 18);
}

TEST(a_million_take_at_most_96_bytes_each_all_charged)
{
	const char *free_pages = "nr_free_pages ";
	long long charged, available;
	int fd = open_queue();

	join_new_cgroup();
	charged = cgroup_bytes();
	available = read_number(free_pages, "/proc/vmstat");
	apply_range(fd, ARM(0, .time_ns = HOUR), MILLION);
	charged = cgroup_bytes() - charged;
	available -= read_number(free_pages, "/proc/vmstat");
	printf("# %lld bytes per timer\n", charged / MILLION);
	CHECK_LE(charged, 96LL * MILLION);
	CHECK_GE(charged, 32LL * MILLION);
	CHECK_LE(available * getpagesize(), charged + 4 * CGROUP_SLACK);
}

TEST(a_million_arms_and_cancels_keep_memory_flat)
{
	int fd = open_queue();
	long long start;

	join_new_cgroup();
	apply_range(fd, ARM(0, .time_ns = HOUR), 50);
	start = cgroup_bytes();
	for (int first = 50; first < MILLION; first += 50) {
		apply_range(fd, ARM(first, .time_ns = HOUR), 50);
		apply_range(fd, CANCEL(first - 50), 50);
	}
	CHECK_COUNTS(fd, 50, 0);
	CHECK_LE(cgroup_bytes() - start, CGROUP_SLACK / 2);
}

TEST(the_largest_batch_is_applied_and_read_in_one_call_each)
{
	const size_t count = TWHEEL_MAX_BATCH;
	struct twheel_op *ops = map_before_hole(count * sizeof(*ops));
	int fd = open_queue();

	for (size_t i = 0; i < count; i++)
		ops[i] = ARM(i, .time_ns = 0);
	CHECK_EQ(submit(fd, ops, count, NULL), count);
	CHECK_EQ(read_events(fd, (struct twheel_event *)ops, count + 1), count);
}

/* Touches each cell four times a time-out, for @rounds rounds. Returns how often a reader woke. */
static long postpone_steadily(int fd, int count, int64_t timeout, int rounds)
{
	atomic_int_least64_t *cells = map_cells(fd, count);
	struct task *reader = start_task(read_one_key, fd, NULL);
	long sleeps = await_sleep(reader);
	int64_t next = now();

	for (int first = 0; rounds; first = (first + 100) % count, rounds -= !first) {
		struct twheel_op ops[100];
		int64_t deadline = now() + timeout;

		for (int i = 0; i < 100; i++)
			ops[i] = ARM(first + i, .time_ns = timeout, .cell = first + i,
				     .flags = TWHEEL_F_CELL);
		if (!cells[first])
			CHECK_EQ(submit(fd, ops, 100, NULL), 100);
		for (int i = 0; i < 100; i++)
			cells[first + i] = deadline;
		next += timeout / 4 / (count / 100);
		sleep_until(next);
	}
	sleeps = await_sleep(reader) - sleeps;
	CHECK_COUNTS(fd, count, 0);
	await_expired(fd, count - 1);
	CHECK_GE(finish_task(reader), 0);
	return sleeps;
}

TEST(a_hundred_thousand_postponed_timers_do_not_wake_their_reader)
{
	require_icount();
	CHECK_EQ(postpone_steadily(open_blocking_queue(), 100000, SEC, 24), 0);
}

/* Each is postponed by at least three quarters of a second: at most 400,000 a second in all. */
TEST(postponements_within_the_allowance_do_not_wake_their_reader)
{
	require_icount();
	CHECK_EQ(postpone_steadily(open_blocking_queue(), 300000, SEC, 16), 0);
}

TEST(postponements_past_the_allowance_wait_for_a_read)
{
	int fd = open_queue();
	atomic_int_least64_t *cell = map_cells(fd, 1);
	int64_t end;

	require_icount();
	apply_range(fd, ARM(0, .time_ns = 100 * MSEC, .flags = TWHEEL_F_CELL), 20000);
	for (end = now() + 10 * SEC; !readable(fd, MSEC); *cell = now() + 30 * MSEC)
		CHECK_LE(now(), end);
	CHECK_LE(now(), *cell);
	*cell = TWHEEL_NEVER;
	for (int round = 0; round < 2; round++) {
		/* Each read puts only so many back. */
		while (readable(fd, 0))
			CHECK_EQ(drain(fd), 0);
		sleep_for(SEC);
	}
	CHECK_COUNTS(fd, 20000, 0);
}
