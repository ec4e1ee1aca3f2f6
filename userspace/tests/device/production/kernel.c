// SPDX-License-Identifier: MIT
/* How servers boot. Needs scripts/vm --boot-args nohz_full=1, and leaves the guest locked down. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

#include "../support/guest.h"
#include "../support/table.h"

#define TRACING "/sys/kernel/tracing/"
#define TIMERS 200

static long long timer_interrupts_of_cpu_1(void)
{
	char *counts = strstr(read_text("/proc/interrupts"), "LOC:");

	CHECK(counts);
	strtoll(counts + strlen("LOC:"), &counts, 10);
	return strtoll(counts, NULL, 10);
}

/* Each timer is earlier than the last, so that each call sets the hrtimer. */
static void arm_from_the_isolated_cpu(int fd, struct table *table)
{
	long long interrupts;
	int64_t end;

	CHECK_EQ(read_number("", "/sys/devices/system/cpu/nohz_full"), 1);
	WRITE(TRACING "trace", "\n");
	WRITE(TRACING "events/twheel/twheel_expire/enable", "1");
	run_on_cpu(1);
	end = now() + 500 * MSEC + TIMERS * 5 * MSEC;
	for (int i = 0; i < TIMERS; i++) {
		int64_t deadline = end - i * 5 * MSEC;

		CHECK_EQ(table ? table_arm(table, i, deadline) :
				 arm_at(fd, i, CLOCK_MONOTONIC, deadline),
			 0);
	}
	CHECK_EQ(fdinfo_number(fd, "cpu"), 0);
	interrupts = timer_interrupts_of_cpu_1();
	sleep_until(end + 10 * MSEC);
	interrupts = timer_interrupts_of_cpu_1() - interrupts;
	printf("# %d timers, %lld timer interrupts on the isolated CPU\n", TIMERS, interrupts);
	for (int i = 0; i < TIMERS; i++)
		next_event(fd);
	WRITE(TRACING "events/twheel/twheel_expire/enable", "0");
	CHECK_EQ(fdinfo_number(fd, "cpu"), 0);
	CHECK_EQ(read_number("callbacks: ", COUNTERS "cpu1"), 0);
	CHECK_GE(read_number("entries: ", TRACING "per_cpu/cpu0/stats"), 1);
	/* Only a call expires a timer in this task's name, and only one that was armed too late. */
	CHECK(!strstr(read_text(TRACING "per_cpu/cpu1/trace"), "<idle>"));
	CHECK_LE(interrupts, TIMERS / 4);
}

TEST(isolated_cpu_is_not_interrupted_by_its_queue)
{
	arm_from_the_isolated_cpu(open_queue(), NULL);
}

TEST(isolated_cpu_is_not_interrupted_by_its_table)
{
	struct table *table = open_table(TIMERS);

	arm_from_the_isolated_cpu(table->fd, table);
}

TEST(lockdown_leaves_the_counters_readable)
{
	int fd = open_queue();

	require_guest();
	CHECK(!mount("securityfs", "/sys/kernel/security", "securityfs", 0, NULL));
	WRITE("/sys/kernel/security/lockdown", "integrity");
	CHECK_EQ(try_write(COUNTERS "reset", "1"), -EPERM);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(counter("timers"), 1);
	CHECK_EQ(system("twheel top --interval 10ms --count 1 >/dev/null"), 0);
}
