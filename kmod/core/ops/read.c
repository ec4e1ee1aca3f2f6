// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading events. */
#include "ops.h"

/* A read returns early after putting back this many timers, which takes about 250 us. */
#define MAX_PUT_BACK 2048

static void read_chunk(struct twheel_collection *c)
{
	struct twheel_queue *queue = c->request.queue;

	/* Another reader may have been first, and the queue been emptied and set up anew. */
	c->finished = !twheel_queue_ready(queue);
	if (c->finished)
		return;
	if (queue->table)
		twheel_table_read(c);
	else
		twheel_keyed_read(c);
	c->finished = !twheel_queue_ready(queue);
	/* With O_ASYNC, no further signal would bring the reader back for the others. */
	if (unlikely(c->put_back >= MAX_PUT_BACK) && !c->finished && !queue->async) {
		/* After a short read, an edge-triggered caller waits for another edge. */
		queue->needs_notify = true;
		c->finished = true;
	}
}

/* Returns how many events it copied, which may be 0, or an error if it consumed none. */
int twheel_queue_read(struct twheel_queue *queue, struct iov_iter *to)
{
	struct twheel_collection c = {
		.request.queue = queue,
		.to = to,
		.item_size = sizeof(struct twheel_event),
	};

	return twheel_queue_ready(queue) ? twheel_collect(&c, read_chunk) : 0;
}
