// SPDX-License-Identifier: MIT
/* What the benchmark reads from the machine, and asks of it. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench.h"

/* /proc/stat counts in steps of 10 ms. */
#define LEAST_COARSE_SPAN (200 * TWHEEL_MSEC)

/* The rest of the first line that starts with @label, after one that starts with @section. */
static const char *find_line(const char *path, const char *section, const char *label)
{
	static char line[512];
	FILE *file = fopen(path, "re");
	const char *found = NULL;

	if (!file)
		return NULL;
	while (!found && fgets(line, sizeof(line), file)) {
		if (section && !strncmp(line, section, strlen(section)))
			section = NULL;
		if (!section && !strncmp(line, label, strlen(label)))
			found = line + strlen(label);
	}
	fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return found ? found + strspn(found, " \t:") : NULL;
}

static int64_t find_number(const char *path, const char *section, const char *label)
{
	const char *text = find_line(path, section, label);

	return text ? strtoll(text, NULL, 10) : -1;
}

static const cpu_set_t *first_affinity(void)
{
	static cpu_set_t cpus;

	if (!CPU_COUNT(&cpus))
		SYSTEM(sched_getaffinity(0, sizeof(cpus), &cpus));
	return &cpus;
}

int count_cpus(void)
{
	return CPU_COUNT(first_affinity());
}

void pin_to_cpu(int nth)
{
	cpu_set_t only;
	int cpu = 0;

	while (!CPU_ISSET(cpu, first_affinity()) || nth--)
		cpu++;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	SYSTEM(sched_setaffinity(0, sizeof(only), &only));
}

/* A wait in io_uring counts as iowait, which is idle time too. */
static int64_t exact_idle_time(void)
{
	char section[32];

	snprintf(section, sizeof(section), "cpu: %d\n", sched_getcpu());
	return find_number("/proc/timer_list", section, "  .idle_sleeptime") +
	       find_number("/proc/timer_list", section, "  .iowait_sleeptime");
}

int64_t idle_clock(void)
{
	int64_t exact;
	const char *times;
	long long idle, iowait;
	char label[32];

	if (mode == MODE_NATIVE)
		return 0;
	exact = exact_idle_time();
	if (exact > 0)
		return exact;
	snprintf(label, sizeof(label), "cpu%d ", sched_getcpu());
	times = find_line("/proc/stat", NULL, label);
	if (!times || sscanf(times, "%*d %*d %*d %lld %lld", &idle, &iowait) != 2)
		fail("/proc/stat gives no idle time");
	return (idle + iowait) * (TWHEEL_SEC / sysconf(_SC_CLK_TCK));
}

void report_busy(const char *metric, int64_t elapsed, int64_t idle_before, size_t count)
{
	int64_t busy = elapsed - (idle_clock() - idle_before);

	if (mode == MODE_NATIVE || exact_idle_time() > 0 || busy >= LEAST_COARSE_SPAN)
		report(metric, (double)busy / count, NULL);
	else
		warning("left out '%s': /proc/timer_list gives no idle time here, and /proc/stat needs a larger --size",
			metric);
}

int64_t work_clock(void)
{
	return read_clock(mode == MODE_NATIVE ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
}

int64_t time_since(int64_t start)
{
	int64_t end = work_clock();

	return end - start - (work_clock() - end);
}

void describe_machine(const char *mode_name)
{
	const char *model = find_line("/proc/cpuinfo", NULL, "model name");
	struct utsname system;

	SYSTEM(uname(&system));
	printf("# %s: %d x %s, Linux %s\n", mode_name, count_cpus(), model ?: system.machine,
	       system.release);
}

/* A peer that still lacks descriptors or signals fails by itself, and says so. */
void raise_limits(void)
{
	static const int limits[] = { RLIMIT_NOFILE, RLIMIT_SIGPENDING };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct rlimit limit = { 1 << 20, 1 << 20 };

		if (setrlimit(limits[i], &limit) && !getrlimit(limits[i], &limit)) {
			limit.rlim_cur = limit.rlim_max;
			setrlimit(limits[i], &limit);
		}
	}
}

/* They blur a count of bytes, and khugepaged can hold up a process for over a millisecond. */
void avoid_huge_pages(void)
{
	SYSTEM(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
}

void sleep_until(int64_t deadline)
{
	struct timespec time = to_timespec(deadline);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		;
}

long count_sleeps(void)
{
	struct rusage usage;

	SYSTEM(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* With the pages on each CPU's free lists, which MemFree omits. */
int64_t free_memory(void)
{
	static const char *const labels[] = { "pages free", "count:" };
	FILE *file = fopen("/proc/zoneinfo", "re");
	int64_t pages = 0;
	char line[256];

	if (!file)
		fail("/proc/zoneinfo: %m");
	while (fgets(line, sizeof(line), file)) {
		const char *text = line + strspn(line, " ");

		for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
			if (!strncmp(text, labels[i], strlen(labels[i])))
				pages += strtoll(text + strlen(labels[i]), NULL, 10);
	}
	fclose(file);
	return pages * sysconf(_SC_PAGESIZE);
}

int64_t process_memory(void)
{
	return find_number("/proc/self/smaps_rollup", NULL, "Anonymous") * 1024;
}

int64_t wheel_counter(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/kernel/debug/twheel/cpu%d", sched_getcpu());
	return find_number(path, NULL, name);
}

void wheel_reset_longest(void)
{
	FILE *file = fopen("/sys/kernel/debug/twheel/reset", "we");

	if (file) {
		fputs("0\n", file);
		fclose(file);
	}
}
