// SPDX-License-Identifier: MIT
/* twheel's keyed timers, in batches. Building the operations is part of what is timed. */
#include "../peer.h"

struct state {
	struct twheel *queue;
	struct twheel_event *events;
};

static struct state *open_queue(struct timers *timers, struct twheel_config config)
{
	struct state *state = allocate(1, sizeof(*state));

	LIBRARY(twheel_open(&state->queue, backend, 0));
	LIBRARY(twheel_configure(state->queue, &config));
	state->events = allocate(timers->batch, sizeof(*state->events));
	timers->state = state;
	return state;
}

static void open_plain(struct timers *timers)
{
	open_queue(timers, (struct twheel_config){ 0 });
}

static void open_fine(struct timers *timers)
{
	open_queue(timers, (struct twheel_config){ .resolution_ns = TWHEEL_MIN_RESOLUTION_NS,
						   .flags = TWHEEL_CONFIG_FINE });
}

static void open_cells(struct timers *timers)
{
	open_queue(timers, (struct twheel_config){ .cells = timers->capacity });
}

typedef struct twheel_op build_fn(struct state *state, int64_t origin, struct request request,
				  void *embedded);

/* Inlined, so that @build is too. */
static inline __attribute__((always_inline)) void submit(struct timers *timers,
							 const struct request *requests,
							 size_t count, build_fn *build)
{
	static _Thread_local struct twheel_op ops[MAX_BATCH];
	struct state *state = timers->state;
	int64_t origin = timers->origin;

	while (count) {
		size_t chunk = smaller(count, timers->batch);

		for (size_t i = 0; i < chunk; i++) {
			void *embedded = use_object(timers, requests[i].id);

			ops[i] = build(state, origin, requests[i], embedded);
		}
		chunk = LIBRARY(twheel_apply_many(state->queue, ops, chunk, NULL));
		requests += chunk;
		count -= chunk;
	}
}

static struct twheel_op build_delay(struct state *state, int64_t origin, struct request request,
				    void *embedded)
{
	return twheel_op_arm(request.id, 0, request.delay_us * TWHEEL_USEC);
}

static struct twheel_op build_deadline(struct state *state, int64_t origin, struct request request,
				       void *embedded)
{
	return twheel_op_arm_at(request.id, 0, CLOCK_MONOTONIC,
				origin + request.delay_us * TWHEEL_USEC);
}

static struct twheel_op build_cancel(struct state *state, int64_t origin, struct request request,
				     void *embedded)
{
	return twheel_op_cancel(request.id);
}

static struct twheel_op build_on_cell(struct state *state, int64_t origin, struct request request,
				      void *embedded)
{
	struct twheel_op op = (origin ? build_deadline : build_delay)(state, origin, request, NULL);
	struct twheel_cell *cell = embedded;

	LIBRARY(twheel_cell_alloc(state->queue, cell));
	op.flags |= TWHEEL_F_CELL;
	op.cell = cell->index;
	return op;
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	if (timers->origin)
		submit(timers, requests, count, build_deadline);
	else
		submit(timers, requests, count, build_delay);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	submit(timers, requests, count, build_cancel);
}

static void arm_on_cells(struct timers *timers, const struct request *requests, size_t count)
{
	submit(timers, requests, count, build_on_cell);
}

/* One reading of the clock for the turn, as an event loop has. */
static void touch(struct timers *timers, const struct request *requests, size_t count)
{
	int64_t deadline = (timers->origin ?: now_ns()) + timers->common_us * TWHEEL_USEC;

	for (size_t i = 0; i < count; i++)
		twheel_cell_touch(use_object(timers, requests[i].id), deadline);
}

static void turn(struct timers *timers, bool block)
{
	struct state *state = timers->state;

	deliver_events(timers, state->queue, state->events, block);
}

static int64_t due_in(struct timers *timers)
{
	return twheel_due_in(((struct state *)timers->state)->queue);
}

const struct peer peer_keyed = {
	.name = "twheel-keyed",
	.wheel = true,
	.shared = true,
	.open = open_plain,
	.arm = arm,
	.rearm = arm,
	.cancel = cancel,
	.turn = turn,
	.due_in = due_in,
};

const struct peer peer_cell = {
	.name = "twheel-cell",
	.embeds = sizeof(struct twheel_cell),
	.wheel = true,
	.shared = true,
	.open = open_cells,
	.arm = arm_on_cells,
	.rearm = touch,
	.cancel = cancel,
	.turn = turn,
};

const struct peer peer_fine = {
	.name = "twheel-fine",
	.wheel = true,
	.open = open_fine,
	.arm = arm,
	.rearm = arm,
	.cancel = cancel,
	.turn = turn,
};
