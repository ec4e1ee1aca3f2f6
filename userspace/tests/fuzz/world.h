/* SPDX-License-Identifier: MIT */
/* For a fuzzer of the core, which includes it once: the input, the clocks and a queue. */
#ifndef TWHEEL_FUZZ_WORLD_H
#define TWHEEL_FUZZ_WORLD_H

#include <stdio.h>

#include "../../lib/process/host.h"

#define TICK_NS 10000

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static struct {
	const u8 *input, *end;
	s64 now[TWHEEL_CLOCKS];
	struct twheel_host host;
	struct twheel_queue *queue;
} world;

static _Noreturn void fail(const char *condition, int line)
{
	fprintf(stderr, "line %d: %s\n", line, condition);
	abort();
}

s64 twheel_shim_now(int clock)
{
	return world.now[clock == CLOCK_BOOTTIME ? TWHEEL_BOOTTIME : clock];
}

static unsigned int byte(void)
{
	return world.input < world.end ? *world.input++ : 0;
}

/* Small or huge, and often next to a level's boundary. */
static s64 span(unsigned int max_shift)
{
	s64 ticks = byte();

	ticks <<= byte() % max_shift;
	return ticks * TICK_NS + (signed char)byte();
}

static s64 due_time(s64 deadline)
{
	s64 resolution = world.queue->resolution_ns;
	__int128 due = ((__int128)deadline + resolution - 1) / resolution * resolution;

	return min(due, TWHEEL_NEVER);
}

static void move_clocks(void)
{
	unsigned int how = byte() % 4;
	s64 delta = llabs(span(34));

	if (max(world.now[TWHEEL_REALTIME], world.now[TWHEEL_BOOTTIME]) > TWHEEL_NEVER / 4)
		return;
	if (how == 0) /* a step back */
		delta = -min(delta, world.now[TWHEEL_REALTIME]);
	world.now[TWHEEL_REALTIME] += delta;
	if (how >= 2) /* a suspend */
		world.now[TWHEEL_BOOTTIME] += delta;
	if (how == 3)
		world.now[TWHEEL_MONOTONIC] += delta;
}

static void begin_world(const u8 *data, size_t size)
{
	world = (typeof(world)){ .input = data, .end = data + size, .now = { 1LL << 60, 1, 1 } };
	twheel_host_init(&world.host, TICK_NS, TWHEEL_WHEEL_MIN_SIZE << byte() % 7);
	world.queue = &world.host.queue;
}

#endif
