/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM twheel

#if !defined(TWHEEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TWHEEL_TRACE_H

#include <linux/tracepoint.h>

#include "core/clock.h"
#include "core/storage/timer.h"

/* clang-format off */
DECLARE_EVENT_CLASS(twheel_timer,
	TP_PROTO(const void *queue, const struct twheel_timer *timer),
	TP_ARGS(queue, timer),

	TP_STRUCT__entry(__field(const void *, queue)
			 __field(u64, key)
			 __field(s64, deadline)
			 __field(s64, interval)
			 __field(int, clock)),

	TP_fast_assign(__entry->queue = queue;
		       __entry->key = timer->key;
		       __entry->deadline = timer->deadline;
		       __entry->interval = twheel_timer_interval(timer);
		       __entry->clock = twheel_clock_id(timer->clock);),

	TP_printk("queue=%p key=%llu clock=%d deadline=%lld interval=%lld", __entry->queue,
		  __entry->key, __entry->clock, __entry->deadline, __entry->interval)
);

DEFINE_EVENT(twheel_timer, twheel_arm,
	     TP_PROTO(const void *queue, const struct twheel_timer *timer), TP_ARGS(queue, timer));
DEFINE_EVENT(twheel_timer, twheel_cancel,
	     TP_PROTO(const void *queue, const struct twheel_timer *timer), TP_ARGS(queue, timer));
DEFINE_EVENT(twheel_timer, twheel_expire,
	     TP_PROTO(const void *queue, const struct twheel_timer *timer), TP_ARGS(queue, timer));
DEFINE_EVENT(twheel_timer, twheel_cascade,
	     TP_PROTO(const void *queue, const struct twheel_timer *timer), TP_ARGS(queue, timer));
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
/* clang-format off */
#define TRACE_INCLUDE_PATH core/queue
/* clang-format on */
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
