// SPDX-License-Identifier: MIT
/* After a peak, memory and the limit follow the timers that are left, and those do not notice. */
#include <unistd.h>

#include "../support/table.h"
#include "../support/users.h"

#define PEAK 30000
#define GAP 50 /* so that every page has a survivor */
#define SURVIVORS (PEAK / GAP)

static int64_t far;

/* Of every kind. Those that are expired did so in the order of their keys. */
static struct twheel_op timer_for(int key)
{
	struct twheel_op op = ARM(key, .data = ~key, .time_ns = far + key, .flags = TWHEEL_F_ABS,
				  .clock = all_clocks[key % CLOCK_COUNT]);

	if (key / GAP % 4 == 1)
		op.time_ns = key;
	else if (key / GAP % 4 == 2)
		op.interval_ns = HOUR;
	else if (key / GAP % 4 == 3)
		op.flags |= TWHEEL_F_CELL;
	return op;
}

static void rise_and_fall(int fd)
{
	static struct twheel_op ops[PEAK];
	int count = 0;

	far = now_on(CLOCK_REALTIME) + HOUR;
	CHECK_EQ(configure(fd, CONFIG(.cells = 1)), 0);
	for (int key = 0; key < PEAK; key++)
		ops[key] = timer_for(key);
	CHECK_EQ(submit(fd, ops, PEAK, NULL), PEAK);
	for (int key = 0; key < PEAK; key++)
		if (key % GAP)
			ops[count++] = CANCEL(key);
	CHECK_EQ(submit(fd, ops, count, NULL), count);
}

static void check_survivor(const struct twheel_op *found)
{
	struct twheel_op armed = timer_for(found->key);

	CHECK(found->key < PEAK && found->key % GAP == 0);
	CHECK(found->data == armed.data && found->time_ns == armed.time_ns);
	CHECK(found->interval_ns == armed.interval_ns && found->flags == armed.flags);
	CHECK_EQ(found->clock, armed.clock);
}

static void check_survivors(int fd)
{
	struct twheel_op op;

	CHECK_COUNTS(fd, SURVIVORS - SURVIVORS / 4, SURVIVORS / 4);
	for (int key = 0; key < PEAK; key += GAP) {
		CHECK_EQ(get(fd, key, &op), key / GAP % 4 == 1 ? TWHEEL_EXPIRED : TWHEEL_PENDING);
		check_survivor(&op);
	}
	for (int key = GAP; key < PEAK; key += 4 * GAP)
		CHECK_EQ(next_event(fd).key, key);
}

/* Whether USER has nearly all of the limit free. Asks without taking any for long. */
static bool limit_is_back(void)
{
	int fd = open_as(USER), error = make_table(fd, CLOCK_MONOTONIC, 1 << 20);

	if (!error)
		error = reserve(fd, 0, PEAK * 3 / 2);
	CHECK(!error || error == -EDQUOT);
	CHECK(!close(fd));
	return !error;
}

GUEST_TEST(elastic_limit_comes_back_to_a_queue_with_a_heartbeat)
{
	int64_t end = now() + PATIENCE;
	int fd;

	set_limit(PEAK + 100);
	fd = open_as(USER);
	rise_and_fall(fd);
	while (!limit_is_back()) {
		CHECK_LE(now(), end);
		CHECK_GE(arm(fd, PEAK, HOUR), TWHEEL_ABSENT);
		sleep_for(100 * MSEC);
		CHECK_EQ(cancel(fd, PEAK), TWHEEL_PENDING);
	}
	CHECK_GE(quota_left(USER), PEAK - 3 * SURVIVORS);
	check_survivors(fd);
}

/* A few timers at a time until the queue has shrunk, and then the rest. */
GUEST_TEST(elastic_listing_yields_each_timer_once_across_a_compaction)
{
	bool seen[SURVIVORS] = { false }, shrunk = false;
	int fd, written, total = 0;
	struct twheel_op ops[3];
	uint64_t cursor = 0;

	set_limit(PEAK + 100);
	fd = open_as(USER);
	rise_and_fall(fd);
	while ((written = list(fd, &cursor, ops, ARRAY_SIZE(ops), 0)) > 0) {
		for (int i = 0; i < written; i++, total++) {
			check_survivor(&ops[i]);
			CHECK(!seen[ops[i].key / GAP]);
			seen[ops[i].key / GAP] = true;
		}
		if (total < SURVIVORS / 4 || shrunk)
			continue;
		sleep_for(200 * MSEC);
		shrunk = limit_is_back();
	}
	CHECK(shrunk && !written);
	CHECK_EQ(total, SURVIVORS);
	check_survivors(fd);
}

/* Those that are left are neighbours in the index, which makes it hard to shrink. */
GUEST_TEST(elastic_limit_comes_back_after_cancelling_in_the_order_of_a_listing)
{
	static struct twheel_op ops[PEAK];
	int64_t end = now() + PATIENCE;
	const int left = 100;
	int fd;

	set_limit(PEAK + 100);
	fd = open_as(USER);
	apply_range(fd, ARM(0, .time_ns = HOUR), PEAK);
	CHECK_EQ(list(fd, NULL, ops, PEAK, 0), PEAK);
	for (int i = 0; i < PEAK - left; i++)
		ops[i] = CANCEL(ops[i].key);
	CHECK_EQ(submit(fd, ops, PEAK - left, NULL), PEAK - left);
	while (!limit_is_back()) {
		CHECK_LE(now(), end);
		CHECK_GE(arm(fd, PEAK, HOUR), TWHEEL_ABSENT);
		sleep_for(100 * MSEC);
	}
	CHECK_EQ(submit(fd, ops + PEAK - left, left, NULL), left);
	CHECK_LE(info_of(fd).pending, left + 1);
}

/* Shrinking the index for such survivors needs a rehash, which would change their order. */
GUEST_TEST(elastic_listing_is_not_disturbed_by_another_that_ends_first)
{
	static struct twheel_op ops[100000];
	const int peak = ARRAY_SIZE(ops), left = 300;
	int fd = open_queue(), total;
	uint64_t cursor = 0;

	apply_range(fd, ARM(0, .time_ns = HOUR), peak);
	CHECK_EQ(list(fd, NULL, ops, peak, 0), peak);
	for (int i = 0; i < peak - left; i++)
		ops[i] = CANCEL(ops[i].key);
	CHECK_EQ(submit(fd, ops, peak - left, NULL), peak - left);
	total = list(fd, &cursor, ops, left / 3, 0);
	CHECK_EQ(list(fd, NULL, ops, peak, 0), left);
	sleep_for(3 * SEC);
	total += list(fd, &cursor, ops, peak, 0);
	CHECK_EQ(total, left);
}
