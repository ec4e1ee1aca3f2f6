// SPDX-License-Identifier: MIT
/* POSIX timers that queue a blocked real-time signal, which a signalfd reads in batches. */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "../peer.h"

struct state {
	int blocking, polling; /* signalfds */
	timer_t *ids;
	struct signalfd_siginfo *signals;
};

static void open_signalfd(struct timers *timers)
{
	struct state *state = allocate(1, sizeof(*state));
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	SYSTEM(sigprocmask(SIG_BLOCK, &set, NULL));
	state->blocking = SYSTEM(signalfd(-1, &set, 0));
	state->polling = SYSTEM(signalfd(-1, &set, SFD_NONBLOCK));
	state->ids = allocate(timers->capacity, sizeof(*state->ids));
	state->signals = allocate(timers->batch, sizeof(*state->signals));
	timers->state = state;
}

static void rearm(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;
	int flags = timers->origin ? TIMER_ABSTIME : 0;

	for (size_t i = 0; i < count; i++) {
		struct itimerspec time = { .it_value = to_timespec(time_of(timers, &requests[i])) };

		SYSTEM(timer_settime(state->ids[requests[i].id], flags, &time, NULL));
	}
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };
	struct state *state = timers->state;

	for (size_t i = 0; i < count; i++) {
		event.sigev_value.sival_int = requests[i].id;
		SYSTEM(timer_create(CLOCK_MONOTONIC, &event, &state->ids[requests[i].id]));
		rearm(timers, &requests[i], 1);
	}
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	struct state *state = timers->state;

	for (size_t i = 0; i < count; i++)
		SYSTEM(timer_delete(state->ids[requests[i].id]));
}

static void turn(struct timers *timers, bool block)
{
	struct state *state = timers->state;
	ssize_t size = sizeof(*state->signals);
	ssize_t bytes = read(block ? state->blocking : state->polling, state->signals,
			     timers->batch * size);

	if (bytes < 0 && errno != EAGAIN)
		fail("cannot read the signalfd: %m");
	for (ssize_t i = 0; i < bytes / size; i++)
		deliver(timers, state->signals[i].ssi_int);
}

const struct peer peer_posix = {
	.name = "posix",
	.costly = true,
	.open = open_signalfd,
	.arm = arm,
	.rearm = rearm,
	.cancel = cancel,
	.turn = turn,
};
