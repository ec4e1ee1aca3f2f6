// SPDX-License-Identifier: MIT
/* TWHEEL_IOC_SUBMIT: keys, states, batches and errors. */
#include <string.h>
#include <sys/resource.h>

#include "../support/device.h"

/* Long enough to span several of whatever chunks the kernel works in. */
#define LONG_BATCH 700

static struct twheel_op batch[LONG_BATCH];
static int32_t results[LONG_BATCH + 1];

static void fill(struct twheel_op *ops, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ops[i] = ARM(i, .time_ns = HOUR);
	memset(results, POISON, sizeof(results));
}

TEST(submit_reports_the_earlier_state)
{
	int fd = open_queue();

	CHECK_EQ(cancel(fd, 1), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_PENDING);
	CHECK_COUNTS(fd, 1, 0);
	CHECK_EQ(arm(fd, 1, 0), TWHEEL_PENDING);
	CHECK_EQ(arm(fd, 1, 0), TWHEEL_EXPIRED);
	CHECK_COUNTS(fd, 0, 1);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_EXPIRED);
	CHECK_EQ(cancel(fd, 1), TWHEEL_PENDING);
	CHECK_EQ(arm(fd, 1, 0), TWHEEL_ABSENT);
	CHECK_EQ(cancel(fd, 1), TWHEEL_EXPIRED);
	CHECK_EQ(cancel(fd, 1), TWHEEL_ABSENT);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(submit_takes_every_value_as_a_key)
{
	uint64_t keys[2 + 2 * 64] = { 0, UINT64_MAX };
	int fd = open_queue();

	for (int bit = 0; bit < 64; bit++) {
		keys[2 + 2 * bit] = 1ULL << bit;
		keys[3 + 2 * bit] = ~(1ULL << bit);
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		CHECK_EQ(apply(fd, ARM(keys[i], .data = ~keys[i])), TWHEEL_ABSENT);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct twheel_event event = next_event(fd);

		CHECK_EQ(event.key, keys[i]);
		CHECK_EQ(event.data, ~keys[i]);
	}
}

