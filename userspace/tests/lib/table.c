// SPDX-License-Identifier: MIT
/* Tables through the library, on either back end. */
#include <fcntl.h>
#include <stdatomic.h>

#include "support.h"

static struct twheel_table *table;
static struct twheel *queue;

static void open_table(int clock, uint32_t entries)
{
	CHECK_EQ(twheel_table_open(&table, TWHEEL_BACKEND_BEST, clock, entries, 0), 0);
	queue = twheel_table_queue(table);
}

TEST(table_open_checks_its_arguments_and_keeps_nothing)
{
	const enum twheel_backend best = TWHEEL_BACKEND_BEST;
	int descriptors = entries_in("/proc/self/fd");

	CHECK_EQ(twheel_table_open(&table, best, CLOCK_MONOTONIC, 0, 0), -EINVAL);
	CHECK_EQ(twheel_table_open(&table, best, CLOCK_MONOTONIC, (1 << 26) + 1, 0), -EINVAL);
	CHECK_EQ(twheel_table_open(&table, best, CLOCK_TAI, 1, 0), -EINVAL);
	CHECK_EQ(twheel_table_open(&table, best, 256 + CLOCK_MONOTONIC, 1, 0), -EINVAL);
	CHECK_EQ(twheel_table_open(&table, best, CLOCK_MONOTONIC, 1, 2), -EINVAL);
	CHECK_EQ(twheel_table_open(&table, 9, CLOCK_MONOTONIC, 1, 0), -EINVAL);
	CHECK_EQ(twheel_table_adopt(&table, -1), -EBADF);
	CHECK(twheel_table_adopt(&table, STDERR_FILENO) < 0);
	open_table(CLOCK_MONOTONIC, 1);
	CHECK_EQ(fcntl(twheel_fd(queue), F_GETFD), FD_CLOEXEC);
	CHECK_EQ(twheel_table_arm(table, 0, TWHEEL_NEVER), TWHEEL_ABSENT);
	twheel_table_close(table);
	twheel_table_close(NULL);
	CHECK_EQ(entries_in("/proc/self/fd"), descriptors);
}

TEST(table_calls_say_whether_they_took_a_deadline_away)
{
	for (int c = 0; c < CLOCK_COUNT; c++) {
		int64_t deadline = now_on(all_clocks[c]) + 5 * MS;
		struct twheel_event event;

		open_table(all_clocks[c], 10);
		CHECK_EQ(twheel_table_cancel(table, 9), TWHEEL_ABSENT);
		CHECK_EQ(twheel_table_renew(table, 9, 1), TWHEEL_ABSENT);
		CHECK_EQ(timers_in(queue), 0);
		CHECK_EQ(twheel_table_arm(table, 9, 1), TWHEEL_ABSENT);
		CHECK_EQ(twheel_table_cancel(table, 9), TWHEEL_PENDING);
		CHECK_EQ(twheel_table_renew(table, 9, 1), TWHEEL_ABSENT);
		CHECK_EQ(twheel_table_arm(table, 9, 1), TWHEEL_ABSENT);
		CHECK_EQ(twheel_table_arm(table, 9, deadline + HOUR), TWHEEL_PENDING);
		CHECK_EQ(twheel_read(queue, &event, 1, 0), 0);
		CHECK_EQ(twheel_table_renew(table, 9, deadline), TWHEEL_PENDING);

		event = next_event(queue);
		CHECK(event.key == 9 && !event.data && !event.overruns);
		CHECK(event.deadline_ns == deadline && event.clock == all_clocks[c]);
		CHECK_EQ(twheel_table_renew(table, 9, 1), TWHEEL_ABSENT);
		CHECK_EQ(twheel_table_cancel(table, 9), TWHEEL_ABSENT);
		CHECK_EQ(twheel_read(queue, &event, 1, 2 * MS), 0);
		twheel_table_close(table);
	}
}

