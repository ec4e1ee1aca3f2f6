// SPDX-License-Identifier: MIT
/* Making, stopping and freeing a scheduler. */
#include <errno.h>
#include <unistd.h>

#include "task.h"

/* A parent may share the descriptors, so this closes them without changing their timers. */
static void destroy(struct twheel_sched *sched)
{
	if (sched->facade.fd >= 0)
		close(sched->facade.fd);
	if (sched->step_fd >= 0)
		close(sched->step_fd);
	twheel_close(sched->queue);
	for (int i = 0; i < CLOCKS; i++)
		twheel_local_free(sched->clocks[i].wheel);
	for (uint32_t i = 0; i < sched->slots.size; i++) {
		struct task *task = slots_task(&sched->slots, i);

		if (slots_is_used(&sched->slots, i) && task->repeats)
			free(task->repeat);
	}
	twheel_slots_destroy(&sched->slots);
	free(sched);
}

static int open_queue(struct twheel_sched *sched, enum twheel_backend backend,
		      struct twheel_config config)
{
	struct twheel_manual *manual = sched->facade.manual;
	struct twheel_info info;
	int error;

	error = manual ? twheel_manual_open(&sched->queue, manual) :
			 twheel_open(&sched->queue, backend, 0);
	if (error)
		return error;
	/* The limit applies to tasks, and the queue holds only the wake-up timers. */
	config.max_timers = 0;
	sched->queue->small = true;
	error = twheel_configure(sched->queue, &config) ?: twheel_get_info(sched->queue, &info);
	if (error)
		return error;
	sched->resolution_ns = info.resolution_ns;
	sched->facade.backend = twheel_get_backend(sched->queue);
	sched->facade.fallback_error = twheel_fallback_error(sched->queue);
	return twheel_wakeup_open(sched);
}

static int create(struct twheel_sched **result, enum twheel_sched_mode mode,
		  enum twheel_backend backend, struct twheel_manual *manual,
		  const struct twheel_config *wanted)
{
	static const int ids[CLOCKS] = { CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME };
	struct twheel_config config = wanted ? *wanted : (struct twheel_config){};
	struct twheel_sched *sched;
	int error;

	if ((unsigned int)mode > TWHEEL_SCHED_DELAY_QUEUE || config.cells)
		return -EINVAL;
	sched = malloc(sizeof(*sched));
	if (!sched)
		return -ENOMEM;
	*sched = (struct twheel_sched){
		.facade = { .ops = &twheel_sched_facade,
			    .fd = -1,
			    .forks = twheel_forks,
			    .manual = manual },
		.mode = mode,
		.max_pending = config.max_timers ?: UINT64_MAX,
		.turnstile = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.trim_ns = TWHEEL_NEVER,
		.step_fd = -1,
		.max_wall_offset_ns = INT64_MIN,
		.callback_done = PTHREAD_COND_INITIALIZER,
	};
	for (int i = 0; i < CLOCKS; i++)
		sched->clocks[clock_index(ids[i])] = (struct sched_clock){
			.id = ids[i],
			.wake_ns = TWHEEL_NEVER,
			.timer_ns = TWHEEL_NEVER,
		};
	error = open_queue(sched, backend, config);
	if (error)
		destroy(sched);
	else
		*result = sched;
	return error;
}

int twheel_sched_new(struct twheel_sched **sched, enum twheel_sched_mode mode,
		     enum twheel_backend backend, const struct twheel_config *config)
{
	return create(sched, mode, backend, NULL, config);
}

int twheel_manual_sched_new(struct twheel_sched **sched, struct twheel_manual *manual,
			    enum twheel_sched_mode mode, const struct twheel_config *config)
{
	return manual ? create(sched, mode, TWHEEL_BACKEND_PROCESS, manual, config) : -EINVAL;
}

/* Refuses tasks, wakes all who wait, and waits for a callback that another thread is running. */
static void halt(struct twheel_sched *sched)
{
	sched->stop_error = -ESHUTDOWN;
	sched->stop_unreported = true;
	twheel_wakeup_update(sched);
	twheel_callback_wait(sched, 0);
}

int twheel_sched_stop(struct twheel_sched *sched,
		      void (*hand_back)(const struct twheel_task *task, void *context),
		      void *context)
{
	struct task *task;
	int count = 0;

	if (!sched_lock(sched))
		return -ECHILD;
	halt(sched);
	twheel_wakeup_close_batch(sched);
	while ((task = twheel_order_earliest(sched))) {
		struct twheel_task description;

		task_describe(sched, task, &description);
		task_release(sched, task);
		if (hand_back) {
			sched_unlock(sched);
			hand_back(&description, context);
			if (!sched_lock(sched))
				return -ECHILD;
		}
		if (++count % YIELD_EVERY == 0)
			twheel_sched_yield(sched);
	}
	sched_unlock(sched);
	return count;
}

void twheel_sched_free(struct twheel_sched *sched)
{
	if (!sched)
		return;
	if (!sched_lock(sched)) {
		/* A child's copy may be half-way through another thread's call. */
		if (!pthread_mutex_trylock(&sched->lock)) {
			sched_unlock(sched);
			destroy(sched);
		}
		return;
	}
	halt(sched);
	sched_unlock(sched);
	if (sched->has_worker)
		pthread_join(sched->worker, NULL);
	pthread_cond_destroy(&sched->callback_done);
	pthread_mutex_destroy(&sched->lock);
	pthread_mutex_destroy(&sched->turnstile);
	destroy(sched);
}

const struct twheel *twheel_sched_queue(const struct twheel_sched *sched)
{
	return &sched->facade;
}

int twheel_sched_fd(const struct twheel_sched *sched)
{
	return sched->facade.fd;
}
