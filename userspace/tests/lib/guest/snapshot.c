// SPDX-License-Identifier: MIT
/* Restoring a table past its user's limit. */
#include <sys/stat.h>

#include "../support.h"

#define NOBODY 65534
#define ENTRIES 100000

static void restore_as_nobody(void *unused)
{
	struct twheel_table *table;
	char why[256];

	CHECK_EQ(chmod("/dev/twheel", 0666), 0);
	CHECK_EQ(chmod(".", 0755) || chmod("timers", 0644), 0);
	CHECK_EQ(setuid(NOBODY), 0);
	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_KERNEL, CLOCK_MONOTONIC, ENTRIES, 0), 0);
	CHECK_EQ(twheel_restore(twheel_table_queue(table), "timers", 0, why, sizeof(why)), -EDQUOT);
	CHECK_CONTAINS(why, "cannot restore its 1000 timers");
	CHECK_EQ(timers_in(twheel_table_queue(table)), 0);
	CHECK_EQ(twheel_read(twheel_table_queue(table), &(struct twheel_event){ 0 }, 1, 5 * MS), 0);
}

TEST(module_table_restores_none_past_the_limit)
{
	struct twheel_table *table;
	bool passed;

	enter_scratch_directory();
	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_PROCESS, CLOCK_MONOTONIC, ENTRIES, 0), 0);
	for (uint32_t entry = 0; entry < ENTRIES; entry += 100)
		CHECK_EQ(twheel_table_arm(table, entry, 1 + entry), TWHEEL_ABSENT);
	CHECK_EQ(twheel_save(twheel_table_queue(table), "timers", NULL, 0), 1000);
	twheel_table_close(table);
	reload_module("max_user_timers=5000");
	passed = passes_in_child(restore_as_nobody, NULL);
	reload_module("");
	CHECK(passed);
}
