// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/clock.h"
#include "core/timer.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"
