// SPDX-License-Identifier: MIT
/*
 * William Ahern's timeout.c, with a tick of 1 ms. It is built without callbacks and intervals,
 * which makes it as small and fast as it can be. Timers of one turn come out in no set order.
 */
#include "../peer.h"

/* build.mk names its directory once the source has been fetched. */
#ifdef HAVE_TIMEOUT_C
#include <ext/timeouts/timeout.h>

static timeout_t tick_of(int64_t deadline)
{
	return (uint64_t)(deadline + TWHEEL_MSEC - 1) / TWHEEL_MSEC;
}

static void open_wheel(struct timers *timers)
{
	int error;

	timers->state = timeouts_open(TIMEOUT_mHZ, &error);
	if (!timers->state)
		fail("timeout.c cannot make a wheel");
	timeouts_update(timers->state, now_ns() / TWHEEL_MSEC);
	for (size_t id = 0; id < timers->capacity; id++)
		timeout_init(use_object(timers, id), TIMEOUT_ABS);
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	struct timeouts *wheel = timers->state;
	int64_t origin = timers->origin ?: now_ns();

	for (const struct request *each = requests; each < requests + count; each++)
		timeouts_add(wheel, use_object(timers, each->id),
			     tick_of(origin + each->delay_us * TWHEEL_USEC));
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	struct timeouts *wheel = timers->state;

	for (const struct request *each = requests; each < requests + count; each++)
		timeouts_del(wheel, use_object(timers, each->id));
}

static void replace(struct timers *timers, const struct request *requests, size_t count)
{
	struct timeouts *wheel = timers->state;
	int64_t now = now_ns();

	for (const struct request *each = requests; each < requests + count; each++) {
		struct timeout *timeout = use_object(timers, each->id);

		timeouts_del(wheel, timeout);
		timeouts_add(wheel, timeout, tick_of(now + each->delay_us * TWHEEL_USEC));
	}
}

static void turn(struct timers *timers, bool block)
{
	struct timeouts *wheel = timers->state;
	struct timeout *timeout;

	if (block)
		fail("this peer runs only by the simulated clock");
	timeouts_update(wheel, now_ns() / TWHEEL_MSEC);
	while ((timeout = timeouts_get(wheel)))
		deliver(timers, id_of(timeout));
}

const struct peer peer_timeout_c = {
	.name = "timeout.c",
	.embeds = sizeof(struct timeout),
	.open = open_wheel,
	.arm = arm,
	.rearm = arm,
	.cancel = cancel,
	.replace = replace,
	.turn = turn,
};
#else
const struct peer peer_timeout_c = { .name = "timeout.c" };
#endif
