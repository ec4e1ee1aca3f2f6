// SPDX-License-Identifier: MIT
/*
 * The order of a scheduler's tasks: by deadline, and then by sequence number. Each clock's wheel
 * gives that order for its own tasks, and this file merges the wheels.
 */
#include "../saturate.h"
#include "scheduler.h"

void twheel_order_read_clocks(struct twheel_sched *sched)
{
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++)
		if (clock->wheel)
			clock->now_ns = sched_now(sched, clock->id);
}

static int64_t time_left(const struct twheel_sched *sched, const struct task *task)
{
	return saturating_sub(task->timeout.deadline_ns, sched->clocks[task->clock].now_ns);
}

static bool precedes(const struct twheel_sched *sched, const struct task *a, const struct task *b)
{
	int64_t a_ns = time_left(sched, a), b_ns = time_left(sched, b);

	if (a_ns != b_ns)
		return a_ns < b_ns;
	return twheel_local_sequence(&a->timeout) < twheel_local_sequence(&b->timeout);
}

bool twheel_order_first(struct twheel_sched *sched, bool due, struct task **first)
{
	*first = NULL;
	for (struct sched_clock *clock = sched->clocks; clock < sched->clocks + CLOCKS; clock++) {
		int64_t until_ns = due ? clock->now_ns : TWHEEL_NEVER;
		struct twheel_timeout *timeout = NULL;

		if (clock->wheel &&
		    !twheel_local_find_first(clock->wheel, until_ns, YIELD_EVERY, &timeout))
			return false;
		if (timeout && (!*first || precedes(sched, (struct task *)timeout, *first)))
			*first = (struct task *)timeout;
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
		twheel_sched_yield(sched);
	}
}

struct task *twheel_order_scan(struct twheel_sched *sched, uint64_t *index)
{
	while (*index < sched->slots.size) {
		uint32_t at = (*index)++;

		if (at % YIELD_EVERY == YIELD_EVERY - 1)
			twheel_sched_yield(sched);
		if (slots_is_used(&sched->slots, at) &&
		    task_is_pending(slots_task(&sched->slots, at)))
			return slots_task(&sched->slots, at);
	}
	return NULL;
}
