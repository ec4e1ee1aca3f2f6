/* SPDX-License-Identifier: MIT */
/* A task as a scheduler keeps it. It fills one cache line. */
#ifndef TWHEEL_SCHED_TASK_H
#define TWHEEL_SCHED_TASK_H

#include <stdbool.h>
#include <twheel.h>

#include "../cron/history.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* What only a task with a period or a cron expression needs. */
struct repeat {
	twheel_callback *callback;
	int64_t interval_ns;
	const struct twheel_cron *cron;
	struct cron_history ran[]; /* one if there is a @cron, and otherwise none */
};

/* order.h explains the two places in which a pending task can be. */
enum task_place {
	TASK_NOT_PENDING,
	TASK_IN_WHEEL,
	TASK_DEFERRED,
};

struct deferred {
	struct deferred *next, *previous; /* first, for insque() */
	int64_t deadline_ns;
	uint64_t sequence;
};

struct task {
	union { /* first, so that either has the task's address */
		struct twheel_timeout timeout;
		struct deferred deferred;
	};
	uint64_t handle; /* 0 while the slot is free */
	union {
		twheel_callback *callback;
		struct repeat *repeat; /* if @repeats */
	};
	void *arg;
	uint8_t place; /* an enum task_place */
	uint8_t clock; /* an index of the scheduler's clocks */
	bool repeats;
};

#endif
