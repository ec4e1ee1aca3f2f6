// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "clock.h"
#include "pool.h"

#define CREATE_TRACE_POINTS
#include "trace.h"
