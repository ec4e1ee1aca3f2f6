// SPDX-License-Identifier: MIT
/* Long work in the kernel, and waiting for it, end when the caller is killed. */
#include <sched.h>
#include <stdio.h>

#include "../support/guest.h"
#include "../support/table.h"

static void read_fdinfo_for_ever(int fd)
{
	for (;;)
		fdinfo_number(fd, "pending");
}

TEST(a_scan_of_a_large_table_can_be_killed)
{
	const uint32_t entries = 1 << 21;
	int fd = open_table(entries)->fd;
	int64_t start, whole;
	pid_t pid;

	require_icount();
	CHECK(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 }));
	CHECK_EQ(reserve(fd, 0, entries), 0);
	start = now();
	info_of(fd);
	whole = now() - start;
	pid = start_child(read_fdinfo_for_ever, fd);
	sleep_for(whole / 10);
	start = now();
	kill_child(pid);
	printf("# a scan takes %lld us, and a kill %lld\n", whole / USEC, (now() - start) / USEC);
	CHECK_LE(now() - start, whole / 10);
}
