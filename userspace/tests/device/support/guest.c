// SPDX-License-Identifier: MIT
#include "guest.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <sys/wait.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup/"

static char cgroup[64];

void require_icount(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	if (!getenv("TWHEEL_ICOUNT"))
		FAIL("this test bounds lateness, so it runs only through scripts/vm --icount");
	/* Or the reader would wait behind the kernel's own threads, such as khugepaged. */
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &lowest));
	CHECK(!prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	sleep_for(500 * MSEC);
}

int try_write(const char *path, const char *format, ...)
{
	va_list args;
	int fd, error;

	require_guest();
	fd = open(path, O_WRONLY | O_TRUNC);
	if (fd < 0)
		return -errno;
	va_start(args, format);
	error = vdprintf(fd, format, args) < 0 ? -errno : 0;
	va_end(args);
	close(fd);
	return error;
}

static struct timespec split(int64_t ns)
{
	int64_t fraction = (ns % SEC + SEC) % SEC;

	return (struct timespec){ .tv_sec = (ns - fraction) / SEC, .tv_nsec = fraction };
}

void step_wall_clock(int64_t ns)
{
	struct timespec step = split(ns);
	struct timex change = { .modes = ADJ_SETOFFSET | ADJ_NANO,
				.time = { step.tv_sec, step.tv_nsec } };

	require_guest();
	CHECK_GE(adjtimex(&change), 0);
}

void set_cpu_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	WRITE(path, "%d", online);
}

void unshare_time(int64_t monotonic_ns, int64_t boottime_ns)
{
	struct timespec monotonic = split(monotonic_ns), boottime = split(boottime_ns);

	CHECK(!unshare(CLONE_NEWTIME));
	WRITE("/proc/self/timens_offsets", "%d %lld %ld\n%d %lld %ld\n", CLOCK_MONOTONIC,
	      (long long)monotonic.tv_sec, monotonic.tv_nsec, CLOCK_BOOTTIME,
	      (long long)boottime.tv_sec, boottime.tv_nsec);
}

long long counter(const char *name)
{
	long long sum = 0;
	char label[32];

	snprintf(label, sizeof(label), "%s: ", name);
	for (int cpu = 0; cpu < cpu_count(); cpu++)
		sum += read_number(label, COUNTERS "cpu%d", cpu);
	return sum;
}

static const char *cgroup_file(const char *name)
{
	static char path[128];

	snprintf(path, sizeof(path), "%s/%s", cgroup, name);
	return path;
}

void join_new_cgroup(void)
{
	WRITE(CGROUPS "cgroup.subtree_control", "+memory");
	snprintf(cgroup, sizeof(cgroup), CGROUPS "twheel-%d", getpid());
	CHECK(!mkdir(cgroup, 0755));
	WRITE(cgroup_file("cgroup.procs"), "0");
}

long long cgroup_bytes(void)
{
	return read_number("", "%s", cgroup_file("memory.current"));
}

/* At the limit, a page fault or the start of a core dump would call the OOM killer. */
void join_limited_cgroup(long long bytes)
{
	CHECK(!mlockall(MCL_CURRENT));
	CHECK(!prctl(PR_SET_DUMPABLE, 0));
	join_new_cgroup();
	WRITE(cgroup_file("memory.max"), "%lld", bytes);
}

struct machine_state {
	int64_t wall_offset_ns;
	struct stat device;
	long long max_user_timers;
};

static struct machine_state machine_state(void)
{
	struct machine_state state = { .wall_offset_ns = now_on(CLOCK_REALTIME) - now() };

	if (!stat(DEVICE, &state.device))
		state.max_user_timers = read_number("", PARAMETERS "max_user_timers");
	return state;
}

static void restore(const struct machine_state *saved)
{
	struct machine_state found = machine_state();

	if (llabs(found.wall_offset_ns - saved->wall_offset_ns) > SEC)
		step_wall_clock(saved->wall_offset_ns - found.wall_offset_ns);
	for (int cpu = 1; cpu < cpu_count(); cpu++)
		set_cpu_online(cpu, true);
	if (found.device.st_ino != saved->device.st_ino)
		reload_module("");
	WRITE(PARAMETERS "max_user_timers", "%lld", saved->max_user_timers);
	CHECK(!chmod(DEVICE, saved->device.st_mode));
}

void run_and_restore(void (*test)(void), unsigned int timeout_s)
{
	struct machine_state saved;
	int status;
	pid_t pid;

	require_guest();
	saved = machine_state();
	pid = fork();
	CHECK(pid >= 0);
	if (!pid) {
		setpgid(0, 0);
		alarm(timeout_s);
		test();
		_exit(EXIT_SUCCESS);
	}
	status = wait_for_child(pid);
	kill(-pid, SIGKILL);
	restore(&saved);
	if (WIFSIGNALED(status))
		FAIL("%s", WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status)));
	_exit(WEXITSTATUS(status));
}
