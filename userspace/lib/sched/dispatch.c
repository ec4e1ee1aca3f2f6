// SPDX-License-Identifier: MIT
/* Running callbacks, for the program's own loop and on the worker thread. */
#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "../saturate.h"
#include "scheduler.h"

/* Under a budget, how many events of each source are put in order at once: a millisecond's work. */
#define LOOK_AHEAD 16384

/* At a fine resolution, every look may find something new. */
#define MOST_LOOKS 6

/* Returns false if the task is in the batch already. */
static bool accept_key(struct twheel_sched *sched, struct chunk *chunk,
		       const struct twheel_event *event)
{
	struct slot *slot = chunk_find(chunk, event->key);

	if (!slot || slot->state != SLOT_KEYED)
		return !slot;
	slot->deadline_ns = event->deadline_ns;
	twheel_task_order(sched, slot);
	return true;
}

static bool accept_entry(struct twheel_sched *sched, struct chunk *chunk,
			 const struct twheel_event *event)
{
	struct slot *slot = &chunk->slots[event->key % CHUNK_SLOTS];

	if (slot->state == SLOT_ON_TABLE && slot->deadline_ns == event->deadline_ns)
		twheel_task_order(sched, slot);
	return true;
}

static void clear_horizon(struct twheel_sched *sched)
{
	for (int i = 0; i < CLOCKS; i++)
		sched->horizon_ns[i] = TWHEEL_NEVER;
}

/*
 * For a source that was cut short. Each clock's events come in tick order, so what is left is no
 * earlier than the tick of @reached_ns. If no clock gave any, it could be as early as it likes.
 */
static void lower_horizon(struct twheel_sched *sched, const int64_t reached_ns[CLOCKS])
{
	int64_t now_ns[CLOCKS];
	bool any = false;

	for (int i = 0; i < CLOCKS; i++) {
		now_ns[i] = sched_now(sched, clock_id(i));
		any |= reached_ns[i] != TWHEEL_NEVER;
	}
	for (int i = 0; i < CLOCKS; i++) {
		for (int from = 0; from < CLOCKS; from++) {
			int64_t time_ns = saturating_add(reached_ns[from],
							 now_ns[i] - now_ns[from]);

			sched->horizon_ns[i] = any ? MIN(sched->horizon_ns[i], time_ns) : INT64_MIN;
		}
	}
}

/* Adds to the batch what has expired in @queue, or about @most of it, and counts it in *@found. */
static int collect_from(struct twheel_sched *sched, struct twheel *queue, size_t most,
			size_t *found)
{
	int64_t reached_ns[CLOCKS] = { TWHEEL_NEVER, TWHEEL_NEVER, TWHEEL_NEVER };

	for (size_t collected = 0; collected < most; collected += STEP) {
		struct twheel_event events[STEP];
		int count = twheel_read(queue, events, STEP, 0);
		bool more = count == STEP || (count >= 0 && queue->has_more);

		for (int i = 0; i < count; i++) {
			struct chunk *chunk = sched_chunk(sched, events[i].key);

			chunk_lock(chunk);
			/* Short periods can come round again for as long as we keep reading. */
			more &= queue == sched->queue ? accept_key(sched, chunk, &events[i]) :
							accept_entry(sched, chunk, &events[i]);
			chunk_unlock(chunk);
			reached_ns[clock_number(events[i].clock)] = events[i].deadline_ns;
			++*found;
		}
		if (!more)
			return count < 0 ? count : 0;
		twheel_sched_pause(sched);
	}
	lower_horizon(sched, reached_ns);
	return 0;
}

static int collect_entries(struct twheel_sched *sched, size_t most, size_t *found)
{
	struct twheel_table *tables[] = { sched->table, sched->old_table };
	int error = 0;

	for (int i = 0; i < 2; i++)
		if (tables[i])
			error = collect_from(sched, twheel_table_queue(tables[i]), most, found) ?:
					error;
	return error;
}

static int collect_keys(struct twheel_sched *sched, size_t most, size_t *found)
{
	/* Even a queue that was never used may be readable, after a step of the wall clock. */
	if (!sched->has_keys && order_has_any(&sched->order))
		return 0;
	return collect_from(sched, sched->queue, most, found);
}

/*
 * A tick may pass between the look at the tables and that at the queue. So they take turns until
 * one has nothing new, or a task could run before an earlier one that the other holds.
 */
