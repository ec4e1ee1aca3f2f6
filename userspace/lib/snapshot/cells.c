// SPDX-License-Identifier: MIT
/* Keeps the cells of restored timers from being handed out to anyone else. */
#include <errno.h>
#include <stdlib.h>

#include "../backend.h"
#include "snapshot.h"

enum cell_mark {
	CELL_WANTED = 1,
	CELL_HELD = 2,
};

static void release(struct twheel *queue, const uint8_t *marks, uint32_t count, bool wanted_too)
{
	while (count--) {
		struct twheel_cell cell = { queue->store.cells + count, count };

		if (marks[count] & CELL_HELD && (wanted_too || !(marks[count] & CELL_WANTED)))
			twheel_cell_free(queue, &cell);
	}
}

/* Cells come in no order that we can choose, so take all up to the last and return the rest. */
int twheel_snapshot_claim_cells(const struct snapshot *snapshot, struct twheel *queue)
{
	uint32_t wanted_end = 0, held_end = 0;
	uint8_t *marks = NULL;
	int error = 0;

	for (const struct twheel_op *op = snapshot->ops; op < snapshot->ops + snapshot->count;
	     op++) {
		if (!(op->flags & TWHEEL_F_CELL))
			continue;
		if (!marks)
			marks = calloc(TWHEEL_MAX_CELLS, sizeof(*marks));
		if (!marks)
			return -ENOMEM;
		marks[op->cell] = CELL_WANTED;
		if (op->cell >= wanted_end)
			wanted_end = op->cell + 1;
	}
	if (!marks)
		return 0;
	while (queue->store.nr_returned || queue->store.fresh < wanted_end) {
		struct twheel_cell cell;

		error = twheel_cell_alloc(queue, &cell);
		if (error)
			break;
		marks[cell.index] |= CELL_HELD;
		if (cell.index >= held_end)
			held_end = cell.index + 1;
	}
	release(queue, marks, held_end, error);
	free(marks);
	return error;
}
