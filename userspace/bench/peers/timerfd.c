// SPDX-License-Identifier: MIT
/*
 * A timerfd for each timer, in one epoll set. It is edge-triggered, so an expiry needs no
 * read(). The pool variant disarms a cancelled descriptor and reuses it, instead of closing it.
 */
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../peer.h"

struct state {
	int epoll;
	int *fds; /* by id */
	struct epoll_event *events;
	/* The pool numbers its descriptors by the id that first used them. */
	uint32_t *slots, *owners, *spares;
	size_t nr_spares;
};

static void open_epoll(struct timers *timers)
{
	struct state *state = allocate(1, sizeof(*state));

	state->epoll = SYSTEM(epoll_create1(0));
	state->fds = allocate(timers->capacity, sizeof(*state->fds));
	state->events = allocate(timers->batch, sizeof(*state->events));
	timers->state = state;
}

static void open_pool(struct timers *timers)
{
	struct state *state;

	open_epoll(timers);
	state = timers->state;
	state->slots = allocate(timers->capacity, sizeof(uint32_t));
	state->owners = allocate(timers->capacity, sizeof(uint32_t));
	state->spares = allocate(timers->capacity, sizeof(uint32_t));
}

static int create(const struct state *state, uint32_t number)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.u32 = number };
	int fd = SYSTEM(timerfd_create(CLOCK_MONOTONIC, 0));

	SYSTEM(epoll_ctl(state->epoll, EPOLL_CTL_ADD, fd, &event));
	return fd;
}

static void set(const struct timers *timers, int fd, const struct request *request)
{
	struct itimerspec time = { .it_value = to_timespec(time_of(timers, request)) };

	SYSTEM(timerfd_settime(fd, timers->origin ? TFD_TIMER_ABSTIME : 0, &time, NULL));
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;

	for (const struct request *each = requests; each < requests + count; each++) {
		state->fds[each->id] = create(state, each->id);
		set(timers, state->fds[each->id], each);
	}
}

static void rearm(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;

	for (const struct request *each = requests; each < requests + count; each++)
		set(timers, state->fds[each->id], each);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;

	for (size_t i = 0; i < count; i++)
		SYSTEM(close(state->fds[requests[i].id]));
}

static void arm_from_pool(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;

	for (const struct request *each = requests; each < requests + count; each++) {
		uint32_t slot = state->nr_spares ? state->spares[--state->nr_spares] : each->id;

		state->fds[each->id] = slot == each->id ? create(state, slot) : state->fds[slot];
		state->slots[each->id] = slot;
		state->owners[slot] = each->id;
		set(timers, state->fds[each->id], each);
	}
}

static void return_to_pool(struct timers *timers, const struct request *requests, size_t count)
{
	static const struct itimerspec disarmed;
	struct state *state = timers->state;

	for (size_t i = 0; i < count; i++) {
		SYSTEM(timerfd_settime(state->fds[requests[i].id], 0, &disarmed, NULL));
		state->spares[state->nr_spares++] = state->slots[requests[i].id];
	}
}

static void turn(struct timers *timers, bool block)
{
	struct state *state = timers->state;
	int count = SYSTEM(epoll_wait(state->epoll, state->events, timers->batch, block ? -1 : 0));

	for (int i = 0; i < count; i++) {
		uint32_t number = state->events[i].data.u32;

		deliver(timers, state->owners ? state->owners[number] : number);
	}
}

const struct peer peer_timerfd = {
	.name = "timerfd",
	.shared = true,
	.costly = true,
	.open = open_epoll,
	.arm = arm,
	.rearm = rearm,
	.cancel = cancel,
	.turn = turn,
};

const struct peer peer_timerfd_pool = {
	.name = "timerfd-pool",
	.costly = true,
	.open = open_pool,
	.arm = arm_from_pool,
	.rearm = rearm,
	.cancel = return_to_pool,
	.turn = turn,
};
