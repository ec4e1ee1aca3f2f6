// SPDX-License-Identifier: MIT
/* Tables against clock steps, time namespaces, hotplug, the user's limit and the cgroup. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/ledger.h"
#include "../support/users.h"

#define DAY (24 * HOUR)

GUEST_TEST(step_forward_fires_a_tables_entries_in_order)
{
	struct ledger *ledger = table_ledger(new_table(open_queue(), CLOCK_REALTIME, 2000));
	struct table *other = open_table(1);
	int64_t wall = now_on(CLOCK_REALTIME);

	table_arm(other, 0, now() + HOUR);
	/* The last few hundred are still in the inbox, and some of them are the earliest. */
	for (int i = 0; i < 2000; i++)
		ledger_add(ledger, CLOCK_REALTIME, wall + HOUR + (random_below(DAY) >> i % 20));
	ledger_flush(ledger);
	step_wall_clock(2 * DAY);
	ledger_settle(ledger);
	CHECK_COUNTS(other->fd, 1, 0);
}

GUEST_TEST(step_back_makes_a_tables_unclaimed_event_pending_again)
{
	struct table *table = new_table(open_queue(), CLOCK_REALTIME, 3);
	int64_t wall = now_on(CLOCK_REALTIME) + MSEC, sooner;

	table_arm_range(table, 0, 2, wall);
	CHECK(readable(table->fd, PATIENCE));
	step_wall_clock(-HOUR);
	CHECK_COUNTS(table->fd, 2, 0);
	CHECK_EQ(drain(table->fd), 0);
	CHECK(!readable(table->fd, 5 * MSEC));

	sooner = now_on(CLOCK_REALTIME) + 5 * MSEC;
	CHECK_EQ(table_arm(table, 0, sooner), wall);
	CHECK_EQ(next_event(table->fd).deadline_ns, sooner);
	step_wall_clock(HOUR);
	CHECK_EQ(next_event(table->fd).deadline_ns, wall);
	CHECK_COUNTS(table->fd, 0, 0);
}

static void use_a_table_on_every_clock(int unused)
{
	static const int64_t extremes[] = { 1, 5, TWHEEL_NEVER - 1, TWHEEL_NEVER };

	for (int c = 0; c < CLOCK_COUNT; c++) {
		int clock = all_clocks[c];
		struct table *table = new_table(open_queue(), clock, 30);
		struct ledger *ledger = table_ledger(table);

		for (int i = 0; i < 30; i++)
			ledger_add(ledger, clock, now_on(clock) + (i + 1) * 2 * MSEC);
		ledger_settle(ledger);
		for (size_t i = 0; i < ARRAY_SIZE(extremes); i++) {
			table_arm(table, i, extremes[i]);
			CHECK_EQ(deadline_of(table->fd, i), extremes[i]);
		}
		CHECK_COUNTS(table->fd, 2, 2);
		CHECK_EQ(next_event(table->fd).deadline_ns + next_event(table->fd).deadline_ns, 6);
		CHECK(!readable(table->fd, 2 * MSEC));
	}
}

GUEST_TEST(namespace_of_its_maker_governs_a_table)
{
	unshare_time(DAY, 3 * DAY);
	in_child(use_a_table_on_every_clock, -1);
	unshare_time(-300 * MSEC, -500 * MSEC);
	in_child(use_a_table_on_every_clock, -1);
}

static void ask_for_the_layout(int fd)
{
	CHECK_EQ(call(fd, TWHEEL_IOC_TABLE_SETUP, &LAYOUT()), -EXDEV);
}

GUEST_TEST(namespace_of_another_cannot_adopt_a_table)
{
	int fd = open_table(1)->fd;

	unshare_time(DAY, DAY);
	in_child(ask_for_the_layout, fd);
}

GUEST_TEST(hotplug_leaves_a_table_running)
{
	struct ledger *ledger;

	run_on_cpu(1);
	ledger = table_ledger(open_table(600));
	for (int i = 0; i < 600; i++) {
		ledger_add(ledger, CLOCK_MONOTONIC, now() + random_below(600 * MSEC));
		if (i != 300)
			continue;
		ledger_flush(ledger);
		run_on_cpu(0);
		set_cpu_online(1, false);
	}
	ledger_settle(ledger);
}

#define LIMIT 3000

static uint32_t entries_per_page(void)
{
	return getpagesize() / sizeof(struct twheel_entry);
}

GUEST_TEST(quota_counts_a_tables_pages_until_the_end)
{
	uint32_t per_page = entries_per_page(), used = 0;
	struct table *table;
	int error, left;

	set_limit(LIMIT);
	table = new_table(open_as(USER), CLOCK_MONOTONIC, 1000 * per_page);
	left = quota_left(USER);
	CHECK(left < LIMIT && left > LIMIT / 2);
	for (; !(error = reserve(table->fd, used, 1)); used += per_page)
		table_arm(table, used, 1);
	CHECK_EQ(error, -EDQUOT);
	CHECK_LE(quota_left(USER), LIMIT / 10);
	CHECK_EQ(quota_left(OTHER_USER), LIMIT);
	CHECK_EQ(make_table(open_as(USER), CLOCK_MONOTONIC, 1), -EDQUOT);
	/* An entry takes about half the memory of a keyed timer. */
	CHECK(used > (uint32_t)left && used <= 2U * left);

	CHECK_EQ(reserve(table->fd, 0, used), 0);
	CHECK_EQ(drain(table->fd), used / per_page);
	close_table(table);
	CHECK_EQ(quota_left(USER), LIMIT);
}

static void touch_every_page(int fd)
{
	struct table *table = map_table(fd);

	for (uint32_t i = 0; i < table->layout.entries; i += entries_per_page())
		table_arm(table, i, TWHEEL_NEVER);
}

GUEST_TEST(quota_is_not_escaped_by_touching_a_table)
{
	int fd;

	set_limit(LIMIT);
	fd = open_as(USER);
	CHECK_EQ(make_table(fd, CLOCK_MONOTONIC, 100000), 0);
	CHECK_EQ(WTERMSIG(wait_for_child(start_child(touch_every_page, fd))), SIGBUS);
	CHECK_LE(quota_left(USER), LIMIT / 10);
	CHECK(!close(fd));
	CHECK_EQ(quota_left(USER), LIMIT);
}

GUEST_TEST(cgroup_pays_for_a_tables_pages_as_they_are_used)
{
	const int used = 200000;
	struct table *table;
	long long idle, empty;

	join_new_cgroup();
	idle = cgroup_bytes();
	table = open_table(1 << 24);
	empty = cgroup_bytes();
	CHECK_LE(empty - idle, 2 * CGROUP_SLACK);
	CHECK_EQ(reserve(table->fd, 0, used), 0);
	CHECK_GE(cgroup_bytes() - empty, 32 * used - CGROUP_SLACK);
	CHECK_LE(cgroup_bytes() - empty, 40 * used);
	close_table(table);
	CHECK_LE(cgroup_bytes() - idle, CGROUP_SLACK);
}

static void reserve_past_the_cgroups_limit(int fd)
{
	join_limited_cgroup(2 * CGROUP_SLACK);
	CHECK_EQ(reserve(fd, 0, 1 << 20), -ENOMEM);
}

GUEST_TEST(cgroup_limit_is_an_error_for_a_table_and_no_signal)
{
	struct table *table = open_table(1 << 20);

	table_arm(table, 0, TWHEEL_NEVER);
	in_child(reserve_past_the_cgroups_limit, table->fd);
	CHECK_COUNTS(table->fd, 1, 0);
}
