// SPDX-License-Identifier: MIT
/* Memory that is easy to leave uncharged, and a charge that fails in a page fault. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/table.h"
#include "../support/users.h"

#define FINE CONFIG(.resolution_ns = 50 * USEC, .flags = TWHEEL_CONFIG_FINE)

GUEST_TEST(quota_counts_the_wheels_of_a_fine_queue)
{
	int fd;

	set_limit(1000);
	fd = open_as(USER);
	CHECK_EQ(configure(fd, FINE), 0);
	CHECK_EQ(room_of(USER), 1000 - 512);
	CHECK_EQ(configure(open_as(USER), FINE), -EDQUOT);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = SEC)), 0);
	CHECK_EQ(room_of(USER), 1000);
	CHECK_EQ(configure(fd, FINE), 0);
	/* A table has one lane, fine or not. */
	CHECK_EQ(make_table(fd, CLOCK_MONOTONIC, 1), 0);
	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = SEC)), 0);
	CHECK_EQ(configure(fd, FINE), 0);
	CHECK_EQ(room_of(USER), 1000 - 512 - getpagesize() / 64);
	close(fd);
	CHECK_EQ(room_of(USER), 1000);
}

GUEST_TEST(cgroup_pays_for_the_wheels_of_a_queue_that_has_shrunk)
{
	const int queues = 40, peak = 2100, each = 32 * 1024;
	long long idle, most;
	int fds[queues];

	join_new_cgroup();
	idle = cgroup_bytes();
	for (int i = 0; i < queues; i++) {
		fds[i] = open_queue();
		CHECK_EQ(configure(fds[i], FINE), 0);
		apply_range(fds[i], ARM(0, .time_ns = HOUR), peak);
	}
	most = cgroup_bytes() - idle;
	for (int i = 0; i < queues; i++)
		apply_range(fds[i], CANCEL(1), peak - 1);
	for (int64_t end = now() + PATIENCE; cgroup_bytes() - idle > most / 2;) {
		CHECK_LE(now(), end);
		sleep_for(100 * MSEC);
	}
	sleep_for(2 * SEC);
	CHECK_GE(cgroup_bytes() - idle, queues * each);
}

static void touch_past_the_cgroups_limit(int fd)
{
	struct table *table = map_table(fd);

	/* Its page tables come first, since running out of those would call the OOM killer. */
	for (uint32_t number = 0; number < table->layout.entries; number += 1 << 16)
		table_cancel(table, number);
	join_limited_cgroup(2 * CGROUP_SLACK);
	for (uint32_t number = 0; number < table->layout.entries; number += 256)
		table_cancel(table, number);
}

GUEST_TEST(cgroup_limit_is_sigbus_for_an_entry_that_was_not_reserved)
{
	pid_t pid = start_child(touch_past_the_cgroups_limit, open_table(1 << 20)->fd);

	CHECK_EQ(WTERMSIG(wait_for_child(pid)), SIGBUS);
}
