/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The operations on a queue of either kind. This is the top of the core, which its hosts call. */
#ifndef TWHEEL_OPS_H
#define TWHEEL_OPS_H

#include "core/keyed/keyed.h"
#include "core/table/table.h"

/* control.c */
void twheel_queue_init(struct twheel_queue *queue, struct twheel_wheelset *wheelset,
		       struct twheel_user *user);
void twheel_queue_destroy(struct twheel_queue *queue);
int twheel_queue_configure(struct twheel_queue *queue, const struct twheel_config *config);
int twheel_queue_info(struct twheel_queue *queue, struct twheel_info *info);
int twheel_table_setup(struct twheel_queue *queue, struct twheel_table_layout *layout,
		       void *mapping);

/* expire.c */
bool twheel_wheelset_run(struct twheel_wheelset *wheelset, enum twheel_clock clock, s64 now,
			 int budget);
bool twheel_wheelset_clear_if_empty(struct twheel_wheelset *wheelset, enum twheel_clock clock);

/* read.c */
int twheel_queue_read(struct twheel_queue *queue, struct iov_iter *to);

/* list.c */
int twheel_queue_list(struct twheel_queue *queue, struct iov_iter *to, u64 *cursor);
int twheel_queue_take(struct twheel_queue *queue, struct iov_iter *to);
int twheel_queue_get(struct twheel_queue *queue, struct twheel_op *op);

/* due.c */
s64 twheel_queue_due_in(struct twheel_queue *queue);

#endif
