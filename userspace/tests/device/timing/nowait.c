// SPDX-License-Identifier: MIT
/* A read that is told not to wait never sleeps, whatever another caller is in the middle of. */
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "timing.h"

static long times_slept(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* A growing queue allocates, and that is where a kernel lets another task in. */
static void grow(int fd)
{
	apply_range(fd, ARM(1, .time_ns = HOUR), 200000);
}

TEST(nowait_read_does_not_sleep_behind_a_preempted_armer)
{
	const struct sched_param priority = { .sched_priority = 10 };
	int fd = open_blocking_queue(), reads = 0;
	struct twheel_event event = { 0 };
	struct iovec buffer = { &event, sizeof(event) };
	struct utsname system;
	pid_t armer;

	require_icount();
	CHECK(!uname(&system));
	if (strstr(system.version, "PREEMPT_RT"))
		test_skip("on PREEMPT_RT, waiting for any spinlock counts as sleeping");
	CHECK(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority));
	CHECK_EQ(apply(fd, ARM(0, .interval_ns = TICK)), TWHEEL_ABSENT);
	armer = start_child(grow, fd);
	for (; info_of(fd).pending < 200000; reads++) {
		long slept;

		CHECK(readable(fd, PATIENCE));
		event.key = 1;
		slept = times_slept();
		CHECK_EQ(preadv2(fd, &buffer, 1, -1, RWF_NOWAIT), sizeof(event));
		CHECK_EQ(times_slept(), slept);
		CHECK_EQ(event.key, 0);
	}
	CHECK_EQ(wait_for_child(armer), 0);
	CHECK_GE(reads, 20);
}
