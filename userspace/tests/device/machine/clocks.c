// SPDX-License-Identifier: MIT
/* Steps of the wall clock, and time namespaces. */
#include "../support/guest.h"
#include "../support/ledger.h"

#define DAY (24 * HOUR)

GUEST_TEST(step_forward_fires_what_it_passes_in_order_and_nothing_else)
{
	int fd = open_queue(), others = open_queue();
	struct ledger *ledger = new_ledger(fd, 2000);
	int64_t wall = now_on(CLOCK_REALTIME);

	for (int c = 0; c < CLOCK_COUNT; c++)
		CHECK_EQ(apply(others, ARM(c, .time_ns = HOUR, .clock = all_clocks[c])), 0);
	CHECK_EQ(arm_at(others, 3, CLOCK_REALTIME, wall + 366 * DAY), TWHEEL_ABSENT);
	for (int i = 0; i < 2000; i++)
		ledger_add(ledger, CLOCK_REALTIME, wall + (random_below(365 * DAY) >> i % 20));
	ledger_flush(ledger);
	step_wall_clock(365 * DAY);
	ledger_settle(ledger);
	CHECK_COUNTS(others, 4, 0);
}

GUEST_TEST(step_back_holds_pending_timers_and_recalls_no_event)
{
	int fd = open_queue(), held = open_queue();
	struct ledger *ledger = new_ledger(open_queue(), 200);
	struct twheel_event event;
	uint64_t still_pending;
	int64_t wall = now_on(CLOCK_REALTIME);

	CHECK_EQ(arm_at(fd, 1, CLOCK_REALTIME, wall + MSEC), TWHEEL_ABSENT);
	await_expired(fd, 1);
	for (int key = 0; key < 100; key++)
		CHECK_EQ(arm_at(held, key, CLOCK_REALTIME, wall + (key + 1) * 10 * MSEC), 0);
	step_wall_clock(-HOUR);
	CHECK_EQ(read_events(fd, &event, 1), 1);
	CHECK_EQ(event.deadline_ns, wall + MSEC);

	sleep_for(50 * MSEC);
	still_pending = info_of(held).pending;
	for (int i = 0; i < 200; i++)
		ledger_add(ledger, CLOCK_REALTIME, now_on(CLOCK_REALTIME) + i * 5 * MSEC);
	ledger_settle(ledger);
	CHECK_COUNTS(held, still_pending, 100 - still_pending);
	step_wall_clock(HOUR);
	await_expired(held, 100);
}

GUEST_TEST(step_keeps_a_periodic_timer_on_its_grid)
{
	int64_t first = now_on(CLOCK_REALTIME) + HOUR;
	struct twheel_event event;
	int fd = open_queue();

	CHECK_EQ(apply(fd, ARM(1, .time_ns = first, .interval_ns = HOUR, .flags = TWHEEL_F_ABS)),
		 0);
	step_wall_clock(4 * HOUR);
	CHECK_EQ(next_event(fd).overruns, 3);
	step_wall_clock(HOUR);
	await_expired(fd, 1);
	step_wall_clock(-DAY);
	CHECK_EQ(read_events(fd, &event, 1), 1);
	CHECK_EQ(event.deadline_ns, first + 4 * HOUR);
	CHECK_EQ(event.overruns, 0);
	CHECK_EQ(deadline_of(fd, 1), first + 5 * HOUR);
}

static long step_to_and_fro(struct task *task)
{
	long steps = 0;

	run_on_cpu(1);
	for (; !task->stop; steps++) {
		step_wall_clock(-HOUR);
		sleep_for(random_below(2) * random_below(2 * MSEC));
		step_wall_clock(HOUR);
		sleep_for(random_below(2) * random_below(2 * MSEC));
	}
	return steps;
}

/* The wall clock is never ahead of its true time, which the monotonic clock keeps for us. */
GUEST_TEST(step_in_a_tight_loop_against_expiry)
{
	int64_t wall = now_on(CLOCK_REALTIME), offset = wall - now();
	int64_t slack = now_on(CLOCK_REALTIME) - wall;
	struct task *stepper = start_task(step_to_and_fro, -1, NULL);
	int fd = open_queue();

	run_on_cpu(0);
	for (int round = 0; round < 30; round++) {
		int64_t start = now() + offset;
		uint64_t seen = 0;

		for (int key = 0; key < 64; key++)
			CHECK_EQ(arm_at(fd, key, CLOCK_REALTIME, start + key * 700 * USEC), 0);
		while (~seen) {
			struct twheel_event event;

			CHECK(readable(fd, PATIENCE));
			CHECK_EQ(read_events(fd, &event, 1), 1);
			CHECK_GE(now() + offset + slack, event.deadline_ns);
			CHECK(!(seen >> event.key & 1));
			seen |= 1ULL << event.key;
		}
	}
	CHECK_GE(finish_task(stepper), 1);
	CHECK_COUNTS(fd, 0, 0);
}

