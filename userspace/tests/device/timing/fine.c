// SPDX-License-Identifier: MIT
/* Fine queues are punctual, and cannot take a CPU from its tasks. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "timing.h"

#define TIMERS 10000

static int open_fine(void)
{
	int fd = open_blocking_queue();

	CHECK_EQ(configure(fd, CONFIG(.resolution_ns = 10 * USEC, .flags = TWHEEL_CONFIG_FINE)), 0);
	return fd;
}

static int compare(const void *a, const void *b)
{
	return (*(int64_t *)a > *(int64_t *)b) - (*(int64_t *)a < *(int64_t *)b);
}

static void expect_punctual(int fd, struct table *table)
{
	static int64_t late[TIMERS];
	int64_t start;

	require_icount();
	start = now() + SEC;
	for (int i = 0; i < TIMERS; i++) {
		late[i] = start + random_below(10 * SEC);
		CHECK_EQ(table ? table_arm(table, i, late[i]) :
				 arm_at(fd, i, CLOCK_MONOTONIC, late[i]),
			 0);
	}
	for (int i = 0; i < TIMERS; i++) {
		struct twheel_event event;

		CHECK_EQ(read_events(fd, &event, 1), 1);
		CHECK_EQ(event.deadline_ns, late[event.key]);
		late[event.key] = now() - event.deadline_ns;
	}
	qsort(late, TIMERS, sizeof(*late), compare);
	printf("# late by %lld us at the median, %lld us at 99%%, %lld us at most\n",
	       late[TIMERS / 2] / USEC, late[TIMERS * 99 / 100] / USEC, late[TIMERS - 1] / USEC);
	CHECK_GE(late[0], 0);
	CHECK_LE(late[TIMERS * 99 / 100], 50 * USEC);
}

TEST(fine_queue_is_punctual)
{
	expect_punctual(open_fine(), NULL);
}

TEST(fine_table_is_punctual)
{
	struct table *table = new_table(open_fine(), CLOCK_MONOTONIC, TIMERS);

	expect_punctual(table->fd, table);
}

#define SPAN (50 * MSEC)

static long count_iterations(int64_t start)
{
	long iterations = 0;

	sleep_until(start);
	while (now() < start + SPAN)
		iterations++;
	return iterations;
}

/* Resolutions that differ, so that the queues do not share their interrupts. */
static void share_left_by(int queues, int timers_each)
{
	int64_t start = now() + SEC;
	long alone, loaded;
	int fds[200];

	for (int q = 0; q < queues; q++) {
		fds[q] = open_queue();
		CHECK_EQ(configure(fds[q], CONFIG(.resolution_ns = 10 * USEC + 37 * q,
						  .flags = TWHEEL_CONFIG_FINE)),
			 0);
		for (int i = 0; i < timers_each; i++)
			CHECK_EQ(arm_at(fds[q], i, all_clocks[q % 2], start + random_below(SPAN)),
				 0);
	}
	CHECK_LE(now(), start - SPAN);
	alone = count_iterations(start - SPAN);
	loaded = count_iterations(start);
	printf("# %d queues of %d timers leave a task %ld%% of its CPU\n", queues, timers_each,
	       100 * loaded / alone);
	/* However much work there is, the module pauses for a fifth of the time. */
	CHECK_GE(loaded, alone / 6);
	for (int q = 0; q < queues; q++) {
		await_expired(fds[q], timers_each);
		CHECK(!close(fds[q]));
	}
}

TEST(fine_queues_cannot_take_a_cpu_from_its_tasks)
{
	require_icount();
	share_left_by(1, 20000);
	share_left_by(200, 250);
}
