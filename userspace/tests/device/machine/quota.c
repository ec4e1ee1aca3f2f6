// SPDX-License-Identifier: MIT
/* The limit for each user, and memory cgroups. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/users.h"

#define LIMIT 1000

/* How many more timers the queue takes, up to three times the limit. */
static int fill(int fd)
{
	struct twheel_info info = info_of(fd);

	return try_range(fd, ARM(info.pending, .time_ns = HOUR), 3 * LIMIT);
}

GUEST_TEST(quota_the_device_is_closed_to_other_users_by_default)
{
	become(USER);
	CHECK_EQ(open(DEVICE, O_RDONLY), -1);
	CHECK_EQ(errno, EACCES);
}

GUEST_TEST(quota_defaults_to_a_sixteenth_of_memory)
{
	long long timers = read_number("", PARAMETERS "max_user_timers");
	struct sysinfo system;

	CHECK(!sysinfo(&system));
	CHECK_GE(timers, system.totalram * system.mem_unit / 16 / 128);
	CHECK_LE(timers, system.totalram * system.mem_unit / 16 / 48);
}

GUEST_TEST(quota_stops_only_new_timers)
{
	int fd;

	set_limit(LIMIT);
	fd = open_as(USER);
	CHECK_EQ(fill(fd), LIMIT);
	CHECK_EQ(arm(fd, LIMIT, HOUR), -EDQUOT);
	CHECK_EQ(arm(fd, 0, 0), TWHEEL_PENDING);
	CHECK_EQ(arm(fd, LIMIT, HOUR), -EDQUOT);
	CHECK_EQ(apply(fd, ARM(LIMIT, .flags = TWHEEL_F_IF_PRESENT)), TWHEEL_ABSENT);
	CHECK_COUNTS(fd, LIMIT - 1, 1);
	CHECK_EQ(drain(fd), 1);
	CHECK_EQ(cancel(fd, 1), TWHEEL_PENDING);
	CHECK_EQ(try_range(fd, ARM(LIMIT, .time_ns = HOUR), 5), 2);
}

GUEST_TEST(quota_spans_a_users_queues_and_no_one_elses)
{
	int first, second;

	set_limit(LIMIT);
	first = open_as(USER);
	second = open_as(USER);
	apply_range(first, ARM(0, .time_ns = HOUR), LIMIT / 2);
	CHECK_EQ(LIMIT / 2 + fill(second) + fill(first), LIMIT);
	CHECK_EQ(arm(open_as(USER), 0, HOUR), -EDQUOT);
	CHECK_EQ(fill(open_as(OTHER_USER)), LIMIT);
}

GUEST_TEST(quota_is_free_again_when_close_returns)
{
	int keeper;

	set_limit(LIMIT);
	keeper = open_as(USER);
	for (int round = 0; round < 10; round++) {
		int fd = open_as(USER);

		CHECK_EQ(fill(fd), LIMIT);
		close(fd);
	}
	CHECK_EQ(fill(keeper), LIMIT);
}

GUEST_TEST(quota_is_free_again_soon_after_a_queue_empties)
{
	int first, second, held = 0;

	set_limit(LIMIT);
	first = open_as(USER);
	second = open_as(USER);
	CHECK_EQ(fill(first), LIMIT);
	apply_range(first, CANCEL(0), LIMIT);
	while ((held += fill(second)) < LIMIT)
		sleep_for(50 * MSEC);
	CHECK_EQ(held, LIMIT);
	CHECK_EQ(arm(first, 0, HOUR), -EDQUOT);
}

GUEST_TEST(quota_follows_the_parameter_at_run_time)
{
	int fd;

	set_limit(LIMIT);
	fd = open_as(USER);
	CHECK_EQ(fill(fd), LIMIT);
	set_limit(LIMIT + 7);
	CHECK_EQ(fill(fd), 7);
	set_limit(0);
	CHECK_EQ(fill(fd), 0);
	CHECK_COUNTS(fd, LIMIT + 7, 0);
	CHECK_EQ(arm(open_as(OTHER_USER), 0, HOUR), -EDQUOT);
	CHECK_EQ(try_write(PARAMETERS "max_user_timers", "-1"), -EINVAL);
}

GUEST_TEST(quota_binds_the_opener_not_the_caller)
{
	int exempt = open_queue();

	set_limit(LIMIT);
	CHECK_EQ(fill(open_as(USER)), LIMIT);
	become(USER);
	CHECK_EQ(fill(exempt), 3 * LIMIT);
}

