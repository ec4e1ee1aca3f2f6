/* SPDX-License-Identifier: MIT */
/* Changes to the whole machine. Each fails the test outside a guest of scripts/vm. */
#ifndef TWHEEL_TESTS_GUEST_H
#define TWHEEL_TESTS_GUEST_H

#include "tasks.h"

#define PARAMETERS "/sys/module/twheel/parameters/"
#define COUNTERS "/sys/kernel/debug/twheel/"

/* For a test that bounds lateness. Also lets what ran before it finish. */
void require_icount(void);

/* Returns 0 or an error. */
int try_write(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define WRITE(path, ...) CHECK_EQ(try_write(path, __VA_ARGS__), 0)

/*
 * Runs @test in a child. However that ends, puts back the wall clock, the CPUs, the module with
 * its default parameters and the device's mode, so that one failure does not cause the next.
 */
void run_and_restore(void (*test)(void), unsigned int timeout_s);

#define GUEST_TEST_TIMEOUT(name, seconds)              \
	static void name##_body(void);                 \
	TEST_TIMEOUT(name, 0)                          \
	{                                              \
		run_and_restore(name##_body, seconds); \
	}                                              \
	static void name##_body(void)

#define GUEST_TEST(name) GUEST_TEST_TIMEOUT(name, 300)

void step_wall_clock(int64_t ns);
void set_cpu_online(int cpu, bool online);

/* Children of the caller will be in a time namespace with these offsets. */
void unshare_time(int64_t monotonic_ns, int64_t boottime_ns);

/* A debugfs counter, summed over the CPUs. */
long long counter(const char *name);

/* Moves this process into a new memory cgroup, the one that these two then refer to. */
void join_new_cgroup(void);
long long cgroup_bytes(void);
void join_limited_cgroup(long long bytes);

/* The kernel charges a cgroup in batches, so cgroup_bytes() is only this exact. */
#define CGROUP_SLACK (1024 * 1024)

#endif
