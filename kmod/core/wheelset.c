// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "wheelset.h"

#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "ticks.h"

/* @clocks has a bit for each wheel that gets slots. */
int twheel_wheelset_init(struct twheel_wheelset *wheelset, struct twheel_base *base, u64 tick_ns,
			 unsigned long clocks, unsigned int wheel_size, gfp_t gfp)
{
	u64 last_tick = twheel_time_ceil(TWHEEL_NEVER, tick_ns) +
			twheel_time_ceil(TWHEEL_MAX_RESOLUTION_NS, tick_ns);
	size_t bytes = twheel_wheel_bytes(wheel_size, last_tick);
	enum twheel_clock clock;

	memset(wheelset, 0, sizeof(*wheelset));
	wheelset->base = base;
	wheelset->tick_ns = tick_ns;
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		void *memory;

		wheelset->scheduled[clock] = TWHEEL_TICK_NONE;
		wheelset->wheels[clock].next = TWHEEL_TICK_NONE;
		wheelset->wheels[clock].soonest = TWHEEL_TICK_NONE;
		if (!(clocks & BIT(clock)))
			continue;
		memory = kvzalloc_node(bytes, gfp, cpu_to_node(base->cpu));
		if (!memory) {
			twheel_wheelset_destroy(wheelset);
			return -ENOMEM;
		}
		twheel_wheel_init(&wheelset->wheels[clock], wheel_size, last_tick, memory);
	}
	return 0;
}

void twheel_wheelset_destroy(struct twheel_wheelset *wheelset)
{
	int clock;

	for (clock = 0; clock < TWHEEL_CLOCKS; clock++) {
		kvfree(wheelset->wheels[clock].slots);
		/* Each such free can make the page allocator drain its per-CPU list. */
		cond_resched();
	}
}
