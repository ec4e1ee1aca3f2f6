/* SPDX-License-Identifier: MIT */
/*
 * A scheduler keeps its tasks in a local wheel for each clock. Its queue holds one timer for each
 * clock, whose only job is to make the descriptor readable. The clocks, and not those timers, say
 * which tasks are due.
 *
 * One mutex guards everything. Threads sleep and run callbacks without it, and long work yields it
 * to other threads after every YIELD_EVERY tasks.
 */
#ifndef TWHEEL_SCHED_SCHEDULER_H
#define TWHEEL_SCHED_SCHEDULER_H

#include "../backend.h"
#include "../local/local.h"
#include "../manual.h"
#include "slots.h"

#define YIELD_EVERY 256
#define CLOCKS 3

/* A wake-up time that has passed on every clock. */
#define AT_ONCE INT64_MIN

struct sched_clock {
	int id;
	struct twheel_local *wheel; /* NULL until a task needs this clock */
	int64_t now_ns; /* as last read; a batch holds the tasks that were due by then */
	int64_t wake_ns; /* when the descriptor must become readable for this clock's tasks */
	int64_t timer_ns; /* what the queue's timer is set to */
};

struct twheel_sched {
	struct twheel facade; /* for twheel_sched_queue(); its descriptor is an epoll */
	enum twheel_sched_mode mode;
	struct twheel *queue;
	int64_t resolution_ns;
	uint64_t max_pending;

	pthread_mutex_t turnstile; /* held by the one thread that is next to get @lock */
	pthread_mutex_t lock; /* guards all the fields below */
	int stop_error; /* 0, -ESHUTDOWN once stopped, or the error that ended the worker */
	bool stop_unreported; /* no dispatch or take has returned -ESHUTDOWN since the last stop */

	struct slots slots;
	size_t pending;
	uint64_t sequence; /* rises with each scheduling or reset, and breaks ties */
	struct sched_clock clocks[CLOCKS];
	bool in_batch;

	size_t peak; /* the most tasks that were pending since memory was last given back */
	int64_t trim_ns; /* when to give memory back next, or TWHEEL_NEVER */
	bool has_cron; /* a cron task has been scheduled at some time */
	int step_fd; /* a timerfd that a step of the wall clock makes readable, or -1 */
	int64_t max_wall_offset_ns; /* for cron_clock_went_back() */

	bool has_poller; /* a thread sleeps on the descriptor */
	unsigned int followers; /* threads that sleep until one must become the poller */
	uint32_t follower_wakeups; /* the futex on which they sleep */

	bool has_worker;
	pthread_t worker;
	bool dispatching;
	pthread_t dispatcher;
	uint64_t running; /* the handle whose callback the dispatcher is in, or 0 */
	bool running_cancelled; /* that task was cancelled, so its callback may not reset it */
	pthread_cond_t callback_done;
};

static inline unsigned int clock_index(int id)
{
	return id == CLOCK_BOOTTIME ? 2 : id;
}

static inline int64_t sched_now(const struct twheel_sched *sched, int clock)
{
	return clock_read(sched->facade.manual, clock);
}

/* Only a step of the wall clock changes this, apart from the time between the two readings. */
static inline int64_t wall_offset(const struct twheel_sched *sched)
{
	return sched_now(sched, CLOCK_REALTIME) - sched_now(sched, CLOCK_BOOTTIME);
}

/* Each of the files below uses only those before it. */

/* lock.c */

void twheel_sched_lock_contended(struct twheel_sched *sched);

/* Lets a thread that waits for the lock have it, and then takes it again. */
void twheel_sched_yield(struct twheel_sched *sched);

/* Fails in a child of the process that made the scheduler. */
static inline bool sched_lock(struct twheel_sched *sched)
{
	if (unlikely(queue_is_inherited(&sched->facade)))
		return false;
	if (unlikely(pthread_mutex_trylock(&sched->lock)))
		twheel_sched_lock_contended(sched);
	return true;
}

