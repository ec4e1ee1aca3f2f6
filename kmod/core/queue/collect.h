/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Copying events and timers out of a queue. An item leaves the queue only once it has been copied,
 * so the copy is made under the locks, with page faults off. A fault is taken between chunks, where
 * it holds up nobody else.
 */
#ifndef TWHEEL_COLLECT_H
#define TWHEEL_COLLECT_H

#include <linux/uaccess.h>
#include <linux/uio.h>

#include "request.h"

/* A listing copies operations, which need more stack than events. */
#define TWHEEL_LIST_CHUNK (TWHEEL_CHUNK / 2)

struct twheel_collection {
	struct twheel_request request;
	struct iov_iter *to;
	size_t item_size;
	int copied;
	int (*lock_mutex)(struct twheel_queue *queue); /* for a listing; NULL for a read */
	bool faulted;
	bool after_fault; /* the previous chunk faulted */
	bool finished;
	unsigned int put_back; /* in a read, the timers that turned out not to be due */
	u64 cursor; /* of a listing */
};

int twheel_collect(struct twheel_collection *c, void (*chunk)(struct twheel_collection *c));

/*
 * Returns how many items the next chunk may copy. @item_size is c->item_size, as a constant. After
 * a fault, only the item that was faulted in is copied: on arm64 a longer copy can stop short of
 * that item's end, and would do so for ever.
 */
static inline unsigned int twheel_collect_space(const struct twheel_collection *c, size_t item_size,
						size_t most)
{
	return min(iov_iter_count(c->to) / item_size, unlikely(c->after_fault) ? 1 : most);
}

/* Returns how many whole items it copied. */
static inline unsigned int twheel_collect_copy(struct twheel_collection *c, const void *items,
					       unsigned int count)
{
	size_t bytes;

	pagefault_disable();
	bytes = copy_to_iter(items, count * c->item_size, c->to);
	pagefault_enable();
	if (unlikely(bytes < count * c->item_size)) {
		iov_iter_revert(c->to, bytes % c->item_size);
		count = min_t(size_t, count, bytes / c->item_size);
		c->faulted = true;
	}
	c->copied += count;
	return count;
}

#endif
