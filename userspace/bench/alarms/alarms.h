/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_BENCH_ALARMS_H
#define TWHEEL_BENCH_ALARMS_H

#include <stddef.h>

#include "../../examples/check.h"

static inline int64_t now(void)
{
	return twheel_now(CLOCK_MONOTONIC);
}

int64_t sort_for_median(int64_t *times, size_t count);
void compare_rivals(void);
void run_crowd(void);

#endif
