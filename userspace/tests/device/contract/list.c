// SPDX-License-Identifier: MIT
/* TWHEEL_IOC_GET and TWHEEL_IOC_LIST. */
#include <string.h>
#include <unistd.h>

#include "../support/device.h"

#define TIMERS 600

static struct twheel_op armed[TIMERS], listed[TIMERS + 1];
static int times_seen[TIMERS];

/* Every clock, state and kind of timer. A quarter have expired. */
static int varied_queue(void)
{
	int fd = open_queue();

	CHECK_EQ(configure(fd, CONFIG(.cells = TIMERS)), 0);
	for (int i = 0; i < TIMERS; i++) {
		int clock = all_clocks[i % CLOCK_COUNT];

		armed[i] = ARM(i, .data = test_random(), .clock = clock, .flags = TWHEEL_F_ABS,
			       .time_ns = i % 4 ? now_on(clock) + (i + 1) * HOUR : i + 1);
		if (i % 5 == 1)
			armed[i].interval_ns = 1 + random_below(HOUR);
		if (i % 5 == 2) {
			armed[i].flags |= TWHEEL_F_CELL;
			armed[i].cell = i;
		}
	}
	CHECK_EQ(submit(fd, armed, TIMERS, NULL), TIMERS);
	return fd;
}

static void note(const struct twheel_op *ops, int count)
{
	for (int i = 0; i < count; i++) {
		if (ops[i].key >= TIMERS)
			continue;
		CHECK(!memcmp(&ops[i], &armed[ops[i].key], sizeof(*ops)));
		times_seen[ops[i].key]++;
	}
}

static void check_each_seen_once(void)
{
	for (int i = 0; i < TIMERS; i++)
		CHECK_EQ(times_seen[i], 1);
	memset(times_seen, 0, sizeof(times_seen));
}

/* Returns how many timers there were. */
static int list_all(int fd, uint32_t step, uint32_t flags)
{
	uint64_t cursor = flags & TWHEEL_LIST_TAKE ? test_random() : 0;
	int written, total = 0;

	do {
		memset(listed, POISON, (step + 1) * sizeof(*listed));
		written = list(fd, &cursor, listed, step, flags);
		CHECK_GE(written, 0);
		CHECK(untouched(listed + written, (step + 1 - written) * sizeof(*listed)));
		note(listed, written);
		total += written;
	} while (written);
	return total;
}

TEST(get_returns_the_operation_that_recreates_a_timer)
{
	int fd = varied_queue();

	for (int i = 0; i < TIMERS; i++) {
		CHECK_EQ(get(fd, i, listed), i % 4 ? TWHEEL_PENDING : TWHEEL_EXPIRED);
		note(listed, 1);
	}
	check_each_seen_once();
	CHECK_EQ(state_of(fd, TIMERS), TWHEEL_ABSENT);
	CHECK_COUNTS(fd, TIMERS * 3 / 4, TIMERS / 4);
}

TEST(get_turns_a_delay_into_a_deadline)
{
	int64_t before = now();
	int fd = open_queue();
	struct twheel_op op;

	CHECK_EQ(apply(fd, ARM(1, .time_ns = HOUR, .flags = TWHEEL_F_IF_ABSENT)), TWHEEL_ABSENT);
	CHECK_EQ(get(fd, 1, &op), TWHEEL_PENDING);
	CHECK_EQ(op.clock, CLOCK_MONOTONIC);
	CHECK_GE(op.time_ns, before + HOUR);
	CHECK_LE(op.time_ns, now() + HOUR);
}

TEST(list_writes_each_timer_once_in_steps_of_any_size)
{
	static const uint32_t steps[] = { 1, 7, 64, TIMERS - 1, TIMERS };
	int fd = varied_queue();

	CHECK_EQ(list_all(open_queue(), 10, 0), 0);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		CHECK_EQ(list_all(fd, steps[i], 0), TIMERS);
		check_each_seen_once();
	}
	CHECK_COUNTS(fd, TIMERS * 3 / 4, TIMERS / 4);
}

TEST(list_misses_no_lasting_timer_while_the_queue_grows_and_shrinks)
{
	const int others = 5000;
	int fd = varied_queue(), written;
	uint64_t cursor = 0;

	for (int step = 0; (written = list(fd, &cursor, listed, 100, 0)); step++) {
		CHECK_GE(written, 0);
		note(listed, written);
		CHECK_EQ(submit(fd, armed + step * 100 % TIMERS, 100, NULL), 100);
		if (step < 8)
			apply_range(fd, step % 2 ? CANCEL(TIMERS) : ARM(TIMERS, .time_ns = HOUR),
				    others);
	}
	for (int i = 0; i < TIMERS; i++)
		CHECK_GE(times_seen[i], 1);
}

