// SPDX-License-Identifier: MIT
/* A scheduler as a whole: making, waiting on, looking into and stopping it. */
#include "scheduler.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "../saturate.h"

static int open_queue(struct twheel_sched *sched, enum twheel_backend backend,
		      const struct twheel_config *config)
{
	struct twheel_config uncapped;
	int error = twheel_open(&sched->queue, backend, 0);

	if (error || !config)
		return error;
	/* The cap is ours to keep: a task in a batch is pending, yet has left the queue. */
	if (config->max_timers && config->max_timers < SIZE_MAX)
		sched->max_pending = config->max_timers;
	uncapped = *config;
	uncapped.max_timers = 0;
	error = twheel_configure(sched->queue, &uncapped);
	if (error)
		twheel_close(sched->queue);
	return error;
}

int twheel_sched_new(struct twheel_sched **result, enum twheel_sched_mode mode,
		     enum twheel_backend backend, const struct twheel_config *config)
{
	struct twheel_sched *sched;
	int error;

	if ((unsigned int)mode > TWHEEL_SCHED_DELAY_QUEUE || (config && config->cells))
		return -EINVAL;
	sched = calloc(1, sizeof(*sched));
	if (!sched)
		return -ENOMEM;
	sched->mode = mode;
	sched->max_pending = SIZE_MAX;
	error = open_queue(sched, backend, config);
	if (error)
		goto free_sched;
	sched->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (sched->stop_fd < 0) {
		error = -errno;
		goto close_queue;
	}
	pthread_mutex_init(&sched->lock, NULL);
	pthread_cond_init(&sched->callback_done, NULL);
	*result = sched;
	return 0;

close_queue:
	twheel_close(sched->queue);
free_sched:
	free(sched);
	return error;
}

const struct twheel *twheel_sched_queue(const struct twheel_sched *sched)
{
	return sched->queue;
}

int twheel_sched_fd(const struct twheel_sched *sched)
{
	return twheel_fd(sched->queue);
}

size_t twheel_sched_count(struct twheel_sched *sched)
{
	size_t count;

	pthread_mutex_lock(&sched->lock);
	count = sched->pending;
	pthread_mutex_unlock(&sched->lock);
	return count;
}

int twheel_sched_list(struct twheel_sched *sched, uint64_t *cursor, struct twheel_task *tasks,
		      size_t count)
{
	struct slots *slots = &sched->slots;
	size_t listed = 0;

	if (!count)
		return -EINVAL;
	pthread_mutex_lock(&sched->lock);
	for (; *cursor < slots->used && listed < count; ++*cursor)
		if (slot_is_pending(&slots->at[*cursor]))
			twheel_slots_describe(slots, &slots->at[*cursor], &tasks[listed++]);
	pthread_mutex_unlock(&sched->lock);
	return listed;
}

int64_t twheel_waiter_deadline(int64_t timeout_ns)
{
	return timeout_ns > 0 ? saturating_add(twheel_now(CLOCK_MONOTONIC), timeout_ns) : 0;
}

int twheel_waiter_sleep(struct twheel_sched *sched, int64_t until_ns)
{
	struct pollfd fds[] = {
		{ .fd = twheel_fd(sched->queue), .events = POLLIN },
		{ .fd = sched->stop_fd, .events = POLLIN },
	};
	int64_t left_ns = until_ns ? until_ns - twheel_now(CLOCK_MONOTONIC) : 0;
	struct timespec left = { .tv_sec = INT32_MAX };
	int result;

	if (left_ns <= 0)
		return 0;
	/* A time_t may have 32 bits. */
	if (left_ns / TWHEEL_SEC < INT32_MAX)
		left = (struct timespec){ left_ns / TWHEEL_SEC, left_ns % TWHEEL_SEC };
	pthread_mutex_unlock(&sched->lock);
	result = ppoll(fds, 2, until_ns == TWHEEL_NEVER ? NULL : &left, NULL) < 0 ? -errno : 1;
	pthread_mutex_lock(&sched->lock);
	return result;
}

static void halt(struct twheel_sched *sched)
{
	sched->refusal = -ESHUTDOWN;
	eventfd_write(sched->stop_fd, 1);
	while (sched->running && !sched_in_callback(sched))
		pthread_cond_wait(&sched->callback_done, &sched->lock);
}

/* Moves every pending task from the wheel into the order. */
static void recall_tasks(struct twheel_sched *sched)
{
	struct twheel_op ops[EVENTS_PER_READ];

	while (twheel_take_timers(sched->queue, ops, EVENTS_PER_READ) > 0)
		;
	if (sched->mode == TWHEEL_SCHED_DELAY_QUEUE)
		return;
	for (uint32_t i = 0; i < sched->slots.used; i++) {
		struct slot *slot = &sched->slots.at[i];

		if (slot->state != SLOT_ARMED)
			continue;
		slot->state = SLOT_READY;
		twheel_order_insert(&sched->order, &sched->slots, slot);
	}
}

int twheel_sched_stop(struct twheel_sched *sched,
		      void (*hand_back)(const struct twheel_task *task, void *context),
		      void *context)
{
	struct twheel_task task;
	int count = 0;

	pthread_mutex_lock(&sched->lock);
	halt(sched);
	recall_tasks(sched);
	for (; sched->pending; count++) {
		struct slot *slot = twheel_order_first(&sched->order, &sched->slots);

		twheel_slots_describe(&sched->slots, slot, &task);
		twheel_task_drop(sched, slot);
		if (!hand_back)
			continue;
		pthread_mutex_unlock(&sched->lock);
		hand_back(&task, context);
		pthread_mutex_lock(&sched->lock);
	}
	pthread_mutex_unlock(&sched->lock);
	return count;
}

void twheel_sched_free(struct twheel_sched *sched)
{
	if (!sched)
		return;
	pthread_mutex_lock(&sched->lock);
	halt(sched);
	pthread_mutex_unlock(&sched->lock);
	if (sched->has_worker)
		pthread_join(sched->worker, NULL);
	pthread_cond_destroy(&sched->callback_done);
	pthread_mutex_destroy(&sched->lock);
	close(sched->stop_fd);
	twheel_close(sched->queue);
	free(sched->slots.at);
	free(sched);
}
