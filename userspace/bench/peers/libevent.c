// SPDX-License-Identifier: MIT
/*
 * libevent without locks, using a common timeout whenever all delays are the same. Timers are
 * added from a callback, since only there does libevent keep from reading the clock for each.
 * The variant with locks is for threads. They cannot do that, so they get the cheap, coarse clock.
 */
#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>

#include "../peer.h"

struct additions {
	const struct request *requests;
	size_t count;
	bool fresh;
	int64_t offset_us;
};

struct state {
	struct event_base *base;
	struct timers *timers;
	struct event adder;
	const struct timeval *common;
	struct additions additions; /* for the adder */
};

/* A callback has one argument, and it is taken by the event. */
static _Thread_local struct state *turning;

static void on_timer(evutil_socket_t fd, short what, void *event)
{
	deliver(turning->timers, id_of(event));
}

static struct timeval to_timeval(uint64_t us)
{
	return (struct timeval){ us / USEC_PER_SEC, us % USEC_PER_SEC };
}

static void add_timers(const struct state *state, const struct additions *additions)
{
	const struct request *each = additions->requests, *end = each + additions->count;

	for (; each < end; each++) {
		struct event *event = use_object(state->timers, each->id);
		struct timeval delay;

		if (additions->fresh)
			evtimer_assign(event, state->base, on_timer, event);
		if (!state->common)
			delay = to_timeval(additions->offset_us + each->delay_us);
		if (evtimer_add(event, state->common ?: &delay))
			fail("libevent cannot add a timer");
	}
}

static void on_adder(evutil_socket_t fd, short what, void *argument)
{
	const struct state *state = argument;

	add_timers(state, &state->additions);
	event_base_loopbreak(state->base);
}

static void open_base(struct timers *timers, int flags)
{
	struct timeval common = to_timeval(timers->common_us);
	struct state *state = allocate(1, sizeof(*state));
	struct event_config *config = event_config_new();

	event_config_set_flag(config, flags);
	state->base = event_base_new_with_config(config);
	event_config_free(config);
	if (!state->base)
		fail("libevent cannot make a base");
	if (timers->common_us)
		state->common = event_base_init_common_timeout(state->base, &common);
	event_assign(&state->adder, state->base, -1, 0, on_adder, state);
	state->timers = timers;
	timers->state = state;
}

static void open_unlocked(struct timers *timers)
{
	open_base(timers, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_PRECISE_TIMER);
}

static void open_locked(struct timers *timers)
{
	if (evthread_use_pthreads())
		fail("libevent cannot use threads");
	open_base(timers, 0);
}

static void turn(struct timers *timers, bool block)
{
	turning = timers->state;
	if (event_base_loop(turning->base, block ? EVLOOP_ONCE : EVLOOP_NONBLOCK) < 0)
		fail("libevent's loop failed");
}

static void add(struct timers *timers, const struct request *requests, size_t count, bool fresh)
{
	struct state *state = timers->state;
	int64_t offset_us = timers->origin ? (timers->origin - now_ns()) / TWHEEL_USEC + 1 : 0;

	state->additions = (struct additions){ requests, count, fresh, offset_us };
	event_active(&state->adder, 0, 0);
	turn(timers, false);
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	add(timers, requests, count, true);
}

static void rearm(struct timers *timers, const struct request *requests, size_t count)
{
	add(timers, requests, count, false);
}

static void arm_locked(struct timers *timers, const struct request *requests, size_t count)
{
	add_timers(timers->state, &(struct additions){ requests, count, .fresh = true });
}

static void rearm_locked(struct timers *timers, const struct request *requests, size_t count)
{
	add_timers(timers->state, &(struct additions){ requests, count, .fresh = false });
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	for (size_t i = 0; i < count; i++)
		evtimer_del(use_object(timers, requests[i].id));
}

const struct peer peer_libevent = {
	.name = "libevent",
	.embeds = sizeof(struct event),
	.open = open_unlocked,
	.arm = arm,
	.rearm = rearm,
	.cancel = cancel,
	.turn = turn,
};

const struct peer peer_libevent_locks = {
	.name = "libevent-locks",
	.embeds = sizeof(struct event),
	.open = open_locked,
	.arm = arm_locked,
	.rearm = rearm_locked,
	.cancel = cancel,
	.turn = turn,
};
