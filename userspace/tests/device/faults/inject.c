// SPDX-License-Identifier: MIT
/*
 * Fails each allocation and each user copy of a call in turn. The call may cope or return the
 * documented error, but what it reports must be what it did. kmemleak looks for leaks afterwards.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <twheel.h>
#include <unistd.h>

#include "../support/guest.h"
#include "../support/signals.h"
#include "../support/table.h"

#define FAULTS "/sys/kernel/debug/"
#define TIMERS 150

static int fail_nth = -1, nth, injected, refused;
static struct twheel_op ops[TIMERS];
static struct twheel_event events[TIMERS];

static void set_up(void)
{
	if (access("/proc/self/fail-nth", F_OK))
		test_skip("this kernel cannot inject faults");
	WRITE(FAULTS "failslab/ignore-gfp-wait", "N");
	WRITE(FAULTS "failslab/verbose", "0");
	WRITE(FAULTS "fail_page_alloc/ignore-gfp-wait", "N");
	WRITE(FAULTS "fail_page_alloc/ignore-gfp-highmem", "N");
	WRITE(FAULTS "fail_page_alloc/min-order", "0");
	WRITE(FAULTS "fail_page_alloc/verbose", "0");
	WRITE(FAULTS "fail_usercopy/verbose", "0");
	fail_nth = open("/proc/self/fail-nth", O_RDWR);
	CHECK(fail_nth >= 0);
	/* So that no fault falls on this program's own pages. */
	CHECK(!mlockall(MCL_CURRENT));
}

static void start_fault(void)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%d", nth);

	CHECK_EQ(pwrite(fail_nth, text, length, 0), length);
}

/* Takes the result of the call, and checks that an error is one of the two given. */
static int end_fault(int result, int error, int other_error)
{
	char left[16] = "";

	/* A fault that the call did not reach can strike these calls instead. */
	injected = pread(fail_nth, left, sizeof(left) - 1, 0) > 0 && left[0] == '0';
	while (pwrite(fail_nth, "0", 1, 0) != 1)
		;
	if (result < 0 && (!injected || (result != error && result != other_error)))
		FAIL("fault %d: error %d", nth, result);
	refused += result < 0;
	return result;
}

/* @attempt gets a fresh queue, and makes one call between start_fault() and end_fault(). */
static void fail_each_in_turn(void (*attempt)(int fd))
{
	set_up();
	for (nth = 1, injected = true; injected; nth++) {
		int fd = open_queue();

		attempt(fd);
		close(fd);
	}
	printf("# %d faults, %d errors\n", nth - 2, refused);
	CHECK_GE(nth - 2, 1);
	CHECK_EQ(counter("timers"), 0);
}

