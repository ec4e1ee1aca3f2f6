// SPDX-License-Identifier: MIT
/* The calls that count and list a scheduler's tasks, and the facade: see twheel_sched_queue(). */
#include <errno.h>

#include "task.h"

size_t twheel_sched_count(struct twheel_sched *sched)
{
	size_t count;

	if (!sched_lock(sched))
		return 0;
	count = sched->pending;
	sched_unlock(sched);
	return count;
}

int twheel_sched_list(struct twheel_sched *sched, uint64_t *cursor, struct twheel_task *tasks,
		      size_t count)
{
	struct task *task;
	size_t listed = 0;

	if (!count)
		return -EINVAL;
	if (!sched_lock(sched))
		return -ECHILD;
	while (listed < count && (task = twheel_order_scan(sched, cursor)))
		task_describe(sched, task, &tasks[listed++]);
	sched_unlock(sched);
	return listed;
}

static int get_info(struct twheel_sched *sched, struct twheel_info *info)
{
	int64_t now_ns[CLOCKS];
	uint64_t index = 0;
	struct task *task;
	int error = twheel_get_info(sched->queue, info);

	if (error)
		return error;
	info->pending = 0;
	info->expired = 0;
	for (int i = 0; i < CLOCKS; i++)
		now_ns[i] = sched_now(sched, sched->clocks[i].id);
	while ((task = twheel_order_scan(sched, &index))) {
		if (task->timeout.deadline_ns <= now_ns[task->clock])
			info->expired++;
		else
			info->pending++;
	}
	return 0;
}

/* The facade is const, so only twheel_get_info() and twheel_due_in() can reach this. */
static int facade_command(const struct twheel *facade, unsigned int number, void *argument)
{
	struct twheel_sched *sched = (struct twheel_sched *)facade;
	int error = 0;

	if (!sched_lock(sched))
		return -ECHILD;
	if (number == TWHEEL_IOC_INFO)
		error = get_info(sched, argument);
	else
		*(int64_t *)argument = twheel_wakeup_due_in(sched);
	sched_unlock(sched);
	return error;
}

const struct twheel_backend_ops twheel_sched_facade = { .command = facade_command };
