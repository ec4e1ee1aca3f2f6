// SPDX-License-Identifier: MIT
/* Arming, cancelling, looking up and configuring. */
#include "support.h"

TEST(timers_report_the_state_that_a_key_had)
{
	struct twheel *queue = open_queue();
	struct twheel_event event;

	CHECK_EQ(twheel_cancel(queue, UINT64_MAX), TWHEEL_ABSENT);
	CHECK_EQ(twheel_arm(queue, UINT64_MAX, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(twheel_arm(queue, UINT64_MAX, 2, -46 * MS), TWHEEL_PENDING);
	CHECK_EQ(twheel_arm(queue, UINT64_MAX, 3, 0), TWHEEL_EXPIRED);
	CHECK_EQ(twheel_cancel(queue, UINT64_MAX), TWHEEL_EXPIRED);
	CHECK_EQ(twheel_arm(queue, 0, 4, TWHEEL_NEVER), TWHEEL_ABSENT);
	CHECK_EQ(twheel_read(queue, &event, 1, 5 * MS), 0);
	CHECK_EQ(twheel_cancel(queue, 0), TWHEEL_PENDING);
	CHECK_EQ(timers_in(queue), 0);
	twheel_close(queue);
}

TEST(timers_expire_on_each_clock)
{
	struct twheel *queue = open_queue();

	for (size_t i = 0; i < ARRAY_SIZE(all_clocks); i++) {
		int clock = all_clocks[i];
		struct twheel_op op = twheel_op_arm_at(i, ~i, clock, twheel_now(clock) + 10 * MS);
		struct twheel_event event;

		CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
		event = next_event(queue);
		CHECK_EQ(event.key, i);
		CHECK_EQ(event.data, ~i);
		CHECK_EQ(event.clock, clock);
		CHECK_EQ(event.deadline_ns, op.time_ns);
		CHECK_EQ(event.overruns, 0);
	}
	twheel_close(queue);
}

TEST(timers_delay_on_the_wall_clock_becomes_monotonic)
{
	struct twheel *queue = open_queue();
	int64_t before_ns = monotonic_now();
	struct twheel_op op;

	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(twheel_get(queue, 1, &op), TWHEEL_PENDING);
	CHECK_EQ(op.clock, CLOCK_MONOTONIC);
	CHECK_GE(op.time_ns, before_ns + HOUR);
	CHECK_LE(op.time_ns, monotonic_now() + HOUR);
	twheel_close(queue);
}

TEST(timers_conditions_leave_other_timers_alone)
{
	struct twheel_op op = twheel_op_arm(1, 10, HOUR), found;
	struct twheel *queue = open_queue();

	op.flags = TWHEEL_F_IF_PRESENT;
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	CHECK_EQ(twheel_get(queue, 1, &found), TWHEEL_ABSENT);
	op.flags = TWHEEL_F_IF_ABSENT;
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	op.data = 11;
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_PENDING);
	CHECK_EQ(twheel_get(queue, 1, &found), TWHEEL_PENDING);
	CHECK_EQ(found.data, 10);
	op.flags |= TWHEEL_F_IF_PRESENT;
	CHECK_EQ(twheel_apply(queue, &op), -EINVAL);
	twheel_close(queue);
}

TEST(timers_periodic_stay_on_their_grid)
{
	int64_t due_ns = monotonic_now() - 25 * MS;
	struct twheel_op op = twheel_op_arm_at(1, 0, CLOCK_MONOTONIC, due_ns);
	struct twheel *queue = open_queue();

	op.interval_ns = 10 * MS;
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	for (int i = 0; i < 4; i++) {
		struct twheel_event event = next_event(queue);

		CHECK_EQ(event.deadline_ns, due_ns);
		CHECK_GE(event.overruns, i ? 0 : 2);
		due_ns += (event.overruns + 1) * op.interval_ns;
	}
	twheel_close(queue);
}

TEST(timers_bulk_call_ends_at_the_first_failure)
{
	struct twheel_op ops[] = {
		twheel_op_arm(1, 0, HOUR), twheel_op_arm(1, 0, 0),
		twheel_op_cancel(1),	   twheel_op_arm_at(2, 0, CLOCK_TAI, 0),
		twheel_op_arm(3, 0, HOUR),
	};
	int32_t results[] = { 9, 9, 9, 9, 9 };
	struct twheel *queue = open_queue();

	CHECK_EQ(twheel_apply_many(queue, ops, 5, results), 3);
	CHECK_EQ(results[0], TWHEEL_ABSENT);
	CHECK_EQ(results[1], TWHEEL_PENDING);
	CHECK_EQ(results[2], TWHEEL_EXPIRED);
	CHECK_EQ(results[3], -EINVAL);
	CHECK_EQ(twheel_apply_many(queue, ops + 3, 2, NULL), -EINVAL);
	CHECK_EQ(twheel_apply_many(queue, ops, 0, NULL), 0);
	CHECK_EQ(twheel_apply_many(queue, ops, TWHEEL_MAX_BATCH + 1, NULL), -E2BIG);
	if (SIZE_MAX > UINT32_MAX)
		CHECK_EQ(twheel_apply_many(queue, ops, (size_t)UINT32_MAX + 2, NULL), -E2BIG);
	CHECK_EQ(timers_in(queue), 0);
	twheel_close(queue);
}

#define MANY 3000

TEST(timers_in_bulk_come_once_each_in_tick_order)
{
	static struct twheel_op ops[MANY];
	static bool seen[MANY];
	struct twheel *queue = open_queue();
	int64_t tick_ns = info_of(queue).tick_ns, latest_ns = 0, armed_ns;

	for (int i = 0; i < MANY; i++)
		ops[i] = twheel_op_arm(i, 0, 100 * MS + test_random() % (100 * MS));
	CHECK_EQ(twheel_apply_many(queue, ops, MANY, NULL), MANY);
	armed_ns = monotonic_now();
	for (int i = 0; i < MANY; i++) {
		struct twheel_event event = next_event(queue);

		CHECK(event.key < MANY && !seen[event.key]);
		seen[event.key] = true;
		/* One that came due while the call ran is exempt. */
		if (event.deadline_ns <= armed_ns)
			continue;
		CHECK_GE(event.deadline_ns, latest_ns - tick_ns);
		if (event.deadline_ns > latest_ns)
			latest_ns = event.deadline_ns;
	}
	CHECK_EQ(timers_in(queue), 0);
	twheel_close(queue);
}

static void check_listed(const struct twheel_op *listed, int count, struct twheel_op *unseen)
{
	for (int i = 0; i < count; i++) {
		CHECK_LE(listed[i].key, MANY - 1);
		CHECK_EQ(memcmp(&listed[i], &unseen[listed[i].key], sizeof(*listed)), 0);
		unseen[listed[i].key].opcode = 0;
	}
}

TEST(timers_list_and_take_return_what_was_armed)
{
	static struct twheel_op ops[MANY], unseen[MANY], listed[77];
	struct twheel *queue = open_queue();
	int count, total = 0;
	uint64_t cursor = 0;

	for (int i = 0; i < MANY; i++) {
		int clock = all_clocks[i % 3];

		ops[i] = twheel_op_arm_at(i, test_random(), clock,
					  twheel_now(clock) + (i % 5 ? HOUR : -MS));
		ops[i].interval_ns = i % 2 * HOUR;
	}
	CHECK_EQ(twheel_apply_many(queue, ops, MANY, NULL), MANY);
	CHECK_EQ(info_of(queue).expired, MANY / 5);
	memcpy(unseen, ops, sizeof(ops));
	for (; (count = twheel_list_timers(queue, &cursor, listed, 77)) > 0; total += count)
		check_listed(listed, count, unseen);
	CHECK_EQ(count, 0);
	CHECK_EQ(total, MANY);
	CHECK_EQ(timers_in(queue), MANY);

	memcpy(unseen, ops, sizeof(ops));
	for (; (count = twheel_take_timers(queue, listed, 77)) > 0; total -= count)
		check_listed(listed, count, unseen);
	CHECK_EQ(count, 0);
	CHECK_EQ(total, 0);
	CHECK_EQ(timers_in(queue), 0);
	twheel_close(queue);
}

TEST(timers_cap_refuses_only_new_keys)
{
	struct twheel *queue = open_configured((struct twheel_config){ .max_timers = 2 });

	CHECK_EQ(info_of(queue).max_timers, 2);
	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(twheel_arm(queue, 2, 0, 0), TWHEEL_ABSENT);
	CHECK_EQ(twheel_arm(queue, 3, 0, HOUR), -ENOSPC);
	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_PENDING);
	CHECK_EQ(next_event(queue).key, 2);
	CHECK_EQ(twheel_arm(queue, 3, 0, HOUR), TWHEEL_ABSENT);
	twheel_close(queue);
}

TEST(timers_resolution_rounds_up)
{
	struct twheel_config config = { .resolution_ns = 50 * MS - 1 };
	struct twheel *queue = open_configured(config);
	int64_t boundary_ns = (monotonic_now() / (50 * MS) + 20) * 50 * MS;
	struct twheel_op op = twheel_op_arm_at(1, 0, CLOCK_MONOTONIC, boundary_ns - 49 * MS);

	CHECK_EQ(info_of(queue).resolution_ns, 50 * MS);
	CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	config.resolution_ns = 20 * MS;
	CHECK_EQ(twheel_configure(queue, &config), -EBUSY);
	CHECK_EQ(next_event(queue).deadline_ns, op.time_ns);
	CHECK_GE(monotonic_now(), boundary_ns);
	config.resolution_ns = TWHEEL_MAX_RESOLUTION_NS + 1;
	CHECK_EQ(twheel_configure(queue, &config), -EINVAL);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .flags = 2 }), -EINVAL);
	twheel_close(queue);
}
