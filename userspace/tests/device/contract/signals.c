// SPDX-License-Identifier: MIT
/* O_ASYNC. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/signals.h"
#include "../support/table.h"
#include "../support/tasks.h"

#define QUIET (30 * MSEC)

static int64_t signalled_ns(const struct table *table)
{
	return ((struct twheel_table_header *)table->memory)->signalled_ns;
}

TEST(signal_comes_once_for_a_keyed_timer_and_leaves_its_event)
{
	int fd = ask_for_signals(open_queue());

	for (int i = 0; i < CLOCK_COUNT; i++) {
		int64_t deadline = now_on(all_clocks[i]) + (i - 1) * 5 * MSEC;

		CHECK_EQ(arm_at(fd, i, all_clocks[i], deadline), TWHEEL_ABSENT);
		CHECK_EQ(take_signal(PATIENCE), fd);
		CHECK_GE(now_on(all_clocks[i]), deadline);
		CHECK_EQ(take_signal(QUIET), -1);
	}
	CHECK_EQ(drain(fd), CLOCK_COUNT);
	CHECK_EQ(take_signal(0), -1);
}

TEST(signal_stops_when_it_is_turned_off)
{
	int fd = ask_for_signals(open_queue());

	CHECK_EQ(set_async(fd, false), 0);
	CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_ABSENT);
	await_expired(fd, 1);
	CHECK_EQ(set_async(fd, true), 0);
	CHECK_EQ(take_signal(QUIET), -1);
}

TEST(signal_is_sigio_by_default_and_goes_to_the_owner)
{
	int fd = open_queue();
	pid_t pid = fork();

	if (!pid)
		_exit(pause());
	CHECK(!fcntl(fd, F_SETOWN, pid));
	CHECK_EQ(set_async(fd, true), 0);
	CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_ABSENT);
	CHECK_EQ(wait_for_child(pid), SIGIO);
}

static void signal_the_parent_as_nobody(int fd)
{
	CHECK(!setresuid(65534, 65534, 65534));
	CHECK(!fcntl(fd, F_SETOWN, getppid()));
	CHECK_EQ(arm(fd, 1, MSEC), TWHEEL_ABSENT);
	await_expired(fd, 1);
}

TEST(signal_needs_the_permission_of_whoever_named_the_owner)
{
	in_child(signal_the_parent_as_nobody, ask_for_signals(open_queue()));
	CHECK_EQ(take_signal(QUIET), -1);
}

TEST(signal_comes_for_each_arm_of_an_entry_that_nobody_reads)
{
	struct table *table = open_table(2);

	ask_for_signals(table->fd);
	CHECK_EQ(signalled_ns(table), 0);
	for (int i = 0; i < 6; i++) {
		int64_t deadline = now() + i % 3 * 2 * MSEC;

		table_arm(table, 1, deadline);
		CHECK_EQ(take_signal(PATIENCE), table->fd);
		CHECK(deadline <= signalled_ns(table) && signalled_ns(table) <= now());
	}
	CHECK_EQ(drain(table->fd), 1);
	CHECK_EQ(take_signal(QUIET), -1);
}

/* As when a program is preempted in the middle of an arm. */
TEST(signal_is_not_repeated_by_an_arm_that_reaches_the_inbox_late)
{
	struct table *table = open_table(1);
	int64_t deadline = now() + MSEC;

	ask_for_signals(table->fd);
	table_arm(table, 0, deadline);
	CHECK_EQ(take_signal(PATIENCE), table->fd);
	table_post(table, 0, deadline);
	CHECK_EQ(flush(table->fd, deadline), 0);
	CHECK_EQ(take_signal(QUIET), -1);
	CHECK_EQ(drain(table->fd), 1);
}

TEST(signal_is_not_sent_for_overdue_entries_armed_before_o_async)
{
	struct table *table = open_table(2);

	table_arm_range(table, 0, 2, 1);
	ask_for_signals(table->fd);
	CHECK_EQ(take_signal(QUIET), -1);
	CHECK_EQ(next_event(table->fd).key, 0);
	CHECK_EQ(next_event(table->fd).key, 1);
}

TEST(signal_is_not_caused_by_a_read_that_fails_or_finds_postponed_entries)
{
	const int count = 5000;
	struct table *table = open_table(count + 2);
	struct twheel_event event;

	/* Before O_ASYNC, or a signal for each could pass the limit on queued signals. */
	table_arm_range(table, 0, count, 1);
	CHECK_EQ(flush(table->fd, 1), 0);
	ask_for_signals(table->fd);
	table_arm_range(table, count, 2, 1);
	CHECK_GE(take_signal(QUIET), 0);
	while (take_signal(QUIET) >= 0)
		;
	for (int i = 0; i < count; i++)
		entry_of(table, i)->deadline_ns = TWHEEL_NEVER;
	/* It does not stop early, since no signal would call its reader back. */
	CHECK_EQ(read_events(table->fd, &event, 1), 1);
	CHECK_EQ(read(table->fd, map_before_hole(1) + 1, sizeof(event)), -1);
	CHECK_EQ(errno, EFAULT);
	CHECK_EQ(take_signal(QUIET), -1);
}

static long wait_until(int fd, int64_t deadline_ns)
{
	return call(fd, TWHEEL_IOC_WAIT, &deadline_ns);
}

static long wait_for_ever(struct task *task)
{
	return wait_until(task->fd, TWHEEL_NEVER);
}

TEST(wait_ends_at_an_event_its_deadline_or_a_signal)
{
	int64_t deadline = now() + 5 * MSEC;
	int fd = open_queue();
	struct task *task;

	CHECK_EQ(wait_until(fd, INT64_MIN), 0);
	CHECK_EQ(wait_until(fd, deadline), 0);
	CHECK_GE(now(), deadline);
	CHECK_EQ(call(fd, TWHEEL_IOC_WAIT, NULL), -EFAULT);
	task = start_task(wait_for_ever, fd, NULL);
	await_sleep(task);
	interrupt_task(task);
	CHECK_EQ(finish_task(task), -EINTR);
	CHECK_EQ(arm(fd, 1, 5 * MSEC), TWHEEL_ABSENT);
	CHECK_EQ(wait_until(fd, TWHEEL_NEVER), 1);
	CHECK_EQ(wait_until(fd, 0), 1);
	CHECK_COUNTS(fd, 0, 1);
}
