/* SPDX-License-Identifier: MIT */
/* Hosts one of the core's queues in a process, with a base and a wheel set to itself. */
#ifndef TWHEEL_HOST_H
#define TWHEEL_HOST_H

#include "core/ops/ops.h"

struct twheel_host {
	struct twheel_queue queue;
	struct twheel_base base;
	struct twheel_wheelset wheelset; /* has wheels only while the queue is placed */
	unsigned int wheel_size;
};

/* @host must be zeroed. twheel_queue_destroy() undoes this. */
void twheel_host_init(struct twheel_host *host, u64 tick_ns, unsigned int wheel_size);

/* Runs the wheel of @clock for up to @budget steps. Returns whether work may remain. */
static inline bool twheel_host_run(struct twheel_host *host, enum twheel_clock clock, s64 now,
				   int budget)
{
	return host->wheelset.wheels[clock].next != TWHEEL_TICK_NONE &&
	       twheel_wheelset_run(&host->wheelset, clock, now, budget);
}

/* When the wheel must next be run, on its clock. */
static inline s64 twheel_host_next(const struct twheel_host *host, enum twheel_clock clock)
{
	return twheel_tick_time(twheel_wheelset_next(&host->wheelset, clock),
				host->wheelset.tick_ns);
}

#endif