TEST(table_takes_any_deadline_and_only_its_own_entries)
{
	static const int64_t past[] = { 1, 0, -1, INT64_MIN };
	static const uint32_t outside[] = { 5, 6, 256, 1U << 31, UINT32_MAX };

	open_table(CLOCK_MONOTONIC, 5);
	for (size_t i = 0; i < ARRAY_SIZE(past); i++) {
		CHECK_EQ(twheel_table_arm(table, 4, past[i]), TWHEEL_ABSENT);
		CHECK_EQ(next_event(queue).deadline_ns, 1);
		CHECK_EQ(twheel_table_arm(table, 4, TWHEEL_NEVER), TWHEEL_ABSENT);
		CHECK_EQ(twheel_table_renew(table, 4, past[i]), TWHEEL_PENDING);
		CHECK_EQ(next_event(queue).deadline_ns, 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++) {
		CHECK_EQ(twheel_table_arm(table, outside[i], 1), -EINVAL);
		CHECK_EQ(twheel_table_renew(table, outside[i], 1), -EINVAL);
		CHECK_EQ(twheel_table_cancel(table, outside[i]), -EINVAL);
	}
	twheel_table_close(table);
}

TEST(table_queue_is_for_waiting_and_looking)
{
	struct twheel_op op = twheel_op_arm(1, 0, 0), ops[4];
	struct twheel_cell cell;
	uint64_t cursor = 0;

	open_table(CLOCK_BOOTTIME, TWHEEL_MAX_ENTRIES);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .resolution_ns = 2 * MS }), 0);
	CHECK_EQ(twheel_table_arm(table, 0, 7), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, TWHEEL_MAX_ENTRIES - 1, TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .resolution_ns = SEC }), -EBUSY);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .max_timers = 1 }), -EOPNOTSUPP);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .cells = 1 }), -EOPNOTSUPP);
	CHECK_EQ(twheel_apply(queue, &op), -EOPNOTSUPP);
	CHECK_EQ(twheel_cancel(queue, 0), -EOPNOTSUPP);
	CHECK_EQ(twheel_take_timers(queue, ops, 4), -EOPNOTSUPP);
	CHECK(twheel_cell_alloc(queue, &cell) < 0);

	CHECK(info_of(queue).pending == 1 && info_of(queue).expired == 1);
	CHECK_EQ(twheel_get(queue, 0, &op), TWHEEL_EXPIRED);
	CHECK(op.time_ns == 7 && op.clock == CLOCK_BOOTTIME && op.flags == TWHEEL_F_ABS);
	CHECK_EQ(twheel_get(queue, 1000000, &op), TWHEEL_ABSENT);
	CHECK_EQ(twheel_list_timers(queue, &cursor, ops, 4), 2);
	CHECK_EQ(ops[0].key + ops[1].key, TWHEEL_MAX_ENTRIES - 1);
	CHECK_EQ(twheel_list_timers(queue, &cursor, ops, 4), 0);
	CHECK(readable(twheel_fd(queue), PATIENCE));
	CHECK_EQ(next_event(queue).key, 0);
	twheel_table_close(table);
}

TEST(table_events_come_in_tick_order_at_any_resolution)
{
	static const int64_t resolutions[] = { 10 * USEC, 333 * USEC, MS, 7 * MS };

	for (size_t r = 0; r < ARRAY_SIZE(resolutions); r++) {
		struct twheel_config config = { resolutions[r], .flags = TWHEEL_CONFIG_FINE };
		int64_t start = now() + 50 * MS, armed, last = 0;

		open_table(CLOCK_MONOTONIC, 1500);
		CHECK_EQ(twheel_configure(queue, &config), 0);
		CHECK_EQ(info_of(queue).resolution_ns, resolutions[r]);
		for (int i = 0; i < 1500; i++)
			CHECK_EQ(twheel_table_arm(table, i, start + test_random() % (50 * MS)), 0);
		armed = now();
		for (int i = 0; i < 1500; i++) {
			int64_t deadline = next_event(queue).deadline_ns;
			int64_t tick = (deadline + resolutions[r] - 1) / resolutions[r];

			if (deadline <= armed)
				continue;
			CHECK_GE(tick, last);
			CHECK_GE(now(), tick * resolutions[r]);
			last = tick;
		}
		CHECK_EQ(timers_in(queue), 0);
		twheel_table_close(table);
	}
}

/* Beyond the innermost level, and for a table beyond the look at its inbox. */
TEST(descriptor_is_readable_at_the_deadline_and_not_before)
{
	struct twheel *keyed = open_queue();
	int64_t deadline = now() + SEC;
	struct twheel_op op = twheel_op_arm_at(1, 0, CLOCK_MONOTONIC, deadline);
	struct twheel_event event;

	CHECK_EQ(twheel_apply(keyed, &op), TWHEEL_ABSENT);
	CHECK(readable(twheel_fd(keyed), PATIENCE));
	CHECK_GE(now(), deadline);
	CHECK_EQ(twheel_read(keyed, &event, 1, 0), 1);
	CHECK(!readable(twheel_fd(keyed), 0));
	twheel_close(keyed);

	open_table(CLOCK_MONOTONIC, 2);
	deadline = now() + SEC;
	CHECK_EQ(twheel_table_arm(table, 0, deadline), TWHEEL_ABSENT);
	CHECK_EQ(twheel_table_arm(table, 1, deadline + HOUR), TWHEEL_ABSENT);
	CHECK(readable(twheel_fd(queue), PATIENCE));
	CHECK_GE(now(), deadline);
	CHECK_EQ(twheel_read(queue, &event, 1, 0), 1);
	CHECK(!readable(twheel_fd(queue), 0));
	twheel_table_close(table);
}

