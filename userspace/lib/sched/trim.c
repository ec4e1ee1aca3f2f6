// SPDX-License-Identifier: MIT
/* Giving memory back after a peak. */
#include "../saturate.h"
#include "scheduler.h"

/* Without a delay, a scheduler that often empties and refills would keep faulting its pages in. */
#define TRIM_DELAY_NS TWHEEL_SEC

/* Below either of these sizes, a trim could give back too little memory to be worthwhile. */
#define MIN_SLOTS (4 * CHUNK_SLOTS)
#define MIN_PEAK 64

void twheel_trim_plan(struct twheel_sched *sched)
{
	if (sched->slots.size < MIN_SLOTS || sched->peak < MIN_PEAK ||
	    sched->trim_ns != TWHEEL_NEVER)
		return;
	sched->trim_ns = saturating_add(sched_now(sched, CLOCK_MONOTONIC), TRIM_DELAY_NS);
	twheel_wakeup_update(sched);
}

void twheel_trim(struct twheel_sched *sched)
{
	if (sched->trim_ns == TWHEEL_NEVER || sched_now(sched, CLOCK_MONOTONIC) < sched->trim_ns)
		return;
	sched->trim_ns = TWHEEL_NEVER;
	if (sched->pending > sched->peak / 4)
		return;
	sched->peak = sched->pending;
	for (uint32_t chunk = 0; chunk < sched->slots.size / CHUNK_SLOTS; chunk++) {
		twheel_slots_trim(&sched->slots.chunks[chunk]);
		twheel_sched_yield(sched);
	}
}
