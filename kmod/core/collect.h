/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Getting events and timers out of a queue. An item leaves the queue only once it has been
 * copied, so the copy is made under the locks, with page faults off; a fault is taken between
 * chunks, where it holds up nobody else.
 */
#ifndef TWHEEL_COLLECT_H
#define TWHEEL_COLLECT_H

#include <linux/uio.h>

#include "call.h"

struct twheel_collection {
	struct twheel_call call;
	struct iov_iter *to;
	size_t item_size;
	int copied;
	bool listing; /* so it takes the mutex too */
	bool faulted;
	bool finished;
	unsigned int put_back; /* reading: timers that turned out not to be due */
	u64 cursor; /* listing */
};

int twheel_collect(struct twheel_collection *c, void (*chunk)(struct twheel_collection *c));
unsigned int twheel_collect_copy(struct twheel_collection *c, const void *items,
				 unsigned int count);

/* @item_size is c->item_size, as a constant. */
static inline unsigned int twheel_collect_room(const struct twheel_collection *c, size_t item_size,
					       size_t most)
{
	return min(iov_iter_count(c->to) / item_size, most);
}

#endif
