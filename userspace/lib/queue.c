// SPDX-License-Identifier: MIT
/* The public calls on a queue: choosing a back end, and passing commands to it. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "manual.h"
#include "saturate.h"

/* Keeps a buffer's size in bytes within what read() takes. */
#define MAX_ITEMS (1U << 24)

static unsigned int capped(size_t count)
{
	return count < MAX_ITEMS ? count : MAX_ITEMS;
}

const char *twheel_version(void)
{
	return TWHEEL_VERSION;
}

int64_t twheel_queue_now(const struct twheel *queue, int clock)
{
	return is_clock(clock) ? clock_read(queue->manual, clock) : -EINVAL;
}

void twheel_op_make_absolute(const struct twheel *queue, struct twheel_op *op)
{
	if (op->opcode != TWHEEL_OP_ARM || op->flags & TWHEEL_F_ABS)
		return;
	if (op->clock == CLOCK_REALTIME)
		op->clock = CLOCK_MONOTONIC;
	op->time_ns = saturating_add(twheel_queue_now(queue, op->clock), op->time_ns);
	op->flags |= TWHEEL_F_ABS;
}

int twheel_choose_backend(enum twheel_backend *backend)
{
	const char *wanted = secure_getenv("TWHEEL_BACKEND");

	if ((unsigned int)*backend > TWHEEL_BACKEND_BEST)
		return -EINVAL;
	if (*backend != TWHEEL_BACKEND_BEST || !wanted || !*wanted)
		return 0;
	if (!strcmp(wanted, "kernel"))
		*backend = TWHEEL_BACKEND_KERNEL;
	else if (!strcmp(wanted, "process"))
		*backend = TWHEEL_BACKEND_PROCESS;
	else
		return -ENOPROTOOPT;
	return 0;
}

static int open_backend(struct twheel **queue, enum twheel_backend backend, bool inherit)
{
	int error, fallback_error;

	if (backend == TWHEEL_BACKEND_PROCESS)
		return inherit ? -EOPNOTSUPP : twheel_process_open(queue, NULL);
	fallback_error = twheel_kernel_open(queue, inherit);
	if (backend == TWHEEL_BACKEND_KERNEL || inherit ||
	    (fallback_error != -ENODEV && fallback_error != -EACCES && fallback_error != -ENOTTY))
		return fallback_error;
	error = twheel_process_open(queue, NULL);
	if (!error)
		(*queue)->fallback_error = fallback_error;
	return error;
}

int twheel_open(struct twheel **queue, enum twheel_backend backend, unsigned int flags)
{
	bool inherit = flags & TWHEEL_OPEN_INHERIT;
	/*
	 * Sharing depends on the back end that was asked for, and not on the one that is chosen, so
	 * that loading the module does not change what a program does.
	 */
	bool shared = inherit || backend == TWHEEL_BACKEND_KERNEL;
	int error;

	*queue = NULL;
	if (flags & ~TWHEEL_OPEN_INHERIT)
		return -EINVAL;
	error = twheel_choose_backend(&backend) ?: open_backend(queue, backend, inherit);
	if (!error)
		(*queue)->shared = shared;
	return error;
}

int twheel_manual_open(struct twheel **queue, struct twheel_manual *manual)
{
	*queue = NULL;
	return manual ? twheel_process_open(queue, manual) : -EINVAL;
}

void twheel_close(struct twheel *queue)
{
	if (!queue)
		return;
	free(queue->store.links);
	pthread_mutex_destroy(&queue->store.lock);
	queue->ops->close(queue);
}

int twheel_fd(const struct twheel *queue)
{
	return queue->fd;
}

enum twheel_backend twheel_get_backend(const struct twheel *queue)
{
	return queue->backend;
}

int twheel_fallback_error(const struct twheel *queue)
{
	return queue->fallback_error;
}

int twheel_configure(struct twheel *queue, const struct twheel_config *config)
{
	return queue_command(queue, TWHEEL_IOC_CONFIGURE, (void *)config);
}