static int collect(struct twheel_sched *sched, size_t budget)
{
	/* Other threads may add due tasks as fast as we read them. Half is for steps that find none. */
	size_t most = 2 * (size_t)sched->nr_chunks * CHUNK_SLOTS, found = 0;
	int error;

	if (budget < most)
		most = budget > LOOK_AHEAD ? budget : LOOK_AHEAD;
	clear_horizon(sched);
	error = collect_entries(sched, most, &found);
	for (int look = 1; look < MOST_LOOKS; look++) {
		size_t before = found;

		error = (look % 2 ? collect_keys : collect_entries)(sched, most, &found) ?: error;
		if (found == before || found >= most)
			break;
	}
	if (budget == SIZE_MAX)
		clear_horizon(sched);
	return error;
}

/* The next task of the batch, unless more must be collected first. */
static struct slot *next_to_run(const struct twheel_sched *sched)
{
	struct slot *slot = order_first(&sched->order, sched->manual);

	return slot && slot->deadline_ns <= sched->horizon_ns[clock_number(slot->clock)] ? slot :
											   NULL;
}

/* Returns false, and holds no lock, in a child that the callback has forked. */
static bool run(struct twheel_sched *sched, struct slot *slot)
{
	struct chunk *chunk = slot_chunk(slot);
	struct twheel_task task;

	chunk_lock(chunk);
	if (!twheel_task_fire(sched, slot, &task))
		sched->last_run = slot;
	__atomic_store_n(&sched->running, task.handle, __ATOMIC_RELEASE);
	chunk_unlock(chunk);
	sched->running_cancelled = false;
	twheel_sched_unlock(sched);

	task.callback(sched, &task);

	if (!twheel_sched_lock(sched))
		return false;
	if (sched->last_run) {
		chunk_lock(chunk);
		twheel_task_release(sched, slot);
		chunk_unlock(chunk);
		sched->last_run = NULL;
	}
	__atomic_store_n(&sched->running, 0, __ATOMIC_RELEASE);
	pthread_cond_broadcast(&sched->callback_done);
	return true;
}

static int run_batch(struct twheel_sched *sched, size_t budget)
{
	struct slot *slot;
	size_t ran = 0;
	int error = 0;

	twheel_chores_acknowledge(sched);
	twheel_chores_run(sched);
	/* Read even when stopped, or a last false alarm would keep a poller spinning. */
	if (budget == SIZE_MAX || !next_to_run(sched))
		error = collect(sched, budget);
	while (ran < budget && !sched->refusal && (slot = next_to_run(sched))) {
		if (!run(sched, slot))
			return -ECHILD;
		if (++ran % STEP == 0)
			twheel_sched_pause(sched);
	}
	twheel_waiting_ring(&sched->waiting, !sched->refusal && order_has_any(&sched->order));
	return ran ? (int)ran : error ?: sched->refusal;
}

static int dispatch(struct twheel_sched *sched, size_t budget, int64_t until_ns)
{
	int result;

	sched->dispatching = true;
	sched->dispatcher = pthread_self();
	do {
		result = run_batch(sched, budget);
		if (result)
			break;
		result = twheel_waiting_sleep(&sched->waiting, &sched->lock, until_ns);
	} while (result > 0);
	sched->dispatching = false;
	return result;
}

int twheel_sched_dispatch_some(struct twheel_sched *sched, size_t budget, int64_t timeout_ns)
{
	int64_t until_ns = twheel_waiting_deadline(timeout_ns);
	int result;

	if (sched->mode != TWHEEL_SCHED_LOOP || !budget)
		return -EINVAL;
	if (!twheel_sched_lock(sched))
		return -ECHILD;
	result = sched->dispatching ? -EALREADY : dispatch(sched, budget, until_ns);
	if (result == -ESHUTDOWN)
		twheel_waiting_leave(&sched->waiting, result);
	twheel_sched_unlock(sched);
	return result;
}

int twheel_sched_dispatch(struct twheel_sched *sched, int64_t timeout_ns)
{
	return twheel_sched_dispatch_some(sched, SIZE_MAX, timeout_ns);
}

static void *work(void *arg)
{
	struct twheel_sched *sched = arg;

	pthread_setname_np(pthread_self(), "twheel");
	twheel_sched_lock(sched);
	while (!sched->refusal) {
		int result = dispatch(sched, SIZE_MAX, TWHEEL_NEVER);

		if (sched_is_inherited(sched))
			break;
		/* Accept no task that would never run. A stop still hands back the others. */
		if (result < 0 && result != -EINTR && result != -ENOMEM)
			twheel_sched_refuse(sched, result);
	}
	twheel_sched_unlock(sched);
	return NULL;
}

int twheel_worker_ensure(struct twheel_sched *sched)
{
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	sigset_t blocked, before;
	int error;

	if (sched->mode != TWHEEL_SCHED_THREAD || sched->has_worker)
		return 0;
	/* The program's signals are not for this thread, but a callback's faults are. */
	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	error = pthread_create(&sched->worker, NULL, work, sched);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	sched->has_worker = !error;
	return -error;
}
