// SPDX-License-Identifier: MIT
/* A table is as prompt and as quiet as keyed timers are. */
#include <stdio.h>
#include <unistd.h>

#include "timing.h"

TEST(prompt_table_entries_at_any_distance)
{
	require_icount();
	for (int c = 0; c < CLOCK_COUNT; c++) {
		int clock = all_clocks[c];
		struct ledger *ledger = table_ledger(new_table(open_queue(), clock, 1000));

		/* Read in between, so that most go by way of look_by and not of a full inbox. */
		for (int i = 0; i < 1000; i++) {
			ledger_add(ledger, clock,
				   now_on(clock) + (random_below(20 * SEC) >> i % 16));
			ledger_read(ledger, random_below(TICK));
		}
		CHECK_LE(ledger_settle(ledger), ON_TIME);
	}
}

TEST(prompt_table_entry_that_is_moved_or_reused)
{
	static const int64_t delays[] = { 1500 * USEC, 5 * MSEC, 300 * MSEC, 1300 * MSEC };
	struct table *table = open_table(1);

	require_icount();
	for (int i = 0; i < 32; i++) {
		int64_t deadline = now() + delays[i % 4];

		CHECK_EQ(table_arm(table, 0, now() + delays[i / 4 % 4]), 0);
		if (i >= 16)
			table_cancel(table, 0);
		table_arm(table, 0, deadline);
		expect_on_time(table->fd, 0, deadline);
	}
}

/* Each entry waits in the inbox, with a look_by just before or after the previous entry's. */
TEST(prompt_table_entry_whose_deadline_is_look_by)
{
	require_icount();
	for (int64_t resolution = TICK; resolution <= 100 * TICK; resolution *= 10) {
		struct table *table = open_table(3);

		CHECK_EQ(configure(table->fd, CONFIG(.resolution_ns = resolution)), 0);
		CHECK_EQ(reserve(table->fd, 0, 3), 0);
		for (int i = 0; i < 20; i++) {
			int64_t deadline;

			/*
			 * After a flush in the same tick, look_by is halfway to the deadline of
			 * entry 0.
			 */
			CHECK_EQ(flush(table->fd, now() + HOUR), 0);
			table_arm(table, 0, now() + 4 * resolution + random_below(resolution));
			deadline = *table->look_by_ns;
			table_arm(table, 1, deadline);
			CHECK_EQ(next_event(table->fd).key, 1);
			CHECK_LE(now(), round_up(deadline, resolution) + ON_TIME);
			CHECK_EQ(next_event(table->fd).key, 0);
		}
	}
}

TEST(quiet_table_wakes_no_reader_for_what_was_cancelled_or_postponed)
{
	const int count = 20000;
	struct table *table = new_table(open_blocking_queue(), CLOCK_MONOTONIC, count);
	struct task *reader;
	long long callbacks;
	long sleeps;

	require_icount();
	reader = start_task(read_one_key, table->fd, NULL);
	sleeps = await_sleep(reader);
	for (int round = 0; round < 12; round++) {
		table_arm_range(table, 0, count, now() + 400 * MSEC);
		sleep_for(100 * MSEC);
	}
	for (int i = 0; i < count; i++)
		CHECK(table_cancel(table, i));
	sleep_for(SEC);
	CHECK_EQ(await_sleep(reader), sleeps);

	callbacks = counter("callbacks");
	sleep_for(5 * SEC);
	CHECK_EQ(counter("callbacks"), callbacks);
	table_arm(table, 5, now() + MSEC);
	CHECK_EQ(finish_task(reader), 5);
}

TEST(quiet_table_with_unread_events_and_deadlines_that_never_come)
{
	struct table *table = open_table(2000);
	long long callbacks;

	require_icount();
	table_arm_range(table, 0, 1000, now() + 10 * MSEC);
	table_arm_range(table, 1000, 1000, TWHEEL_NEVER);
	sleep_for(SEC);
	callbacks = counter("callbacks");
	sleep_for(5 * SEC);
	CHECK_EQ(counter("callbacks"), callbacks);
	CHECK_COUNTS(table->fd, 1000, 1000);
}

/* It is a program's writes that cost interrupts, so they must end soon after it stops. */
TEST(quiet_soon_after_rubbish_in_a_table)
{
	struct table *table = open_table(512);
	long long callbacks;

	require_icount();
	table_arm_range(table, 0, 512, now() + 10 * MSEC);
	for (uint32_t i = 0; i < 512; i++) {
		entry_of(table, i)->deadline_ns = i % 2 ? -(int64_t)i : (int64_t)test_random();
		entry_of(table, i)->watch_ns = i % 3 ? (int64_t)test_random() : 1;
		table->inbox[i % table->layout.inbox_size] = i % 5 ? i : test_random();
	}
	*table->look_by_ns = 1;
	callbacks = counter("callbacks");
	sleep_for(5 * SEC);
	CHECK_LE(counter("callbacks") - callbacks, 50);
}

