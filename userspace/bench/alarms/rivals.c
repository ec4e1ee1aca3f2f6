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
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_itimer }, NULL);
}

static void open_lazy_itimer(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_lazy_itimer }, NULL);
}

static void open_ticker(void)
{
	pthread_t thread;

	check(-pthread_create(&thread, NULL, tick, NULL));
}

static void open_nothing(void)
{
}

enum check {
	NOTHING,
	ALARM,
	FLAG,
	TICKER,
	COARSE_CLOCK,
	CLOCK
};

static inline __attribute__((always_inline)) bool ends(enum check how,
						       const struct twheel_alarm *alarm)
{
	switch (how) {
	case ALARM:
		return twheel_alarm_rang(alarm);
	case FLAG:
		return timed_out;
	case TICKER:
		return ticker_time >= deadline;
	case COARSE_CLOCK:
		return twheel_now(CLOCK_MONOTONIC_COARSE) >= deadline;
	case CLOCK:
		return now() >= deadline;
	default:
		return false;
	}
}

static inline __attribute__((always_inline)) bool ends_in_loop(enum check how)
{
	const struct twheel_alarm *alarm = request_alarm;

	for (int i = 0; i < REQUESTS; i++) {
		/* Keeps the compiler from moving any part of the check out of the loop. */
		__asm__ volatile("" : : : "memory");
		if (ends(how, alarm))
			return true;
	}
	return false;
}

/* Checks up to REQUESTS times. Each kind of check is inlined in a loop of its own. */
static __attribute__((noinline)) bool ends_soon(enum check how)
{
	return how == ALARM	   ? ends_in_loop(ALARM) :
	       how == FLAG	   ? ends_in_loop(FLAG) :
	       how == TICKER	   ? ends_in_loop(TICKER) :
	       how == COARSE_CLOCK ? ends_in_loop(COARSE_CLOCK) :
	       how == CLOCK	   ? ends_in_loop(CLOCK) :
				     ends_in_loop(NOTHING);
}

static const struct rival {
	const char *name;
	void (*open)(void);
	void (*set)(int64_t limit_ns);
	void (*clear)(void);
	enum check check;
} rivals[] = {
	{ "Alarm, on the module", open_on_module, set_alarm, clear_alarm, ALARM },
	{ "Alarm, without it", open_in_process, set_alarm, clear_alarm, ALARM },
	{ "Two `setitimer` calls", open_itimer, set_itimer, clear_itimer, FLAG },
	{ "`setitimer`, moved only when it must be", open_lazy_itimer, set_lazily, clear_deadline,
	  FLAG },
	{ "A thread that ticks every 10 ms", open_ticker, set_deadline, clear_deadline, TICKER },
	{ "Reading `CLOCK_MONOTONIC_COARSE`", open_nothing, set_deadline, clear_deadline,
	  COARSE_CLOCK },
	{ "Reading `CLOCK_MONOTONIC`", open_nothing, set_deadline, clear_deadline, CLOCK },
};

/* Under --icount, a nanosecond of either clock is an instruction. */
static int64_t work_clock(void)
{
	return twheel_now(CLOCK_THREAD_CPUTIME_ID);
}

static double median_cost(int64_t *rounds)
{
	return (double)sort_for_median(rounds, ROUNDS) / REQUESTS;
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

static double cost_of_checks(enum check how)
{
	int64_t rounds[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		int64_t start = work_clock();

		if (ends_soon(how))
			errx(1, "a limit ended early");
		rounds[round] = work_clock() - start;
	}
	return median_cost(rounds);
}

static void measure(const struct rival *rival)
{
	int64_t late[OVERRUNS], median;
	double requests, checks;

	rival->open();
	requests = cost_of_requests(rival);
	rival->set(3600 * TWHEEL_SEC);
	checks = cost_of_checks(rival->check);
	/* On a real CPU the loop runs alongside the check, so there it cannot be subtracted. */
	if (getenv("TWHEEL_ICOUNT"))
		checks -= cost_of_checks(NOTHING);
	for (int i = 0; i < OVERRUNS; i++) {
		int64_t limit_ns = TWHEEL_MSEC + lrand48() % TICKER_NS, due = now() + limit_ns;

		rival->set(limit_ns);
		while (!ends_soon(rival->check))
			;
		late[i] = now() - due;
		rival->clear();
	}
	median = sort_for_median(late, OVERRUNS);
	printf("| %s | %.0f | %.1f | %.0f | %.0f |\n", rival->name, requests, checks, median / 1e3,
	       late[OVERRUNS - 1] / 1e3);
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
