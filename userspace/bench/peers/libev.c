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
	deliver(timers, id_of(watcher));
}

static void on_lazy_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct timers *timers = watcher->data;
	struct state *state = timers->state;
	int64_t *deadline = &state->deadlines[id_of(watcher)], left;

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
	struct state *state = timers->state;
	ev_tstamp offset = timers->origin ? (timers->origin - now_ns()) * 1e-9 : 0;

	ev_now_update(state->loop);
	return offset;
}

enum {
	STOP = 1,
	INIT = 2,
	START = 4,
	AGAIN = 8,
	LOCKED = 16, /* the mutex is taken for each call of libev */
};

#define CALL(steps, state, call)                               \
	({                                                     \
		if ((steps)&LOCKED)                            \
			pthread_mutex_lock(&(state)->mutex);   \
		call;                                          \
		if ((steps)&LOCKED)                            \
			pthread_mutex_unlock(&(state)->mutex); \
	})

/* Inlined, so that @steps is a constant. */
static inline __attribute__((always_inline)) void change(struct timers *timers,
							 const struct request *requests,
							 size_t count, unsigned int steps)
{
	struct state *state = timers->state;
	struct ev_loop *loop = state->loop;
	void (*callback)(struct ev_loop *, ev_timer *, int) = state->deadlines ? on_lazy_timer :
										 on_timer;
	ev_tstamp offset = 0;

	if (steps & (START | AGAIN))
		CALL(steps, state, offset = update_clock(timers));
	for (const struct request *each = requests; each < requests + count; each++) {
		ev_timer *watcher = use_object(timers, each->id);
		ev_tstamp delay = offset + each->delay_us * 1e-6;

		if (steps & STOP)
			CALL(steps, state, ev_timer_stop(loop, watcher));
		if (steps & INIT) {
			ev_init(watcher, callback);
			watcher->data = timers;
		}
		if (steps & START) {
			ev_timer_set(watcher, delay, 0);
			CALL(steps, state, ev_timer_start(loop, watcher));
		}
		if (steps & AGAIN) {
			watcher->repeat = delay;
			CALL(steps, state, ev_timer_again(loop, watcher));
		}
	}
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, INIT | START);
}

static void rearm(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, AGAIN);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, STOP);
}

static void replace(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, STOP | START);
}

static void arm_locked(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, INIT | START | LOCKED);
}

static void rearm_locked(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, AGAIN | LOCKED);
}

static void cancel_locked(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, STOP | LOCKED);
}

static void replace_locked(struct timers *timers, const struct request *requests, size_t count)
{
	change(timers, requests, count, STOP | START | LOCKED);
}

static void store_deadlines(struct timers *timers, const struct request *requests, size_t count)
{
	int64_t *deadlines = ((struct state *)timers->state)->deadlines;
	int64_t deadline = now_ns() + timers->common_us * TWHEEL_USEC;

	for (size_t i = 0; i < count; i++) {
		use_object(timers, requests[i].id);
		__atomic_store_n(&deadlines[requests[i].id], deadline, __ATOMIC_RELAXED);
	}
}

static void turn(struct timers *timers, bool block)
{
	struct state *state = timers->state;

	state->now = 0;
	ev_run(state->loop, block ? EVRUN_ONCE : EVRUN_NOWAIT);
}

static void turn_locked(struct timers *timers, bool block)
{
	struct state *state = timers->state;

	pthread_mutex_lock(&state->mutex);
	turn(timers, block);
	pthread_mutex_unlock(&state->mutex);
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
	.embeds = sizeof(ev_timer),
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
	.embeds = sizeof(ev_timer),
	.open = open_loop,
	.arm = arm_locked,
	.rearm = rearm_locked,
	.cancel = cancel_locked,
	.replace = replace_locked,
	.turn = turn_locked,
};

const struct peer peer_libev_lazy = {
	.name = "libev-lazy",
	.shared = true,
	.embeds = sizeof(ev_timer),
	.open = open_lazy,
	.arm = arm,
	.rearm = store_deadlines,
	.cancel = cancel,
	.turn = turn,
};
