// SPDX-License-Identifier: MIT
/*
 * A twheel scheduler in an event loop. One variant is given deadlines, from one reading of the
 * clock for the turn, as libev has. The other is given delays, and reads the clock in each call.
 */
#include "../peer.h"

struct state {
	struct twheel_sched *sched;
};

/* A task has one argument, and it is taken by the handle's address. */
static struct timers *turning;

static void open_scheduler(struct timers *timers)
{
	struct state *state = allocate(1, sizeof(*state));

	LIBRARY(twheel_sched_new(&state->sched, TWHEEL_SCHED_LOOP, backend, NULL));
	timers->state = state;
}

static void on_task(struct twheel_sched *sched, const struct twheel_task *task)
{
	deliver(turning, id_of(task->arg));
}

enum {
	CANCEL = 1,
	SCHEDULE = 2,
	RESET = 4,
	BY_DELAY = 8,
};

/* Inlined, so that @steps is a constant. */
static inline __attribute__((always_inline)) void change(struct timers *timers,
							 const struct request *requests,
							 size_t count, unsigned int steps)
{
	const struct state state = *(struct state *)timers->state;
	int64_t origin = steps & BY_DELAY ? 0 : timers->origin ?: now_ns();

	for (const struct request *each = requests; each < requests + count; each++) {
		int64_t time = origin + each->delay_us * TWHEEL_USEC;
		uint64_t *handle = use_object(timers, each->id);

		if (steps & CANCEL)
			LIBRARY(twheel_sched_cancel(state.sched, *handle));
		if (steps & SCHEDULE && steps & BY_DELAY)
			LIBRARY(twheel_sched_after(state.sched, time, on_task, handle, handle));
		else if (steps & SCHEDULE)
			LIBRARY(twheel_sched_at(state.sched, CLOCK_MONOTONIC, time, on_task, handle,
						handle));
		else if (steps & RESET && steps & BY_DELAY)
			LIBRARY(twheel_sched_reset(state.sched, *handle, time));
		else if (steps & RESET)
			LIBRARY(twheel_sched_reset_at(state.sched, *handle, CLOCK_MONOTONIC, time));
	}
}

static void schedule_at(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, SCHEDULE);
}

static void reset_at(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, RESET);
}

static void replace_at(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, CANCEL | SCHEDULE);
}

static void schedule_after(struct timers *timers, const struct request *requests, size_t count)
{
	if (timers->origin)
		schedule_at(timers, requests, count);
	else
		change(timers, requests, count, SCHEDULE | BY_DELAY);
}

static void reset_after(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, RESET | BY_DELAY);
}

static void replace_after(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, CANCEL | SCHEDULE | BY_DELAY);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, CANCEL | BY_DELAY);
}

static void turn(struct timers *timers, bool block)
{
	turning = timers;
	LIBRARY(twheel_sched_dispatch(((struct state *)timers->state)->sched,
				      block ? TWHEEL_NEVER : 0));
}

const struct peer peer_sched = {
	.name = "twheel-sched",
	.wheel = true,
	.embeds = sizeof(uint64_t),
	.open = open_scheduler,
	.arm = schedule_at,
	.rearm = reset_at,
	.cancel = cancel,
	.replace = replace_at,
	.turn = turn,
};

const struct peer peer_sched_after = {
	.name = "twheel-sched-after",
	.wheel = true,
	.embeds = sizeof(uint64_t),
	.open = open_scheduler,
	.arm = schedule_after,
	.rearm = reset_after,
	.cancel = cancel,
	.replace = replace_after,
	.turn = turn,
};
