// SPDX-License-Identifier: MIT
/*
 * Workers give each request a deadline, with an alarm whose signal is SIGKILL. After many healthy
 * requests, each hangs in its own way. This program only waits, and says how soon each was ended.
 *
 * Build: cc -O2 workers.c -ltwheel
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../check.h"

#define LIMIT_MS 50
#define HEALTHY_REQUESTS 1000
#define REQUEST_US 200

/* Shared with the worker. */
struct progress {
	int64_t deadline_ns;
	int served;
};

static struct progress *progress;

static void loop_for_ever(void)
{
	for (;;)
		;
}

static void deadlock(void)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	pthread_mutex_lock(&lock);
}

static void wait_for_a_silent_peer(void)
{
	int ends[2];
	char byte;

	if (pipe(ends) || read(ends[0], &byte, 1))
		err(1, "pipe");
}

static void stop(void)
{
	raise(SIGSTOP);
}

static const struct hang {
	const char *what;
	void (*run)(void);
} hangs[] = {
	{ "loops for ever", loop_for_ever },
	{ "deadlocks", deadlock },
	{ "reads from a silent peer", wait_for_a_silent_peer },
	{ "is stopped by SIGSTOP", stop },
};

static void begin_request(struct twheel_alarm *alarm)
{
	progress->deadline_ns = twheel_now(CLOCK_MONOTONIC) + LIMIT_MS * TWHEEL_MSEC;
	check(twheel_alarm_set(alarm, progress->deadline_ns));
}

static void work(const struct hang *hang)
{
	struct twheel_alarm *alarm;

	check(twheel_alarm_open(&alarm, TWHEEL_BACKEND_KERNEL, SIGKILL));
	for (progress->served = 0; progress->served < HEALTHY_REQUESTS; progress->served++) {
		begin_request(alarm);
		usleep(REQUEST_US);
		check(twheel_alarm_set(alarm, TWHEEL_NEVER));
	}
	begin_request(alarm);
	hang->run();
	_exit(1);
}

int main(void)
{
	int wrong = 0;

	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	if (progress == MAP_FAILED)
		err(1, "mmap");
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("\nWorkers give each request %d ms, on an alarm that sends SIGKILL. No process or\n"
	       "thread watches the time. Each worker serves %d requests, and then hangs.\n\n",
	       LIMIT_MS, HEALTHY_REQUESTS);
	printf("%-26s %7s  %s\n", "The worker", "served", "gone, after its deadline");
	for (size_t i = 0; i < sizeof(hangs) / sizeof(*hangs); i++) {
		pid_t pid = fork();
		int64_t late_ns;
		int status;

		if (!pid)
			work(&hangs[i]);
		if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFSIGNALED(status))
			errx(1, "a worker failed");
		late_ns = twheel_now(CLOCK_MONOTONIC) - progress->deadline_ns;
		printf("%-26s %7d  %.2f ms\n", hangs[i].what, progress->served, late_ns / 1e6);
		wrong += late_ns < 0 || WTERMSIG(status) != SIGKILL;
	}
	puts(wrong ? "\nFAILED: a worker ended before its deadline." :
		     "\nEvery worker was ended, and none before its deadline.");
	return wrong;
}
