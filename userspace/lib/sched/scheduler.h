/* SPDX-License-Identifier: MIT */
/*
 * A task that runs once, at a future time on CLOCK_MONOTONIC, is an entry of a table. Its chunk's
 * lock alone is enough to add, move or cancel it (calls.c), and each thread adds to a chunk of its
 * own. Anything else takes the scheduler's lock, and then the chunk's. Other tasks are keyed
 * timers, and so are those for which the table has no room.
 *
 * A slot's state says what becomes of its task, whatever the table says. The table is read with no
 * chunk locked, so an event may be stale; one counts only if its slot is on the table with that
 * very deadline, which has then passed. The queue is changed and read only under the scheduler's
 * lock, so its events are never stale.
 *
 * @order holds the batch that is being run or, in a delay queue, every pending task. Threads sleep
 * and run callbacks with no lock held, and let others in after each STEP of long work.
 */
#ifndef TWHEEL_SCHED_SCHEDULER_H
#define TWHEEL_SCHED_SCHEDULER_H

#include <pthread.h>

#include "../backend.h"
#include "../fork.h"
#include "../manual.h"
#include "order.h"
#include "waiting.h"

#define STEP 256

/* Threads beyond this number share chunks. */
#define LANES 64

struct twheel_sched {
	struct twheel facade; /* for twheel_sched_queue(); its descriptor is an epoll of the rest */
	enum twheel_sched_mode mode;
	struct twheel_manual *manual; /* or NULL */
	struct twheel_config config; /* for queues and tables */
	size_t max_pending; /* or 0 */
	bool counts_turns; /* since the clock cannot tell calls apart */
	unsigned int forks;
	uint32_t table_entries;

	/* Changed under the lock, and read without it. */
	unsigned int open_in; /* @forks, until it refuses tasks */
	unsigned int plain_in; /* the same, if it has neither @max_pending nor @counts_turns */
	uint32_t nr_chunks; /* with number 0, which does not exist, so that no handle is 0 */
	struct chunk *lanes[1 + LANES]; /* [0] stays NULL, for a thread that has no lane yet */

	/* Atomic, and used only with @max_pending and @counts_turns. */
	size_t admitted __attribute__((aligned(64)));
	uint64_t turns;

	pthread_mutex_t turnstile __attribute__((aligned(64))); /* held while waiting for @lock */
	pthread_mutex_t lock; /* guards the rest */
	int refusal; /* 0, -ESHUTDOWN once stopped, or the error that ended the worker */
	struct order order;
	int64_t horizon_ns[CLOCKS]; /* tasks that are due after this may have yet to be collected */
	struct waiting waiting;

	struct twheel *queue;
	bool has_keys; /* or ever had */
	struct twheel_table *table, *old_table; /* either may be NULL */
	int64_t heads_ns[CLOCKS]; /* a delay queue's timers, or 0 for none */

	int alarm_fd; /* a timerfd for the chores, or -1 */
	int64_t tidy_ns; /* when to give memory back, or 0 */
	bool has_crons; /* or ever had */
	int64_t wall_offset_ns; /* the highest since they were last planned afresh */

	bool has_worker;
	pthread_t worker;
	bool dispatching;
	pthread_t dispatcher;
	uint64_t running; /* the handle whose callback the dispatcher is in, or 0; atomic */
	struct slot *last_run; /* its slot, while that is SLOT_LAST_RUN */
	bool running_cancelled; /* so it may not reset itself */
	pthread_cond_t callback_done;

	struct chunk *chunks[MAX_CHUNKS]; /* each is set once, and read without the lock */
};

extern _Thread_local struct twheel_caller {
	unsigned int lane;
	uint64_t turn; /* the last that it took */
} twheel_caller FAST_TLS;

static inline int64_t sched_now(const struct twheel_sched *sched, int clock)
{
	return clock_read(sched->manual, clock);
}

/*
 * A number that orders this call after every earlier one. The time is such a number, and unlike a
 * counter it is no cache line for threads to fight over.
 */
static inline uint64_t caller_turn(int64_t now_ns)
{
	if (unlikely((uint64_t)now_ns <= twheel_caller.turn))
		return ++twheel_caller.turn;
	return twheel_caller.turn = now_ns;
}

static inline uint64_t sched_turn(struct twheel_sched *sched, int64_t now_ns)
{
	return sched->counts_turns ? __atomic_add_fetch(&sched->turns, 1, __ATOMIC_RELAXED) :
				     caller_turn(now_ns);
}

static inline bool sched_is_inherited(const struct twheel_sched *sched)
{
	return unlikely(sched->forks != twheel_forks);
}

/* The chunk of a handle or an index, or NULL. */
static inline struct chunk *sched_chunk(struct twheel_sched *sched, uint32_t index)
{
	if (unlikely(index / CHUNK_SLOTS >= MAX_CHUNKS))
		return NULL;
	return __atomic_load_n(&sched->chunks[index / CHUNK_SLOTS], __ATOMIC_ACQUIRE);
}

