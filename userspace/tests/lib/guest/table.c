// SPDX-License-Identifier: MIT
/* What only the module's tables do, through the library. */
#include <fcntl.h>
#include <sys/stat.h>

#include "../support.h"

#define NOBODY 65534

static void use_adopted(void *fd)
{
	struct twheel_table *table;

	CHECK_EQ(twheel_table_adopt(&table, dup(*(int *)fd)), 0);
	CHECK_EQ(twheel_table_cancel(table, 9000), TWHEEL_PENDING);
	CHECK_EQ(twheel_table_renew(table, 5000, 1), TWHEEL_PENDING);
	CHECK_EQ(twheel_table_arm(table, 10000, 1), -EINVAL);
	CHECK_EQ(next_event(twheel_table_queue(table)).clock, CLOCK_BOOTTIME);
	CHECK_EQ(twheel_table_arm(table, 1, now_on(CLOCK_BOOTTIME) + MS), TWHEEL_ABSENT);
	twheel_table_close(table);
}

TEST(module_table_is_shared_with_an_adopter)
{
	struct twheel_table *table;
	int fd;

	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_KERNEL, CLOCK_BOOTTIME, 10000,
				   TWHEEL_OPEN_INHERIT),
		 0);
	fd = twheel_fd(twheel_table_queue(table));
	CHECK_EQ(fcntl(fd, F_GETFD), 0);
	CHECK_EQ(twheel_table_arm(table, 5000, TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, 9000, TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK(passes_in_child(use_adopted, &fd));
	CHECK_EQ(next_event(twheel_table_queue(table)).key, 1);
	CHECK_EQ(timers_in(twheel_table_queue(table)), 0);
	twheel_table_close(table);
}

TEST(module_keyed_queue_is_not_adopted_as_a_table)
{
	struct twheel *queue = open_queue();
	struct twheel_table *table;

	CHECK_EQ(twheel_table_adopt(&table, twheel_fd(queue)), -EINVAL);
	CHECK_EQ(twheel_arm(queue, 1, 0, 0), TWHEEL_ABSENT);
	twheel_close(queue);
}

static void arm_to_the_limit(void *unused)
{
	struct twheel_table *table;
	uint32_t entry = 0;
	int result, armed;

	CHECK_EQ(setuid(NOBODY), 0);
	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_KERNEL, CLOCK_MONOTONIC, 1 << 20, 0), 0);
	for (armed = 0; !(result = twheel_table_arm(table, entry, 1)); armed++)
		entry += 200;
	CHECK_EQ(result, -EDQUOT);
	CHECK_GE(armed, 10);
	CHECK_EQ(twheel_table_cancel(table, (1 << 20) - 1), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_renew(table, (1 << 20) - 1, 1), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, 1, TWHEEL_NEVER), TWHEEL_ABSENT);
	while (armed--)
		CHECK_EQ(next_event(twheel_table_queue(table)).key % 200, 0);
	twheel_table_close(table);
}

TEST(module_table_at_the_limit_gives_an_error_and_no_signal)
{
	bool passed;

	reload_module("max_user_timers=4000");
	CHECK_EQ(chmod("/dev/twheel", 0666), 0);
	passed = passes_in_child(arm_to_the_limit, NULL);
	reload_module("");
	CHECK(passed);
}
