/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Opening and closing queues in the kernel, and choosing their CPU and wheel set. */
#ifndef TWHEEL_PLACEMENT_H
#define TWHEEL_PLACEMENT_H

#include "core/queue/queue.h"

struct twheel_queue *twheel_placement_open(void);
void twheel_placement_close(struct twheel_queue *queue);
void twheel_placement_note_caller(struct twheel_queue *queue);

#endif