TEST(table_needs_no_system_call_as_a_rule)
{
	const int count = 20000;
	struct table *table = open_table(count);
	long long flushes;

	require_icount();
	flushes = counter("flushes");
	for (int i = 0; i < count; i++)
		table_arm(table, i, now() + 30 * SEC);
	CHECK_GE(counter("flushes") - flushes, 1);
	CHECK_LE(counter("flushes") - flushes, count / 256);
	CHECK_EQ(flush(table->fd, TWHEEL_NEVER), 0);

	flushes = counter("flushes");
	for (int i = 0; i < count; i++) {
		CHECK(table_cancel(table, i));
		table_arm(table, i, now() + 30 * SEC);
	}
	CHECK_EQ(counter("flushes"), flushes);
}

/* Half of them go to just before, at or just after the time by which the kernel will look. */
TEST(prompt_table_entries_that_are_brought_forward_among_many)
{
	const int count = 3000;

	require_icount();
	for (int64_t resolution = TICK; resolution <= 10 * SEC; resolution *= 100) {
		struct table *table = open_table(count);
		struct ledger *ledger;
		int64_t start = now();

		CHECK_EQ(configure(table->fd, CONFIG(.resolution_ns = resolution)), 0);
		ledger = table_ledger(table);
		table_arm_range(table, 0, count, start + 4 * SEC);
		for (int i = 0; i < count; i++) {
			int64_t watch = entry_of(table, i)->watch_ns;

			CHECK(table_cancel(table, i));
			ledger_add(ledger, CLOCK_MONOTONIC,
				   i % 2 && watch ? watch + i % 3 - 1 :
						    start + SEC + i % 500 * 9 * MSEC);
		}
		CHECK_LE(ledger_settle(ledger), ON_TIME);
	}
}

TEST(quiet_lone_timer_costs_one_interrupt_at_any_distance)
{
	struct table *table = open_table(1);
	int fd = open_queue();

	require_icount();
	for (int64_t delay = 3 * MSEC; delay < 100 * SEC; delay *= 7) {
		long long callbacks = counter("callbacks");
		int64_t deadline = now() + delay;

		table_arm(table, 0, deadline);
		expect_on_time(table->fd, 0, deadline);
		CHECK_EQ(counter("callbacks") - callbacks, 1);

		deadline = now() + delay;
		apply_range(fd,
			    ARM(0, .time_ns = deadline, .clock = CLOCK_MONOTONIC,
				.flags = TWHEEL_F_ABS),
			    1);
		expect_on_time(fd, 0, deadline);
		CHECK_EQ(counter("callbacks") - callbacks, 2);
	}
}

TEST(table_needs_few_system_calls_for_falling_deadlines)
{
	struct table *table = open_table(400);
	long long flushes = counter("flushes");
	int64_t start = now();

	require_icount();
	for (int i = 0; i < 400; i++)
		table_arm(table, i, start + 30 * SEC - i * MSEC);
	CHECK_LE(counter("flushes") - flushes, 3);
}

TEST(table_needs_one_system_call_for_a_run_of_past_deadlines)
{
	struct table *table = open_table(51);
	struct twheel_event events[51];

	require_icount();
	CHECK_EQ(reserve(table->fd, 0, 51), 0);
	for (int round = 0; round < 3; round++) {
		int64_t past = now(), deadline = past + 5 * TICK;
		long long flushes;

		table_arm(table, 50, deadline);
		flushes = counter("flushes");
		for (int i = 0; i < 50; i++)
			table_arm(table, i, past);
		CHECK_EQ(counter("flushes") - flushes, 1);
		/* Cancelling the one that the kernel has seen must not hide the others. */
		if (round) {
			CHECK(table_cancel(table, 0));
			CHECK(readable(table->fd, 0));
			table_arm(table, 0, past);
		}
		CHECK_EQ(read_events(table->fd, events, 51), 50);
		for (int i = 0; i < 50; i++)
			CHECK_EQ(events[i].key, i);
		expect_on_time(table->fd, 50, deadline);
	}
}

/* Some are on the wheel and the rest in the inbox while the first of them cascade. */
TEST(table_entries_for_one_instant_come_in_the_order_armed)
{
	static const uint32_t counts[] = { 8, 700, 40000 };

	require_icount();
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct table *table = open_table(counts[i]);

		CHECK_EQ(reserve(table->fd, 0, counts[i]), 0);
		for (int64_t delay = 100 * MSEC; delay < 100 * SEC; delay *= 9) {
			int64_t deadline = now() + delay;

			for (uint32_t place = 0; place < counts[i]; place++)
				table_arm(table, place * 3 % counts[i], deadline);
			for (uint32_t place = 0; place < counts[i]; place++)
				CHECK_EQ(next_event(table->fd).key, place * 3 % counts[i]);
		}
	}
}
