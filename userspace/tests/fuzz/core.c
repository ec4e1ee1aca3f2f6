// SPDX-License-Identifier: MIT
/*
 * A libFuzzer target for the core's keyed timers. The input drives a queue, its three clocks and
 * its expiry budget; a list of timers says what must follow.
 */
#include "world.h"

#define KEYS 24
#define CELLS 4

/* Keys from here up only make the pool and the index grow. */
#define BALLAST 1000

static struct expected {
	int state;
	enum twheel_clock clock;
	s64 interval;
	s64 deadline; /* its own, or the latest that its cell has held */
	s64 *cell;
	u64 data;
} timers[KEYS];

static unsigned int ballast;

static void settle(struct expected *timer)
{
	timer->state = timer->deadline <= world.now[timer->clock] ? TWHEEL_EXPIRED : TWHEEL_PENDING;
}

static int submit(const struct twheel_op *op)
{
	struct twheel_request request = { .queue = world.queue };
	s32 result;

	twheel_keyed_submit(&request, op, &result, 1);
	return result;
}

static void arm(void)
{
	struct twheel_op op = twheel_op_arm(byte() % KEYS, world.end - world.input, 0);
	struct expected *timer = &timers[op.key];
	struct expected armed = { .clock = byte() % TWHEEL_CLOCKS, .data = op.data };
	unsigned int choices = byte();

	op.clock = twheel_clock_id(armed.clock);
	op.flags = choices & 15;
	op.time_ns = choices >> 4 == 15 ? TWHEEL_NEVER : choices & 16 ? -span(20) : span(41);
	if (!(op.flags & TWHEEL_F_ABS) && armed.clock == TWHEEL_REALTIME)
		armed.clock = TWHEEL_MONOTONIC;
	armed.deadline = twheel_time_add(world.now[armed.clock], op.time_ns);
	if (op.flags & TWHEEL_F_ABS)
		op.time_ns = armed.deadline;
	if (op.flags & TWHEEL_F_CELL) {
		op.cell = byte() % CELLS;
		armed.cell = &world.queue->cells.pages[0][op.cell];
		armed.deadline = max(armed.deadline, *armed.cell);
	} else if (choices & 32) {
		armed.interval = llabs(span(30));
		op.interval_ns = armed.interval;
	}

	if (op.flags & TWHEEL_F_IF_ABSENT && op.flags & TWHEEL_F_IF_PRESENT) {
		REQUIRE(submit(&op) == -EINVAL);
		return;
	}
	REQUIRE(submit(&op) == timer->state);
	if (op.flags & (timer->state ? TWHEEL_F_IF_ABSENT : TWHEEL_F_IF_PRESENT))
		return;
	*timer = armed;
	settle(timer);
}

static void cancel(void)
{
	struct twheel_op op = twheel_op_cancel(byte() % KEYS);

	REQUIRE(submit(&op) == timers[op.key].state);
	timers[op.key].state = TWHEEL_ABSENT;
}

static void touch_cell(void)
{
	s64 *cell = &world.queue->cells.pages[0][byte() % CELLS];
	s64 base = world.now[byte() % TWHEEL_CLOCKS], time = base + span(24);

	*cell = max(*cell, time);
}

static s64 with_cell(const struct expected *timer)
{
	return timer->cell ? max(timer->deadline, *timer->cell) : timer->deadline;
}

static void run_wheel(void)
{
	enum twheel_clock clock = byte() % TWHEEL_CLOCKS;
	unsigned int budget = byte();
	s64 now = world.now[clock], last_expired = 0, first_pending = TWHEEL_NEVER;
	bool more = twheel_host_run(&world.host, clock, now, budget ?: INT_MAX);

	for (int key = 0; key < KEYS; key++) {
		struct expected *timer = &timers[key], postponed = *timer;
		struct twheel_op op = { .key = key };

		if (timer->state != TWHEEL_PENDING || timer->clock != clock)
			continue;
		postponed.deadline = with_cell(timer);
		timer->state = twheel_queue_get(world.queue, &op);
		REQUIRE(op.time_ns == postponed.deadline);
		if (timer->state == TWHEEL_EXPIRED) {
			*timer = postponed;
			timer->state = TWHEEL_EXPIRED;
			REQUIRE(due_time(timer->deadline) <= now);
			last_expired = max(last_expired, due_time(timer->deadline));
		} else {
			REQUIRE(timer->state == TWHEEL_PENDING);
			REQUIRE(more || due_time(postponed.deadline) > now);
			first_pending = min(first_pending, due_time(postponed.deadline));
		}
	}
	REQUIRE(last_expired <= first_pending);
}

