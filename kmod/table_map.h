/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A table's pages, in a process's address space. */
#ifndef TWHEEL_TABLE_MAP_H
#define TWHEEL_TABLE_MAP_H

#include "core/queue/queue.h"

int twheel_table_mmap(struct twheel_queue *queue, struct vm_area_struct *vma);

#endif
