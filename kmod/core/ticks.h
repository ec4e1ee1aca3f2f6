/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Time arithmetic. Everything saturates, and TWHEEL_NEVER stays TWHEEL_NEVER. */
#ifndef TWHEEL_TICKS_H
#define TWHEEL_TICKS_H

#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/overflow.h>
#include <linux/twheel.h>

static inline s64 twheel_time_add(s64 time, s64 delta)
{
	s64 sum;

	if (unlikely(check_add_overflow(time, delta, &sum)))
		return delta < 0 ? S64_MIN : TWHEEL_NEVER;
	return sum;
}

/* Moves a deadline between time namespaces. */
static inline s64 twheel_time_shift(s64 deadline, s64 offset)
{
	return unlikely(deadline == TWHEEL_NEVER) ? deadline : twheel_time_add(deadline, offset);
}

/* Divides @time, which is not negative, by @unit, and rounds up. */
static inline u64 twheel_time_ceil(s64 time, u64 unit)
{
	return div64_u64((u64)time + unit - 1, unit);
}

static inline s64 twheel_tick_time(u64 tick, u64 tick_ns)
{
	u64 time;

	if (check_mul_overflow(tick, tick_ns, &time) || time > TWHEEL_NEVER)
		return TWHEEL_NEVER;
	return time;
}

/* How many of the times @deadline + n * @interval, for n > 0, have passed by @now. */
static inline u64 twheel_periods_passed(s64 deadline, s64 interval, s64 now)
{
	return now > deadline ? div64_u64((u64)now - deadline, interval) : 0;
}

/* The first of the times @deadline + n * @interval, for n > 0, that is after @now. */
static inline s64 twheel_period_next(s64 deadline, s64 interval, s64 now)
{
	u64 last = deadline + twheel_periods_passed(deadline, interval, now) * interval;

	return twheel_time_add(last, interval);
}

#endif