static void read_events(void)
{
	struct twheel_event events[KEYS];
	unsigned int space = byte() % KEYS + 1;
	struct iov_iter to = { (char *)events, space * sizeof(*events) };
	unsigned int count = twheel_queue_read(world.queue, &to);

	for (unsigned int i = 0; i < count; i++) {
		struct expected *timer = &timers[events[i].key];
		s64 now = world.now[timer->clock];

		REQUIRE(timer->state == TWHEEL_EXPIRED && events[i].data == timer->data);
		REQUIRE(events[i].deadline_ns == with_cell(timer));
		REQUIRE(with_cell(timer) == timer->deadline || with_cell(timer) <= now);
		timer->state = timer->interval ? TWHEEL_PENDING : TWHEEL_ABSENT;
		if (timer->interval) {
			s64 periods = max(now - timer->deadline, 0) / timer->interval;

			REQUIRE(events[i].overruns == min(periods, U32_MAX));
			timer->deadline += (periods + 1) * timer->interval;
		}
	}
	for (int key = 0; key < KEYS; key++) {
		struct expected *timer = &timers[key];
		struct twheel_op op = { .key = key };

		if (timer->state != TWHEEL_EXPIRED)
			continue;
		timer->state = twheel_queue_get(world.queue, &op);
		if (timer->state == TWHEEL_EXPIRED)
			REQUIRE(count == space);
		else
			REQUIRE(timer->state && timer->cell &&
				*timer->cell > world.now[timer->clock]);
	}
}

static void add_ballast(void)
{
	for (int i = byte(); i > 0; i--) {
		struct twheel_op op = twheel_op_arm(BALLAST + ballast++, 0, TWHEEL_NEVER);

		REQUIRE(submit(&op) >= 0);
	}
}

/* Leaves the timers scattered, has them packed together, and lists them meanwhile. */
static void shed_ballast(void)
{
	unsigned int listed[KEYS] = {}, before = byte() % KEYS;
	struct twheel_op op;
	struct iov_iter to;
	u64 cursor = 0;

	while (ballast) {
		op = twheel_op_cancel(BALLAST + --ballast);
		REQUIRE(submit(&op) >= 0);
	}
	while (to = (struct iov_iter){ (char *)&op, sizeof(op) },
	       twheel_queue_list(world.queue, &to, &cursor)) {
		listed[op.key]++;
		if (!before--)
			world.queue->shrink.work.function(&world.queue->shrink.work);
	}
	for (int key = 0; key < KEYS; key++)
		REQUIRE(listed[key] == !!timers[key].state);
}

/* Empties the queue, lets it shrink, and gives it a new resolution. */
static void take_all(void)
{
	struct twheel_config config = { .resolution_ns = byte() * TICK_NS / 3 };
	struct twheel_op op;
	struct iov_iter to;

	while (to = (struct iov_iter){ (char *)&op, sizeof(op) },
	       twheel_queue_take(world.queue, &to)) {
		if (op.key >= BALLAST)
			continue;
		REQUIRE(timers[op.key].state && op.time_ns == with_cell(&timers[op.key]));
		timers[op.key].state = TWHEEL_ABSENT;
	}
	for (int key = 0; key < KEYS; key++)
		REQUIRE(timers[key].state == TWHEEL_ABSENT);
	world.queue->shrink.work.function(&world.queue->shrink.work);
	REQUIRE(!world.queue->pool.capacity && !twheel_queue_configure(world.queue, &config));
}

static void check_schedules(void)
{
	unsigned long expired = 0;

	for (int key = 0; key < KEYS; key++) {
		struct expected timer = timers[key];

		timer.deadline = with_cell(&timer);
		expired += timer.state == TWHEEL_EXPIRED;
		if (timer.state == TWHEEL_PENDING)
			REQUIRE(twheel_host_next(&world.host, timer.clock) <=
				due_time(timer.deadline));
	}
	REQUIRE(world.queue->nr_expired == expired);
	REQUIRE(twheel_queue_ready(world.queue) == !!expired);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static void (*const steps[])(void) = {
		arm,	     arm,	  arm,		cancel,	   touch_cell,
		move_clocks, move_clocks, run_wheel,	run_wheel, read_events,
		add_ballast, take_all,	  shed_ballast,
	};
	const struct twheel_config config = { .cells = CELLS };

	begin_world(data, size);
	ballast = 0;
	memset(timers, 0, sizeof(timers));
	REQUIRE(!twheel_queue_configure(world.queue, &config));
	while (world.input < world.end) {
		steps[byte() % (sizeof(steps) / sizeof(*steps))]();
		check_schedules();
	}
	twheel_queue_destroy(world.queue);
	return 0;
}
