/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_CELL_H
#define TWHEEL_CELL_H

#include <twheel.h>

/*
 * Counts the cells of @ops as handed out: all of them, or after an error none. The queue must have
 * accepted the operations, which vouches for their indices.
 */
int twheel_cells_claim(struct twheel *queue, const struct twheel_op *ops, size_t count);

#endif
