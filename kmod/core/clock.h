/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The three clocks. The core keeps every time as the initial time namespace sees it. */
#ifndef TWHEEL_CLOCK_H
#define TWHEEL_CLOCK_H

#include <linux/ktime.h>
#include <linux/time_namespace.h>

enum twheel_clock {
	TWHEEL_REALTIME,
	TWHEEL_MONOTONIC,
	TWHEEL_BOOTTIME,
	TWHEEL_CLOCKS,
};

#define TWHEEL_ALL_CLOCKS (BIT(TWHEEL_CLOCKS) - 1)

static inline clockid_t twheel_clock_id(enum twheel_clock clock)
{
	static const u8 ids[] = { CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME };

	return ids[clock];
}

static inline s64 twheel_clock_now(enum twheel_clock clock)
{
	if (clock == TWHEEL_MONOTONIC)
		return ktime_get_ns();
	return clock == TWHEEL_REALTIME ? ktime_get_real_ns() : ktime_get_boottime_ns();
}

/* How far the current task's time namespace is ahead of the initial one. */
static inline s64 twheel_clock_offset(enum twheel_clock clock)
{
	struct timespec64 offset = {};

	if (clock == TWHEEL_MONOTONIC)
		timens_add_monotonic(&offset);
	else if (clock == TWHEEL_BOOTTIME)
		timens_add_boottime(&offset);
	return timespec64_to_ns(&offset);
}

#endif
