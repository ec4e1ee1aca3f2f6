// SPDX-License-Identifier: MIT
/*
 * A delay queue must show its earliest task at any time, so it keeps them all in order, and the
 * clock says whether the first is due. The wheel only wakes a taker, by one timer for the head of
 * each clock's heap. Its event stays unread, and the descriptor readable, while any task is due.
 */
#include <errno.h>
#include <limits.h>

#include "scheduler.h"

/* A period that never ends keeps the timer in the queue, where moving it cannot fail. */
static int arm_head(struct twheel_sched *sched, int number, int64_t deadline_ns)
{
	struct twheel_op op = twheel_op_arm_at(number, 0, clock_id(number), deadline_ns);
	int error;

	op.interval_ns = TWHEEL_NEVER;
	error = twheel_apply(sched->queue, &op);
	if (error < 0)
		return error;
	sched->heads_ns[number] = deadline_ns;
	return 0;
}

int twheel_heads_ensure(struct twheel_sched *sched, int clock)
{
	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE || sched->heads_ns[clock_number(clock)])
		return 0;
	return arm_head(sched, clock_number(clock), TWHEEL_NEVER);
}

static int64_t head_deadline(const struct heap *heap)
{
	if (!heap->count)
		return TWHEEL_NEVER;
	return heap->items->deadline_ns > 0 ? heap->items->deadline_ns : 1;
}

void twheel_heads_update(struct twheel_sched *sched)
{
	for (int number = 0; number < CLOCKS && !sched->refusal; number++) {
		int64_t armed_ns = sched->heads_ns[number];
		int64_t wanted_ns = head_deadline(&sched->order.heaps[number]);

		if (!armed_ns || wanted_ns == armed_ns)
			continue;
		/* Through a burst, the event of its first task does for the rest. */
		if (wanted_ns < armed_ns || wanted_ns > sched_now(sched, clock_id(number)))
			arm_head(sched, number, wanted_ns);
	}
}

static int take_due(struct twheel_sched *sched, struct twheel_task *tasks, int count)
{
	int taken = 0;

	while (taken < count && !sched->refusal) {
		struct slot *slot = order_first(&sched->order, sched->manual);

		if (!slot || slot->deadline_ns > sched_now(sched, slot->clock))
			break;
		chunk_lock(slot_chunk(slot));
		if (!twheel_task_fire(sched, slot, &tasks[taken]))
			twheel_task_release(sched, slot);
		chunk_unlock(slot_chunk(slot));
		if (++taken % STEP == 0)
			twheel_sched_pause(sched);
	}
	return taken;
}

/*
 * Nothing was due, so the descriptor must not stay readable. An event here has only just come,
 * or its clock has been set back since. Arming its timer again is right for both.
 */
static int settle(struct twheel_sched *sched)
{
	struct twheel_event events[CLOCKS];
	int count = twheel_read(sched->queue, events, CLOCKS, 0);

	for (int i = 0; i < count && !sched->refusal; i++)
		arm_head(sched, events[i].key, head_deadline(&sched->order.heaps[events[i].key]));
	twheel_chores_acknowledge(sched);
	twheel_chores_run(sched);
	return count < 0 ? count : 0;
}

static int take_now(struct twheel_sched *sched, struct twheel_task *tasks, int count)
{
	int result;

	twheel_chores_run(sched);
	result = take_due(sched, tasks, count) ?: settle(sched) ?: sched->refusal;
	twheel_heads_update(sched);
	return result;
}

int twheel_sched_take(struct twheel_sched *sched, struct twheel_task *tasks, size_t count,
		      int64_t timeout_ns)
{
	int64_t until_ns = twheel_waiting_deadline(timeout_ns);
	int result;

	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE || !count)
		return -EINVAL;
	if (!twheel_sched_lock(sched))
		return -ECHILD;
	do {
		result = take_now(sched, tasks, count < INT_MAX ? count : INT_MAX);
		if (result)
			break;
		result = twheel_waiting_sleep(&sched->waiting, &sched->lock, until_ns);
	} while (result > 0);
	twheel_waiting_leave(&sched->waiting, result);
	twheel_sched_unlock(sched);
	return result;
}

int twheel_sched_peek(struct twheel_sched *sched, struct twheel_task *task)
{
	struct slot *slot;

	if (sched->mode != TWHEEL_SCHED_DELAY_QUEUE)
		return -EINVAL;
	if (!twheel_sched_lock(sched))
		return -ECHILD;
	slot = order_first(&sched->order, sched->manual);
	if (slot)
		twheel_task_describe(slot, task);
	twheel_sched_unlock(sched);
	return !!slot;
}
