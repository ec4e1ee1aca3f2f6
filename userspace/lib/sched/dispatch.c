// SPDX-License-Identifier: MIT
/* Running callbacks, for the program's own loop and on the worker thread. */
#include <errno.h>
#include <signal.h>

#include "scheduler.h"

/* Makes a batch of everything that has expired. */
static int collect(struct twheel_sched *sched)
{
	struct twheel_event events[EVENTS_PER_READ];
	bool lapped = false;
	int count;

	do {
		count = twheel_read(sched->queue, events, EVENTS_PER_READ, 0);
		for (int i = 0; i < count; i++) {
			struct slot *slot;

			if (twheel_slots_find(&sched->slots, events[i].key, &slot) !=
			    TWHEEL_PENDING)
				continue;
			/* Short periods can come round again for as long as we keep reading. */
			if (slot->state == SLOT_READY) {
				lapped = true;
				continue;
			}
			slot->state = SLOT_READY;
			slot->deadline_ns = events[i].deadline_ns;
			twheel_order_insert(&sched->order, &sched->slots, slot);
		}
	} while (count == EVENTS_PER_READ && !lapped);
	return count < 0 ? count : 0;
}

static void run(struct twheel_sched *sched, struct slot *slot)
{
	struct twheel_task task;

	twheel_task_fire(sched, slot, &task);
	sched->running = task.handle;
	sched->running_cancelled = false;
	pthread_mutex_unlock(&sched->lock);
	task.callback(sched, &task);
	pthread_mutex_lock(&sched->lock);
	twheel_slots_find(&sched->slots, sched->running, &slot);
	if (slot && slot->state == SLOT_LAST_RUN)
		twheel_slots_release(&sched->slots, slot, false);
	sched->running = 0;
	pthread_cond_broadcast(&sched->callback_done);
}

static int run_batch(struct twheel_sched *sched)
{
	int error = collect(sched), ran = 0;

	while (!sched->refusal) {
		struct slot *slot = twheel_order_first(&sched->order, &sched->slots);

		if (!slot)
			break;
		run(sched, slot);
		ran++;
	}
	return ran ? ran : error;
}

static int dispatch(struct twheel_sched *sched, int64_t until_ns)
{
	int result;

	sched->dispatching = true;
	sched->dispatcher = pthread_self();
	do {
		/* Read even when stopped, or a last false alarm would keep a poller spinning. */
		result = run_batch(sched) ?: sched->refusal;
		if (result)
			break;
		result = twheel_waiter_sleep(sched, until_ns);
	} while (result > 0);
	sched->dispatching = false;
	return result;
}

int twheel_sched_dispatch(struct twheel_sched *sched, int64_t timeout_ns)
{
	int64_t until_ns = twheel_waiter_deadline(timeout_ns);
	int result;

	if (sched->mode != TWHEEL_SCHED_LOOP)
		return -EINVAL;
	pthread_mutex_lock(&sched->lock);
	result = sched->dispatching ? -EALREADY : dispatch(sched, until_ns);
	pthread_mutex_unlock(&sched->lock);
	return result;
}

static void *work(void *arg)
{
	struct twheel_sched *sched = arg;

	pthread_setname_np(pthread_self(), "twheel");
	pthread_mutex_lock(&sched->lock);
	while (!sched->refusal) {
		int result = dispatch(sched, TWHEEL_NEVER);

		/* Accept no task that would never run. A stop still hands back the others. */
		if (result < 0 && result != -EINTR && result != -ENOMEM)
			sched->refusal = result;
	}
	pthread_mutex_unlock(&sched->lock);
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
