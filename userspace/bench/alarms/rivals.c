// SPDX-License-Identifier: MIT
/* Ways to limit a request's time. Each reads whatever clock it needs when the limit is set. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alarms.h"

#define ROUNDS 9
#define REQUESTS 20000
#define LIMIT_NS TWHEEL_SEC
#define OVERRUNS 21
#define TICKER_NS (10 * TWHEEL_MSEC)

static struct twheel_alarm *request_alarm;
static volatile int64_t deadline = TWHEEL_NEVER, itimer_due = TWHEEL_NEVER, ticker_time;
static volatile sig_atomic_t timed_out;

static void set_alarm(int64_t limit_ns)
{
	twheel_alarm_set(request_alarm, now() + limit_ns);
}

static void clear_alarm(void)
{
	twheel_alarm_set(request_alarm, TWHEEL_NEVER);
}

static void start_itimer(int64_t delay_ns)
{
	int64_t us = (delay_ns + TWHEEL_USEC - 1) / TWHEEL_USEC;

	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { us / 1000000, us % 1000000 } },
		  NULL);
}

static void set_itimer(int64_t limit_ns)
{
	timed_out = false;
	start_itimer(limit_ns);
}

static void clear_itimer(void)
{
	start_itimer(0);
}

static void on_itimer(int signal)
{
	timed_out = true;
}

/* The timer is moved only to make it earlier. When it fires too soon, the handler moves it on. */
static void set_lazily(int64_t limit_ns)
{
	timed_out = false;
	deadline = now() + limit_ns;
	if (deadline < itimer_due) {
		itimer_due = deadline;
		start_itimer(limit_ns);
	}
}

static void on_lazy_itimer(int signal)
{
	int64_t left = deadline - now();

	timed_out = left <= 0;
	itimer_due = timed_out ? TWHEEL_NEVER : deadline;
	if (itimer_due != TWHEEL_NEVER)
		start_itimer(left);
}

static void *tick(void *unused)
{
	for (;; usleep(TICKER_NS / TWHEEL_USEC))
		ticker_time = now();
	return NULL;
}

static void set_deadline(int64_t limit_ns)
{
	deadline = now() + limit_ns;
}

static void clear_deadline(void)
{
	deadline = TWHEEL_NEVER;
}

static void open_on_module(void)
{
	if (twheel_alarm_open(&request_alarm, TWHEEL_BACKEND_KERNEL, SIGURG)) {
		puts("| Alarm, on the module | no module | | | |");
		exit(0);
	}
}

static void open_in_process(void)
{
	check(twheel_alarm_open(&request_alarm, TWHEEL_BACKEND_PROCESS, SIGURG));
}

static void open_itimer(void)
{
	signal(SIGALRM, on_itimer);
}

static void open_lazy_itimer(void)
{
	signal(SIGALRM, on_lazy_itimer);
}

static void open_ticker(void)
{
	pthread_t thread;

	check(-pthread_create(&thread, NULL, tick, NULL));
}

static void open_nothing(void)
{
}

/* Each check is inlined in a loop of its own. It returns how many times the answer was no. */
#define CHECKER(name, condition)                                                  \
	static long name(long most)                                               \
	{                                                                         \
		const struct twheel_alarm *alarm = request_alarm;                 \
		long count = 0;                                                   \
                                                                                  \
		for (; count < most && !(condition); count++)                     \
			__asm__ volatile("" : "+r"(alarm) : : "memory");          \
		return count;                                                     \
	}

CHECKER(check_nothing, false)
CHECKER(check_alarm, twheel_alarm_rang(alarm))
CHECKER(check_flag, timed_out)
CHECKER(check_ticker, ticker_time >= deadline)
CHECKER(check_coarse_clock, twheel_now(CLOCK_MONOTONIC_COARSE) >= deadline)
CHECKER(check_clock, now() >= deadline)

static const struct rival {
	const char *name;
	void (*open)(void);
	void (*set)(int64_t limit_ns);
	void (*clear)(void);
	long (*check)(long most);
} rivals[] = {
	{ "Alarm, on the module", open_on_module, set_alarm, clear_alarm, check_alarm },
	{ "Alarm, without it", open_in_process, set_alarm, clear_alarm, check_alarm },
	{ "Two `setitimer` calls", open_itimer, set_itimer, clear_itimer, check_flag },
	{ "`setitimer`, moved only when it must be", open_lazy_itimer, set_lazily, clear_deadline,
	  check_flag },
	{ "A thread that ticks every 10 ms", open_ticker, set_deadline, clear_deadline,
	  check_ticker },
	{ "Reading `CLOCK_MONOTONIC_COARSE`", open_nothing, set_deadline, clear_deadline,
	  check_coarse_clock },
	{ "Reading `CLOCK_MONOTONIC`", open_nothing, set_deadline, clear_deadline, check_clock },
};

/* Under --icount, a nanosecond of either clock is an instruction. */
static int64_t work_clock(void)
{
	return twheel_now(CLOCK_THREAD_CPUTIME_ID);
}

static double median_cost(int64_t *rounds)
{
	sort_times(rounds, ROUNDS);
	return (double)rounds[ROUNDS / 2] / REQUESTS;
}

static double cost_of_requests(const struct rival *rival)
{
	int64_t rounds[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		int64_t start = work_clock();

		for (int i = 0; i < REQUESTS; i++) {
			rival->set(LIMIT_NS);
			rival->clear();
		}
		rounds[round] = work_clock() - start;
	}
	return median_cost(rounds);
}

static double cost_of_checks(long (*checker)(long most))
{
	int64_t rounds[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		int64_t start = work_clock();

		if (checker(REQUESTS) != REQUESTS)
			errx(1, "a limit ended early");
		rounds[round] = work_clock() - start;
	}
	return median_cost(rounds);
}

static void measure(const struct rival *rival)
{
	int64_t late[OVERRUNS];
	double requests, checks;

	rival->open();
	requests = cost_of_requests(rival);
	rival->set(3600 * TWHEEL_SEC);
	checks = cost_of_checks(rival->check);
	/* On a real CPU the loop runs alongside the check, so there it cannot be subtracted. */
	if (getenv("TWHEEL_ICOUNT"))
		checks -= cost_of_checks(check_nothing);
	for (int i = 0; i < OVERRUNS; i++) {
		int64_t limit_ns = TWHEEL_MSEC + lrand48() % TICKER_NS, due = now() + limit_ns;

		rival->set(limit_ns);
		while (rival->check(REQUESTS) == REQUESTS)
			;
		late[i] = now() - due;
		rival->clear();
	}
	sort_times(late, OVERRUNS);
	printf("| %s | %.0f | %.1f | %.0f | %.0f |\n", rival->name, requests, checks,
	       late[OVERRUNS / 2] / 1e3, late[OVERRUNS - 1] / 1e3);
}

void compare_rivals(void)
{
	printf("| %s | Set + clear | Check | Median µs late | Worst |\n|---|--:|--:|--:|--:|\n",
	       getenv("TWHEEL_ICOUNT") ? "Instructions" : "Nanoseconds of CPU time");
	for (size_t i = 0; i < sizeof(rivals) / sizeof(*rivals); i++) {
		pid_t pid = fork();
		int status;

		if (!pid) {
			measure(&rivals[i]);
			exit(0);
		}
		if (pid < 0 || waitpid(pid, &status, 0) < 0 || status)
			errx(1, "cannot measure: %s", rivals[i].name);
	}
	puts("");
}
