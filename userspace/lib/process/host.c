// SPDX-License-Identifier: MIT
#include "host.h"

static struct twheel_host *host_of(struct twheel_queue *queue)
{
	return container_of(queue, struct twheel_host, queue);
}

static void clear_wheelset(struct twheel_host *host)
{
	host->wheelset = (struct twheel_wheelset){ .base = &host->base,
						   .tick_ns = host->base.tick_ns };
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		host->wheelset.wheels[clock].next = TWHEEL_TICK_NONE;
		host->wheelset.wheels[clock].soonest = TWHEEL_TICK_NONE;
	}
}

void twheel_host_init(struct twheel_host *host, u64 tick_ns, unsigned int wheel_size)
{
	host->base.tick_ns = tick_ns;
	host->wheel_size = wheel_size;
	clear_wheelset(host);
	twheel_queue_init(&host->queue, &host->wheelset, NULL);
}

int twheel_queue_place(struct twheel_queue *queue)
{
	struct twheel_host *host = host_of(queue);

	if (queue->wheelset_limit)
		return 0;
	if (twheel_wheelset_init(&host->wheelset, &host->base, queue->tick_ns, queue->clocks,
				 host->wheel_size, 0)) {
		clear_wheelset(host);
		return -ENOMEM;
	}
	host->wheelset.owner = queue;
	queue->wheelset_limit = ULONG_MAX;
	return 0;
}

void twheel_queue_unplace(struct twheel_queue *queue)
{
	twheel_wheelset_destroy(queue->wheelset);
	clear_wheelset(host_of(queue));
	queue->wheelset_limit = 0;
	queue->count = 0;
}

void twheel_queue_follow(struct twheel_queue *queue)
{
}

/* The back end asks for twheel_host_next() after each call. */
void twheel_wheelset_schedule(struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	wheelset->scheduled[clock] = 0;
}

bool twheel_host_run(struct twheel_host *host, enum twheel_clock clock, s64 now, int budget)
{
	return host->wheelset.wheels[clock].next != TWHEEL_TICK_NONE &&
	       twheel_wheelset_run(&host->wheelset, clock, now, budget);
}

s64 twheel_host_next(const struct twheel_host *host, enum twheel_clock clock)
{
	return twheel_tick_time(twheel_wheelset_next(&host->wheelset, clock),
				host->wheelset.tick_ns);
}
