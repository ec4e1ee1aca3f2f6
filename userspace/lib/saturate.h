/* SPDX-License-Identifier: MIT */
/* Arithmetic on times that saturates instead of overflowing. TWHEEL_NEVER stays TWHEEL_NEVER. */
#ifndef TWHEEL_SATURATE_H
#define TWHEEL_SATURATE_H

#include <stdint.h>

static inline int64_t saturating_add(int64_t a, int64_t b)
{
	int64_t sum;

	if (a == INT64_MAX || b == INT64_MAX)
		return INT64_MAX;
	if (__builtin_add_overflow(a, b, &sum))
		return b < 0 ? INT64_MIN : INT64_MAX;
	return sum;
}

static inline int64_t saturating_sub(int64_t a, int64_t b)
{
	int64_t difference;

	if (a == INT64_MAX)
		return INT64_MAX;
	if (__builtin_sub_overflow(a, b, &difference))
		return b > 0 ? INT64_MIN : INT64_MAX;
	return difference;
}

#endif
