// SPDX-License-Identifier: MIT
#include "harness.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SKIP 77

static struct test *first, **last = &first;
static const struct test *running;
static _Thread_local uint64_t random_state;

void test_register(struct test *test)
{
	*last = test;
	last = &test->next;
}

void test_fail(const char *file, int line, const char *format, ...)
{
	char message[1024];
	int error = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	printf("# %s:%d: %s (errno: %s)\n", file, line, message, strerror(error));
	_exit(EXIT_FAILURE);
}

void test_skip(const char *why)
{
	printf("ok - %s # SKIP %s\n", running->name, why);
	_exit(EXIT_SKIP);
}

void test_seed(uint64_t stream)
{
	const char *seed = getenv("TWHEEL_SEED");

	random_state = (seed ? strtoull(seed, NULL, 0) : 0) + (stream << 40);
}

/* SplitMix64. */
uint64_t test_random(void)
{
	uint64_t bits = random_state += 0x9e3779b97f4a7c15;

	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
	return bits ^ (bits >> 31);
}

static bool selected(const char *name, char **patterns)
{
	bool restricted = false, matched = false;

	for (; *patterns; patterns++) {
		if (**patterns != '-') {
			restricted = true;
			matched |= !fnmatch(*patterns, name, 0);
		} else if (!fnmatch(*patterns + 1, name, 0)) {
			return false;
		}
	}
	return matched || !restricted;
}

static bool each_matches_a_test(char **patterns)
{
	for (; *patterns; patterns++) {
		const struct test *test = first;

		while (test && fnmatch(*patterns + (**patterns == '-'), test->name, 0))
			test = test->next;
		if (!test) {
			printf("not ok - no test matches %s\n", *patterns);
			return false;
		}
	}
	return true;
}

static bool run(const struct test *test)
{
	int status;
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (!pid) {
		running = test;
		setpgid(0, 0);
		test_seed(0);
		alarm(test->timeout_s);
		test->run();
		exit(EXIT_SUCCESS);
	}
	CHECK_EQ(waitpid(pid, &status, 0), pid);
	kill(-pid, SIGKILL);
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIP)
		return true;
	if (WIFSIGNALED(status))
		printf("# %s\n",
		       WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status)));
	printf("%s - %s\n", status ? "not ok" : "ok", test->name);
	return !status;
}

int main(int argc, char **argv)
{
	bool list = argc > 1 && !strcmp(argv[1], "--list");
	int ran = 0, failed = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (!each_matches_a_test(argv + 1 + list))
		return EXIT_FAILURE;
	/* Under --icount the clock leaps while the guest waits for a page of code from the host. */
	if (getenv("TWHEEL_ICOUNT"))
		mlockall(MCL_CURRENT);
	for (const struct test *test = first; test; test = test->next) {
		if (!selected(test->name, argv + 1 + list))
			continue;
		ran++;
		if (list)
			puts(test->name);
		else
			failed += !run(test);
	}
	if (!ran)
		puts("not ok - no test is left");
	return failed || !ran;
}
