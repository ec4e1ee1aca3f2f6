// SPDX-License-Identifier: MIT
/*
 * libev's timers, re-armed with ev_timer_again(). The lazy variant is the one that its manual
 * recommends for idle timeouts: a refresh only stores the new deadline, and the callback starts
 * the timer again if that has moved. The deadlines are in shared memory, for the heartbeats.
 * The mutex variant is for threads, and is spared the ev_async_send() that a real one would need.
 */
#include <ev.h>
#include <pthread.h>

#include "../peer.h"

struct state {
	struct ev_loop *loop;
	ev_timer *watchers;
	ev_io input;
	pthread_mutex_t mutex;
	int64_t *deadlines;
	int64_t now; /* of this turn, or 0 until it is needed */
};

static void open_loop(struct timers *timers)
{
	struct state *state = allocate(1, sizeof(*state));

	state->loop = ev_loop_new(EVBACKEND_EPOLL);
	if (!state->loop)
		fail("libev cannot make a loop");
	state->watchers = allocate(timers->capacity, sizeof(*state->watchers));
	pthread_mutex_init(&state->mutex, NULL);
	timers->state = state;
}

static void open_lazy(struct timers *timers)
{
	open_loop(timers);
	((struct state *)timers->state)->deadlines = allocate_shared(timers->capacity,
								     sizeof(int64_t));
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct timers *timers = watcher->data;

	/* ev_timer_again() wants a period, but these timers are one-shot. */
	if (watcher->repeat)
		ev_timer_stop(loop, watcher);
	deliver(timers, watcher - ((struct state *)timers->state)->watchers);
}

static void on_lazy_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct timers *timers = watcher->data;
	struct state *state = timers->state;
	int64_t *deadline = &state->deadlines[watcher - state->watchers], left;

	state->now = state->now ?: now_ns();
	left = __atomic_load_n(deadline, __ATOMIC_RELAXED) - state->now;
	if (left > 0) {
		ev_timer_set(watcher, left * 1e-9, 0);
		ev_timer_start(loop, watcher);
	} else {
		on_timer(loop, watcher, events);
	}
}

/* Brings the loop's clock up to date, and returns how far the origin is from it. */
static ev_tstamp update_clock(const struct timers *timers)
{
	ev_tstamp offset = timers->origin ? (timers->origin - now_ns()) * 1e-9 : 0;

	ev_now_update(((struct state *)timers->state)->loop);
	return offset;
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;
	void (*callback)(struct ev_loop *, ev_timer *, int) = state->deadlines ? on_lazy_timer :
										 on_timer;
	ev_tstamp offset = update_clock(timers);
	ev_tstamp period = state->deadlines ? 0 : timers->common_us * 1e-6;

	for (size_t i = 0; i < count; i++) {
		ev_timer *watcher = &state->watchers[requests[i].id];

		ev_timer_init(watcher, callback, offset + requests[i].delay_us * 1e-6, period);
		watcher->data = timers;
		ev_timer_start(state->loop, watcher);
	}
}

static void rearm(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;
	struct ev_loop *loop = state->loop;
	ev_timer *watchers = state->watchers;

	ev_now_update(loop);
	if (timers->common_us) {
		for (size_t i = 0; i < count; i++)
			ev_timer_again(loop, &watchers[requests[i].id]);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		ev_timer *watcher = &watchers[requests[i].id];

		watcher->repeat = requests[i].delay_us * 1e-6;
		ev_timer_again(loop, watcher);
	}
}

static void store_deadlines(struct timers *timers, const struct request *requests, size_t count)
{
	int64_t *deadlines = ((struct state *)timers->state)->deadlines;
	int64_t deadline = now_ns() + timers->common_us * TWHEEL_USEC;

	for (size_t i = 0; i < count; i++)
		__atomic_store_n(&deadlines[requests[i].id], deadline, __ATOMIC_RELAXED);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;

	for (size_t i = 0; i < count; i++)
		ev_timer_stop(state->loop, &state->watchers[requests[i].id]);
}

static void replace(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;
	struct ev_loop *loop = state->loop;
	ev_timer *watchers = state->watchers;

	ev_now_update(loop);
	for (size_t i = 0; i < count; i++) {
		ev_timer *watcher = &watchers[requests[i].id];

		ev_timer_stop(loop, watcher);
		ev_timer_set(watcher, requests[i].delay_us * 1e-6, 0);
		ev_timer_start(loop, watcher);
	}
}

/* ev_timer_again() starts a timer, moves it or, given no period, stops it. */
static void set_locked(struct timers *timers, const struct request *requests, size_t count,
		       ev_tstamp per_us)
{
	struct state *state = timers->state;

	for (size_t i = 0; i < count; i++) {
		ev_timer *watcher = &state->watchers[requests[i].id];

		pthread_mutex_lock(&state->mutex);
		if (!i)
			ev_now_update(state->loop);
		if (!ev_is_active(watcher)) {
			ev_init(watcher, on_timer);
			watcher->data = timers;
		}
		watcher->repeat = requests[i].delay_us * per_us;
		ev_timer_again(state->loop, watcher);
		pthread_mutex_unlock(&state->mutex);
	}
}

static void arm_locked(struct timers *timers, const struct request *requests, size_t count)
{
	set_locked(timers, requests, count, 1e-6);
}

static void cancel_locked(struct timers *timers, const struct request *requests, size_t count)
{
	set_locked(timers, requests, count, 0);
}

static void turn(struct timers *timers, bool block)
{
	struct state *state = timers->state;

	state->now = 0;
	ev_run(state->loop, block ? EVRUN_ONCE : EVRUN_NOWAIT);
}

/* The workload does the reading, once the turn has ended. */
static void on_input(struct ev_loop *loop, ev_io *watcher, int events)
{
}

static void watch(struct timers *timers, int fd)
{
	struct state *state = timers->state;

	ev_io_init(&state->input, on_input, fd, EV_READ);
	ev_io_start(state->loop, &state->input);
}

const struct peer peer_libev = {
	.name = "libev",
	.open = open_loop,
	.arm = arm,
	.rearm = rearm,
	.cancel = cancel,
	.replace = replace,
	.turn = turn,
	.watch = watch,
};

const struct peer peer_libev_mutex = {
	.name = "libev-mutex",
	.open = open_loop,
	.arm = arm_locked,
	.rearm = arm_locked,
	.cancel = cancel_locked,
	.turn = turn,
};

const struct peer peer_libev_lazy = {
	.name = "libev-lazy",
	.shared = true,
	.open = open_lazy,
	.arm = arm,
	.rearm = store_deadlines,
	.cancel = cancel,
	.turn = turn,
};
