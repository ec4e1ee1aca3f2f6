// SPDX-License-Identifier: MIT
/*
 * Threads set their alarms at random, around the very moment that they are due. A signal must be
 * paid for by a deadline that had passed before it was replaced, and a deadline that is left alone
 * must signal.
 */
#include <signal.h>
#include <stdlib.h>

#include "model.h"

#define THREADS 3
#define QUICK_SETS 1500

static bool takes_signal(const sigset_t *set, int64_t timeout_ns)
{
	return sigtimedwait(set, NULL, &(struct timespec){ timeout_ns / SEC, timeout_ns % SEC }) >
	       0;
}

static int64_t random_deadline(void)
{
	switch (random_below(5)) {
	case 0:
		return TWHEEL_NEVER;
	case 1:
		return now() + random_below(HOUR);
	case 2:
		return now() - random_below(MSEC);
	default:
		return now() + random_below(3 * MSEC);
	}
}

static long set_at_random(struct task *task)
{
	int64_t end = *(int64_t *)task->context, deadline = TWHEEL_NEVER;
	long passed = 0, signals = 0;
	struct twheel_alarm *alarm;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	CHECK(!pthread_sigmask(SIG_BLOCK, &set, NULL));
	CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_BEST, SIGRTMIN), 0);
	for (int i = 0; i < QUICK_SETS || now() < end; i++) {
		int64_t old = deadline;

		while (takes_signal(&set, 0))
			signals++;
		deadline = random_deadline();
		CHECK_EQ(twheel_alarm_set(alarm, deadline), 0);
		passed += old <= now();
		if (!random_below(4))
			sleep_for(random_below(2 * MSEC));
		CHECK(!twheel_alarm_rang(alarm) || deadline <= now());
		if (deadline < now() + 3 * MSEC && !random_below(4)) {
			do {
				CHECK(takes_signal(&set, PATIENCE));
				signals++;
			} while (!twheel_alarm_rang(alarm));
		}
		CHECK_LE(signals, passed + (deadline <= now()));
		/* Unspent deadlines would excuse false signals later, so start afresh now and then. */
		if (!random_below(20)) {
			twheel_alarm_close(alarm);
			while (takes_signal(&set, 0))
				;
			CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_BEST, SIGRTMIN), 0);
			deadline = TWHEEL_NEVER;
			passed = signals = 0;
		}
	}
	twheel_alarm_close(alarm);
	return 0;
}

TEST_TIMEOUT(random_alarms_signal_only_for_deadlines_that_have_passed, 0)
{
	const char *soak = getenv("TWHEEL_SOAK_SECONDS");
	int64_t end = now() + (soak ? strtol(soak, NULL, 10) * SEC / 10 : 0);
	struct task *tasks[THREADS];

	for (int i = 0; i < THREADS; i++)
		tasks[i] = start_task(set_at_random, -1, &end);
	for (int i = 0; i < THREADS; i++)
		finish_task(tasks[i]);
}
