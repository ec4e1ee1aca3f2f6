/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For suites whose fixture is a queue on the module's real bases. */
#ifndef TWHEEL_KUNIT_SUPPORT_H
#define TWHEEL_KUNIT_SUPPORT_H

#include <kunit/test.h>
#include <linux/uio.h>

#include "core/ops/ops.h"
#include "placement.h"

#define HOUR (3600 * (s64)NSEC_PER_SEC)

static inline int open_queue(struct kunit *test)
{
	test->priv = twheel_placement_open();
	return test->priv ? 0 : -ENOMEM;
}

static inline void close_queue(struct kunit *test)
{
	if (test->priv)
		twheel_placement_close(test->priv);
}

static inline int apply(struct twheel_queue *queue, struct twheel_op op)
{
	struct twheel_request request = { .queue = queue };
	s32 result;

	twheel_keyed_submit(&request, &op, &result, 1);
	return result;
}

#define ARM(queue, ...) apply(queue, (struct twheel_op){ .opcode = TWHEEL_OP_ARM, __VA_ARGS__ })

static inline int cancel(struct twheel_queue *queue, u64 key)
{
	return apply(queue, (struct twheel_op){ .opcode = TWHEEL_OP_CANCEL, .key = key });
}

static inline int state_of(struct twheel_queue *queue, u64 key)
{
	struct twheel_op op = { .key = key };

	return twheel_queue_get(queue, &op);
}

static inline int collect(int (*from)(struct twheel_queue *, struct iov_iter *),
			  struct twheel_queue *queue, void *items, size_t size)
{
	struct kvec buffer = { items, size };
	struct iov_iter to;

	iov_iter_kvec(&to, ITER_DEST, &buffer, 1, size);
	return from(queue, &to);
}

/* Runs the monotonic wheel as if it were @time. The next real reading rewinds it. */
static inline void pretend(struct twheel_queue *queue, s64 time)
{
	spin_lock_bh(&queue->base->lock);
	while (twheel_wheelset_run(queue->wheelset, TWHEEL_MONOTONIC, time, 1))
		;
	spin_unlock_bh(&queue->base->lock);
}

#endif
