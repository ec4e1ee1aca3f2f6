/* SPDX-License-Identifier: MIT */
/* For a part of the library that decides for itself the order of timeouts with equal deadlines. */
#ifndef TWHEEL_LOCAL_H
#define TWHEEL_LOCAL_H

#include <twheel.h>

/*
 * As twheel_local_arm(), but ties come out by @sequence, which is below 2^63, and not in the order
 * of arming. Use only one of the two calls on a wheel.
 */
void twheel_local_arm_numbered(struct twheel_local *wheel, struct twheel_timeout *timeout,
			       int64_t deadline_ns, uint64_t sequence);

uint64_t twheel_local_sequence(const struct twheel_timeout *timeout);

#endif