/* Counts a task that becomes pending against the cap, if there is room. */
static inline bool sched_admit(struct twheel_sched *sched)
{
	size_t count;

	if (likely(!sched->max_pending))
		return true;
	count = __atomic_load_n(&sched->admitted, __ATOMIC_RELAXED);
	do {
		if (count == sched->max_pending)
			return false;
	} while (!__atomic_compare_exchange_n(&sched->admitted, &count, count + 1, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return true;
}

static inline void sched_dismiss(struct twheel_sched *sched)
{
	if (unlikely(sched->max_pending))
		__atomic_sub_fetch(&sched->admitted, 1, __ATOMIC_RELAXED);
}

/* scheduler.c */

/* Fails, and unlocking does nothing, in a child of the process that made the scheduler. */
bool twheel_sched_lock(struct twheel_sched *sched);
void twheel_sched_unlock(struct twheel_sched *sched);

/* From here on, all need the scheduler's lock; and those that take a slot, its chunk's too. */

static inline bool sched_in_callback(const struct twheel_sched *sched)
{
	return sched->running && pthread_equal(sched->dispatcher, pthread_self());
}

/* Lets a thread that waits for the lock have it first. */
void twheel_sched_pause(struct twheel_sched *sched);

/* Once this returns, no call can add a task. It takes each chunk's lock. */
void twheel_sched_refuse(struct twheel_sched *sched, int error);

/* Opens a table, and has the descriptor watch it. Returns NULL if it cannot. */
struct twheel_table *twheel_sched_open_table(struct twheel_sched *sched);

/* stop.c */

/* Refuses tasks, wakes all who wait, and waits for a callback that another thread is running. */
void twheel_sched_halt(struct twheel_sched *sched);

/* inspect.c */

extern const struct twheel_backend_ops twheel_sched_facades[2];

/* Visits each pending task, with its chunk locked, and pauses on the way. */
void twheel_sched_sweep(struct twheel_sched *sched,
			void (*visit)(struct twheel_sched *sched, struct slot *slot, void *context),
			void *context);

void twheel_task_describe(const struct slot *slot, struct twheel_task *task);

/* memory.c */

/* Takes a slot, and leaves its chunk locked. Returns NULL without memory. */
struct slot *twheel_memory_take(struct twheel_sched *sched);

/* After chunk_release() has returned true. */
void twheel_memory_drained(struct twheel_sched *sched, struct chunk *chunk);

void twheel_memory_tidy(struct twheel_sched *sched);

/* chores.c */

/* Has the descriptor readable at @tidy_ns, and at each step of the wall clock. */
void twheel_chores_book(struct twheel_sched *sched);

/* Clears that again. Run the chores afterwards. */
void twheel_chores_acknowledge(struct twheel_sched *sched);

int64_t twheel_chores_due_in(struct twheel_sched *sched);

/* Does whichever are due. It may pause. */
void twheel_chores_run(struct twheel_sched *sched);

/* Notes the wall clock, by which a cron task has just been planned. */
void twheel_chores_watch_wall_clock(struct twheel_sched *sched);

/* task.c. The first three take the locks themselves. */

int twheel_task_add(struct twheel_sched *sched, const struct twheel_task *task, uint64_t *handle);
int twheel_task_reset(struct twheel_sched *sched, uint64_t handle, int clock, int64_t deadline_ns);
int twheel_task_cancel(struct twheel_sched *sched, uint64_t handle);

/* Moves a task that repeats. Unless @in_step, its timer moves too, which cannot fail. */
void twheel_task_move(struct twheel_sched *sched, struct slot *slot, int clock, int64_t deadline_ns,
		      bool in_step);

/* Puts in order a task whose timer has expired, or has been taken away. */
void twheel_task_order(struct twheel_sched *sched, struct slot *slot);

/*
 * Describes a due task, and moves it on to its next deadline. If it has none, returns false
 * and leaves it SLOT_LAST_RUN, for the caller to release.
 */
bool twheel_task_fire(struct twheel_sched *sched, struct slot *slot, struct twheel_task *task);

/* Frees the slot of a task that has no timer. Unless it has had its last run, that cancels it. */
void twheel_task_release(struct twheel_sched *sched, struct slot *slot);

/* repeat.c */

/* Returns NULL without memory. free() frees it. */
struct firings *twheel_firings_new(const struct twheel_cron *cron);
const struct twheel_cron *twheel_firings_cron(const struct firings *firings);

/* Moves a due task that repeats on to its next deadline, if it has one. */
bool twheel_repeat(struct twheel_sched *sched, struct slot *slot, struct twheel_task *task);

/* For a sweep, once the wall clock has gone far back. */
void twheel_repeat_resume(struct twheel_sched *sched, struct slot *slot, void *unused);

/* dispatch.c */

/* Starts the worker, if the mode has one and it has not started. */
int twheel_worker_ensure(struct twheel_sched *sched);

/* delay_queue.c */

/* Sees that a delay queue has a timer on @clock. */
int twheel_heads_ensure(struct twheel_sched *sched, int clock);

/* Moves those timers to the earliest tasks. */
void twheel_heads_update(struct twheel_sched *sched);

#endif