TEST(list_finds_a_few_timers_left_of_many)
{
	int fd = open_queue();

	apply_range(fd, ARM(TIMERS, .time_ns = HOUR), 20000);
	apply_range(fd, CANCEL(TIMERS + 1), 20000 - 2);
	CHECK_EQ(list_all(fd, 1, 0), 2);
	CHECK_EQ(list_all(fd, 1, TWHEEL_LIST_TAKE), 2);
}

TEST(list_take_removes_what_it_writes)
{
	int fd = varied_queue();
	struct twheel_info info;

	CHECK_EQ(list(fd, NULL, listed, 10, TWHEEL_LIST_TAKE), 10);
	note(listed, 10);
	for (int i = 0; i < 10; i++)
		CHECK_EQ(state_of(fd, listed[i].key), TWHEEL_ABSENT);
	info = info_of(fd);
	CHECK_EQ(info.pending + info.expired, TIMERS - 10);
	CHECK_EQ(list_all(fd, 77, TWHEEL_LIST_TAKE), TIMERS - 10);
	check_each_seen_once();
	CHECK_COUNTS(fd, 0, 0);
}

TEST(list_take_finds_timers_armed_between_its_calls)
{
	int fd = varied_queue();

	CHECK_EQ(list(fd, NULL, listed, TIMERS - 1, TWHEEL_LIST_TAKE), TIMERS - 1);
	CHECK_EQ(submit(fd, listed, TIMERS - 1, NULL), TIMERS - 1);
	CHECK_EQ(list_all(fd, 50, TWHEEL_LIST_TAKE), TIMERS);
	check_each_seen_once();
}

TEST(list_output_restores_a_queue)
{
	int from = varied_queue(), to = open_queue();

	CHECK_EQ(configure(to, CONFIG(.cells = TIMERS)), 0);
	CHECK_EQ(list(from, NULL, listed, TIMERS + 1, TWHEEL_LIST_TAKE), TIMERS);
	close(from);
	CHECK_EQ(submit(to, listed, TIMERS, NULL), TIMERS);
	CHECK_COUNTS(to, TIMERS * 3 / 4, TIMERS / 4);
	CHECK_EQ(list_all(to, TIMERS, 0), TIMERS);
	check_each_seen_once();
}

TEST(list_checks_its_request)
{
	int fd = varied_queue();

	for (uint32_t flag = 2; flag; flag <<= 1)
		CHECK_EQ(list(fd, NULL, listed, 1, flag | TWHEEL_LIST_TAKE), -EINVAL);
	for (uint32_t flags = 0; flags <= TWHEEL_LIST_TAKE; flags++) {
		CHECK_EQ(list(fd, NULL, NULL, 5, flags), -EFAULT);
		CHECK_EQ(list(fd, NULL, map_read_only(NULL, sizeof(listed)), 5, flags), -EFAULT);
		CHECK_EQ(list(fd, NULL, map_before_hole(32), 5, flags), -EFAULT);
		CHECK_EQ(list(fd, NULL, listed, 0, flags), 0);
	}
	CHECK_COUNTS(fd, TIMERS * 3 / 4, TIMERS / 4);
}

TEST(list_survives_any_cursor)
{
	int fd = varied_queue();

	for (int bit = 0; bit < 64; bit++) {
		uint64_t cursor = (test_random() | 1ULL << 63) >> bit;
		int written = list(fd, &cursor, listed, 5, 0);

		CHECK_GE(written, 0);
		note(listed, written);
	}
}

TEST(list_into_a_hole_skips_and_loses_nothing)
{
	struct twheel_op *ops = map_before_hole(100 * sizeof(*ops) + 16);
	int fd = varied_queue(), written;

	for (uint32_t flags = 0; flags <= TWHEEL_LIST_TAKE; flags++) {
		uint64_t cursor = 0;

		while ((written = list(fd, &cursor, ops, 200, flags)) > 0)
			note(ops, written);
		CHECK_EQ(written, 0);
		check_each_seen_once();
	}
}

TEST(list_take_with_a_read_only_request_loses_nothing)
{
	struct twheel_list request = { (uintptr_t)listed, 0, 5, TWHEEL_LIST_TAKE };
	int fd = varied_queue();
	int taken = call(fd, TWHEEL_IOC_LIST, map_read_only(&request, sizeof(request)));

	CHECK(taken == 5 || taken == -EFAULT);
	CHECK_EQ(list_all(fd, TIMERS, 0), taken < 0 ? TIMERS : TIMERS - taken);
	request.flags = 0;
	CHECK_EQ(call(fd, TWHEEL_IOC_LIST, map_read_only(&request, sizeof(request))), -EFAULT);
}
