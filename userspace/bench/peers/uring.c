// SPDX-License-Identifier: MIT
/*
 * io_uring timeouts, submitted a batch at a time on a ring with one issuer and deferred task
 * work. Updates and removals that succeed post no completion of their own.
 */
#include <errno.h>
#include <liburing.h>

#include "../peer.h"

#define COMPLETIONS 16384
#define NO_TIMER UINT64_MAX

struct state {
	struct io_uring ring;
	struct __kernel_timespec *times; /* one for each entry of a batch */
};

enum change {
	ARM,
	REARM,
	CANCEL
};

static void open_ring(struct timers *timers)
{
	struct state *state = allocate(1, sizeof(*state));
	struct io_uring_params parameters = {
		.flags = IORING_SETUP_CQSIZE | IORING_SETUP_SINGLE_ISSUER |
			 IORING_SETUP_DEFER_TASKRUN,
		.cq_entries = COMPLETIONS,
	};

	LIBRARY(io_uring_queue_init_params(timers->batch, &state->ring, &parameters));
	LIBRARY(io_uring_register_ring_fd(&state->ring));
	state->times = allocate(timers->batch, sizeof(*state->times));
	timers->state = state;
}

static void reap(struct timers *timers)
{
	struct io_uring *ring = &((struct state *)timers->state)->ring;
	unsigned int head, count = 0;
	struct io_uring_cqe *cqe;

	/* clang-format off */
	io_uring_for_each_cqe(ring, head, cqe) {
		if (cqe->res == -ETIME)
			deliver(timers, cqe->user_data);
		else if (cqe->res != -ECANCELED)
			fail("a request failed: %s", twheel_strerror(cqe->res));
		count++;
	}
	/* clang-format on */
	io_uring_cq_advance(ring, count);
}

static inline __attribute__((always_inline)) void submit(struct timers *timers,
							 const struct request *requests,
							 size_t count, enum change change)
{
	unsigned int flags = timers->origin ? IORING_TIMEOUT_ABS : 0;
	struct state *state = timers->state;

	while (count) {
		size_t chunk = smaller(count, timers->batch);

		for (size_t i = 0; i < chunk; i++) {
			struct io_uring_sqe *sqe = io_uring_get_sqe(&state->ring);
			struct timespec time = to_timespec(time_of(timers, &requests[i]));

			if (change != CANCEL)
				state->times[i] = (struct __kernel_timespec){ time.tv_sec,
									      time.tv_nsec };
			if (change == ARM)
				io_uring_prep_timeout(sqe, &state->times[i], 0, flags);
			else if (change == REARM)
				io_uring_prep_timeout_update(sqe, &state->times[i], requests[i].id,
							     flags);
			else
				io_uring_prep_timeout_remove(sqe, requests[i].id, 0);
			sqe->user_data = change == ARM ? requests[i].id : NO_TIMER;
			sqe->flags = change == ARM ? 0 : IOSQE_CQE_SKIP_SUCCESS;
		}
		LIBRARY(io_uring_submit_and_get_events(&state->ring));
		reap(timers);
		requests += chunk;
		count -= chunk;
	}
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	submit(timers, requests, count, ARM);
}

static void rearm(struct timers *timers, const struct request *requests, size_t count)
{
	submit(timers, requests, count, REARM);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	submit(timers, requests, count, CANCEL);
}

static void turn(struct timers *timers, bool block)
{
	struct io_uring *ring = &((struct state *)timers->state)->ring;

	LIBRARY(block ? io_uring_submit_and_wait(ring, 1) : io_uring_get_events(ring));
	reap(timers);
}

const struct peer peer_uring = {
	.name = "io_uring",
	.costly = true,
	.searches = true,
	.open = open_ring,
	.arm = arm,
	.rearm = rearm,
	.cancel = cancel,
	.turn = turn,
};
