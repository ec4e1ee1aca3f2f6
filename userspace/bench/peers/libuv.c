// SPDX-License-Identifier: MIT
/* libuv's timers. Cancelling only stops one: the uv_close() that it will need is not charged. */
#include <uv.h>

#include "../peer.h"

struct state {
	uv_loop_t loop;
};

static void open_loop(struct timers *timers)
{
	struct state *state = allocate(1, sizeof(*state));

	LIBRARY(uv_loop_init(&state->loop));
	state->loop.data = timers;
	timers->state = state;
}

static void on_timer(uv_timer_t *handle)
{
	struct timers *timers = handle->loop->data;

	deliver(timers, id_of(handle));
	/* Or a turn that begins with the last due timer would go on to wait for a distant one. */
	uv_stop(handle->loop);
}

static inline __attribute__((always_inline)) void start(struct timers *timers,
							const struct request *requests,
							size_t count, bool fresh)
{
	struct state *state = timers->state;
	int64_t offset_ms = 0;

	uv_update_time(&state->loop);
	if (timers->origin)
		offset_ms = timers->origin / TWHEEL_MSEC - (int64_t)uv_now(&state->loop);
	for (size_t i = 0; i < count; i++) {
		uv_timer_t *handle = use_object(timers, requests[i].id);
		uint32_t delay_ms = (requests[i].delay_us + USEC_PER_MSEC - 1) / USEC_PER_MSEC;

		if (fresh)
			uv_timer_init(&state->loop, handle);
		uv_timer_start(handle, on_timer, offset_ms + delay_ms, 0);
	}
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	start(timers, requests, count, true);
}

static void rearm(struct timers *timers, const struct request *requests, size_t count)
{
	start(timers, requests, count, false);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	for (size_t i = 0; i < count; i++)
		uv_timer_stop(use_object(timers, requests[i].id));
}

static void turn(struct timers *timers, bool block)
{
	uv_run(&((struct state *)timers->state)->loop, block ? UV_RUN_ONCE : UV_RUN_NOWAIT);
}

const struct peer peer_libuv = {
	.name = "libuv",
	.embeds = sizeof(uv_timer_t),
	.open = open_loop,
	.arm = arm,
	.rearm = rearm,
	.cancel = cancel,
	.turn = turn,
};
