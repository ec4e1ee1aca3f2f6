// SPDX-License-Identifier: MIT
#include "tasks.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *run_task(void *argument)
{
	struct task *task = argument;

	test_seed(task->seed);
	task->tid = gettid();
	task->result = task->run(task);
	task->done = true;
	return NULL;
}

struct task *start_task(task_body_t *run, int fd, void *context)
{
	struct task *task = malloc(sizeof(*task));

	CHECK(task);
	*task = (struct task){ .run = run, .fd = fd, .context = context, .seed = test_random() };
	CHECK_EQ(pthread_create(&task->thread, NULL, run_task, task), 0);
	return task;
}

long finish_task(struct task *task)
{
	long result;

	task->stop = true;
	CHECK_EQ(pthread_join(task->thread, NULL), 0);
	result = task->result;
	free(task);
	return result;
}

/* A task can also sleep briefly on its way, so it must be seen twice in the same sleep. */
long await_sleep(struct task *task)
{
	long sleeps = -1, before;
	char path[64];

	while (!task->tid)
		sleep_for(MSEC);
	snprintf(path, sizeof(path), "/proc/self/task/%d/status", task->tid);
	do {
		sleep_for(2 * MSEC);
		CHECK(!task->done);
		before = sleeps;
		sleeps = -1;
		if (strstr(read_text(path), "State:\tS"))
			sleeps = read_number("\nvoluntary_ctxt_switches:", "%s", path);
	} while (sleeps < 0 || sleeps != before);
	return sleeps;
}

long read_one_key(struct task *task)
{
	struct twheel_event event;
	int got = read_events(task->fd, &event, 1);

	return got < 0 ? got : (long)event.key;
}

static void ignore_signal(int number)
{
}

void interrupt_task(struct task *task)
{
	struct sigaction action = { .sa_handler = ignore_signal };

	CHECK(!sigaction(SIGUSR1, &action, NULL));
	CHECK_EQ(pthread_kill(task->thread, SIGUSR1), 0);
}

pid_t start_child(void (*run)(int fd), int fd)
{
	uint64_t seed = test_random();
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (pid)
		return pid;
	test_seed(seed);
	run(fd);
	_exit(EXIT_SUCCESS);
}

int wait_for_child(pid_t pid)
{
	int status;

	CHECK_EQ(waitpid(pid, &status, 0), pid);
	return status;
}

void in_child(void (*run)(int fd), int fd)
{
	CHECK_EQ(wait_for_child(start_child(run, fd)), 0);
}

void kill_child(pid_t pid)
{
	CHECK(!kill(pid, SIGKILL));
	CHECK_EQ(wait_for_child(pid), SIGKILL);
}

int cpu_count(void)
{
	return sysconf(_SC_NPROCESSORS_CONF);
}

void run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % cpu_count(), &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
}

const char *read_text(const char *path)
{
	static _Thread_local char text[16384];
	int fd = open(path, O_RDONLY);
	size_t length = 0;
	ssize_t size;

	if (fd < 0)
		FAIL("cannot open %s", path);
	while ((size = read(fd, text + length, sizeof(text) - 1 - length)) > 0)
		length += size;
	CHECK_EQ(size, 0);
	close(fd);
	text[length] = '\0';
	return text;
}

long long read_number(const char *label, const char *path_format, ...)
{
	char path[PATH_MAX];
	const char *found;
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	found = strstr(read_text(path), label);
	if (!found)
		FAIL("no '%s' in %s", label, path);
	return strtoull(found + strlen(label), NULL, 0);
}

long long fdinfo_number(int fd, const char *name)
{
	char label[64];

	snprintf(label, sizeof(label), "twheel-%s:\t", name);
	return read_number(label, "/proc/self/fdinfo/%d", fd);
}
