// SPDX-License-Identifier: MIT
/* Loading, unloading and parameters. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../support/guest.h"
#include "../support/ledger.h"

static bool logged(int log, const char *const words[3])
{
	char line[2048];
	ssize_t size;

	while ((size = read(log, line, sizeof(line) - 1)) > 0) {
		line[size] = '\0';
		if (strstr(line, words[0]) && strstr(line, words[1]) && strstr(line, words[2]))
			return true;
	}
	return false;
}

static void check_refused(const char *value, const char *const name_and_range[3])
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	char parameter[64];

	CHECK(log >= 0 && lseek(log, 0, SEEK_END) >= 0);
	snprintf(parameter, sizeof(parameter), "%s=%s", name_and_range[0], value);
	if (load_module(parameter) != -EINVAL)
		FAIL("%s did not fail with EINVAL", parameter);
	if (!logged(log, name_and_range))
		FAIL("the log does not give the range for %s", parameter);
	CHECK(access(DEVICE, F_OK) && access(COUNTERS, F_OK));
	close(log);
}

GUEST_TEST(module_refuses_bad_parameters)
{
	static const char *const tick[] = { "tick_ns", "10000", "1000000000" };
	static const char *const size[] = { "wheel_size", " 1", "4096" };

	CHECK_EQ(unload_module(), 0);
	check_refused("0", tick);
	check_refused("9999", tick);
	check_refused("1000000001", tick);
	check_refused("4295967296", tick); /* a millisecond, if cut to 32 bits */
	check_refused("0", size);
	check_refused("4097", size);
	CHECK_EQ(load_module("tick_ns=-1"), -EINVAL);
	CHECK_EQ(load_module("wheel_size=many"), -EINVAL);
	CHECK_EQ(load_module("max_user_timers=-1"), -EINVAL);
}

static void check_works(int64_t tick, int size, int rounded_size)
{
	struct ledger *ledger;
	char parameters[64];
	int fd;

	snprintf(parameters, sizeof(parameters), "tick_ns=%lld wheel_size=%d", (long long)tick,
		 size);
	reload_module(parameters);
	CHECK_EQ(read_number("", PARAMETERS "wheel_size"), rounded_size);
	fd = open_queue();
	CHECK_EQ(info_of(fd).tick_ns, tick);
	for (int bit = 42; bit < 64; bit++)
		CHECK_EQ(arm(fd, bit, (1ULL << bit) - 1), TWHEEL_ABSENT);
	ledger = new_ledger(open_queue(), 300);
	for (int i = 0; i < 300; i++)
		ledger_add(ledger, all_clocks[i % 3], now_on(all_clocks[i % 3]) + i * i * 2 * USEC);
	ledger_settle(ledger);
	CHECK_COUNTS(fd, 22, 0);
	close(ledger->fd);
	close(fd);
	free_ledger(ledger);
}

GUEST_TEST(module_works_with_extreme_parameters)
{
	check_works(10 * USEC, 1, 8);
	check_works(10 * USEC, 4096, 4096);
	check_works(SEC, 1, 8);
	check_works(SEC, 4096, 4096);
	check_works(333333, 100, 128);
}

GUEST_TEST(module_geometry_is_fixed_while_loaded)
{
	CHECK_EQ(read_number("", PARAMETERS "tick_ns"), MSEC);
	CHECK_EQ(read_number("", PARAMETERS "wheel_size"), 512);
	CHECK_EQ(try_write(PARAMETERS "tick_ns", "20000"), -EACCES);
	CHECK_EQ(try_write(PARAMETERS "wheel_size", "64"), -EACCES);
}

GUEST_TEST(module_is_held_by_a_descriptor_or_a_mapping)
{
	int fd = open_queue();
	void *cells = map_cells(fd, 1);

	CHECK_EQ(unload_module(), -EWOULDBLOCK);
	close(fd);
	CHECK_EQ(unload_module(), -EWOULDBLOCK);
	CHECK(!munmap(cells, sizeof(int64_t)));
	CHECK_EQ(unload_module(), 0);
	CHECK_EQ(open(DEVICE, O_RDWR), -1);
}

/* An hrtimer is set, and work is queued, at the moment of each unload. */
GUEST_TEST(module_unloads_straight_after_use_again_and_again)
{
	for (int round = 0; round < 6; round++) {
		int fd = open_queue();

		run_on_cpu(round);
		CHECK_EQ(arm(fd, 0, MSEC), TWHEEL_ABSENT);
		CHECK_EQ(next_event(fd).key, 0);
		for (int key = 0; key < 60; key++) {
			int clock = all_clocks[key % CLOCK_COUNT];

			run_on_cpu(round + key / 30);
			CHECK_EQ(arm_at(fd, key, clock, now_on(clock) + (60 - key) * 5 * MSEC), 0);
		}
		close(fd);
		CHECK_EQ(unload_module(), 0);
		CHECK_EQ(load_module(""), 0);
	}
}
