/* SPDX-License-Identifier: MIT */
/*
 * Each pending task is one timer in a private queue. The queue is changed and read only under
 * the scheduler's lock, so a cancel or a reset withdraws an unread event, and no event is ever
 * stale. Threads sleep in ppoll(), and run callbacks, with the lock dropped.
 *
 * @order holds the batch that is being run or, in a delay queue, every pending task.
 */
#ifndef TWHEEL_SCHED_SCHEDULER_H
#define TWHEEL_SCHED_SCHEDULER_H

#include <pthread.h>

#include "order.h"

#define EVENTS_PER_READ 256

struct twheel_sched {
	struct twheel *queue;
	enum twheel_sched_mode mode;
	size_t max_pending;
	int stop_fd; /* an eventfd that is readable once stopped */

	pthread_mutex_t lock; /* guards the rest */
	struct slots slots;
	struct order order;
	size_t pending;
	uint64_t sequence;
	int refusal; /* 0, -ESHUTDOWN once stopped, or the error that ended the worker */

	bool has_worker;
	pthread_t worker;
	bool dispatching;
	pthread_t dispatcher;
	uint64_t running; /* the handle whose callback the dispatcher is in, or 0 */
	bool running_cancelled; /* so it may not reset itself */
	pthread_cond_t callback_done;
};

static inline bool sched_in_callback(const struct twheel_sched *sched)
{
	return sched->running && pthread_equal(sched->dispatcher, pthread_self());
}

/* All of these need the lock. */

/* Starts the worker, if the mode has one and it has not started. */
int twheel_worker_ensure(struct twheel_sched *sched);

/* Sleeps until the queue is readable, a stop, or @until_ns; returns 0 if that had passed. */
int twheel_waiter_sleep(struct twheel_sched *sched, int64_t until_ns);

/* When a time-out that starts now ends. Needs no lock. */
int64_t twheel_waiter_deadline(int64_t timeout_ns);

/* Puts the task's timer on the wheel again, at the deadline that it has. Cannot fail. */
void twheel_task_rearm(struct twheel_sched *sched, struct slot *slot);

/*
 * Describes a due task, and moves it on to its next deadline. If it has none, returns false
 * and leaves it SLOT_LAST_RUN, for the caller to release.
 */
bool twheel_task_fire(struct twheel_sched *sched, struct slot *slot, struct twheel_task *task);

/* Cancels a pending task whose timer has left the queue. */
void twheel_task_drop(struct twheel_sched *sched, struct slot *slot);

#endif
