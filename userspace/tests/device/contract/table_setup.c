// SPDX-License-Identifier: MIT
/* Making a table, its layout and mapping, and what it refuses. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/table.h"
#include "../support/tasks.h"

static int set_up(int fd, struct twheel_table_layout layout)
{
	return call(fd, TWHEEL_IOC_TABLE_SETUP, &layout);
}

TEST(table_layout_is_told_three_ways_alike)
{
	for (int c = 0; c < CLOCK_COUNT; c++) {
		struct twheel_table_layout made = LAYOUT(.clock = all_clocks[c], .entries = 1000);
		int fd = open_queue();
		struct table *table;

		CHECK(info_of(fd).features & TWHEEL_FEATURE_TABLES);
		CHECK_EQ(fdinfo_number(fd, "entries"), 0);
		CHECK_EQ(call(fd, TWHEEL_IOC_TABLE_SETUP, &made), 0);
		CHECK(made.version == 1 && made.entries == 1000 && !made.reserved);
		CHECK_EQ(made.clock, all_clocks[c]);
		CHECK(made.entry_size >= sizeof(struct twheel_entry) && made.entry_size % 8 == 0);
		CHECK(made.inbox_size && !(made.inbox_size & (made.inbox_size - 1)));
		CHECK_GE(made.inbox_offset, sizeof(struct twheel_table_header));
		CHECK_GE(made.entries_offset, made.inbox_offset + 4 * made.inbox_size);

		table = map_table(fd);
		CHECK(!memcmp(&table->layout, &made, sizeof(made)));
		CHECK(!memcmp(table->memory, &made, sizeof(made)));
		CHECK_EQ(*table->look_by_ns, TWHEEL_NEVER);
		for (uint32_t place = 0; place < made.inbox_size; place++)
			CHECK_EQ(table->inbox[place], 0);
		for (int i = 0; i < 1000; i++)
			CHECK(!entry_of(table, i)->deadline_ns && !entry_of(table, i)->watch_ns);
		CHECK_EQ(fdinfo_number(fd, "entries"), 1000);
		CHECK_EQ(fdinfo_number(fd, "clock"), all_clocks[c]);
		CHECK_COUNTS(fd, 0, 0);
	}
}

TEST(table_setup_that_is_refused_leaves_a_keyed_queue)
{
	struct twheel_table_layout good = LAYOUT(.clock = CLOCK_MONOTONIC, .entries = 1);
	int fd = open_queue();

	CHECK_EQ(set_up(fd, (struct twheel_table_layout){ .version = 0, .entries = 1 }), -EINVAL);
	CHECK_EQ(set_up(fd, (struct twheel_table_layout){ .version = 2, .entries = 1 }), -EINVAL);
	CHECK_EQ(set_up(fd, LAYOUT(.entries = 1, .reserved = 1)), -EINVAL);
	CHECK_EQ(make_table(fd, CLOCK_TAI, 1), -EINVAL);
	CHECK_EQ(make_table(fd, 256 + CLOCK_MONOTONIC, 1), -EINVAL);
	CHECK_EQ(make_table(fd, -1, 1), -EINVAL);
	CHECK_EQ(make_table(fd, CLOCK_MONOTONIC, TWHEEL_MAX_ENTRIES + 1), -EINVAL);
	CHECK_EQ(make_table(fd, CLOCK_MONOTONIC, UINT32_MAX), -EINVAL);
	CHECK_EQ(call(fd, TWHEEL_IOC_TABLE_SETUP, map_read_only(&good, sizeof(good))), -EFAULT);

	CHECK_EQ(set_up(fd, LAYOUT()), -EINVAL);
	CHECK_EQ(reserve(fd, 0, 1), -EINVAL);
	CHECK_EQ(flush(fd, 1), -EINVAL);
	CHECK_EQ(arm(fd, 7, 0), TWHEEL_ABSENT);
	CHECK_EQ(next_event(fd).key, 7);
}

TEST(table_needs_a_queue_that_is_not_in_use)
{
	int busy[] = { open_queue(), open_queue(), open_queue(), open_queue(), open_table(1)->fd };
	struct table *table;

	CHECK_EQ(arm(busy[0], 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(arm(busy[1], 1, 0), TWHEEL_ABSENT);
	CHECK_EQ(configure(busy[2], CONFIG(.cells = 1)), 0);
	CHECK_EQ(configure(busy[3], CONFIG(.max_timers = 5)), 0);
	for (size_t i = 0; i < ARRAY_SIZE(busy); i++)
		CHECK_EQ(make_table(busy[i], CLOCK_MONOTONIC, 1), -EBUSY);

	CHECK_EQ(cancel(busy[0], 1), TWHEEL_PENDING);
	table = new_table(busy[0], CLOCK_MONOTONIC, 4);
	table_arm(table, 3, now() + MSEC);
	CHECK_EQ(next_event(table->fd).key, 3);
}

TEST(table_refuses_what_is_for_keyed_timers)
{
	struct table *table = open_table(4);
	struct twheel_op op;
	int fd = table->fd;

	table_arm(table, 1, TWHEEL_NEVER);
	CHECK_EQ(submit(fd, &ARM(2), 1, NULL), -EOPNOTSUPP);
	CHECK_EQ(submit(fd, &CANCEL(1), 1, NULL), -EOPNOTSUPP);
	CHECK_EQ(list(fd, NULL, &op, 1, TWHEEL_LIST_TAKE), -EOPNOTSUPP);
	CHECK_EQ(configure(fd, CONFIG(.max_timers = 5)), -EOPNOTSUPP);
	CHECK_EQ(configure(fd, CONFIG(.cells = 5)), -EOPNOTSUPP);
	CHECK_EQ(configure(fd, CONFIG()), 0);
	CHECK_COUNTS(fd, 1, 0);
}

TEST(table_resolution_is_set_before_the_first_arm)
{
	int fd = open_queue();
	struct table *table;
	int64_t deadline;

	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = SEC)), 0);
	table = new_table(fd, CLOCK_MONOTONIC, 4);
	CHECK_EQ(info_of(fd).resolution_ns, SEC);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 50 * MSEC)), 0);
	table_arm(table, 0, TWHEEL_NEVER);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = SEC)), -EBUSY);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 50 * MSEC)), 0);

	/* One that is due as it is armed need not wait for its tick. */
	do {
		deadline = round_up(now(), 50 * MSEC) + 51 * MSEC;
		table_arm(table, 1, deadline);
	} while (now() >= deadline);
	CHECK_EQ(next_event(fd).deadline_ns, deadline);
	CHECK_GE(now(), round_up(deadline, 50 * MSEC));
}

