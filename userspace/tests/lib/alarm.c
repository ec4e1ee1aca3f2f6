// SPDX-License-Identifier: MIT
/* Alarms. Real-time signals queue up, so these tests see every one that is sent. */
#include <signal.h>
#include <sys/wait.h>

#include "support.h"

static struct twheel_alarm *open_alarm(int signal)
{
	const char *wanted = getenv("TWHEEL_BACKEND");
	struct twheel_alarm *alarm;

	CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_BEST, signal), 0);
	if (wanted)
		CHECK_EQ(twheel_alarm_get_backend(alarm) == TWHEEL_BACKEND_KERNEL,
			 !strcmp(wanted, "kernel"));
	return alarm;
}

static sigset_t block_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	CHECK(!pthread_sigmask(SIG_BLOCK, &set, NULL));
	return set;
}

static bool takes_signal(int64_t timeout_ns)
{
	sigset_t set = block_signal();

	return sigtimedwait(&set, NULL, &(struct timespec){ timeout_ns / SEC, timeout_ns % SEC }) >
	       0;
}

static void wait_until_rung(struct twheel_alarm *alarm)
{
	for (int64_t end = now() + PATIENCE; !twheel_alarm_rang(alarm); sleep_for(100 * USEC))
		CHECK_LE(now(), end);
}

TEST(alarm_without_a_signal_has_rung_from_its_deadline_until_the_next_set)
{
	struct twheel_alarm *alarm = open_alarm(0);

	CHECK(!twheel_alarm_rang(alarm));
	for (int i = 0; i < 5; i++) {
		int64_t deadline = now() + 3 * MS;

		CHECK_EQ(twheel_alarm_set(alarm, deadline), 0);
		wait_until_rung(alarm);
		CHECK_GE(now(), deadline);
		sleep_for(2 * MS);
		CHECK(twheel_alarm_rang(alarm));
		CHECK_EQ(twheel_alarm_set(alarm, i % 2 ? TWHEEL_NEVER : now() + HOUR), 0);
		CHECK(!twheel_alarm_rang(alarm));
	}
	twheel_alarm_close(alarm);
	twheel_alarm_close(NULL);
}

TEST(alarm_signals_once_for_each_deadline_even_one_in_the_past)
{
	const int64_t soon = now() + 20 * MS;
	const int64_t deadlines[] = { soon, soon, 1, 0, INT64_MIN, soon + 100 * MS };
	struct twheel_alarm *alarm = open_alarm(SIGRTMIN);

	block_signal();
	for (size_t i = 0; i < ARRAY_SIZE(deadlines); i++) {
		CHECK_EQ(twheel_alarm_set(alarm, deadlines[i]), 0);
		CHECK(takes_signal(PATIENCE));
		CHECK_GE(now(), deadlines[i]);
		CHECK(twheel_alarm_rang(alarm));
		CHECK(!takes_signal(10 * MS));
	}
	twheel_alarm_close(alarm);
}

TEST(alarm_that_is_cleared_postponed_or_closed_in_time_is_silent)
{
	struct twheel_alarm *alarms[3];
	int64_t deadline;
	bool in_time;

	block_signal();
	for (int i = 0; i < 3; i++)
		alarms[i] = open_alarm(SIGRTMIN);
	deadline = now() + 300 * MS;
	for (int i = 0; i < 3; i++)
		CHECK_EQ(twheel_alarm_set(alarms[i], deadline), 0);
	/* It keeps the descriptors open. */
	if (!fork()) {
		sleep_until(deadline + 100 * MS);
		_exit(0);
	}
	CHECK_EQ(twheel_alarm_set(alarms[0], TWHEEL_NEVER), 0);
	CHECK_EQ(twheel_alarm_set(alarms[1], deadline + HOUR), 0);
	twheel_alarm_close(alarms[2]);
	in_time = now() < deadline;
	CHECK(wait(NULL) > 0);
	if (!in_time)
		test_skip("the machine stalled");
	CHECK(!takes_signal(0) && !twheel_alarm_rang(alarms[0]) && !twheel_alarm_rang(alarms[1]));
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(twheel_alarm_set(alarms[i], now() + MS), 0);
		CHECK(takes_signal(PATIENCE));
		twheel_alarm_close(alarms[i]);
	}
}

static void *open_and_take_signal(void *shared)
{
	block_signal();
	__atomic_store_n((struct twheel_alarm **)shared, open_alarm(SIGRTMIN), __ATOMIC_RELEASE);
	sleep_for(50 * MS);
	CHECK(takes_signal(PATIENCE));
	return NULL;
}

/* This thread does not block the signal, which would end the test. */
TEST(alarm_signals_the_thread_that_opened_it_whoever_sets_it)
{
	struct twheel_alarm *alarm = NULL;
	pthread_t thread = start_thread(open_and_take_signal, &alarm);

	while (!__atomic_load_n(&alarm, __ATOMIC_ACQUIRE))
		sleep_for(MS);
	CHECK_EQ(twheel_alarm_set(alarm, now() + MS), 0);
	join_thread(thread);
	twheel_alarm_close(alarm);
}

