/* SPDX-License-Identifier: MIT */
/*
 * The order of a scheduler's tasks: by deadline, and then by sequence number. A pending task is
 * normally in its clock's wheel, which gives that order.
 *
 * A task that is scheduled during a batch must wait for the next, or a callback that resets itself
 * into the past would never let the others run. If its deadline would put it in the batch, it is
 * deferred: it stays on a list until the batch is closed.
 */
#ifndef TWHEEL_SCHED_ORDER_H
#define TWHEEL_SCHED_ORDER_H

#include <search.h>

#include "../local/local.h"
#include "scheduler.h"

/* Takes now all that a task on @clock will need later. */
int twheel_order_reserve(struct twheel_sched *sched, struct sched_clock *clock);

void twheel_order_read_clocks(struct twheel_sched *sched);

/*
 * Finds the first task, or with @due the first of those that were due when the clocks were read.
 * *@first is NULL if there is none. Returns false if a STEP of sorting was not enough to tell.
 */
bool twheel_order_first(struct twheel_sched *sched, bool due, struct task **first);

/* The first task, due or not, or NULL. It may pause, and no batch may be open. */
struct task *twheel_order_earliest(struct twheel_sched *sched);

/* The next pending task from slot *@index on, which moves past it, or NULL. It may pause first. */
struct task *twheel_order_scan(struct twheel_sched *sched, uint64_t *index);

/* A batch is the tasks that were due when the clocks were read. Closing it may pause. */
void twheel_order_open_batch(struct twheel_sched *sched);
void twheel_order_close_batch(struct twheel_sched *sched);

static inline int64_t order_deadline(const struct task *task)
{
	return likely(task->place == TASK_IN_WHEEL) ? twheel_local_deadline(&task->timeout) :
						      task->deferred.deadline_ns;
}

static inline void order_remove(struct twheel_sched *sched, struct task *task)
{
	if (likely(task->place == TASK_IN_WHEEL)) {
		twheel_local_cancel(sched->clocks[task->clock].wheel, &task->timeout);
	} else {
		remque(&task->deferred);
		task->timeout = (struct twheel_timeout){};
	}
	task->place = TASK_NOT_PENDING;
}

/* Gives a task, pending or not, a deadline on the clock of that @index. */
static inline void order_insert(struct twheel_sched *sched, struct task *task, unsigned int index,
				int64_t deadline_ns, uint64_t sequence)
{
	struct sched_clock *clock = &sched->clocks[index];
	bool defer = unlikely(sched->in_batch && deadline_ns <= clock->now_ns);

	/* A wheel moves its own timeouts, and can postpone one without touching its neighbours. */
	if (task->place && unlikely(defer || task->place != TASK_IN_WHEEL || task->clock != index))
		order_remove(sched, task);
	task->clock = index;
	if (defer) {
		task->place = TASK_DEFERRED;
		task->deferred.deadline_ns = deadline_ns;
		task->deferred.sequence = sequence;
		insque(&task->deferred, sched->deferred.previous);
	} else {
		task->place = TASK_IN_WHEEL;
		twheel_local_arm_numbered(clock->wheel, &task->timeout, deadline_ns, sequence);
	}
	if (unlikely(deadline_ns < clock->wake_ns))
		twheel_wakeup_for_task(sched, clock, deadline_ns);
}

/* The same for a pending task that keeps its sequence number, as one that repeats does. */
void twheel_order_move(struct twheel_sched *sched, struct task *task, unsigned int index,
		       int64_t deadline_ns);

#endif