TEST(table_reserve_checks_its_range_and_keeps_what_is_there)
{
	struct table *table = open_table(1000);
	int fd = table->fd;

	CHECK_EQ(reserve(fd, 1000, 1), -EINVAL);
	CHECK_EQ(reserve(fd, 0, 1001), -EINVAL);
	CHECK_EQ(reserve(fd, 2, UINT32_MAX), -EINVAL);
	CHECK_EQ(reserve(fd, UINT32_MAX, 2), -EINVAL);
	CHECK_EQ(reserve(fd, 0, 0), 0);
	CHECK_EQ(reserve(fd, 999, 1), 0);
	table_arm(table, 999, TWHEEL_NEVER - 1);
	CHECK_EQ(reserve(fd, 0, 1000), 0);
	CHECK_EQ(table_cancel(table, 999), TWHEEL_NEVER - 1);
}

TEST(table_of_the_largest_size_works_at_both_ends)
{
	struct table *table = open_table(TWHEEL_MAX_ENTRIES);
	struct twheel_op ops[3];

	table_arm(table, 0, TWHEEL_NEVER);
	table_arm(table, TWHEEL_MAX_ENTRIES - 1, TWHEEL_NEVER);
	CHECK_COUNTS(table->fd, 2, 0);
	CHECK_EQ(list(table->fd, NULL, ops, 3, 0), 2);
	table_arm(table, TWHEEL_MAX_ENTRIES - 1, now() + MSEC);
	CHECK_EQ(next_event(table->fd).key, TWHEEL_MAX_ENTRIES - 1);
}

/* The resolution can be changed only while no entry has a page. */
TEST(table_takes_no_memory_for_a_program_that_locks_all_of_its_own)
{
	struct table *before = open_table(100000), *after;

	CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));
	after = open_table(100000);
	CHECK_EQ(configure(before->fd, CONFIG(.resolution_ns = SEC)), 0);
	CHECK_EQ(configure(after->fd, CONFIG(.resolution_ns = SEC)), 0);
	table_arm(after, 99999, 1);
	CHECK_EQ(next_event(after->fd).key, 99999);
}

static void touch_past_the_end(int fd)
{
	size_t size = round_up(map_table(fd)->size, getpagesize());
	atomic_char *memory = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory != MAP_FAILED)
		memory[size] = 1;
	else if (errno == EINVAL)
		raise(SIGBUS);
}

TEST(table_mapping_is_shared_and_no_larger_than_the_table)
{
	struct table *table = open_table(300);

	CHECK(mmap(NULL, table->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, table->fd, 0) ==
	      MAP_FAILED);
	CHECK_EQ(errno, EINVAL);
	CHECK_EQ(WTERMSIG(wait_for_child(start_child(touch_past_the_end, table->fd))), SIGBUS);
}

TEST(table_outlives_its_mapping_and_its_mapping_its_descriptor)
{
	struct table *table = open_table(4), *second;

	table_arm(table, 0, now() + 5 * MSEC);
	CHECK(!munmap(table->memory, table->size));
	CHECK_EQ(next_event(table->fd).key, 0);

	second = map_table(table->fd);
	table_arm(second, 1, now() + 5 * MSEC);
	CHECK(!close(second->fd));
	sleep_for(20 * MSEC);
	CHECK(table_cancel(second, 1));
	CHECK(!munmap(second->memory, second->size));
}

TEST(table_made_under_a_sleeping_reader_wakes_it)
{
	struct task *reader = start_task(read_one_key, open_blocking_queue(), NULL);

	await_sleep(reader);
	table_arm(new_table(reader->fd, CLOCK_BOOTTIME, 9), 8, now_on(CLOCK_BOOTTIME) + MSEC);
	CHECK_EQ(finish_task(reader), 8);
}