static inline void sched_unlock(struct twheel_sched *sched)
{
	pthread_mutex_unlock(&sched->lock);
}

/* From here on, the caller holds the lock. */

/* wakeup.c */

/* Makes the scheduler's descriptor. */
int twheel_wakeup_open(struct twheel_sched *sched);

/* Makes the wheel and the queue's timer for @clock. After that, no task on it needs more memory. */
int twheel_wakeup_add_clock(struct twheel_sched *sched, struct sched_clock *clock);

/* Makes the descriptor readable at each step of the wall clock. */
int twheel_wakeup_watch_steps(struct twheel_sched *sched);

/* Whether the wall clock has gone so far back that twheel_repeat_replan() has work. */
bool twheel_wakeup_must_replan(struct twheel_sched *sched);

/* Brings @clock->wake_ns forward for a new deadline. Outside a batch, it sets the timer too. */
void twheel_wakeup_for_task(struct twheel_sched *sched, struct sched_clock *clock,
			    int64_t deadline_ns);

/* A batch is the tasks that were due when the clocks were read. Closing it plans the next wake-up. */
void twheel_wakeup_open_batch(struct twheel_sched *sched);
void twheel_wakeup_close_batch(struct twheel_sched *sched);

/* Sets each of the queue's timers whose time has changed. */
void twheel_wakeup_update(struct twheel_sched *sched);

/* Clears the descriptor after a call has found nothing to do, unless work has come since. */
int twheel_wakeup_acknowledge(struct twheel_sched *sched);

int64_t twheel_wakeup_due_in(struct twheel_sched *sched);

/* order.c */

void twheel_order_read_clocks(struct twheel_sched *sched);

/*
 * Finds the first task, or with @due the first of those that were due when the clocks were read.
 * *@first is NULL if there is none. Returns false if more sorting is needed to tell.
 */
bool twheel_order_first(struct twheel_sched *sched, bool due, struct task **first);

/* The first task, due or not, or NULL. It may yield, and no batch may be open. */
struct task *twheel_order_earliest(struct twheel_sched *sched);

/* Returns the next pending task from slot *@index on, or NULL. Advances *@index, and may yield. */
struct task *twheel_order_scan(struct twheel_sched *sched, uint64_t *index);

/* repeat.c */

/* Moves a due task on to its next deadline, if it has one, and sets @description->overruns. */
bool twheel_repeat_advance(struct twheel_sched *sched, struct task *task,
			   struct twheel_task *description);

/* After a large step back, moves each cron task to its next firing from now. It may yield. */
void twheel_repeat_replan(struct twheel_sched *sched);

/* trim.c */

/* Plans to give memory back, once the pending tasks have fallen to a quarter of their peak. */
void twheel_trim_plan(struct twheel_sched *sched);

/* Gives memory back, if the time for that has come. It may yield. */
void twheel_trim(struct twheel_sched *sched);

/* waiting.c */

/*
 * Calls @attempt until it returns something other than 0, and sleeps in between until there may be
 * work. Returns that result, an error, or 0 after @timeout_ns.
 */
int twheel_sched_wait(struct twheel_sched *sched, int64_t timeout_ns,
		      int (*attempt)(struct twheel_sched *sched, void *context), void *context);

/* Unlocks after twheel_sched_wait(). If no thread is polling, wakes a follower to do so. */
void twheel_sched_end_wait(struct twheel_sched *sched);

/* dispatch.c */

int twheel_worker_start(struct twheel_sched *sched);

static inline bool sched_in_callback(const struct twheel_sched *sched)
{
	return sched->running && pthread_equal(sched->dispatcher, pthread_self());
}

/* Waits while another thread runs the callback of @handle or, if that is 0, any callback. */
void twheel_callback_wait(struct twheel_sched *sched, uint64_t handle);

/* inspect.c */

extern const struct twheel_backend_ops twheel_sched_facade;

#endif
