// SPDX-License-Identifier: MIT
#include "order.h"

#include "../saturate.h"

int twheel_order_reserve(struct twheel_sched *sched, struct sched_clock *clock, bool repeats)
{
	int error = 0;

	if (!clock->wheel && clock->id != CLOCK_MONOTONIC)
		error = twheel_wakeup_reserve(sched, clock);
	if (!clock->wheel && !error)
		error = twheel_local_new(&clock->wheel, sched_now(sched, clock->id),
					 sched->resolution_ns);
	/* At the end of time everything is due, so that wheel only sorts. */
	if (repeats && !clock->ties && !error)
		error = twheel_local_new(&clock->ties, TWHEEL_NEVER, TWHEEL_MAX_RESOLUTION_NS);
	return error;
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

/* Moves @task to the ties if it is due, and they are empty or have its deadline. */
static bool join_ties(struct sched_clock *clock, struct task *task)
{
	int64_t deadline_ns = twheel_local_deadline(&task->timeout);

	if (twheel_local_count(clock->ties) ? deadline_ns != clock->ties_ns :
					      deadline_ns > clock->now_ns)
		return false;
	clock->ties_ns = deadline_ns;
	task->place = TASK_IN_TIES;
	twheel_local_cancel(clock->wheel, &task->timeout);
	twheel_local_arm(clock->ties, &task->timeout, task->sequence);
	return true;
}

static bool first_on_clock(struct sched_clock *clock, int64_t until_ns, struct task **first)
{
	for (int moved = 0;; moved++) {
		if (moved == STEP || !first_in_wheel(clock->wheel, until_ns, first))
			return false;
		if (!clock->ties)
			return true;
		if (!*first || !join_ties(clock, *first))
			break;
	}
	if (!twheel_local_count(clock->ties) || clock->ties_ns > until_ns ||
	    (*first && twheel_local_deadline(&(*first)->timeout) < clock->ties_ns))
		return true;
	return first_in_wheel(clock->ties, TWHEEL_NEVER, first);
}

static int64_t time_left(const struct twheel_sched *sched, const struct task *task)
{
	return saturating_sub(order_deadline(sched, task), sched->clocks[task->clock].now_ns);
}

static bool precedes(const struct twheel_sched *sched, const struct task *a, const struct task *b)
{
	int64_t a_ns = time_left(sched, a), b_ns = time_left(sched, b);

	return a_ns != b_ns ? a_ns < b_ns : a->sequence < b->sequence;
}

bool twheel_order_first(struct twheel_sched *sched, bool due, struct task **first)
{
	*first = NULL;
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++) {
		struct task *task;

		if (!clock->wheel)
			continue;
		if (!first_on_clock(clock, due ? clock->now_ns : TWHEEL_NEVER, &task))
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

void twheel_order_open_batch(struct twheel_sched *sched)
{
	sched->in_batch = true;
	for (int i = 0; i < CLOCKS; i++)
		sched->clocks[i].wake_ns = TWHEEL_NEVER;
}

static void plan_wakeup(struct twheel_sched *sched, struct sched_clock *clock)
{
	struct task *first;

	if (!first_on_clock(clock, clock->now_ns, &first) || first) {
		clock->wake_ns = AT_ONCE;
		return;
	}
	/* Nothing is due, so this only tells the wheel the time. */
	twheel_local_pop(clock->wheel, clock->now_ns);
	twheel_wakeup_by(sched, clock, twheel_local_next(clock->wheel));
	/* The ties hold tasks that are no longer due if the clock has been set back. */
	if (clock->ties && twheel_local_count(clock->ties))
		twheel_wakeup_by(sched, clock, clock->ties_ns);
}

void twheel_order_close_batch(struct twheel_sched *sched)
{
	for (unsigned int moved = 0; sched->deferred.next != &sched->deferred; moved++) {
		struct task *task = (struct task *)sched->deferred.next;
		int64_t deadline_ns = task->deferred.deadline_ns;

		if (moved % (STEP + 1) == STEP) {
			twheel_sched_pause(sched);
			continue;
		}
		order_remove(sched, task);
		task->place = TASK_IN_WHEEL;
		twheel_local_arm(sched->clocks[task->clock].wheel, &task->timeout, deadline_ns);
	}
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++)
		if (clock->wheel)
			plan_wakeup(sched, clock);
	sched->in_batch = false;
	twheel_wakeup_update(sched);
}
