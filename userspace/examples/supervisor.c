// SPDX-License-Identifier: MIT
/*
 * Workers share their supervisor's queue. Each heartbeats by touching a cell, which wakes nobody,
 * and arms a timer for a job. Kill one with -9, or stop it: the supervisor replaces it when its
 * lease ends, and its job still comes due.
 *
 * usage: supervisor [LEASE_MS]
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define WORKERS 3 /* a worker's number is the key of its lease */
#define JOB_KEYS (1ULL << 32) /* plus the worker's process id */

static struct twheel_cell heartbeats[WORKERS];
static pid_t workers[WORKERS];
static struct twheel *queue;
static int64_t lease_ns;

static void work(int number, pid_t supervisor)
{
	int64_t pause_ns = lease_ns / 10;
	struct timespec pause = { pause_ns / TWHEEL_SEC, pause_ns % TWHEEL_SEC };

	check(twheel_arm(queue, JOB_KEYS + getpid(), getpid(), 2 * lease_ns));
	printf("worker %d started\n", getpid());
	while (getppid() == supervisor) {
		twheel_cell_touch(&heartbeats[number], twheel_now(CLOCK_MONOTONIC) + lease_ns);
		nanosleep(&pause, NULL);
	}
	_exit(0);
}

static void start(int number)
{
	struct twheel_op lease = twheel_op_arm(number, 0, lease_ns);
	pid_t supervisor = getpid();

	check(twheel_cell_reset(queue, &heartbeats[number], &lease));
	workers[number] = fork();
	if (workers[number] < 0)
		err(1, "fork");
	if (!workers[number])
		work(number, supervisor);
}

static void replace(int number)
{
	printf("worker %d fell silent\n", workers[number]);
	kill(workers[number], SIGKILL);
	waitpid(workers[number], NULL, 0);
	start(number);
}

int main(int argc, char **argv)
{
	lease_ns = (argc > 1 ? atoll(argv[1]) : 5000) * TWHEEL_MSEC;
	setvbuf(stdout, NULL, _IOLBF, 0);
	check(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0));
	check(twheel_configure(queue, &(struct twheel_config){ .cells = WORKERS }));
	for (int number = 0; number < WORKERS; number++) {
		check(twheel_cell_alloc(queue, &heartbeats[number]));
		start(number);
	}

	for (;;) {
		struct twheel_event event;

		check(twheel_read(queue, &event, 1, TWHEEL_NEVER));
		if (event.key < WORKERS)
			replace(event.key);
		else
			printf("the job of worker %d is due\n", (int)event.data);
	}
}
