// SPDX-License-Identifier: MIT
#include "host.h"

static struct twheel_host *host_of(struct twheel_queue *queue)
{
	return container_of(queue, struct twheel_host, queue);
}

/* A wheel set for no clocks takes no memory, so this cannot fail. */
static void clear_wheelset(struct twheel_host *host)
{
	twheel_wheelset_init(&host->wheelset, &host->base, host->base.tick_ns, 0, host->wheel_size,
			     0);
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

/* The back end asks twheel_host_next() after each call. A 0 keeps the core from calling again. */
void twheel_wheelset_schedule(struct twheel_wheelset *wheelset, enum twheel_clock clock)
{
	wheelset->scheduled[clock] = 0;
}
