// SPDX-License-Identifier: MIT
#include "host.h"

static struct twheel_host *host_of(struct twheel_queue *queue)
{
	return container_of(queue, struct twheel_host, queue);
}

static void clear_lane(struct twheel_host *host)
{
	host->lane = (struct twheel_lane){ .base = &host->base, .tick_ns = host->base.tick_ns };
	for (int clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		host->lane.wheels[clock].next = TWHEEL_TICK_NONE;
		host->lane.wheels[clock].soonest = TWHEEL_TICK_NONE;
	}
}

void twheel_host_init(struct twheel_host *host, u64 tick_ns, unsigned int wheel_size)
{
	host->base.tick_ns = tick_ns;
	host->wheel_size = wheel_size;
	clear_lane(host);
	twheel_queue_init(&host->queue, &host->lane, NULL);
}

int twheel_queue_place(struct twheel_queue *queue)
{
	struct twheel_host *host = host_of(queue);

	if (queue->lane_room)
		return 0;
	if (twheel_lane_init(&host->lane, &host->base, queue, host->wheel_size, 0)) {
		clear_lane(host);
		return -ENOMEM;
	}
	queue->lane_room = ULONG_MAX;
	return 0;
}

void twheel_queue_unplace(struct twheel_queue *queue)
{
	twheel_lane_destroy(queue->lane);
	clear_lane(host_of(queue));
	queue->lane_room = 0;
	queue->count = 0;
}

void twheel_queue_follow(struct twheel_queue *queue)
{
}

/* The back end asks for twheel_host_alarm() after each call. */
void twheel_lane_book(struct twheel_lane *lane, enum twheel_clock clock)
{
	lane->booked[clock] = 0;
}

bool twheel_host_run(struct twheel_host *host, enum twheel_clock clock, s64 now, int budget)
{
	return host->lane.wheels[clock].next != TWHEEL_TICK_NONE &&
	       twheel_lane_run(&host->lane, clock, now, budget);
}

s64 twheel_host_alarm(const struct twheel_host *host, enum twheel_clock clock)
{
	return twheel_tick_time(twheel_lane_next(&host->lane, clock), host->lane.tick_ns);
}
