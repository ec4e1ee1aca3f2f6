// SPDX-License-Identifier: MIT
/* The next deadline of a task that has a period or a cron expression. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../saturate.h"
#include "order.h"

/* Only a step of the wall clock changes this, apart from the time between the two readings. */
static int64_t wall_offset(const struct twheel_sched *sched)
{
	return sched_now(sched, CLOCK_REALTIME) - sched_now(sched, CLOCK_BOOTTIME);
}

struct repeat *twheel_repeat_new(const struct twheel_task *description)
{
	size_t spans = description->cron ? CRON_SPANS : 0;
	struct repeat *repeat = calloc(1, sizeof(*repeat) + spans * sizeof(*repeat->ran));

	if (!repeat)
		return NULL;
	repeat->callback = description->callback;
	repeat->interval_ns = description->interval_ns;
	repeat->cron = description->cron;
	return repeat;
}

static void plan_firing(struct twheel_sched *sched, struct task *task, int64_t firing_ns)
{
	sched->wall_offset_ns = MAX(sched->wall_offset_ns, wall_offset(sched));
	twheel_order_move(sched, task, clock_index(CLOCK_REALTIME), firing_ns);
}

static bool advance_cron(struct twheel_sched *sched, struct task *task,
			 const struct twheel_task *due)
{
	int64_t after_ns = sched_now(sched, CLOCK_REALTIME), next_ns;
	struct repeat *repeat = task->repeat;

	if (due->clock == CLOCK_REALTIME) {
		after_ns = MAX(after_ns, due->deadline_ns);
		twheel_cron_note_run(repeat->cron, repeat->ran, CRON_SPANS, due->deadline_ns,
				     due->deadline_ns);
		twheel_cron_join_if_full(repeat->ran, CRON_SPANS);
	}
	next_ns = twheel_cron_next_not_run(repeat->cron, repeat->ran, CRON_SPANS, after_ns);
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
	twheel_order_move(sched, task, task->clock, saturating_add(latest_ns, interval_ns));
	return true;
}

static int open_step_fd(struct twheel_sched *sched)
{
	int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	int error = fd < 0 ? -errno : twheel_wakeup_watch(sched, fd);

	if (error) {
		if (fd >= 0)
			close(fd);
		return error;
	}
	/* Sandboxes that emulate the kernel may refuse this. The next call then notices a step. */
	timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &(struct itimerspec){},
			NULL);
	sched->step_fd = fd;
	return 0;
}

int twheel_repeat_watch_clock(struct twheel_sched *sched)
{
	/* A step of a manual clock makes the queue itself readable. */
	int error = sched->has_cron || sched->facade.manual ? 0 : open_step_fd(sched);
	int64_t offset_ns = wall_offset(sched);

	if (error)
		return error;
	sched->wall_offset_ns = sched->has_cron ? MAX(sched->wall_offset_ns, offset_ns) : offset_ns;
	sched->has_cron = true;
	return 0;
}

bool twheel_repeat_must_replan(struct twheel_sched *sched)
{
	return sched->has_cron && cron_clock_went_back(&sched->wall_offset_ns, wall_offset(sched));
}

void twheel_repeat_replan(struct twheel_sched *sched)
{
	struct twheel_task old;
	uint64_t index = 0;
	struct task *task;

	if (!twheel_repeat_must_replan(sched))
		return;
	sched->wall_offset_ns = wall_offset(sched);
	while ((task = twheel_sched_scan(sched, &index)) && !sched->refusal) {
		int64_t next_ns;

		twheel_task_describe(sched, task, &old);
		if (!old.cron || old.clock != CLOCK_REALTIME)
			continue;
		next_ns = twheel_cron_next_not_run(old.cron, task->repeat->ran, CRON_SPANS,
						   sched_now(sched, CLOCK_REALTIME));
		/* A deadline that is no firing was the program's own choice. */
		if (next_ns < old.deadline_ns &&
		    twheel_cron_next(old.cron, old.deadline_ns - 1) == old.deadline_ns)
			plan_firing(sched, task, next_ns);
	}
}
