/* SPDX-License-Identifier: MIT */
/* Threads and child processes that a test can watch. */
#ifndef TWHEEL_TESTS_TASKS_H
#define TWHEEL_TESTS_TASKS_H

#include <pthread.h>
#include <sys/types.h>

#include "device.h"

struct task;
typedef long task_body_t(struct task *task);

struct task {
	task_body_t *run;
	int fd;
	void *context;
	atomic_bool stop; /* set by finish_task(), for a task that loops */

	pthread_t thread;
	uint64_t seed;
	atomic_int tid;
	atomic_bool done;
	long result;
};

struct task *start_task(task_body_t *run, int fd, void *context);

/* Waits for the task, frees it and returns its result. */
long finish_task(struct task *task);

/* Waits until the task sleeps in the kernel. Returns how often it has gone to sleep. */
long await_sleep(struct task *task);

/* A task that returns the key of one event, or the error from read(). */
long read_one_key(struct task *task);

/* Makes the task's system call fail with EINTR. */
void interrupt_task(struct task *task);

/* The child exits with success when @run returns. */
pid_t start_child(void (*run)(int fd), int fd);
int wait_for_child(pid_t pid);
void in_child(void (*run)(int fd), int fd);
void kill_child(pid_t pid);

int cpu_count(void);

/* Moves this thread to CPU @cpu, modulo the CPUs that there are. */
void run_on_cpu(int cpu);

/* The number after @label in a file of /proc or /sys. */
long long read_number(const char *label, const char *path_format, ...)
	__attribute__((format(printf, 2, 3)));

/* The start of a file, in a buffer that this thread's next call reuses. */
const char *read_text(const char *path);

long long fdinfo_number(int fd, const char *name);

#endif
