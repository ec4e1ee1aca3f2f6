// SPDX-License-Identifier: MIT
/* Suspend to RAM. The host's files do not survive it, so this needs scripts/vm --bare. */
#include "../support/guest.h"

GUEST_TEST(suspend_counts_for_boottime_and_realtime_but_not_monotonic)
{
	int64_t start = now(), asleep = now_on(CLOCK_BOOTTIME) - start;
	int fd = open_queue(), first;

	/* On the CPU that suspending takes offline. */
	run_on_cpu(1);
	CHECK_EQ(apply(fd, ARM(CLOCK_MONOTONIC, .time_ns = 10 * SEC)), TWHEEL_ABSENT);
	CHECK_EQ(apply(fd, ARM(CLOCK_BOOTTIME, .time_ns = 10 * SEC, .clock = CLOCK_BOOTTIME)), 0);
	CHECK_EQ(arm_at(fd, CLOCK_REALTIME, CLOCK_REALTIME, now_on(CLOCK_REALTIME) + 10 * SEC), 0);
	sleep_for(2 * SEC);
	WRITE("/sys/power/mem_sleep", "deep");
	WRITE("/sys/class/rtc/rtc0/wakealarm", "+20");
	WRITE("/sys/power/state", "mem");
	CHECK_GE(now_on(CLOCK_BOOTTIME) - now() - asleep, 10 * SEC);

	first = next_event(fd).key;
	CHECK(first != CLOCK_MONOTONIC);
	CHECK_EQ(next_event(fd).key, CLOCK_BOOTTIME + CLOCK_REALTIME - first);
	CHECK_LE(now(), start + 10 * SEC);
	CHECK_EQ(next_event(fd).key, CLOCK_MONOTONIC);
	CHECK_GE(now(), start + 10 * SEC);
	CHECK_COUNTS(fd, 0, 0);
}
