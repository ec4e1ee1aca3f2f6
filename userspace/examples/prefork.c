// SPDX-License-Identifier: MIT
/*
 * A pre-fork server whose requests have two time limits. The worker checks the soft one and gives
 * up politely. At the hard one the kernel kills the worker, whatever it is doing. The parent never
 * looks at a clock: it only replaces workers that have ended.
 *
 * A request is one line: a number, to count the primes below it, or "hang", to imitate a bug.
 *
 * usage: prefork [SOFT_LIMIT_MS]	(the hard limit is twice that)
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "listen.h"

#define WORKERS 4

static struct twheel_alarm *soft, *hard;
static int64_t limit_ns;

/* Returns -1 if the time ran out. */
static long count_primes(long below)
{
	long count = 0;

	for (long number = 2; number < below; number++) {
		long divisor = 2;

		if (twheel_alarm_rang(soft))
			return -1;
		while (divisor * divisor <= number && number % divisor)
			divisor++;
		count += divisor * divisor > number;
	}
	return count;
}

static void serve(int client)
{
	char line[32] = "";
	size_t length = 0;
	long primes;

	/* The soft limit's signal also ends the wait for a slow client. */
	while (length < sizeof(line) - 1 && !strchr(line, '\n') && !twheel_alarm_rang(soft) &&
	       read(client, line + length, 1) == 1)
		length++;
	while (!strncmp(line, "hang", 4))
		pause();
	primes = twheel_alarm_rang(soft) ? -1 : count_primes(atol(line));
	if (primes < 0)
		dprintf(client, "out of time\n");
	else
		dprintf(client, "%ld\n", primes);
}

static void interrupt(int signal)
{
}

static void work(int listener)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	check(twheel_alarm_open(&soft, TWHEEL_BACKEND_BEST, SIGALRM));
	check(twheel_alarm_open(&hard, TWHEEL_BACKEND_BEST, SIGKILL));
	for (;;) {
		int client = accept(listener, NULL, NULL);
		int64_t start = twheel_now(CLOCK_MONOTONIC);

		if (client < 0)
			continue;
		check(twheel_alarm_set(soft, start + limit_ns));
		check(twheel_alarm_set(hard, start + 2 * limit_ns));
		serve(client);
		check(twheel_alarm_set(hard, TWHEEL_NEVER));
		check(twheel_alarm_set(soft, TWHEEL_NEVER));
		close(client);
	}
}

static void start_worker(int listener)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() == parent)
		work(listener);
	_exit(0);
}

int main(int argc, char **argv)
{
	int listener, status;
	pid_t ended;

	limit_ns = (argc > 1 ? atoll(argv[1]) : 1000) * TWHEEL_MSEC;
	if (limit_ns <= 0)
		errx(2, "the limit must be a positive number of milliseconds");
	listener = listen_on(0);
	fcntl(listener, F_SETFL, 0); /* the workers wait in accept() */
	signal(SIGPIPE, SIG_IGN);
	for (int i = 0; i < WORKERS; i++)
		start_worker(listener);
	while ((ended = wait(&status)) > 0 && WIFSIGNALED(status)) {
		dprintf(STDOUT_FILENO, "worker %d was killed\n", ended);
		start_worker(listener);
	}
	return 1;
}
