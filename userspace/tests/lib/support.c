// SPDX-License-Identifier: MIT
#include "support.h"

#include <dirent.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

struct twheel *open_queue(void)
{
	struct twheel *queue;

	CHECK_EQ(twheel_open(&queue, TWHEEL_BACKEND_BEST, 0), 0);
	return queue;
}

struct twheel *open_configured(struct twheel_config config)
{
	struct twheel *queue = open_queue();

	CHECK_EQ(twheel_configure(queue, &config), 0);
	return queue;
}

struct twheel_info info_of(struct twheel *queue)
{
	struct twheel_info info;

	memset(&info, 0xa5, sizeof(info));
	CHECK_EQ(twheel_get_info(queue, &info), 0);
	return info;
}

uint64_t timers_in(struct twheel *queue)
{
	struct twheel_info info = info_of(queue);

	return info.pending + info.expired;
}

struct twheel_event next_event(struct twheel *queue)
{
	struct twheel_event event;

	memset(&event, 0xa5, sizeof(event));
	CHECK_EQ(twheel_read(queue, &event, 1, PATIENCE), 1);
	CHECK_GE(twheel_now(event.clock), event.deadline_ns);
	return event;
}

void wait_until_expired(struct twheel *queue, uint64_t key)
{
	int64_t limit_ns = monotonic_now() + PATIENCE;
	struct twheel_op op;

	while (twheel_get(queue, key, &op) != TWHEEL_EXPIRED) {
		CHECK_LE(monotonic_now(), limit_ns);
		sleep_for(MS);
	}
}

struct twheel_sched *new_sched(enum twheel_sched_mode mode)
{
	struct twheel_sched *sched;

	CHECK_EQ(twheel_sched_new(&sched, mode, TWHEEL_BACKEND_BEST, NULL), 0);
	return sched;
}

struct twheel_manual *new_manual(int64_t realtime_ns)
{
	struct twheel_manual *manual;

	CHECK_EQ(twheel_manual_new(&manual, realtime_ns), 0);
	return manual;
}

struct twheel_sched *new_manual_sched(struct twheel_manual *manual, enum twheel_sched_mode mode)
{
	struct twheel_sched *sched;

	CHECK_EQ(twheel_manual_sched_new(&sched, manual, mode, NULL), 0);
	return sched;
}

struct twheel_cron *parse_cron(const char *expression)
{
	struct twheel_cron *cron;

	CHECK_EQ(twheel_cron_parse(&cron, expression, NULL, NULL, 0), 0);
	return cron;
}

void must_not_run(struct twheel_sched *sched, const struct twheel_task *task)
{
	FAIL("task %#llx ran", (unsigned long long)task->handle);
}

void count_run(struct twheel_sched *sched, const struct twheel_task *task)
{
	CHECK_GE(twheel_now(task->clock), task->deadline_ns);
	count_up(task->arg);
}

void count_up_task(struct twheel_sched *sched, const struct twheel_task *task)
{
	count_up(task->arg);
}

int count_of(const int *counter)
{
	return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

void count_up(int *counter)
{
	__atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL);
}

void wait_for_count(const int *counter, int wanted)
{
	int64_t limit_ns = monotonic_now() + PATIENCE;

	while (count_of(counter) < wanted) {
		if (monotonic_now() > limit_ns)
			FAIL("the count stayed at %d of %d", count_of(counter), wanted);
		sleep_for(MS);
	}
}

int entries_in(const char *directory)
{
	DIR *stream = opendir(directory);
	int count = 0;

	CHECK(stream);
	while (readdir(stream))
		count++;
	closedir(stream);
	return count - 2;
}

pthread_t start_thread(void *(*run)(void *), void *arg)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, run, arg), 0);
	return thread;
}

void *join_thread(pthread_t thread)
{
	void *result;

	CHECK_EQ(pthread_join(thread, &result), 0);
	return result;
}

bool passes_in_child(void (*run)(void *), void *arg)
{
	pid_t child = fork();
	int status;

	CHECK_GE(child, 0);
	if (!child) {
		run(arg);
		_exit(EXIT_SUCCESS);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	return !status;
}

static void ignore_signal(int number)
{
}

void keep_interrupting(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec period = { { 0, 20 * MS }, { 0, 20 * MS } };
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	timer_t timer;

	CHECK_EQ(sigaction(SIGUSR1, &action, NULL), 0);
	CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
	CHECK_EQ(timer_settime(timer, 0, &period, NULL), 0);
}

static char scratch[32] = "/tmp/twheel-test.XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void enter_scratch_directory(void)
{
	CHECK(mkdtemp(scratch));
	CHECK_EQ(atexit(remove_scratch), 0);
	CHECK_EQ(chdir(scratch), 0);
}