static int64_t offsets[CLOCK_BOOTTIME + 1];

static void in_namespace(int64_t monotonic, int64_t boottime, void (*run)(int fd), int fd)
{
	offsets[CLOCK_MONOTONIC] = monotonic;
	offsets[CLOCK_BOOTTIME] = boottime;
	unshare_time(monotonic, boottime);
	in_child(run, fd);
}

static void use_every_clock(int fd)
{
	static const int64_t extremes[] = { TWHEEL_NEVER, 5, -5 };
	struct ledger *ledger = new_ledger(fd, 60);

	for (int i = 0; i < 60; i++)
		ledger_add(ledger, all_clocks[i % 3], now_on(all_clocks[i % 3]) + i * MSEC);
	ledger_settle(ledger);
	for (int c = 0; c < CLOCK_COUNT; c++) {
		int clock = all_clocks[c];

		for (size_t i = 0; i < ARRAY_SIZE(extremes); i++) {
			CHECK_EQ(arm_at(fd, 1, clock, extremes[i]), TWHEEL_ABSENT);
			CHECK_EQ(deadline_of(fd, 1), extremes[i]);
			CHECK_EQ(cancel(fd, 1), i ? TWHEEL_EXPIRED : TWHEEL_PENDING);
		}
		CHECK_EQ(arm_at(fd, 1, clock, INT64_MIN), TWHEEL_ABSENT);
		CHECK_EQ(arm_at(fd, 1, clock, TWHEEL_NEVER - 1), TWHEEL_EXPIRED);
		CHECK_EQ(apply(fd, ARM(1, .time_ns = TWHEEL_NEVER, .clock = clock)),
			 TWHEEL_PENDING);
		CHECK_EQ(deadline_of(fd, 1), TWHEEL_NEVER);
		CHECK_EQ(cancel(fd, 1), TWHEEL_PENDING);
	}
}

/* Whole ticks, so that the ledger's rounding agrees with the host's. */
GUEST_TEST(namespace_ahead_of_or_behind_the_host)
{
	in_namespace(DAY, 3 * DAY, use_every_clock, open_queue());
	in_namespace(-300 * MSEC, -500 * MSEC, use_every_clock, open_queue());
}

static int64_t far;

static void trade_deadlines(int fd)
{
	for (int c = 0; c < CLOCK_COUNT; c++) {
		int clock = all_clocks[c];
		struct twheel_op listed[2 * CLOCK_COUNT];
		int count = list(fd, NULL, listed, ARRAY_SIZE(listed), 0);

		CHECK_EQ(count, CLOCK_COUNT + c);
		for (int i = 0; i < count; i++)
			CHECK_EQ(listed[i].time_ns, deadline_of(fd, listed[i].key));
		CHECK_EQ(deadline_of(fd, clock), far + offsets[clock]);
		CHECK_EQ(arm_at(fd, 100 + clock, clock, 1000), TWHEEL_ABSENT);
	}
}

GUEST_TEST(namespace_each_sharer_sees_its_own_times)
{
	int fd = open_queue();

	far = now_on(CLOCK_REALTIME) + DAY;
	for (int c = 0; c < CLOCK_COUNT; c++)
		CHECK_EQ(arm_at(fd, all_clocks[c], all_clocks[c], far), TWHEEL_ABSENT);
	in_namespace(DAY + 1, 3 * DAY + 2, trade_deadlines, fd);
	for (int c = 0; c < CLOCK_COUNT; c++)
		CHECK_EQ(next_event(fd).deadline_ns, 1000 - offsets[all_clocks[c]]);
}

static void configure_cells(int fd)
{
	CHECK_EQ(configure(fd, CONFIG(.cells = 1)), 0);
}

GUEST_TEST(namespace_of_the_configurer_governs_cells)
{
	int fd = open_queue();
	atomic_int_least64_t *cell;

	in_namespace(DAY, 3 * DAY, configure_cells, fd);
	cell = map_cells(fd, 1);
	for (int c = 0; c < CLOCK_COUNT; c++) {
		int clock = all_clocks[c];
		int64_t deadline = now_on(clock) + 20 * MSEC;

		*cell = TWHEEL_NEVER;
		CHECK_EQ(apply(fd, ARM(1, .clock = clock, .flags = TWHEEL_F_ABS | TWHEEL_F_CELL)),
			 0);
		CHECK_EQ(deadline_of(fd, 1), TWHEEL_NEVER);
		*cell = deadline + offsets[clock];
		CHECK_GE(apply(fd, ARM(1, .clock = clock, .flags = TWHEEL_F_ABS | TWHEEL_F_CELL)),
			 1);
		CHECK_EQ(next_event(fd).deadline_ns, deadline);
	}
}
