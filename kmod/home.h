/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Queues as the kernel hosts them. */
#ifndef TWHEEL_HOME_H
#define TWHEEL_HOME_H

#include <linux/poll.h>

#include "core/queue.h"

struct twheel_queue *twheel_home_open(void);
void twheel_home_close(struct twheel_queue *queue);
void twheel_home_note_call(struct twheel_queue *queue);
void twheel_home_poll_wait(struct twheel_queue *queue, struct file *file, poll_table *wait);

#endif
