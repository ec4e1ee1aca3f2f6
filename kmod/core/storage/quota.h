/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The limit on what one user holds over all queues, counted in timers. */
#ifndef TWHEEL_QUOTA_H
#define TWHEEL_QUOTA_H

#include "timer.h"

/* The charge for a page that holds no keyed timers. */
#define TWHEEL_QUOTA_PER_PAGE (PAGE_SIZE / sizeof(struct twheel_timer))

/* A NULL user is exempt from the limit. */
struct twheel_user;

unsigned int twheel_quota_charge(struct twheel_user *user, unsigned int least, unsigned int most);
void twheel_quota_refund(struct twheel_user *user, unsigned long timers);

#endif
