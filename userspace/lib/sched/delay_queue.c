// SPDX-License-Identifier: MIT
/* Taking tasks from a scheduler that has no callbacks. */
#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "task.h"

struct take_request {
	struct twheel_task *tasks;
	int count, taken;
};

/*
 * Takes up to YIELD_EVERY tasks, and returns whether there may be more to take. Several threads can
 * be taking, so a batch must not stay open while the lock is released.
 */
static bool take_batch(struct twheel_sched *sched, struct take_request *request)
{
	int end = request->taken + MIN(request->count - request->taken, YIELD_EVERY);
	bool none_left = false;
	struct task *task;

	twheel_order_read_clocks(sched);
	twheel_wakeup_open_batch(sched);
	while (request->taken < end && twheel_order_first(sched, true, &task)) {
		none_left = !task;
		if (none_left)
			break;
		task_fire(sched, task, &request->tasks[request->taken++]);
		if (!task_is_pending(task))
			task_release(sched, task);
	}
	twheel_wakeup_close_batch(sched);
	return !none_left && request->taken < request->count;
}

static int take_due(struct twheel_sched *sched, void *context)
{
	struct take_request *request = context;

	while (!sched->stop_error && take_batch(sched, request))
		twheel_sched_yield(sched);
	return request->taken;
}

int twheel_sched_take(struct twheel_sched *sched, struct twheel_task *tasks, size_t count,
		      int64_t timeout_ns)
{
	struct take_request request = { .tasks = tasks, .count = MIN(count, INT_MAX) };
	int result;

	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE || !count)
		return -EINVAL;
	if (!sched_lock(sched))
		return -ECHILD;
	result = twheel_sched_wait(sched, timeout_ns, take_due, &request);
	twheel_sched_end_wait(sched);
	return result;
}

int twheel_sched_peek(struct twheel_sched *sched, struct twheel_task *description)
{
	struct task *task;

	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE)
		return -EINVAL;
	if (!sched_lock(sched))
		return -ECHILD;
	task = twheel_order_earliest(sched);
	if (task)
		task_describe(sched, task, description);
	sched_unlock(sched);
	return !!task;
}
