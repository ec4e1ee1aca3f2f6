// SPDX-License-Identifier: MIT
/* twheel list: duplicates a process's descriptors, and lists their queues without changing them. */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../lib/saturate.h"
#include "cli.h"
#include "times.h"

#define LIST_BATCH 4096

struct queue {
	int *fds;
	size_t fd_count;
	int cpu;
	uint32_t entries; /* 0 unless it is a table */
	int clock; /* of a table */
	struct twheel_info info;
};

struct process {
	pid_t pid;
	struct queue *queues;
	size_t queue_count;
};

struct timers {
	struct twheel_op *ops;
	size_t count;
	int64_t now_ns[CLOCK_BOOTTIME + 1]; /* on each clock, when the timers were sorted */
};

static void add_descriptor(struct process *process, int fd, const char *fdinfo)
{
	struct queue *queue;
	size_t i = 0;

	/* Several descriptors may refer to one queue, and then kcmp() returns 0. */
	while (i < process->queue_count && syscall(SYS_kcmp, process->pid, process->pid, KCMP_FILE,
						   fd, process->queues[i].fds[0]))
		i++;
	if (i == process->queue_count) {
		process->queues = must_resize(process->queues, ++process->queue_count,
					      sizeof(*queue));
		process->queues[i] = (struct queue){
			.cpu = number_field(fdinfo, "twheel-cpu"),
			.info.resolution_ns = number_field(fdinfo, "twheel-resolution_ns"),
			.info.max_timers = number_field(fdinfo, "twheel-max_timers"),
			.info.pending = number_field(fdinfo, "twheel-pending"),
			.info.expired = number_field(fdinfo, "twheel-expired"),
			.info.cells = number_field(fdinfo, "twheel-cells"),
			.entries = number_field(fdinfo, "twheel-entries"),
		};
		if (process->queues[i].entries)
			process->queues[i].clock = number_field(fdinfo, "twheel-clock");
	}
	queue = &process->queues[i];
	queue->fds = must_resize(queue->fds, queue->fd_count + 1, sizeof(*queue->fds));
	queue->fds[queue->fd_count++] = fd;
}

static _Noreturn void exit_unreadable(pid_t pid, int error)
{
	if (error == ENOENT || error == ESRCH)
		errx(EXIT_FAILURE, "there is no process %d", pid);
	errx(EXIT_FAILURE, "cannot look at process %d: %s; try as root", pid, strerror(error));
}

static void find_queues(struct process *process)
{
	const struct dirent *entry;
	char path[64], fdinfo[1024];
	DIR *directory;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo", process->pid);
	directory = opendir(path);
	if (!directory)
		exit_unreadable(process->pid, errno);
	while ((entry = readdir(directory))) {
		/* Other errors come from "." and "..", or a descriptor that was just closed. */
		if (read_text(dirfd(directory), entry->d_name, fdinfo, sizeof(fdinfo)) == -EACCES)
			exit_unreadable(process->pid, EACCES);
		if (find_field(fdinfo, "twheel-pending"))
			add_descriptor(process, strtol(entry->d_name, NULL, 10), fdinfo);
	}
	closedir(directory);
}

static int duplicate_queue(struct twheel **queue, pid_t pid, int their_fd)
{
	int pidfd = syscall(SYS_pidfd_open, pid, 0), fd, error;

	if (pidfd < 0)
		return -errno;
	fd = syscall(SYS_pidfd_getfd, pidfd, their_fd, 0);
	error = fd < 0 ? -errno : twheel_adopt(queue, fd);
	if (error && fd >= 0)
		close(fd);
	close(pidfd);
	return error;
}

static int64_t time_left(const struct timers *timers, const struct twheel_op *op)
{
	return saturating_sub(op->time_ns, timers->now_ns[op->clock]);
}

static int compare_keys(const void *left, const void *right)
{
	const struct twheel_op *a = left, *b = right;

	return COMPARE(a->key, b->key);
}

static int compare_times(const void *left, const void *right, void *timers)
{
	int order = COMPARE(time_left(timers, left), time_left(timers, right));

	return order ? order : compare_keys(left, right);
}

static void sort_timers(struct timers *timers)
{
	size_t kept = 0;

	/* A queue that changes while it is listed can show a timer twice. */
	qsort(timers->ops, timers->count, sizeof(*timers->ops), compare_keys);
	for (size_t i = 0; i < timers->count; i++) {
		if (!kept || timers->ops[i].key != timers->ops[kept - 1].key)
			timers->ops[kept++] = timers->ops[i];
	}
	timers->count = kept;

	timers->now_ns[CLOCK_REALTIME] = twheel_now(CLOCK_REALTIME);
	timers->now_ns[CLOCK_MONOTONIC] = twheel_now(CLOCK_MONOTONIC);
	timers->now_ns[CLOCK_BOOTTIME] = twheel_now(CLOCK_BOOTTIME);
	qsort_r(timers->ops, timers->count, sizeof(*timers->ops), compare_times, timers);
}