static void fill_from_a_user_namespace(int expected)
{
	CHECK(!setresuid(USER, USER, USER));
	CHECK(!unshare(CLONE_NEWUSER));
	CHECK_EQ(fill(open_queue()), expected);
}

GUEST_TEST(quota_is_not_escaped_through_a_user_namespace)
{
	set_limit(LIMIT);
	in_child(fill_from_a_user_namespace, LIMIT);
	CHECK_EQ(fill(open_as(USER)), LIMIT);
	in_child(fill_from_a_user_namespace, 0);
}

/* As in a container without root, whose processes run under a range of other user IDs. */
static void fill_as_a_mapped_user(int expected)
{
	CHECK(!setresuid(USER, USER, USER));
	CHECK(!unshare(CLONE_NEWUSER));
	raise(SIGSTOP);
	CHECK(!setresuid(1, 1, 1));
	CHECK_EQ(fill(open_queue()), expected);
}

GUEST_TEST(quota_of_a_user_namespace_is_its_owners)
{
	char path[64];
	int status;
	pid_t pid;

	set_limit(LIMIT);
	CHECK_EQ(fill(open_as(USER)), LIMIT);
	pid = start_child(fill_as_a_mapped_user, 0);
	CHECK(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
	snprintf(path, sizeof(path), "/proc/%d/uid_map", pid);
	WRITE(path, "0 100000 10\n");
	CHECK(!kill(pid, SIGCONT));
	CHECK_EQ(wait_for_child(pid), 0);
}

#define CELL_PAGES 200

static void touch_cell_pages(int fd)
{
	size_t per_page = getpagesize() / sizeof(int64_t);
	atomic_int_least64_t *cells = map_cells(fd, CELL_PAGES * per_page);

	for (int page = 0; page < CELL_PAGES; page++)
		cells[page * per_page] = 1;
}

GUEST_TEST(quota_counts_cell_pages_until_the_end)
{
	int fd, other;

	set_limit(LIMIT);
	fd = open_as(USER);
	other = open_as(USER);
	CHECK_EQ(WTERMSIG(wait_for_child(start_child(touch_cell_pages, fd))), SIGBUS);
	CHECK_LE(fill(other), LIMIT / 10);
	close(fd);
	fill(other);
	CHECK_COUNTS(other, LIMIT, 0);
}

GUEST_TEST(quota_counts_the_table_of_cell_pages)
{
	int fd, other;

	set_limit(LIMIT);
	fd = open_as(USER);
	other = open_as(USER);
	CHECK_EQ(configure(fd, (struct twheel_config){ .cells = TWHEEL_MAX_CELLS }), -EDQUOT);
	CHECK_EQ(configure(fd, (struct twheel_config){ .cells = TWHEEL_MAX_CELLS / 16 }), 0);
	CHECK_LE(fill(other), LIMIT - 1);
	close(fd);
	fill(other);
	CHECK_COUNTS(other, LIMIT, 0);
}

GUEST_TEST(cgroup_pays_for_cell_pages_as_they_are_used)
{
	const int count = 1 << 24, used = count / 32;
	int fd = open_queue();
	atomic_int_least64_t *cells;
	long long idle;

	join_new_cgroup();
	idle = cgroup_bytes();
	cells = map_cells(fd, count);
	CHECK_LE(cgroup_bytes() - idle, CGROUP_SLACK);
	for (int i = 0; i < used; i += 512)
		cells[i] = 1;
	CHECK_GE(cgroup_bytes() - idle, used * sizeof(*cells) - CGROUP_SLACK);
	CHECK(!munmap(cells, count * sizeof(*cells)) && !close(fd));
	CHECK_LE(cgroup_bytes() - idle, CGROUP_SLACK);
}

static void arm_past_the_cgroups_limit(int fd)
{
	size_t armed;
	int result;

	join_limited_cgroup(2 * CGROUP_SLACK);
	armed = try_range(fd, ARM(0, .time_ns = HOUR), 1000000);
	/* The refusal makes other CPUs give back what they had charged ahead. */
	do
		result = arm(fd, armed++, HOUR);
	while (result == TWHEEL_ABSENT && armed < 1000000);
	CHECK_EQ(result, -ENOMEM);
}

GUEST_TEST(cgroup_limit_bounds_a_queue)
{
	int fd = open_queue(), held;

	in_child(arm_past_the_cgroups_limit, fd);
	held = info_of(fd).pending;
	CHECK_GE(held, 1000);
	CHECK_LE(held, 3 * CGROUP_SLACK / 48);
	apply_range(fd, CANCEL(0), held);
	CHECK_COUNTS(fd, 0, 0);
}
