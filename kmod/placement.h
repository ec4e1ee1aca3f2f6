/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Queues as the kernel hosts them. */
#ifndef TWHEEL_PLACEMENT_H
#define TWHEEL_PLACEMENT_H

#include "core/queue/queue.h"

struct twheel_queue *twheel_placement_open(void);
void twheel_placement_close(struct twheel_queue *queue);
void twheel_placement_note_caller(struct twheel_queue *queue);

#endif
