// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/clock.h"
#include "core/pool.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"
