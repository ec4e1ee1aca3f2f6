// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/clock.h"
#include "core/storage/timer.h"

#define CREATE_TRACE_POINTS
#include "core/queue/trace.h"