static struct twheel_alarm *repeating;
static int repeats;

static void set_again(int signal)
{
	int before = errno;

	CHECK(twheel_alarm_rang(repeating));
	CHECK_EQ(twheel_alarm_set(repeating, count_of(&repeats) < 19 ? now() + MS : TWHEEL_NEVER),
		 0);
	CHECK_EQ(errno, before);
	count_up(&repeats);
}

TEST(alarm_can_be_set_from_its_own_signal_handler)
{
	CHECK(!sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = set_again }, NULL));
	repeating = open_alarm(SIGRTMIN);
	CHECK_EQ(twheel_alarm_set(repeating, 0), 0);
	wait_for_count(&repeats, 20);
	twheel_alarm_close(repeating);
}

TEST(alarm_kills_a_stopped_process)
{
	int64_t deadline = now() + 50 * MS;
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK_EQ(twheel_alarm_set(open_alarm(SIGKILL), deadline), 0);
		raise(SIGSTOP);
		_exit(0);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, SIGKILL);
	CHECK_GE(now(), deadline);
}

static void use_after_fork(void *inherited)
{
	struct twheel_alarm *own = open_alarm(SIGRTMIN);

	CHECK_EQ(twheel_alarm_set(own, now() + 20 * MS), 0);
	CHECK_EQ(twheel_alarm_set(inherited, TWHEEL_NEVER), -ECHILD);
	twheel_alarm_close(inherited);
	CHECK(takes_signal(PATIENCE));
}

TEST(alarm_is_not_disturbed_by_a_child_which_opens_its_own)
{
	struct twheel_alarm *alarm = open_alarm(SIGRTMIN);

	block_signal();
	CHECK_EQ(twheel_alarm_set(alarm, now() + 200 * MS), 0);
	CHECK(passes_in_child(use_after_fork, alarm));
	CHECK(takes_signal(PATIENCE) && twheel_alarm_rang(alarm));
	twheel_alarm_close(alarm);
}

TEST(alarm_refuses_a_bad_signal_or_back_end)
{
	struct twheel_alarm *alarm;

	CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_BEST, -1), -EINVAL);
	CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_BEST, SIGRTMAX + 1), -EINVAL);
	CHECK_EQ(twheel_alarm_open(&alarm, 3, 0), -EINVAL);
	setenv("TWHEEL_BACKEND", "kernal", 1);
	CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_BEST, 0), -ENOPROTOOPT);
	CHECK(!alarm);
}

/* This needs x86's single-stepping, and ThreadSanitizer's own code cannot be interrupted so. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define TRAP_FLAG 0x100

static struct twheel_alarm *stepped;
static int64_t stepped_deadline;
static int steps;

/* Postpones the alarm after each of the next 500 instructions. */
static void postpone_and_step(int signal, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

	CHECK_GE(stepped->deadline_ns, stepped_deadline);
	CHECK_EQ(twheel_alarm_set(stepped, ++stepped_deadline), 0);
	count_up(&steps);
	*flags = count_of(&steps) < 500 ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

TEST(alarm_never_gets_back_a_deadline_that_was_replaced)
{
	struct sigaction action = { .sa_sigaction = postpone_and_step, .sa_flags = SA_SIGINFO };

	stepped = open_alarm(0);
	stepped_deadline = now() + 3600 * SEC;
	CHECK_EQ(twheel_alarm_set(stepped, stepped_deadline), 0);
	CHECK(!sigaction(SIGTRAP, &action, NULL));
	__asm__ volatile("int3" ::: "memory");
	while (count_of(&steps) < 500)
		CHECK_EQ(twheel_alarm_set(stepped, TWHEEL_NEVER), 0);
	twheel_alarm_close(stepped);
}
#endif

static struct twheel_alarm *postponed;
static int postponements, in_time;

/* Replaces the deadline, and returns only once the old one has passed. */
static void postpone_and_stall(int signal)
{
	int64_t old = postponed->deadline_ns;

	twheel_alarm_set(postponed, TWHEEL_NEVER);
	if (now() < old)
		count_up(&in_time);
	while (now() <= old)
		;
	count_up(&postponements);
}

TEST(alarm_has_not_rung_if_it_was_postponed_during_the_check)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };
	timer_t timer;

	postponed = open_alarm(0);
	CHECK(!sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = postpone_and_stall }, NULL));
	CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	for (int i = 0; i < 50; i++) {
		int before = count_of(&in_time);

		CHECK_EQ(twheel_alarm_set(postponed, now() + 2 * MS), 0);
		CHECK(!timer_settime(timer, 0,
				     &(struct itimerspec){ .it_value.tv_nsec = 100 * USEC }, NULL));
		while (count_of(&postponements) == i)
			CHECK(!twheel_alarm_rang(postponed) || count_of(&in_time) == before);
	}
	twheel_alarm_close(postponed);
}
