/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The limit on what one user holds over all queues, counted in timers. */
#ifndef TWHEEL_QUOTA_H
#define TWHEEL_QUOTA_H

#include "timer.h"

/* What a page of anything else costs. */
#define TWHEEL_QUOTA_PER_PAGE (PAGE_SIZE / sizeof(struct twheel_timer))

/* Where a function takes one, NULL is a user who is exempt. */
struct twheel_user;

unsigned int twheel_quota_charge(struct twheel_user *user, unsigned int least, unsigned int most);
void twheel_quota_refund(struct twheel_user *user, unsigned long timers);

#endif
