// SPDX-License-Identifier: MIT
/* Mapping a queue's cells, and allocating them. */
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend.h"

#define CELL_IN_USE UINT32_MAX

/* No machine has smaller pages than this. */
#define CELLS_PER_PAGE (4096 / sizeof(int64_t))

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
	if (!store->links)
		store->links = calloc(info.cells, sizeof(*store->links));
	if (!store->links)
		return -ENOMEM;
	error = queue->ops->map(queue, info.cells * sizeof(*store->cells), &memory);
	if (error)
		return error;
	store->cells = memory;
	store->count = info.cells;
	return 0;
}

/*
 * Faults a cell's page in with a system call, because past the user's limit a store would raise
 * SIGBUS. The futex operation ORs 0 into the cell and wakes nobody. MADV_POPULATE_WRITE would be
 * simpler, but needs Linux 5.14.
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

static void start_using(struct twheel_cell_store *store, uint32_t index)
{
	store->links[index] = CELL_IN_USE;
	__atomic_store_n(&store->cells[index], 0, __ATOMIC_RELAXED);
}

/* Returns the index of a free cell that is safe to store to, or an error. */
static int take_free_cell(struct twheel_cell_store *store)
{
	uint32_t index;
	int error;

	if (store->free_list) {
		index = store->free_list - 1;
		store->free_list = store->links[index];
		return index;
	}
	while (store->unscanned < store->count && store->links[store->unscanned] == CELL_IN_USE)
		store->unscanned++;
	index = store->unscanned;
	if (index == store->count)
		return -ENOBUFS;
	error = index % CELLS_PER_PAGE ? 0 : populate(&store->cells[index]);
	return error ?: (int)index;
}

static int claim(struct twheel *queue, const struct twheel_op *ops, size_t count)
{
	struct twheel_cell_store *store = &queue->store;
	uint32_t end = 0;
	int error;

	for (const struct twheel_op *op = ops; op < ops + count; op++)
		if (op->flags & TWHEEL_F_CELL && op->cell >= end)
			end = op->cell + 1;
	error = end ? map_once(queue) : 0;
	for (uint32_t index = 0; !error && index < end; index += CELLS_PER_PAGE)
		error = populate(&store->cells[index]);
	if (error)
		return error;
	for (const struct twheel_op *op = ops; op < ops + count; op++)
		if (op->flags & TWHEEL_F_CELL && store->links[op->cell] != CELL_IN_USE)
			start_using(store, op->cell);
	/* The free list may hold claimed cells, so forget it and scan for free ones again. */
	store->free_list = 0;
	store->unscanned = 0;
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
	struct twheel_cell_store *store = &queue->store;
	int index;

	if (queue_is_inherited(queue))
		return -ECHILD;
	pthread_mutex_lock(&store->lock);
	index = map_once(queue) ?: take_free_cell(store);
	if (index >= 0) {
		start_using(store, index);
		*cell = (struct twheel_cell){ &store->cells[index], index };
	}
	pthread_mutex_unlock(&store->lock);
	return index < 0 ? index : 0;
}

int twheel_cell_free(struct twheel *queue, const struct twheel_cell *cell)
{
	struct twheel_cell_store *store = &queue->store;
	int error = -EINVAL;

	if (queue_is_inherited(queue))
		return -ECHILD;
	pthread_mutex_lock(&store->lock);
	if (cell->index < store->count && store->links[cell->index] == CELL_IN_USE &&
	    cell->deadline_ns == &store->cells[cell->index]) {
		store->links[cell->index] = store->free_list;
		store->free_list = cell->index + 1;
		error = 0;
	}
	pthread_mutex_unlock(&store->lock);
	return error;
}

int twheel_cell_at(struct twheel *queue, uint32_t index, struct twheel_cell *cell)
{
	struct twheel_cell_store *store = &queue->store;
	int error;

	if (queue_is_inherited(queue))
		return -ECHILD;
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
	twheel_op_make_absolute(queue, &arm);
	arm.flags |= TWHEEL_F_CELL;
	arm.cell = cell->index;
	stored = arm.time_ns;
	before = __atomic_exchange_n(cell->deadline_ns, stored, __ATOMIC_RELAXED);
	state = twheel_apply(queue, &arm);
	/* After a failure, put the old value back, unless the cell was touched meanwhile. */
	if (state < 0)
		__atomic_compare_exchange_n(cell->deadline_ns, &stored, before, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return state;
}
