// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collect.h"

#include <linux/sched/signal.h>

/* Faults the next item in by writing it. Mapped memory can still refuse a write, as with MTE. */
static bool fault_in(struct twheel_collection *c)
{
	size_t bytes = iov_iter_zero(c->item_size, c->to);

	iov_iter_revert(c->to, bytes);
	return bytes == c->item_size;
}

/* An event wakes only one reader, so a reader that leaves events behind must wake the next. */
static void wake_next_reader(struct twheel_queue *queue)
{
	/* Pairs with the barrier in prepare_to_wait(). */
	if (twheel_queue_ready(queue) && wq_has_sleeper(&queue->readers))
		wake_up_interruptible(&queue->readers);
}

/* Calls @chunk, under the locks, until it has finished or the buffer is full. */
int twheel_collect(struct twheel_collection *c, void (*chunk)(struct twheel_collection *c))
{
	struct twheel_queue *queue = c->request.queue;
	int error = 0;

	while (!error && iov_iter_count(c->to) >= c->item_size) {
		if (c->lock_mutex && c->lock_mutex(queue)) {
			error = -EINTR;
			break;
		}
		twheel_request_lock(&c->request);
		chunk(c);
		twheel_request_unlock(&c->request);
		if (c->lock_mutex)
			mutex_unlock(&queue->mutex);

		c->after_fault = c->faulted;
		if (unlikely(c->faulted)) {
			c->faulted = false;
			wake_next_reader(queue);
			if (!fault_in(c))
				error = -EFAULT;
		} else if (c->finished || iov_iter_count(c->to) < c->item_size) {
			break;
		}
		if (fatal_signal_pending(current))
			error = -EINTR;
		cond_resched();
	}
	wake_next_reader(queue);
	return c->copied ?: error;
}
