// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"

/* ops[first..end) wait to be flushed. */
struct twheel_batch {
	struct twheel *queue;
	struct twheel_op *ops;
	size_t first;
	size_t end;
	size_t capacity;
};

int twheel_batch_new(struct twheel_batch **batch, struct twheel *queue)
{
	*batch = calloc(1, sizeof(**batch));
	if (!*batch)
		return -ENOMEM;
	(*batch)->queue = queue;
	return 0;
}

void twheel_batch_free(struct twheel_batch *batch)
{
	if (batch)
		free(batch->ops);
	free(batch);
}

size_t twheel_batch_count(const struct twheel_batch *batch)
{
	return batch->end - batch->first;
}

static int make_space(struct twheel_batch *batch)
{
	size_t count = twheel_batch_count(batch);

	if (count >= batch->capacity / 2) {
		size_t capacity = batch->capacity ? 2 * batch->capacity : 256;
		struct twheel_op *ops = reallocarray(batch->ops, capacity, sizeof(*ops));

		if (!ops)
			return -ENOMEM;
		batch->ops = ops;
		batch->capacity = capacity;
	}
	if (batch->first)
		memmove(batch->ops, batch->ops + batch->first, count * sizeof(*batch->ops));
	batch->first = 0;
	batch->end = count;
	return 0;
}

int twheel_batch_add(struct twheel_batch *batch, const struct twheel_op *op)
{
	if (batch->end == batch->capacity && make_space(batch))
		return -ENOMEM;
	batch->ops[batch->end] = *op;
	twheel_op_make_absolute(batch->queue, &batch->ops[batch->end++]);
	return 0;
}

int twheel_batch_flush(struct twheel_batch *batch)
{
	/* After a short count, the next call retries the failed operation and returns its error. */
	while (batch->first < batch->end) {
		size_t count = twheel_batch_count(batch);
		int applied = twheel_apply_many(batch->queue, batch->ops + batch->first,
						count < TWHEEL_MAX_BATCH ? count : TWHEEL_MAX_BATCH,
						NULL);

		if (applied < 0)
			return applied;
		batch->first += applied;
	}
	batch->first = 0;
	batch->end = 0;
	return 0;
}

int twheel_batch_pop(struct twheel_batch *batch, struct twheel_op *op)
{
	if (batch->first == batch->end)
		return 0;
	if (op)
		*op = batch->ops[batch->first];
	batch->first++;
	return 1;
}
