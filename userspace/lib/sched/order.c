// SPDX-License-Identifier: MIT
#include "order.h"

#include "../saturate.h"

int twheel_order_reserve(struct twheel_sched *sched, struct sched_clock *clock)
{
	int error = clock->id == CLOCK_MONOTONIC ? 0 : twheel_wakeup_reserve(sched, clock);

	if (error)
		return error;
	return twheel_local_new(&clock->wheel, sched_now(sched, clock->id), sched->resolution_ns);
}

static uint64_t sequence_of(const struct task *task)
{
	return task->place == TASK_IN_WHEEL ? twheel_local_sequence(&task->timeout) :
					      task->deferred.sequence;
}

void twheel_order_move(struct twheel_sched *sched, struct task *task, unsigned int index,
		       int64_t deadline_ns)
{
	order_insert(sched, task, index, deadline_ns, sequence_of(task));
}

void twheel_order_read_clocks(struct twheel_sched *sched)
{
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++)
		if (clock->wheel)
			clock->now_ns = sched_now(sched, clock->id);
}

static bool first_in_wheel(struct twheel_local *wheel, int64_t until_ns, struct task **first)
{
	if (!twheel_local_prepare(wheel, until_ns, STEP))
		return false;
	*first = (struct task *)twheel_local_peek(wheel, until_ns);
	return true;
}

static int64_t time_left(const struct twheel_sched *sched, const struct task *task)
{
	return saturating_sub(order_deadline(task), sched->clocks[task->clock].now_ns);
}

static bool precedes(const struct twheel_sched *sched, const struct task *a, const struct task *b)
{
	int64_t a_ns = time_left(sched, a), b_ns = time_left(sched, b);

	return a_ns != b_ns ? a_ns < b_ns : sequence_of(a) < sequence_of(b);
}

bool twheel_order_first(struct twheel_sched *sched, bool due, struct task **first)
{
	*first = NULL;
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++) {
		struct task *task;

		if (!clock->wheel)
			continue;
		if (!first_in_wheel(clock->wheel, due ? clock->now_ns : TWHEEL_NEVER, &task))
			return false;
		if (task && (!*first || precedes(sched, task, *first)))
			*first = task;
	}
	return true;
}

struct task *twheel_order_earliest(struct twheel_sched *sched)
{
	struct task *first;

	for (;;) {
		twheel_order_read_clocks(sched);
		if (twheel_order_first(sched, false, &first))
			return first;
		twheel_sched_pause(sched);
	}
}

struct task *twheel_order_scan(struct twheel_sched *sched, uint64_t *index)
{
	while (*index < sched->slots.size) {
		uint32_t at = (*index)++;

		if (at % STEP == STEP - 1)
			twheel_sched_pause(sched);
		if (slots_is_used(&sched->slots, at) && slots_task(&sched->slots, at)->place)
			return slots_task(&sched->slots, at);
	}
	return NULL;
}

void twheel_order_open_batch(struct twheel_sched *sched)
{
	sched->in_batch = true;
	for (int i = 0; i < CLOCKS; i++)
		sched->clocks[i].wake_ns = TWHEEL_NEVER;
}

static void plan_wakeup(struct twheel_sched *sched, struct sched_clock *clock)
{
	struct task *first;

	if (!first_in_wheel(clock->wheel, clock->now_ns, &first) || first) {
		clock->wake_ns = AT_ONCE;
		return;
	}
	/* Nothing is due, so this only tells the wheel the time. */
	twheel_local_pop(clock->wheel, clock->now_ns);
	twheel_wakeup_by(sched, clock, twheel_local_next(clock->wheel));
}

void twheel_order_close_batch(struct twheel_sched *sched)
{
	/* First, or other threads could add to the list faster than this one empties it. */
	sched->in_batch = false;
	for (unsigned int moved = 1; sched->deferred.next != &sched->deferred; moved++) {
		struct task *task = (struct task *)sched->deferred.next;

		twheel_order_move(sched, task, task->clock, task->deferred.deadline_ns);
		if (moved % STEP == 0)
			twheel_sched_pause(sched);
	}
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++)
		if (clock->wheel)
			plan_wakeup(sched, clock);
	twheel_wakeup_update(sched);
}
