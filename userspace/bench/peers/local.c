// SPDX-License-Identifier: MIT
/* A local wheel with a resolution of 1 ms. Like libev, it reads the clock once for the turn. */
#include "../peer.h"

static void open_wheel(struct timers *timers)
{
	struct twheel_local *wheel;

	LIBRARY(twheel_local_new(&wheel, now_ns(), TWHEEL_MSEC));
	timers->state = wheel;
}

static void arm(struct timers *timers, const struct request *requests, size_t count)
{
	struct twheel_local *wheel = timers->state;
	int64_t origin = timers->origin ?: now_ns();

	for (const struct request *each = requests; each < requests + count; each++)
		twheel_local_arm(wheel, use_object(timers, each->id),
				 origin + each->delay_us * TWHEEL_USEC);
}

static void cancel(struct timers *timers, const struct request *requests, size_t count)
{
	struct twheel_local *wheel = timers->state;

	for (const struct request *each = requests; each < requests + count; each++)
		twheel_local_cancel(wheel, use_object(timers, each->id));
}

static void replace(struct timers *timers, const struct request *requests, size_t count)
{
	struct twheel_local *wheel = timers->state;
	int64_t now = now_ns();

	for (const struct request *each = requests; each < requests + count; each++) {
		struct twheel_timeout *timeout = use_object(timers, each->id);

		twheel_local_cancel(wheel, timeout);
		twheel_local_arm(wheel, timeout, now + each->delay_us * TWHEEL_USEC);
	}
}

static void turn(struct timers *timers, bool block)
{
	struct twheel_local *wheel = timers->state;
	int64_t next = twheel_local_next(wheel), now;
	struct twheel_timeout *timeout;

	if (block)
		sleep_until(next);
	now = now_ns();
	while ((timeout = twheel_local_pop(wheel, now)))
		deliver(timers, id_of(timeout));
}

const struct peer peer_local = {
	.name = "twheel-local",
	.embeds = sizeof(struct twheel_timeout),
	.open = open_wheel,
	.arm = arm,
	.rearm = arm,
	.cancel = cancel,
	.replace = replace,
	.turn = turn,
};