#define FAULT_TEST(name)                           \
	static void name##_attempt(int fd);        \
	GUEST_TEST(name)                           \
	{                                          \
		fail_each_in_turn(name##_attempt); \
	}                                          \
	static void name##_attempt(int fd)

static int or_zero(int result)
{
	return result < 0 ? 0 : result;
}

FAULT_TEST(fault_in_open)
{
	int opened;

	/* As a user with a limit, and with no queue yet. */
	CHECK(!chmod(DEVICE, 0666) && !setresuid(1234, 1234, 0));
	start_fault();
	opened = open(DEVICE, O_RDWR);
	opened = end_fault(opened < 0 ? -errno : opened, -ENOMEM, -EFAULT);
	CHECK(!setresuid(0, 0, 0));
	if (opened < 0)
		return;
	CHECK_EQ(arm(opened, 1, HOUR), TWHEEL_ABSENT);
	close(opened);
}

FAULT_TEST(fault_in_submit)
{
	/* Enough for the index to grow as well as the pool, and for a wheel of its own. */
	static struct twheel_op many[2200];
	static int32_t results[ARRAY_SIZE(many)];
	int count = ARRAY_SIZE(many), applied;

	for (int i = 0; i < count; i++)
		many[i] = ARM(i, .time_ns = HOUR);
	start_fault();
	applied = or_zero(end_fault(submit(fd, many, count, results), -ENOMEM, -EFAULT));
	CHECK(applied == count || injected);
	CHECK_COUNTS(fd, applied, 0);
	CHECK_EQ(submit(fd, many, count, results), count);
	for (int i = 0; i < count; i++)
		CHECK_EQ(results[i], i < applied ? TWHEEL_PENDING : TWHEEL_ABSENT);
}

FAULT_TEST(fault_in_read)
{
	int got;

	apply_range(fd, ARM(0, .time_ns = 0), TIMERS);
	start_fault();
	got = or_zero(end_fault(read_events(fd, events, TIMERS), -EFAULT, -EFAULT));
	CHECK_COUNTS(fd, 0, TIMERS - got);
	if (got < TIMERS)
		CHECK_EQ(read_events(fd, events + got, TIMERS - got), TIMERS - got);
	for (int i = 0; i < TIMERS; i++)
		CHECK_EQ(events[i].key, i);
}

static void attempt_list(int fd, uint32_t flags)
{
	bool seen[TIMERS] = { false };
	uint64_t cursor = 0;
	int written;

	apply_range(fd, ARM(0, .time_ns = HOUR), TIMERS);
	start_fault();
	written = or_zero(end_fault(list(fd, &cursor, ops, TIMERS, flags), -EFAULT, -EFAULT));
	CHECK_COUNTS(fd, flags ? TIMERS - written : TIMERS, 0);
	CHECK_EQ(list(fd, &cursor, ops + written, TIMERS - written, flags), TIMERS - written);
	for (int i = 0; i < TIMERS; i++) {
		CHECK(ops[i].key < TIMERS && !seen[ops[i].key]);
		seen[ops[i].key] = true;
	}
}

FAULT_TEST(fault_in_list)
{
	attempt_list(fd, 0);
}

FAULT_TEST(fault_in_take)
{
	attempt_list(fd, TWHEEL_LIST_TAKE);
}

FAULT_TEST(fault_in_get)
{
	struct twheel_op op = { .key = 1 };

	CHECK_EQ(apply(fd, ARM(1, .data = 2)), TWHEEL_ABSENT);
	start_fault();
	if (end_fault(call(fd, TWHEEL_IOC_GET, &op), -EFAULT, -EFAULT) >= 0)
		CHECK_EQ(op.data, 2);
	CHECK_COUNTS(fd, 0, 1);
}

FAULT_TEST(fault_in_info)
{
	struct twheel_info info = { 0 };

	start_fault();
	if (!end_fault(call(fd, TWHEEL_IOC_INFO, &info), -EFAULT, -EFAULT))
		CHECK_EQ(info.max_timers, UINT64_MAX);
}

FAULT_TEST(fault_in_configure)
{
	struct twheel_config config = { .resolution_ns = SEC, .max_timers = 9, .cells = 1 << 24 };
	struct twheel_info before = info_of(fd), after;
	int error;

	start_fault();
	error = end_fault(configure(fd, config), -ENOMEM, -EFAULT);
	after = info_of(fd);
	CHECK_EQ(after.resolution_ns, error ? before.resolution_ns : config.resolution_ns);
	CHECK_EQ(after.max_timers, error ? before.max_timers : config.max_timers);
	CHECK_EQ(after.cells, error ? 0 : config.cells);
	CHECK_EQ(configure(fd, config), 0);
}

/* The kernel touches the cell for us, so that a failure is an error and not a signal. */
FAULT_TEST(fault_in_a_cell_page)
{
	const int count = 1 << 20;
	atomic_int_least64_t *cells = map_cells(fd, count), *cell = cells + count / 2;

	start_fault();
	end_fault(call(fd, TWHEEL_IOC_INFO, cell), -EFAULT, -EFAULT);
	*cell = TWHEEL_NEVER;
	CHECK_EQ(apply(fd, ARM(1, .cell = count / 2, .flags = TWHEEL_F_CELL)), TWHEEL_ABSENT);
	CHECK_EQ(deadline_of(fd, 1), TWHEEL_NEVER);
	CHECK(!munmap(cells, count * sizeof(*cells)));
}

FAULT_TEST(fault_in_a_fine_resolution)
{
	struct twheel_config config = { .resolution_ns = 10 * USEC, .flags = TWHEEL_CONFIG_FINE };
	int error;

	start_fault();
	error = end_fault(configure(fd, config), -ENOMEM, -EFAULT);
	CHECK_EQ(info_of(fd).resolution_ns, error ? MSEC : 10 * USEC);
	CHECK_EQ(arm(fd, 1, 100 * USEC), TWHEEL_ABSENT);
	CHECK_EQ(next_event(fd).key, 1);
}

FAULT_TEST(fault_in_asking_for_signals)
{
	int flags = fcntl(ask_for_signals(fd), F_GETFL), error;

	CHECK_EQ(set_async(fd, false), 0);
	start_fault();
	error = end_fault(fcntl(fd, F_SETFL, flags) ? -errno : 0, -ENOMEM, -ENOMEM);
	CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
	CHECK_EQ(take_signal(0), error ? -1 : fd);
}

FAULT_TEST(fault_in_opening_an_alarm)
{
	struct twheel_alarm *alarm;
	int error;

	/* So that the heap has its pages. */
	CHECK_EQ(twheel_alarm_open(&alarm, TWHEEL_BACKEND_KERNEL, SIGURG), 0);
	twheel_alarm_close(alarm);
	start_fault();
	error = twheel_alarm_open(&alarm, TWHEEL_BACKEND_KERNEL, SIGURG);
	/* If the table's layout could not be copied out, it is mmap() that fails, with EINVAL. */
	if (end_fault(error == -EINVAL ? -EFAULT : error, -ENOMEM, -EFAULT))
		return;
	CHECK_EQ(twheel_alarm_set(alarm, 0), 0);
	CHECK(twheel_alarm_rang(alarm));
	twheel_alarm_close(alarm);
}

static void unmap(struct table *table)
{
	CHECK(!munmap(table->memory, table->size));
	free(table);
}

FAULT_TEST(fault_in_table_setup)
{
	struct table *table;
	int error;

	start_fault();
	error = end_fault(make_table(fd, CLOCK_MONOTONIC, 1 << 20), -ENOMEM, -EFAULT);
	CHECK_EQ(make_table(fd, CLOCK_MONOTONIC, 1 << 20), error ? 0 : -EBUSY);
	table = map_table(fd);
	table_arm(table, 5, now() + MSEC);
	CHECK_EQ(next_event(fd).key, 5);
	unmap(table);
}

FAULT_TEST(fault_in_table_reserve)
{
	struct table *table = new_table(fd, CLOCK_MONOTONIC, 1 << 20);

	table_arm(table, 0, 1);
	start_fault();
	end_fault(reserve(fd, 500000, 600), -ENOMEM, -EFAULT);
	table_arm_range(table, 500000, 600, 1);
	CHECK_EQ(flush(fd, 1), 0);
	CHECK_EQ(drain(fd), 601);
	unmap(table);
}

FAULT_TEST(fault_in_a_table_page)
{
	struct table *table = new_table(fd, CLOCK_MONOTONIC, 1 << 20);
	struct twheel_op *op = (void *)entry_of(table, 500000);

	start_fault();
	end_fault(call(fd, TWHEEL_IOC_GET, op), -EFAULT, -EFAULT);
	table_arm(table, 500000, 1);
	CHECK_EQ(next_event(fd).key, 500000);
	unmap(table);
}

FAULT_TEST(fault_in_a_table_read)
{
	struct table *table = new_table(fd, CLOCK_MONOTONIC, TIMERS);
	bool seen[TIMERS] = { false };
	int got;

	table_arm_range(table, 0, TIMERS, 1);
	CHECK_EQ(flush(fd, 1), 0);
	start_fault();
	got = or_zero(end_fault(read_events(fd, events, TIMERS), -EFAULT, -ENOMEM));
	CHECK_COUNTS(fd, 0, TIMERS - got);
	while (got < TIMERS)
		events[got++] = next_event(fd);
	for (int i = 0; i < TIMERS; i++) {
		CHECK(events[i].key < TIMERS && !seen[events[i].key]);
		seen[events[i].key] = true;
	}
	unmap(table);
}

static void fail_all_allocations(bool failing)
{
	static int make_it_fail = -1;

	if (make_it_fail < 0)
		make_it_fail = open("/proc/self/make-it-fail", O_WRONLY);
	CHECK_EQ(pwrite(make_it_fail, failing ? "1" : "0", 1, 0), 1);
}

static void aim_at_marked_tasks(int probability)
{
	WRITE(FAULTS "failslab/task-filter", "Y");
	WRITE(FAULTS "failslab/times", "-1");
	WRITE(FAULTS "failslab/probability", "%d", probability);
	WRITE(FAULTS "fail_page_alloc/task-filter", "Y");
	WRITE(FAULTS "fail_page_alloc/times", "-1");
	WRITE(FAULTS "fail_page_alloc/probability", "%d", probability);
}

GUEST_TEST(without_memory_all_but_new_timers_work)
{
	int fd = open_queue(), count = TIMERS;

	set_up();
	apply_range(fd, ARM(0, .time_ns = HOUR), count);
	aim_at_marked_tasks(100);
	fail_all_allocations(true);
	count += try_range(fd, ARM(count, .time_ns = HOUR), 100000);
	CHECK_EQ(arm(fd, count, HOUR), -ENOMEM);
	CHECK_EQ(cancel(fd, --count), TWHEEL_PENDING);
	CHECK_EQ(list(fd, NULL, ops, TIMERS, 0), TIMERS);
	apply_range(fd, ARM(0, .time_ns = MSEC, .clock = CLOCK_BOOTTIME), count);
	await_expired(fd, count);
	CHECK_EQ(drain(fd), count);
	CHECK(!close(fd));
	fail_all_allocations(false);
	aim_at_marked_tasks(0);
}

GUEST_TEST(without_memory_a_tables_pages_in_use_work)
{
	struct table *table = open_table(1 << 20);

	set_up();
	table_arm_range(table, 0, 1000, now() + HOUR);
	aim_at_marked_tasks(100);
	fail_all_allocations(true);
	CHECK_EQ(reserve(table->fd, 500000, 1), -ENOMEM);
	table_arm_range(table, 0, 1000, now() + MSEC);
	for (int i = 0; i < 1000; i++)
		next_event(table->fd);
	fail_all_allocations(false);
	aim_at_marked_tasks(0);
}

/* Returns how many places to fail at a load passed, if @fault was not one of them. */
static int load_with_fault(int fault)
{
	char left[16] = "";
	int error;

	nth = fault;
	start_fault();
	error = load_module("");
	if (pread(fail_nth, left, sizeof(left) - 1, 0) > 0 && left[0] != '0')
		fault -= strtol(left, NULL, 10);
	while (pwrite(fail_nth, "0", 1, 0) != 1)
		;
	CHECK(!error || error == -ENOMEM);
	refused += !!error;
	if (!error)
		CHECK_EQ(unload_module(), 0);
	CHECK(access(DEVICE, F_OK) && access(COUNTERS, F_OK));
	return fault;
}

/* Most of a load's allocations are the loader's. The module's own come last. */
GUEST_TEST(loading_with_a_fault)
{
	int places;

	set_up();
	CHECK_EQ(unload_module(), 0);
	load_with_fault(INT32_MAX);
	places = load_with_fault(INT32_MAX);
	for (int back = 0; back < 100; back++)
		load_with_fault(places - back);
	printf("# the last 100 of %d faults, %d errors\n", places, refused);
	CHECK_GE(refused, 1);
}
