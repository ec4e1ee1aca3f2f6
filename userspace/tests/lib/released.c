// SPDX-License-Identifier: MIT
/* Release 1.0.0 wrote the fixture, from a queue in the kernel. Never make it anew. */
#include "support.h"

#define YEAR (HOUR * 24 * 365)
#define YEAR_2100 (4102444800 * SEC)

static struct twheel_op restored(struct twheel *queue, uint64_t key, uint64_t data, int clock)
{
	struct twheel_op op;

	CHECK_GE(twheel_get(queue, key, &op), TWHEEL_PENDING);
	CHECK_EQ(op.data, data);
	CHECK_EQ(op.clock, clock);
	return op;
}

static void check_time_left(struct twheel_op op, int64_t left_ns)
{
	CHECK_LE(llabs(op.time_ns - now_on(op.clock) - left_ns), PATIENCE);
}

TEST(snapshot_of_release_1_0_restores_whole)
{
	struct twheel *queue = open_queue();
	struct twheel_op op;

	CHECK_EQ(twheel_restore(queue, "userspace/tests/lib/release-1.0.snapshot",
				TWHEEL_RESTORE_PAUSED, NULL, 0),
		 105);
	CHECK_EQ(info_of(queue).resolution_ns, 5 * MSEC);
	CHECK_EQ(info_of(queue).max_timers, 1000);
	CHECK_EQ(info_of(queue).cells, 8);
	for (uint64_t key = 0; key < 100; key++)
		CHECK_EQ(restored(queue, key, ~key, CLOCK_REALTIME).time_ns, YEAR_2100 + key);
	check_time_left(restored(queue, 100, 1, CLOCK_MONOTONIC), 100 * YEAR);
	op = restored(queue, 101, 2, CLOCK_BOOTTIME);
	check_time_left(op, 50 * YEAR);
	CHECK_EQ(op.interval_ns, HOUR);
	CHECK_EQ(restored(queue, 103, 4, CLOCK_MONOTONIC).time_ns, TWHEEL_NEVER);
	op = restored(queue, 104, 5, CLOCK_REALTIME);
	CHECK_EQ(op.time_ns, YEAR_2100 + SEC);
	CHECK(op.flags & TWHEEL_F_CELL && op.cell == 1);
	CHECK_EQ(next_event(queue).key, 102);
	CHECK_EQ(timers_in(queue), 104);
	twheel_close(queue);
}
