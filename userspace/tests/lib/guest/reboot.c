// SPDX-License-Identifier: MIT
/* The two halves of reboot.sh. Each timer's data is the wall-clock time that it is due. */
#include <limits.h>
#include <stdio.h>

#include "../support.h"

/* For the time between two readings of the clocks, on a busy host. */
#define TOLERANCE (2 * TWHEEL_SEC)

TEST(reboot_first_boot_saves)
{
	struct twheel *queue = open_queue();

	/* So that the clocks of the two boots are far apart when each runs its test. */
	sleep_for(2 * TOLERANCE);
	for (int key = 0; key < 6; key++) {
		int64_t delay_ns = key < 3 ? TWHEEL_SEC / 2 : HOUR;
		int clock = all_clocks[key % 3];
		struct twheel_op op = twheel_op_arm_at(key, twheel_now(CLOCK_REALTIME) + delay_ns,
						       clock, twheel_now(clock) + delay_ns);

		CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	}
	CHECK_EQ(twheel_save(queue, getenv("TWHEEL_SNAPSHOT"), NULL, 0), 6);
	twheel_close(queue);
}

TEST(reboot_second_boot_restores_with_deadlines_rebased)
{
	struct twheel *queue = open_queue();

	CHECK_EQ(twheel_restore(queue, getenv("TWHEEL_SNAPSHOT"), 0, NULL, 0), 6);
	for (int key = 0; key < 6; key++) {
		struct twheel_op op;
		int64_t due_ns;

		CHECK_GE(twheel_get(queue, key, &op), TWHEEL_PENDING);
		due_ns = op.time_ns - twheel_now(op.clock) + twheel_now(CLOCK_REALTIME);
		CHECK_EQ(op.clock, all_clocks[key % 3]);
		CHECK_LE(llabs(due_ns - (int64_t)op.data), TOLERANCE);
	}
	for (int i = 0; i < 3; i++)
		CHECK_LE(next_event(queue).key, 2);
	CHECK_EQ(info_of(queue).pending, 3);
	twheel_close(queue);
}

static const char *table_path(void)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s.table", getenv("TWHEEL_SNAPSHOT"));
	return path;
}

/* A table has no data, so the last entry's number is the wall-clock second that it is due. */
#define ENTRIES (1U << 20)

static uint32_t wall_second(int64_t deadline_ns)
{
	return (deadline_ns - monotonic_now() + twheel_now(CLOCK_REALTIME)) / TWHEEL_SEC % ENTRIES;
}

TEST(reboot_first_boot_saves_a_table)
{
	int64_t due_ns = monotonic_now() + HOUR;
	struct twheel_table *table;

	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_KERNEL, CLOCK_MONOTONIC, ENTRIES + 1, 0),
		 0);
	CHECK_EQ(twheel_table_arm(table, 0, monotonic_now() + TWHEEL_SEC / 2), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, 1 + wall_second(due_ns), due_ns), TWHEEL_ABSENT);
	CHECK_EQ(twheel_save(twheel_table_queue(table), table_path(), NULL, 0), 2);
	twheel_table_close(table);
}

TEST(reboot_second_boot_restores_a_table)
{
	struct twheel_table *table;
	uint64_t cursor = 0, apart;
	struct twheel *queue;
	struct twheel_op op;

	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_KERNEL, CLOCK_MONOTONIC, ENTRIES + 1, 0),
		 0);
	queue = twheel_table_queue(table);
	CHECK_EQ(twheel_restore(queue, table_path(), 0, NULL, 0), 2);
	CHECK_EQ(next_event(queue).key, 0);
	CHECK_EQ(twheel_list_timers(queue, &cursor, &op, 1), 1);
	apart = (1 + wall_second(op.time_ns) - op.key + TOLERANCE / TWHEEL_SEC) % ENTRIES;
	CHECK_LE(apart, 2 * TOLERANCE / TWHEEL_SEC);
	twheel_table_close(table);
}