static void *read_one(void *unused)
{
	return (void *)(uintptr_t)next_event(queue).key;
}

TEST(table_arm_wakes_a_reader_that_sleeps_for_a_later_entry)
{
	open_table(CLOCK_MONOTONIC, 100);
	CHECK_EQ(twheel_table_arm(table, 0, now() + HOUR), TWHEEL_ABSENT);
	for (uintptr_t entry = 1; entry < 20; entry++) {
		pthread_t reader = start_thread(read_one, NULL);

		sleep_for(entry % 3 * MS);
		CHECK_EQ(twheel_table_arm(table, entry, now() + entry % 4 * MS), TWHEEL_ABSENT);
		CHECK_EQ((uintptr_t)join_thread(reader), entry);
	}
	twheel_table_close(table);
}

static void use_after_fork(void *unused)
{
	CHECK_EQ(twheel_table_arm(table, 1, 1), -ECHILD);
	CHECK_EQ(twheel_table_renew(table, 2, 1), -ECHILD);
	CHECK_EQ(twheel_table_cancel(table, 0), -ECHILD);
	twheel_table_close(table);
}

TEST(table_refuses_a_child_that_was_not_meant_to_share_it)
{
	open_table(CLOCK_MONOTONIC, 3);
	CHECK_EQ(twheel_table_arm(table, 0, TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK(passes_in_child(use_after_fork, NULL));
	CHECK_EQ(twheel_table_renew(table, 0, now() + MS), TWHEEL_PENDING);
	CHECK_EQ(next_event(queue).key, 0);
	twheel_table_close(table);
}

#define CONTESTED 40
#define SPACING 300 /* so that first uses of a page race too */

static atomic_int unanswered[CONTESTED];

static void *change_at_random(void *seed)
{
	test_seed((uintptr_t)seed);
	for (int i = 0; i < 2000; i++) {
		int index = test_random() % CONTESTED, choice = test_random() % 4, was;
		int64_t deadline = now() - MS + test_random() % (4 * MS);

		if (choice == 0) {
			was = twheel_table_cancel(table, index * SPACING);
			unanswered[index] -= was == TWHEEL_PENDING;
		} else if (choice == 1) {
			was = twheel_table_renew(table, index * SPACING, deadline);
		} else {
			was = twheel_table_arm(table, index * SPACING, deadline);
			unanswered[index] += was == TWHEEL_ABSENT;
		}
		CHECK(was == TWHEEL_ABSENT || was == TWHEEL_PENDING);
	}
	return NULL;
}

/* Its last event is that of the entry after the others. */
static void *read_until_finished(void *unused)
{
	for (;;) {
		uint64_t index = next_event(queue).key / SPACING;

		if (index >= CONTESTED)
			return NULL;
		unanswered[index]--;
	}
}

TEST(table_arms_of_many_threads_have_one_outcome_each)
{
	for (uintptr_t round = 0; round < 8; round++) {
		pthread_t readers[2], armers[3];
		int64_t end = now() + PATIENCE;

		open_table(CLOCK_MONOTONIC, CONTESTED * SPACING + 2);
		for (int i = 0; i < 2; i++)
			readers[i] = start_thread(read_until_finished, NULL);
		for (int i = 0; i < 3; i++)
			armers[i] = start_thread(change_at_random, (void *)(3 * round + i));
		for (int i = 0; i < 3; i++)
			join_thread(armers[i]);
		for (int index = 0; index < CONTESTED; index++)
			for (; unanswered[index]; sleep_for(MS))
				CHECK_LE(now(), end);
		CHECK_EQ(timers_in(queue), 0);
		for (int i = 0; i < 2; i++)
			CHECK_EQ(twheel_table_arm(table, CONTESTED * SPACING + i, 1), 0);
		for (int i = 0; i < 2; i++)
			join_thread(readers[i]);
		twheel_table_close(table);
	}
}
