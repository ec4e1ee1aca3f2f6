/* SPDX-License-Identifier: MIT */
/* What a scheduler needs from a local wheel beyond the public calls. */
#ifndef TWHEEL_LOCAL_H
#define TWHEEL_LOCAL_H

#include <stdbool.h>
#include <twheel.h>

/*
 * As twheel_local_arm(), but ties come out by @sequence, which is below 2^63, and not in the order
 * of arming. Use only one of the two calls on a wheel.
 */
void twheel_local_arm_numbered(struct twheel_local *wheel, struct twheel_timeout *timeout,
			       int64_t deadline_ns, uint64_t sequence);

uint64_t twheel_local_sequence(const struct twheel_timeout *timeout);

/*
 * Like twheel_local_arm_numbered(), but no pop or peek finds the timeout until the deferral ends.
 * Meanwhile it counts as armed, and can be cancelled or armed again. Both calls take constant time.
 */
void twheel_local_defer(struct twheel_local *wheel, struct twheel_timeout *timeout,
			int64_t deadline_ns, uint64_t sequence);
void twheel_local_end_deferral(struct twheel_local *wheel);

/* Does twheel_local_prepare() and, if that leaves no work, sets *@first as a peek would. */
bool twheel_local_find_first(struct twheel_local *wheel, int64_t until_ns, int budget,
			     struct twheel_timeout **first);

#endif
