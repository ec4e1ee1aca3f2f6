// SPDX-License-Identifier: MIT
/* The next deadline of a task that has a period or a cron expression. */
#include <sys/param.h>

#include "../saturate.h"
#include "task.h"

/* A task that repeats keeps its sequence number, and so its place among equal deadlines. */
static void rearm(struct twheel_sched *sched, struct task *task, unsigned int index,
		  int64_t deadline_ns)
{
	task_arm(sched, task, index, deadline_ns, twheel_local_sequence(&task->timeout));
}

static void plan_firing(struct twheel_sched *sched, struct task *task, int64_t firing_ns)
{
	sched->max_wall_offset_ns = MAX(sched->max_wall_offset_ns, wall_offset(sched));
	rearm(sched, task, clock_index(CLOCK_REALTIME), firing_ns);
}

static bool advance_cron(struct twheel_sched *sched, struct task *task,
			 const struct twheel_task *due)
{
	int64_t after_ns = sched_now(sched, CLOCK_REALTIME), next_ns;
	struct repeat *repeat = task->repeat;

	if (due->clock == CLOCK_REALTIME) {
		after_ns = MAX(after_ns, due->deadline_ns);
		twheel_cron_note_run(repeat->cron, repeat->ran, due->deadline_ns);
	}
	next_ns = twheel_cron_next_not_run(repeat->cron, repeat->ran, after_ns);
	if (next_ns == TWHEEL_NEVER)
		return false;
	plan_firing(sched, task, next_ns);
	return true;
}

bool twheel_repeat_advance(struct twheel_sched *sched, struct task *task,
			   struct twheel_task *description)
{
	int64_t interval_ns = description->interval_ns, late_ns, missed, latest_ns;

	if (description->cron)
		return advance_cron(sched, task, description);
	late_ns = saturating_sub(sched_now(sched, description->clock), description->deadline_ns);
	missed = late_ns > 0 ? late_ns / interval_ns : 0;
	description->overruns = MIN(missed, UINT32_MAX);
	latest_ns = description->deadline_ns + missed * interval_ns;
	rearm(sched, task, task->clock, saturating_add(latest_ns, interval_ns));
	return true;
}

void twheel_repeat_replan(struct twheel_sched *sched)
{
	uint64_t index = 0;
	struct task *task;

	if (!twheel_wakeup_must_replan(sched))
		return;
	sched->max_wall_offset_ns = wall_offset(sched);
	while ((task = twheel_order_scan(sched, &index)) && !sched->stop_error) {
		const struct twheel_cron *cron = task->repeats ? task->repeat->cron : NULL;
		int64_t old_ns = task->timeout.deadline_ns, next_ns;

		if (!cron || task->clock != clock_index(CLOCK_REALTIME))
			continue;
		next_ns = twheel_cron_next_not_run(cron, task->repeat->ran,
						   sched_now(sched, CLOCK_REALTIME));
		/* A deadline that is not a firing was set by the program, so it stays. */
		if (next_ns < old_ns && twheel_cron_next(cron, old_ns - 1) == old_ns)
			plan_firing(sched, task, next_ns);
	}
}