TEST(submit_applies_operations_in_order)
{
	const struct twheel_op ops[] = {
		CANCEL(1), ARM(1, .time_ns = HOUR), ARM(1, .data = 1), CANCEL(1), ARM(1, .data = 2),
	};
	const int32_t states[] = {
		TWHEEL_ABSENT, TWHEEL_ABSENT, TWHEEL_PENDING, TWHEEL_EXPIRED, TWHEEL_ABSENT,
	};
	int fd = open_queue();

	CHECK_EQ(submit(fd, ops, ARRAY_SIZE(ops), results), ARRAY_SIZE(ops));
	CHECK(!memcmp(results, states, sizeof(states)));
	CHECK_EQ(next_event(fd).data, 2);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(submit_writes_one_result_for_each_operation)
{
	int fd = open_queue();

	fill(batch, LONG_BATCH);
	for (int i = 0; i < LONG_BATCH; i++)
		batch[i].key = i / 3;
	CHECK_EQ(submit(fd, batch, LONG_BATCH, results), LONG_BATCH);
	for (int i = 0; i < LONG_BATCH; i++)
		CHECK_EQ(results[i], i % 3 ? TWHEEL_PENDING : TWHEEL_ABSENT);
	CHECK_EQ(results[LONG_BATCH], POISON32);
}

TEST(submit_replaces_a_timer_whole)
{
	struct twheel_op plain = ARM(1, .data = 2, .time_ns = now() + 2 * HOUR,
				     .clock = CLOCK_MONOTONIC, .flags = TWHEEL_F_ABS);
	struct twheel_op periodic = ARM(1, .data = 3, .time_ns = now_on(CLOCK_REALTIME) + HOUR,
					.interval_ns = SEC, .flags = TWHEEL_F_ABS);
	struct twheel_op with_cell = ARM(1, .data = 4, .time_ns = now() + 3 * HOUR, .cell = 5,
					 .clock = CLOCK_BOOTTIME,
					 .flags = TWHEEL_F_ABS | TWHEEL_F_CELL);
	struct twheel_op kinds[] = { plain, periodic, with_cell }, found;
	int fd = open_queue();

	CHECK_EQ(configure(fd, CONFIG(.cells = 8)), 0);
	for (int from = 0; from < 3; from++) {
		for (int to = 0; to < 3; to++) {
			CHECK_GE(apply(fd, kinds[from]), 0);
			CHECK_EQ(apply(fd, kinds[to]), TWHEEL_PENDING);
			CHECK_EQ(get(fd, 1, &found), TWHEEL_PENDING);
			CHECK(!memcmp(&found, &kinds[to], sizeof(found)));
		}
	}
	CHECK_COUNTS(fd, 1, 0);
}

TEST(submit_withdraws_an_unread_event)
{
	int fd = open_queue();

	apply_range(fd, ARM(0, .time_ns = MSEC), 3);
	await_expired(fd, 3);
	CHECK_EQ(cancel(fd, 0), TWHEEL_EXPIRED);
	CHECK_EQ(arm(fd, 2, HOUR), TWHEEL_EXPIRED);
	CHECK_EQ(next_event(fd).key, 1);
	CHECK_EQ(drain(fd), 0);
	CHECK_COUNTS(fd, 1, 0);
}

TEST(submit_if_absent_leaves_a_timer_alone)
{
	int fd = open_queue();
	int64_t deadline;

	CHECK_EQ(apply(fd, ARM(1, .time_ns = HOUR, .flags = TWHEEL_F_IF_ABSENT)), TWHEEL_ABSENT);
	deadline = deadline_of(fd, 1);
	CHECK_EQ(apply(fd, ARM(1, .flags = TWHEEL_F_IF_ABSENT)), TWHEEL_PENDING);
	CHECK_EQ(deadline_of(fd, 1), deadline);
	CHECK_EQ(apply(fd, ARM(1, .data = 7)), TWHEEL_PENDING);
	CHECK_EQ(apply(fd, ARM(1, .time_ns = HOUR, .flags = TWHEEL_F_IF_ABSENT)), TWHEEL_EXPIRED);
	CHECK_EQ(next_event(fd).data, 7);
}

TEST(submit_if_present_creates_no_timer)
{
	int fd = open_queue();

	CHECK_EQ(apply(fd, ARM(1, .flags = TWHEEL_F_IF_PRESENT)), TWHEEL_ABSENT);
	CHECK_COUNTS(fd, 0, 0);
	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(apply(fd, ARM(1, .flags = TWHEEL_F_IF_PRESENT)), TWHEEL_PENDING);
	CHECK_COUNTS(fd, 0, 1);
	CHECK_EQ(apply(fd, ARM(1, .time_ns = HOUR, .flags = TWHEEL_F_IF_PRESENT)), TWHEEL_EXPIRED);
	CHECK_COUNTS(fd, 1, 0);
}

/* Key 1 exists and must stay as it is. Key 2 is absent and must stay so. */
static void check_invalid(int fd, struct twheel_op op)
{
	int64_t deadline = deadline_of(fd, 1);

	for (op.key = 1; op.key <= 2; op.key++)
		CHECK_EQ(apply(fd, op), -EINVAL);
	CHECK_EQ(deadline_of(fd, 1), deadline);
	CHECK_COUNTS(fd, 1, 0);
}

TEST(submit_refuses_a_bad_arm)
{
	int fd = open_queue();

	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	for (int byte = 0; byte < 256; byte++) {
		if (byte != TWHEEL_OP_ARM && byte != TWHEEL_OP_CANCEL)
			check_invalid(fd, (struct twheel_op){ .opcode = byte });
		if (byte == CLOCK_REALTIME || byte == CLOCK_MONOTONIC || byte == CLOCK_BOOTTIME)
			continue;
		check_invalid(fd, ARM(0, .clock = byte, .flags = byte % 2 ? TWHEEL_F_ABS : 0));
	}
	for (int bit = 4; bit < 16; bit++)
		check_invalid(fd, ARM(0, .flags = 1 << bit));
	check_invalid(fd, ARM(0, .flags = TWHEEL_F_IF_ABSENT | TWHEEL_F_IF_PRESENT));
	check_invalid(fd, ARM(0, .interval_ns = -1));
	check_invalid(fd, ARM(0, .interval_ns = INT64_MIN));
	check_invalid(fd, ARM(0, .interval_ns = -1, .flags = TWHEEL_F_IF_ABSENT));
	check_invalid(fd, ARM(0, .interval_ns = -1, .flags = TWHEEL_F_IF_PRESENT));
	check_invalid(fd, ARM(0, .cell = 1));
}

TEST(submit_refuses_a_cancel_with_any_other_field)
{
	int fd = open_queue();

	CHECK_EQ(arm(fd, 1, HOUR), TWHEEL_ABSENT);
	for (size_t byte = offsetof(struct twheel_op, data); byte < sizeof(*batch); byte++) {
		struct twheel_op op = CANCEL(0);

		((unsigned char *)&op)[byte] ^= 1;
		check_invalid(fd, op);
	}
}

TEST(submit_checks_its_request)
{
	struct twheel_submit request = { .ops = (uintptr_t)batch, .count = 1 };
	int fd = open_queue();

	fill(batch, LONG_BATCH);
	CHECK_EQ(submit(fd, NULL, 0, NULL), 0);
	CHECK_EQ(submit(fd, batch, 0, results), 0);
	CHECK_EQ(submit(fd, batch, TWHEEL_MAX_BATCH + 1, NULL), -E2BIG);
	CHECK_EQ(submit(fd, batch, UINT32_MAX, NULL), -E2BIG);
	for (request.flags = 1; request.flags; request.flags <<= 1)
		CHECK_EQ(call(fd, TWHEEL_IOC_SUBMIT, &request), -EINVAL);
	CHECK(untouched(results, sizeof(results)));
	CHECK_EQ(submit(fd, NULL, 1, NULL), -EFAULT);
	request.ops |= 1ULL << 63;
	CHECK_EQ(call(fd, TWHEEL_IOC_SUBMIT, &request), -EFAULT);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(submit_ends_at_the_operation_that_fails)
{
	static const int places[] = { 0, 1, 15, 16, 31, 32, 63, 64, 65, 128, 256, LONG_BATCH - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		int fd = open_queue(), bad = places[i];

		fill(batch, LONG_BATCH);
		batch[bad].interval_ns = -1;
		CHECK_EQ(submit(fd, batch, LONG_BATCH, results), bad ? bad : -EINVAL);
		for (int applied = 0; applied < bad; applied++)
			CHECK_EQ(results[applied], TWHEEL_ABSENT);
		CHECK_EQ(results[bad], -EINVAL);
		CHECK_COUNTS(fd, bad, 0);
	}
}

TEST(submit_ends_at_an_unreadable_operation)
{
	static const int places[] = { 0, 1, 10, 64, 300 };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		int fd = open_queue(), good = places[i];
		struct twheel_op *ops = map_before_hole(good * sizeof(*ops) + 8);

		fill(ops, good);
		CHECK_EQ(submit(fd, ops, good + 5, results), good ? good : -EFAULT);
		CHECK_EQ(results[good], -EFAULT);
		CHECK_COUNTS(fd, good, 0);
	}
}

TEST(submit_applies_nothing_that_it_cannot_report)
{
	const int writable = 300;
	int32_t *short_results = map_before_hole(writable * sizeof(int32_t));
	int fd = open_queue(), applied;

	fill(batch, LONG_BATCH);
	CHECK_EQ(submit(fd, batch, 1, map_read_only(NULL, sizeof(results))), -EFAULT);
	CHECK_EQ(submit(fd, batch, LONG_BATCH, map_read_only(NULL, sizeof(results))), -EFAULT);
	CHECK_EQ(submit(fd, batch, 1, map_before_hole(2)), -EFAULT);
	CHECK_COUNTS(fd, 0, 0);

	memset(short_results, POISON, writable * sizeof(int32_t));
	applied = submit(fd, batch, LONG_BATCH, short_results);
	CHECK(applied == -EFAULT || (applied > 0 && applied <= writable));
	CHECK_COUNTS(fd, applied < 0 ? 0 : applied, 0);
	for (int i = 0; i < applied; i++)
		CHECK_EQ(short_results[i], TWHEEL_ABSENT);
}

TEST(submit_counts_all_delays_from_one_instant)
{
	int fd = open_queue();

	for (int i = 0; i < LONG_BATCH; i++)
		batch[i] = ARM(i, .time_ns = HOUR + i, .clock = all_clocks[i % CLOCK_COUNT]);
	CHECK_EQ(submit(fd, batch, LONG_BATCH, NULL), LONG_BATCH);
	for (int i = 0; i < LONG_BATCH; i++) {
		int first = batch[i].clock == CLOCK_BOOTTIME;

		CHECK_EQ(deadline_of(fd, i) - i, deadline_of(fd, first) - first);
	}
}

TEST(submit_needs_no_descriptor_for_each_timer)
{
	const struct rlimit few = { 32, 32 };
	const size_t count = 100000;
	size_t delivered = 0;
	int fd;

	CHECK(!setrlimit(RLIMIT_NOFILE, &few));
	fd = open_queue();
	apply_range(fd, ARM(0, .time_ns = 20 * MSEC), count);
	while (delivered < count) {
		CHECK(readable(fd, PATIENCE));
		delivered += drain(fd);
	}
	CHECK_EQ(delivered, count);
	CHECK_COUNTS(fd, 0, 0);
}