int twheel_get_info(const struct twheel *queue, struct twheel_info *info)
{
	return queue_command(queue, TWHEEL_IOC_INFO, info);
}

int64_t twheel_due_in(const struct twheel *queue)
{
	int64_t delay_ns = 0;
	int error = queue_command(queue, TWHEEL_IOC_DUE_IN, &delay_ns);

	return error ?: delay_ns;
}

int twheel_set_eventfd(struct twheel *queue, int eventfd)
{
	return queue_command(queue, TWHEEL_IOC_SET_EVENTFD, &eventfd);
}

int twheel_apply(struct twheel *queue, const struct twheel_op *op)
{
	int32_t state = 0;
	int applied = twheel_apply_many(queue, op, 1, &state);

	return applied < 0 ? applied : state;
}

int twheel_arm(struct twheel *queue, uint64_t key, uint64_t data, int64_t delay_ns)
{
	struct twheel_op op = twheel_op_arm(key, data, delay_ns);

	return twheel_apply(queue, &op);
}

int twheel_cancel(struct twheel *queue, uint64_t key)
{
	struct twheel_op op = twheel_op_cancel(key);

	return twheel_apply(queue, &op);
}

int twheel_apply_many(struct twheel *queue, const struct twheel_op *ops, size_t count,
		      int32_t *results)
{
	struct twheel_submit submit = { (uintptr_t)ops, (uintptr_t)results, count, 0 };

	return count > TWHEEL_MAX_BATCH ? -E2BIG : queue_command(queue, TWHEEL_IOC_SUBMIT, &submit);
}

int twheel_wait_readable(int fd, int64_t timeout_ns)
{
	int64_t seconds = timeout_ns / TWHEEL_SEC;
	struct timespec timeout = { seconds, timeout_ns % TWHEEL_SEC };
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return ppoll(&wanted, 1, seconds > INT_MAX ? NULL : &timeout, NULL) < 0 ? -errno : 0;
}

int twheel_read(struct twheel *queue, struct twheel_event *events, size_t count, int64_t timeout_ns)
{
	int64_t deadline = 0;

	if (!count)
		return -EINVAL;
	if (queue_is_inherited(queue))
		return -ECHILD;
	for (;;) {
		int result = queue->ops->read(queue, events, capped(count),
					      timeout_ns == TWHEEL_NEVER);
		int64_t left;

		if (result || timeout_ns <= 0)
			return result;
		if (!deadline)
			deadline = saturating_add(twheel_now(CLOCK_MONOTONIC), timeout_ns);
		left = deadline - twheel_now(CLOCK_MONOTONIC);
		if (left <= 0)
			return 0;
		result = queue->backend == TWHEEL_BACKEND_KERNEL ?
				 twheel_kernel_wait(queue, deadline) :
				 twheel_wait_readable(queue->fd, left);
		if (result)
			return result;
	}
}

int twheel_get(struct twheel *queue, uint64_t key, struct twheel_op *op)
{
	struct twheel_op found = { .key = key };
	int state = queue_command(queue, TWHEEL_IOC_GET, &found);

	if (op && state > TWHEEL_ABSENT)
		*op = found;
	return state;
}

int twheel_list_timers(struct twheel *queue, uint64_t *cursor, struct twheel_op *ops, size_t count)
{
	struct twheel_list list = { .ops = (uintptr_t)ops, .count = capped(count) };
	int listed;

	if (!cursor)
		return -EINVAL;
	list.cursor = *cursor;
	listed = queue_command(queue, TWHEEL_IOC_LIST, &list);
	*cursor = list.cursor;
	return listed;
}

int twheel_take_timers(struct twheel *queue, struct twheel_op *ops, size_t count)
{
	struct twheel_list list = { (uintptr_t)ops, 0, capped(count), TWHEEL_LIST_TAKE };

	return queue_command(queue, TWHEEL_IOC_LIST, &list);
}
