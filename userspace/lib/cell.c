// SPDX-License-Identifier: MIT
/* Mapping a queue's cells, and handing them out. */
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend.h"
#include "cell.h"

static int map_once(struct twheel *queue)
{
	struct twheel_cell_store *store = &queue->store;
	struct twheel_info info;
	void *memory;
	int error;

	if (store->cells)
		return 0;
	error = twheel_get_info(queue, &info);
	if (error)
		return error;
	if (!info.cells)
		return -ENOBUFS;
	error = queue->ops->map(queue, info.cells * sizeof(*store->cells), &memory);
	if (error)
		return error;
	store->cells = memory;
	store->count = info.cells;
	return 0;
}

/*
 * Faults a cell's page in by system call, because past the user's limit a store is SIGBUS. The
 * kernel ORs 0 into the cell and wakes nobody. MADV_POPULATE_WRITE would need Linux 5.14.
 */
static int populate(int64_t *cell)
{
	if (syscall(SYS_futex, cell, FUTEX_WAKE_OP_PRIVATE, 0, 0L, cell,
		    FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0)
		return 0;
	if (errno == EFAULT)
		return -EDQUOT;
	return errno == ENOMEM ? -ENOMEM : 0;
}

/* Adds the next cell that was never handed out to those that are free. */
static int add_fresh(struct twheel_cell_store *store)
{
	int64_t *next = &store->cells[store->fresh];
	int error;

	if (!store->returned)
		store->returned = calloc(store->count, sizeof(*store->returned));
	if (!store->in_use)
		store->in_use = calloc(store->count, sizeof(*store->in_use));
	if (!store->returned || !store->in_use)
		return -ENOMEM;
	if (store->fresh == store->count)
		return -ENOBUFS;
	error = (uintptr_t)next % 4096 ? 0 : populate(next);
	if (!error)
		store->returned[store->nr_returned++] = store->fresh++;
	return error;
}

static void start_using(struct twheel_cell_store *store, uint32_t index)
{
	store->in_use[index] = true;
	__atomic_store_n(&store->cells[index], 0, __ATOMIC_RELAXED);
}

static int hand_out(struct twheel_cell_store *store, struct twheel_cell *cell)
{
	int error = store->nr_returned ? 0 : add_fresh(store);
	uint32_t index;

	if (error)
		return error;
	index = store->returned[--store->nr_returned];
	start_using(store, index);
	*cell = (struct twheel_cell){ &store->cells[index], index };
	return 0;
}

static int claim(struct twheel *queue, const struct twheel_op *ops, size_t count)
{
	struct twheel_cell_store *store = &queue->store;
	uint32_t end = 0, kept = 0;
	int error;

	for (const struct twheel_op *op = ops; op < ops + count; op++)
		if (op->flags & TWHEEL_F_CELL && op->cell >= end)
			end = op->cell + 1;
	if (!end)
		return 0;
	error = map_once(queue);
	while (!error && store->fresh < end)
		error = add_fresh(store);
	if (error)
		return error;
	for (const struct twheel_op *op = ops; op < ops + count; op++)
		if (op->flags & TWHEEL_F_CELL && !store->in_use[op->cell])
			start_using(store, op->cell);
	for (uint32_t i = 0; i < store->nr_returned; i++)
		if (!store->in_use[store->returned[i]])
			store->returned[kept++] = store->returned[i];
	store->nr_returned = kept;
	return 0;
}

int twheel_cells_claim(struct twheel *queue, const struct twheel_op *ops, size_t count)
{
	int error;

	pthread_mutex_lock(&queue->store.lock);
	error = claim(queue, ops, count);
	pthread_mutex_unlock(&queue->store.lock);
	return error;
}

int twheel_cell_alloc(struct twheel *queue, struct twheel_cell *cell)
{
	int error;

	pthread_mutex_lock(&queue->store.lock);
	error = map_once(queue) ?: hand_out(&queue->store, cell);
	pthread_mutex_unlock(&queue->store.lock);
	return error;
}

int twheel_cell_free(struct twheel *queue, const struct twheel_cell *cell)
{
	struct twheel_cell_store *store = &queue->store;
	int error = -EINVAL;

	pthread_mutex_lock(&store->lock);
	if (cell->index < store->fresh && store->in_use[cell->index] &&
	    cell->deadline_ns == &store->cells[cell->index]) {
		store->in_use[cell->index] = false;
		store->returned[store->nr_returned++] = cell->index;
		error = 0;
	}
	pthread_mutex_unlock(&store->lock);
	return error;
}

int twheel_cell_at(struct twheel *queue, uint32_t index, struct twheel_cell *cell)
{
	struct twheel_cell_store *store = &queue->store;
	int error;

	pthread_mutex_lock(&store->lock);
	error = map_once(queue);
	pthread_mutex_unlock(&store->lock);
	if (!error)
		error = index < store->count ? populate(&store->cells[index]) : -EINVAL;
	if (!error)
		*cell = (struct twheel_cell){ &store->cells[index], index };
	return error;
}

int twheel_cell_reset(struct twheel *queue, const struct twheel_cell *cell,
		      const struct twheel_op *op)
{
	struct twheel_op arm = *op;
	int64_t before, stored;
	int state;

	if (op->opcode != TWHEEL_OP_ARM || op->interval_ns ||
	    op->flags & (TWHEEL_F_IF_ABSENT | TWHEEL_F_IF_PRESENT))
		return -EINVAL;
	twheel_op_pin(queue, &arm);
	arm.flags |= TWHEEL_F_CELL;
	arm.cell = cell->index;
	stored = arm.time_ns;
	before = __atomic_exchange_n(cell->deadline_ns, stored, __ATOMIC_RELAXED);
	state = twheel_apply(queue, &arm);
	/* A failure changes nothing, unless the cell was touched meanwhile. */
	if (state < 0)
		__atomic_compare_exchange_n(cell->deadline_ns, &stored, before, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return state;
}
