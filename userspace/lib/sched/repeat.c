// SPDX-License-Identifier: MIT
/* The next deadline of a task that has a period or a cron expression. */
#include <stdlib.h>
#include <string.h>

#include "../saturate.h"
#include "scheduler.h"

#define SPANS 4

/*
 * The firings that have run, so that none runs again whatever the wall clock does. When there are
 * too many spans the closest two become one, which keeps the wide gaps that wrong clocks leave.
 */
struct firings {
	const struct twheel_cron *cron;
	int count;
	struct span {
		int64_t first_ns, last_ns;
	} ran[SPANS + 1]; /* in order */
};

struct firings *twheel_firings_new(const struct twheel_cron *cron)
{
	struct firings *firings = calloc(1, sizeof(*firings));

	if (firings)
		firings->cron = cron;
	return firings;
}

const struct twheel_cron *twheel_firings_cron(const struct firings *firings)
{
	return firings->cron;
}

static int64_t gap_after(const struct span *span)
{
	return saturating_sub(span[1].first_ns, span->last_ns);
}

static void join_closest(struct firings *firings)
{
	struct span *closest = firings->ran, *last = &firings->ran[--firings->count];

	for (struct span *span = closest + 1; span < last; span++)
		if (gap_after(span) < gap_after(closest))
			closest = span;
	closest[1].first_ns = closest->first_ns;
	memmove(closest, closest + 1, (last - closest) * sizeof(*closest));
}

static void note_run(struct firings *firings, int64_t firing_ns)
{
	struct span *span = firings->ran, *end = span + firings->count;

	while (span < end && span->last_ns < firing_ns)
		span++;
	if (span < end && span->first_ns <= firing_ns)
		return;
	memmove(span + 1, span, (end - span) * sizeof(*span));
	*span = (struct span){ firing_ns, firing_ns };
	if (++firings->count > SPANS)
		join_closest(firings);
}

static int64_t next_not_run(const struct firings *firings, int64_t after_ns)
{
	int64_t next_ns = twheel_cron_next(firings->cron, after_ns);

	for (const struct span *span = firings->ran; span < firings->ran + firings->count; span++)
		if (span->first_ns <= next_ns && next_ns <= span->last_ns)
			next_ns = twheel_cron_next(firings->cron, span->last_ns);
	return next_ns;
}

static bool next_firing(struct twheel_sched *sched, struct slot *slot)
{
	int64_t after_ns = sched_now(sched, CLOCK_REALTIME), next_ns;

	twheel_chores_watch_wall_clock(sched);
	if (slot->clock == CLOCK_REALTIME) {
		note_run(slot->firings, slot->deadline_ns);
		if (slot->deadline_ns > after_ns)
			after_ns = slot->deadline_ns;
	}
	next_ns = next_not_run(slot->firings, after_ns);
	if (next_ns == TWHEEL_NEVER)
		return false;
	twheel_task_move(sched, slot, CLOCK_REALTIME, next_ns, false);
	return true;
}

bool twheel_repeat(struct twheel_sched *sched, struct slot *slot, struct twheel_task *task)
{
	int64_t late_ns, missed, latest_ns;

	if (slot->is_cron)
		return next_firing(sched, slot);
	late_ns = saturating_sub(sched_now(sched, slot->clock), slot->deadline_ns);
	missed = late_ns > 0 ? late_ns / slot->interval_ns : 0;
	latest_ns = slot->deadline_ns + missed * slot->interval_ns;
	task->overruns = missed < UINT32_MAX ? missed : UINT32_MAX;
	/* Reading its event has moved the timer on by one period. */
	twheel_task_move(sched, slot, slot->clock, saturating_add(latest_ns, slot->interval_ns),
			 !missed);
	return true;
}

void twheel_repeat_resume(struct twheel_sched *sched, struct slot *slot, void *unused)
{
	int64_t next_ns;

	if (!slot->is_cron || slot->clock != CLOCK_REALTIME || sched->refusal)
		return;
	next_ns = next_not_run(slot->firings, sched_now(sched, CLOCK_REALTIME));
	/* A deadline that is no firing was the program's own choice. */
	if (next_ns < slot->deadline_ns &&
	    twheel_cron_next(slot->firings->cron, slot->deadline_ns - 1) == slot->deadline_ns)
		twheel_task_move(sched, slot, CLOCK_REALTIME, next_ns, false);
}
