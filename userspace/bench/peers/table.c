// SPDX-License-Identifier: MIT
/* A twheel table, one call for each change. Like libev, it reads the clock once for the turn. */
#include "../peer.h"

struct state {
	struct twheel_table *table;
	struct twheel_event *events;
};

static void open_table(struct timers *timers)
{
	struct state *state = allocate(1, sizeof(*state));

	LIBRARY(twheel_table_open(&state->table, backend, CLOCK_MONOTONIC, timers->capacity, 0));
	state->events = allocate(timers->batch, sizeof(*state->events));
	timers->state = state;
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	struct twheel_table *table = ((struct state *)timers->state)->table;
	int64_t origin = timers->origin ?: now_ns();

	for (const struct request *each = requests; each < requests + count; each++) {
		use_object(timers, each->id);
		LIBRARY(twheel_table_arm(table, each->id, origin + each->delay_us * TWHEEL_USEC));
	}
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	struct twheel_table *table = ((struct state *)timers->state)->table;

	for (const struct request *each = requests; each < requests + count; each++) {
		use_object(timers, each->id);
		LIBRARY(twheel_table_cancel(table, each->id));
	}
}

static void replace(struct timers *timers, const struct request *requests, size_t count)
{
	struct twheel_table *table = ((struct state *)timers->state)->table;
	int64_t now = now_ns();

	for (const struct request *each = requests; each < requests + count; each++) {
		use_object(timers, each->id);
		LIBRARY(twheel_table_cancel(table, each->id));
		LIBRARY(twheel_table_arm(table, each->id, now + each->delay_us * TWHEEL_USEC));
	}
}

static void turn(struct timers *timers, bool block)
{
	struct state *state = timers->state;

	deliver_events(timers, twheel_table_queue(state->table), state->events, block);
}

static int64_t due_in(struct timers *timers)
{
	return twheel_due_in(twheel_table_queue(((struct state *)timers->state)->table));
}

const struct peer peer_table = {
	.name = "twheel-table",
	.wheel = true,
	.shared = true,
	.defers = true,
	.open = open_table,
	.arm = arm,
	.rearm = arm,
	.cancel = cancel,
	.replace = replace,
	.turn = turn,
	.due_in = due_in,
};
