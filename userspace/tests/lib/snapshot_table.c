// SPDX-License-Identifier: MIT
/* Snapshots of tables, and between tables and keyed queues. */
#include "support.h"

#define ENTRIES 100000

static char why[512];

static struct twheel_table *new_table(enum twheel_backend backend, int clock, uint32_t entries)
{
	struct twheel_table *table;

	CHECK_EQ(twheel_table_open(&table, backend, clock, entries, 0), 0);
	return table;
}

static int64_t save_table(struct twheel_table *table)
{
	return twheel_save(twheel_table_queue(table), "timers", why, sizeof(why));
}

static int64_t restore_table(struct twheel_table *table)
{
	return twheel_restore(twheel_table_queue(table), "timers", 0, why, sizeof(why));
}

/* Of every 37th entry, a third are overdue, a third pending and a third cancelled. */
static void check_copy(struct twheel *copy, int clock, int64_t now_ns)
{
	size_t overdue = 0;

	CHECK_EQ(twheel_restore(copy, "timers", 0, why, sizeof(why)), 1802);
	for (uint32_t entry = 0; entry < ENTRIES; entry += 37) {
		static const int states[] = { TWHEEL_EXPIRED, TWHEEL_PENDING, TWHEEL_ABSENT };
		struct twheel_op op;

		CHECK_EQ(twheel_get(copy, entry, &op), states[entry % 3]);
		if (entry % 3 == 2)
			continue;
		CHECK_EQ(op.clock, clock);
		CHECK_EQ(op.time_ns, entry % 3 ? now_ns + HOUR + entry : 1 + entry);
		overdue += entry % 3 == 0;
	}
	for (size_t i = 0; i < overdue; i++)
		CHECK_EQ(next_event(copy).key % 3, 0);
	CHECK_EQ(timers_in(copy), 1802 - overdue);
}

TEST(snapshot_of_a_table_restores_on_either_back_end_and_as_keys)
{
	enter_scratch_directory();
	for (size_t i = 0; i < 3; i++) {
		int clock = all_clocks[i];
		struct twheel_table *table = new_table(TWHEEL_BACKEND_BEST, clock, ENTRIES);
		struct twheel_table *same = new_table(TWHEEL_BACKEND_BEST, clock, ENTRIES);
		struct twheel_table *larger = new_table(TWHEEL_BACKEND_PROCESS, clock, 2 * ENTRIES);
		struct twheel *keyed = open_queue();
		int64_t now_ns = twheel_now(clock);

		for (uint32_t entry = 0; entry < ENTRIES; entry += 37) {
			CHECK_EQ(twheel_table_arm(table, entry, 1 + entry), TWHEEL_ABSENT);
			if (entry % 3 == 1)
				CHECK_EQ(twheel_table_renew(table, entry, now_ns + HOUR + entry),
					 TWHEEL_PENDING);
			if (entry % 3 == 2)
				CHECK_EQ(twheel_table_cancel(table, entry), TWHEEL_PENDING);
		}
		CHECK_EQ(save_table(table), 1802);
		CHECK_EQ(timers_in(twheel_table_queue(table)), 1802);
		CHECK_EQ(restore_table(table), -EBUSY);
		CHECK_CONTAINS(why, "not empty");
		check_copy(twheel_table_queue(same), clock, now_ns);
		check_copy(twheel_table_queue(larger), clock, now_ns);
		check_copy(keyed, clock, now_ns);
		twheel_table_close(table);
		twheel_table_close(same);
		twheel_table_close(larger);
		twheel_close(keyed);
	}
}

TEST(snapshot_of_a_table_keeps_its_resolution)
{
	struct twheel_config config = { .resolution_ns = 50 * TWHEEL_USEC,
					.flags = TWHEEL_CONFIG_FINE };
	struct twheel_table *table = new_table(TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, 10);
	struct twheel_table *copy = new_table(TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, 10);
	struct twheel_table *used = new_table(TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, 10);

	enter_scratch_directory();
	CHECK_EQ(twheel_configure(twheel_table_queue(table), &config), 0);
	CHECK_EQ(twheel_table_arm(table, 9, monotonic_now() + 20 * MS), TWHEEL_ABSENT);
	CHECK_EQ(save_table(table), 1);
	CHECK_EQ(restore_table(copy), 1);
	CHECK_EQ(info_of(twheel_table_queue(copy)).resolution_ns, config.resolution_ns);
	CHECK_EQ(next_event(twheel_table_queue(copy)).key, 9);
	CHECK_EQ(restore_table(copy), 1);

	CHECK_EQ(twheel_table_arm(used, 0, TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_cancel(used, 0), TWHEEL_PENDING);
	CHECK_EQ(restore_table(used), -EBUSY);
	CHECK_CONTAINS(why, "another resolution");
	CHECK_EQ(timers_in(twheel_table_queue(used)), 0);
	twheel_table_close(table);
	twheel_table_close(copy);
	twheel_table_close(used);
}

/* Saves a timer that any table would take, and @op. */
static void save_keyed(struct twheel_config config, struct twheel_op op)
{
	struct twheel *queue = open_configured(config);

	CHECK_EQ(twheel_arm(queue, 0, 0, MINUTE), TWHEEL_ABSENT);
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	CHECK_EQ(twheel_save(queue, "timers", NULL, 0), 2);
	twheel_close(queue);
}

static void check_refused(struct twheel_table *table, const char *cause)
{
	CHECK_EQ(restore_table(table), -EINVAL);
	CHECK_CONTAINS(why, cause);
	CHECK_EQ(timers_in(twheel_table_queue(table)), 0);
}

TEST(snapshot_that_a_table_cannot_hold_whole_is_refused)
{
	struct twheel_table *table = new_table(TWHEEL_BACKEND_BEST, CLOCK_MONOTONIC, 10);
	struct twheel_op fits = twheel_op_arm(9, 0, HOUR), periodic = fits;
	struct twheel_config plain = { 0 };

	enter_scratch_directory();
	save_keyed(plain, twheel_op_arm(10, 0, HOUR));
	check_refused(table, "timer 10, and the table has 10 entries");
	save_keyed(plain, twheel_op_arm((1ULL << 32) + 1, 0, HOUR));
	check_refused(table, "timer 4294967297,");
	save_keyed(plain, twheel_op_arm_at(9, 0, CLOCK_BOOTTIME, TWHEEL_NEVER));
	check_refused(table, "on clock 7, and the table is on clock 1");
	save_keyed(plain, twheel_op_arm(9, 1, HOUR));
	check_refused(table, "timer 9 has data");
	periodic.interval_ns = HOUR;
	save_keyed(plain, periodic);
	check_refused(table, "a period");
	save_keyed((struct twheel_config){ .max_timers = 5 }, fits);
	check_refused(table, "sets max_timers");
	save_keyed((struct twheel_config){ .cells = 5 }, fits);
	check_refused(table, "sets cells");
	save_keyed(plain, fits);
	CHECK_EQ(restore_table(table), 2);
	twheel_table_close(table);
}
