// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A queue's states, on the module's real bases. */
#include <linux/cpu.h>

#include "support.h"

static void expect_counts(struct kunit *test, u64 pending, u64 expired)
{
	struct twheel_info info;

	twheel_queue_info(test->priv, &info);
	KUNIT_EXPECT_EQ(test, info.pending, pending);
	KUNIT_EXPECT_EQ(test, info.expired, expired);
	KUNIT_EXPECT_EQ(test, twheel_queue_ready(test->priv), expired > 0);
}

static void every_transition(struct kunit *test)
{
	static const s64 delays[] = {
		[TWHEEL_PENDING] = HOUR, [TWHEEL_EXPIRED] = -46 * NSEC_PER_MSEC
	};
	struct twheel_queue *queue = test->priv;
	int from, to;

	for (from = TWHEEL_ABSENT; from <= TWHEEL_EXPIRED; from++) {
		for (to = TWHEEL_ABSENT; to <= TWHEEL_EXPIRED; to++) {
			if (from)
				KUNIT_EXPECT_EQ(test, ARM(queue, .time_ns = delays[from]),
						TWHEEL_ABSENT);
			KUNIT_EXPECT_EQ(test,
					to ? ARM(queue, .time_ns = delays[to]) : cancel(queue, 0),
					from);
			expect_counts(test, to == TWHEEL_PENDING, to == TWHEEL_EXPIRED);
			KUNIT_EXPECT_EQ(test, cancel(queue, 0), to);
			expect_counts(test, 0, 0);
		}
	}
}

static void withdrawing_events_keeps_the_rest_in_order(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	struct twheel_event events[8];
	int key;

	for (key = 0; key < 5; key++)
		ARM(queue, .key = key);
	for (key = 0; key < 5; key += 2)
		KUNIT_EXPECT_EQ(test, cancel(queue, key), TWHEEL_EXPIRED);
	ARM(queue, .key = 5);
	KUNIT_ASSERT_EQ(test, collect(twheel_queue_read, queue, events, sizeof(events)), 3);
	for (key = 0; key < 3; key++)
		KUNIT_EXPECT_EQ(test, events[key].key, 2 * key + 1);
	expect_counts(test, 0, 0);
}

static void reading_puts_a_periodic_timer_back(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	struct twheel_op op = {};
	struct twheel_event event;

	ARM(queue, .time_ns = -5 * HOUR / 2, .interval_ns = HOUR);
	KUNIT_ASSERT_EQ(test, collect(twheel_queue_read, queue, &event, sizeof(event)), 1);
	KUNIT_EXPECT_EQ(test, event.overruns, 2);
	KUNIT_EXPECT_EQ(test, twheel_queue_get(queue, &op), TWHEEL_PENDING);
	KUNIT_EXPECT_EQ(test, op.time_ns, event.deadline_ns + 3 * HOUR);
}

static void far_timers_expire_on_their_tick(struct kunit *test)
{
	static const s64 hours[] = { 2, 24, 24 * 31, 24 * 365 * 2, 24 * 365 * 200 };
	struct twheel_config config = { .resolution_ns = 7 * NSEC_PER_MSEC };
	struct twheel_queue *queue = test->priv;
	int i;

	KUNIT_ASSERT_EQ(test, twheel_queue_configure(queue, &config), 0);
	ARM(queue, .key = U64_MAX, .time_ns = TWHEEL_NEVER);
	for (i = 0; i < ARRAY_SIZE(hours); i++) {
		struct twheel_op op = { .key = i };
		s64 due;

		ARM(queue, .key = i, .time_ns = hours[i] * HOUR);
		twheel_queue_get(queue, &op);
		due = twheel_time_ceil(op.time_ns, queue->resolution_ns) * queue->resolution_ns;
		pretend(queue, due - 1);
		expect_counts(test, 2, 0);
		pretend(queue, due);
		KUNIT_EXPECT_EQ(test, cancel(queue, i), TWHEEL_EXPIRED);
	}
	pretend(queue, TWHEEL_NEVER - 1);
	KUNIT_EXPECT_EQ(test, cancel(queue, U64_MAX), TWHEEL_PENDING);
}

static void a_postponed_timer_is_not_early(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	s64 now = ktime_get_ns();

	ARM(queue, .time_ns = HOUR);
	ARM(queue, .time_ns = 3 * HOUR);
	pretend(queue, now + 2 * HOUR);
	expect_counts(test, 1, 0);
	pretend(queue, now + 4 * HOUR);
	expect_counts(test, 0, 1);
}

static void the_limit_counts_events_and_allows_replacing(struct kunit *test)
{
	struct twheel_config config = { .max_timers = 2 };
	struct twheel_queue *queue = test->priv;
	struct twheel_op ops[4];

	KUNIT_ASSERT_EQ(test, twheel_queue_configure(queue, &config), 0);
	ARM(queue, .key = 1, .time_ns = HOUR);
	ARM(queue, .key = 2);
	KUNIT_EXPECT_EQ(test, ARM(queue, .key = 3), -ENOSPC);
	KUNIT_EXPECT_EQ(test, state_of(queue, 3), TWHEEL_ABSENT);
	KUNIT_EXPECT_EQ(test, ARM(queue, .key = 1, .time_ns = 2 * HOUR), TWHEEL_PENDING);
	KUNIT_EXPECT_EQ(test, collect(twheel_queue_take, queue, ops, sizeof(ops)), 2);
	expect_counts(test, 0, 0);
	KUNIT_EXPECT_EQ(test, ARM(queue, .key = 3), TWHEEL_ABSENT);
}

static long arm_soon(void *queue)
{
	return ARM(queue, .time_ns = 5 * NSEC_PER_MSEC);
}

static void a_real_hrtimer_fires_on_each_cpu(struct kunit *test)
{
	struct twheel_queue *queue = test->priv;
	struct twheel_event event = {};
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		s64 start = ktime_get_ns();

		KUNIT_EXPECT_EQ(test, work_on_cpu(cpu, arm_soon, queue), TWHEEL_ABSENT);
		KUNIT_EXPECT_EQ(test, queue->base->cpu, cpu);
		/* A time-out with the event waiting would return 1: the wake-up was lost. */
		KUNIT_EXPECT_GT(test,
				wait_event_interruptible_timeout(queue->readers,
								 twheel_queue_ready(queue),
								 20 * HZ),
				1);
		KUNIT_EXPECT_GE(test, (s64)ktime_get_ns(), start + 5 * NSEC_PER_MSEC);
		KUNIT_EXPECT_EQ(test, collect(twheel_queue_read, queue, &event, sizeof(event)), 1);
		KUNIT_EXPECT_GE(test, event.deadline_ns, start + 5 * NSEC_PER_MSEC);
	}
	cpus_read_unlock();
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_transition),
	KUNIT_CASE(withdrawing_events_keeps_the_rest_in_order),
	KUNIT_CASE(reading_puts_a_periodic_timer_back),
	KUNIT_CASE(far_timers_expire_on_their_tick),
	KUNIT_CASE(a_postponed_timer_is_not_early),
	KUNIT_CASE(the_limit_counts_events_and_allows_replacing),
	KUNIT_CASE(a_real_hrtimer_fires_on_each_cpu),
	{},
};

static struct kunit_suite queue_suite = {
	.name = "twheel_queue",
	.init = open_queue,
	.exit = close_queue,
	.test_cases = cases,
};

kunit_test_suite(queue_suite);
