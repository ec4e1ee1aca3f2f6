// SPDX-License-Identifier: MIT
/* Memory that is easy to leave uncharged, and a charge that fails in a page fault. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/table.h"
#include "../support/users.h"

#define FINE CONFIG(.resolution_ns = 50 * USEC, .flags = TWHEEL_CONFIG_FINE)

#define MANY 100000

/* Each returns whether the queue came to hold all that it was meant to. */
static bool hold_one(int fd)
{
	return arm(fd, 0, HOUR) == TWHEEL_ABSENT;
}

static bool hold_a_hundred(int fd)
{
	return try_range(fd, ARM(0, .time_ns = HOUR), 100) == 100;
}

static bool hold_thousands(int fd)
{
	return try_range(fd, ARM(0, .time_ns = HOUR), 2100) == 2100;
}

static bool hold_a_fine_one(int fd)
{
	return !configure(fd, FINE) && hold_one(fd);
}

static bool hold_an_entry(int fd)
{
	return !make_table(fd, CLOCK_MONOTONIC, 10000) && !reserve(fd, 0, 1);
}

static void stop_once_holding_a_hundred(int fd)
{
	become(USER);
	if (hold_a_hundred(open_queue()))
		raise(SIGSTOP);
}

/* A timer takes 82 bytes, and the first 512 KiB of wheels are free. */
#define PROMISED (MANY * 82LL + 512 * 1024)

GUEST_TEST(quota_counts_the_wheels_that_a_process_shares_among_its_queues)
{
	pid_t pids[300];
	int count = 0, status;

	set_limit(MANY / 10);
	do {
		CHECK_LE(count, ARRAY_SIZE(pids) - 1);
		pids[count] = start_child(stop_once_holding_a_hundred, -1);
		CHECK_EQ(waitpid(pids[count], &status, WUNTRACED), pids[count]);
	} while (WIFSTOPPED(status) && ++count);
	/* Without their wheels, 79 would fit. */
	CHECK(count >= 10 && count <= 40);
	while (count--)
		kill_child(pids[count]);
	CHECK_EQ(quota_left(USER), MANY / 10);
}

GUEST_TEST(quota_bounds_the_memory_of_queues_of_every_shape)
{
	static bool (*const shapes[])(int fd) = { hold_one, hold_thousands, hold_a_fine_one,
						  hold_an_entry };
	static int fds[2000];

	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4096, 4096 }));
	set_limit(MANY);
	join_new_cgroup();
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		long long idle = cgroup_bytes();
		size_t count = 0;

		become(USER);
		do
			CHECK_LE(count, ARRAY_SIZE(fds) - 1);
		while (shapes[i](fds[count++] = open_queue()));
		become(0);
		printf("# %zu queues, %lld KiB\n", count, (cgroup_bytes() - idle) >> 10);
		CHECK_LE(cgroup_bytes() - idle, PROMISED + CGROUP_SLACK);
		CHECK_GE(cgroup_bytes() - idle, PROMISED / 2);
		while (count--)
			close(fds[count]);
	}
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