static int fetch_timers(struct timers *timers, pid_t pid, int fd)
{
	struct twheel *queue = NULL;
	int count = duplicate_queue(&queue, pid, fd);
	size_t capacity = 0;
	uint64_t cursor = 0;

	if (count)
		return count;
	do {
		if (capacity - timers->count < LIST_BATCH) {
			capacity = capacity * 2 + LIST_BATCH;
			timers->ops = must_resize(timers->ops, capacity, sizeof(*timers->ops));
		}
		count = twheel_list_timers(queue, &cursor, timers->ops + timers->count, LIST_BATCH);
		timers->count += MAX(count, 0);
	} while (count > 0);
	/* Our descriptor keeps the queue alive, so close it before printing, which may block. */
	twheel_close(queue);
	sort_timers(timers);
	return count;
}

static const char *clock_name(int clock)
{
	if (clock == CLOCK_REALTIME)
		return "realtime";
	return clock == CLOCK_MONOTONIC ? "monotonic" : "boottime";
}

static void print_fds(const struct queue *queue)
{
	for (size_t i = 0; i < queue->fd_count; i++)
		printf("%s%d", i ? "," : "", queue->fds[i]);
}

/* In both printers, @timers is NULL if they could not be listed. */
static void print_plain(const struct queue *queue, const struct timers *timers)
{
	const struct twheel_info *info = &queue->info;

	printf("fd ");
	print_fds(queue);
	printf(": %llu pending, %llu expired, CPU %d, resolution %s", info->pending, info->expired,
	       queue->cpu, format_duration(info->resolution_ns).text);
	if (info->max_timers != UINT64_MAX)
		printf(", at most %llu timers", info->max_timers);
	if (info->cells)
		printf(", %u cells", info->cells);
	if (queue->entries)
		printf(", a %s table of %u entries", clock_name(queue->clock), queue->entries);
	putchar('\n');
	if (timers && timers->count)
		printf("%20s %20s %9s %9s %9s %8s\n", "KEY", "DATA", "CLOCK", "DUE IN", "INTERVAL",
		       "CELL");
	for (size_t i = 0; timers && i < timers->count; i++) {
		const struct twheel_op *op = &timers->ops[i];
		int64_t left_ns = time_left(timers, op);

		printf("%20llu %20llu %9s %9s %9s ", op->key, op->data, clock_name(op->clock),
		       left_ns == TWHEEL_NEVER ? "never" : format_duration(left_ns).text,
		       op->interval_ns ? format_duration(op->interval_ns).text : "-");
		if (op->flags & TWHEEL_F_CELL)
			printf("%8u\n", op->cell);
		else
			printf("%8s\n", "-");
	}
}

static void print_json(const struct queue *queue, const struct timers *timers)
{
	const struct twheel_info *info = &queue->info;

	printf("{\"fds\":[");
	print_fds(queue);
	printf("],\"pending\":%llu,\"expired\":%llu,\"cpu\":%d,\"resolution_ns\":%llu",
	       info->pending, info->expired, queue->cpu, info->resolution_ns);
	printf(",\"max_timers\":%llu,\"cells\":%u,\"table\":", info->max_timers, info->cells);
	if (queue->entries)
		printf("{\"entries\":%u,\"clock\":\"%s\"}", queue->entries,
		       clock_name(queue->clock));
	else
		fputs("null", stdout);
	printf(",\"timers\":%s", timers ? "[" : "null");
	for (size_t i = 0; timers && i < timers->count; i++) {
		const struct twheel_op *op = &timers->ops[i];

		printf("%s{\"key\":%llu,\"data\":%llu,\"clock\":\"%s\",\"deadline_ns\":%lld",
		       i ? "," : "", op->key, op->data, clock_name(op->clock), op->time_ns);
		printf(",\"due_in_ns\":%" PRId64 ",\"interval_ns\":%lld", time_left(timers, op),
		       op->interval_ns);
		if (op->flags & TWHEEL_F_CELL)
			printf(",\"cell\":%u}", op->cell);
		else
			printf(",\"cell\":null}");
	}
	fputs(timers ? "]}" : "}", stdout);
}

/* Returns false if it could show only the queue's counts, and not its timers. */
static bool show_queue(pid_t pid, const struct queue *queue, size_t limit, bool json)
{
	struct timers timers = { 0 };
	int error = limit ? fetch_timers(&timers, pid, queue->fds[0]) : 0;

	if (error)
		warnx("cannot list the timers of fd %d: %s", queue->fds[0],
		      error == -EPERM ? "that takes the right to trace the process; try as root" :
					strerror(-error));
	timers.count = MIN(timers.count, limit);
	(json ? print_json : print_plain)(queue, error ? NULL : &timers);
	free(timers.ops);
	return !error;
}

int run_list(const struct arguments *arguments)
{
	struct process process = { .pid = number_argument("PID", arguments->operand, 1, INT_MAX) };
	size_t limit = SIZE_MAX;
	bool complete = true;

	if (arguments->count)
		limit = number_argument("--count", arguments->count, 0, UINT32_MAX);
	find_queues(&process);

	if (arguments->json)
		printf("{\"pid\":%d,\"queues\":[", process.pid);
	else if (!process.queue_count)
		warnx("process %d has no queue in the kernel; in-process ones cannot be seen",
		      process.pid);
	for (size_t i = 0; i < process.queue_count; i++) {
		if (i)
			putchar(arguments->json ? ',' : '\n');
		complete &= show_queue(process.pid, &process.queues[i], limit, arguments->json);
		free(process.queues[i].fds);
	}
	if (arguments->json)
		puts("]}");
	free(process.queues);
	return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
