/* SPDX-License-Identifier: ((GPL-2.0-only WITH Linux-syscall-note) OR MIT) */
/*
 * /dev/twheel: millions of timers on one file descriptor. See twheel(4).
 *
 * Every structure has one layout for 32-bit and 64-bit callers. Unused and
 * reserved fields must be zero.
 */
#ifndef _UAPI_LINUX_TWHEEL_H
#define _UAPI_LINUX_TWHEEL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The states of a key. */
#define TWHEEL_ABSENT 0
#define TWHEEL_PENDING 1
#define TWHEEL_EXPIRED 2 /* its event waits to be read */

/* A delay or deadline that never comes. */
#define TWHEEL_NEVER 0x7fffffffffffffffLL

#define TWHEEL_MAX_BATCH (1U << 20)
#define TWHEEL_MAX_CELLS (1U << 24)
#define TWHEEL_MAX_RESOLUTION_NS 3600000000000ULL

#define TWHEEL_OP_ARM 1
#define TWHEEL_OP_CANCEL 2

#define TWHEEL_F_ABS (1U << 0) /* time_ns is a deadline, not a delay */
#define TWHEEL_F_IF_ABSENT (1U << 1) /* leave an existing timer alone */
#define TWHEEL_F_IF_PRESENT (1U << 2) /* create no timer */
#define TWHEEL_F_CELL (1U << 3) /* cells[cell] can postpone the timer */

/**
 * struct twheel_op - one operation on one key
 * @key: the timer's name, private to the queue; any value
 * @data: returned in the event
 * @time_ns: a delay, or with %TWHEEL_F_ABS a deadline
 * @interval_ns: the period, or 0 for a one-shot timer
 * @opcode: %TWHEEL_OP_ARM, or %TWHEEL_OP_CANCEL, which takes only @key
 * @clock: %CLOCK_REALTIME, %CLOCK_MONOTONIC or %CLOCK_BOOTTIME. A delay on
 *	%CLOCK_REALTIME becomes one on %CLOCK_MONOTONIC, so 0 suits any delay.
 * @flags: TWHEEL_F_*
 * @cell: with %TWHEEL_F_CELL, an index into the queue's cells
 */
struct twheel_op {
	__u64 key;
	__u64 data;
	__s64 time_ns;
	__s64 interval_ns;
	__u8 opcode;
	__u8 clock;
	__u16 flags;
	__u32 cell;
};

/**
 * struct twheel_event - what read() returns for an expired timer
 * @key: as armed
 * @data: as armed
 * @deadline_ns: absolute and unrounded; for a periodic timer, the oldest unread
 * @overruns: further periods that have passed; saturates
 * @clock: the clock of @deadline_ns
 * @reserved: zero
 */
struct twheel_event {
	__u64 key;
	__u64 data;
	__s64 deadline_ns;
	__u32 overruns;
	__u8 clock;
	__u8 reserved[3];
};

/**
 * struct twheel_submit - the argument of %TWHEEL_IOC_SUBMIT
 * @ops: address of @count &struct twheel_op
 * @results: 0, or address of @count __s32: each key's state before its operation
 * @count: at most %TWHEEL_MAX_BATCH
 * @flags: zero
 */
struct twheel_submit {
	__aligned_u64 ops;
	__aligned_u64 results;
	__u32 count;
	__u32 flags;
};

#define TWHEEL_LIST_TAKE (1U << 0) /* remove the timers that are written */

/**
 * struct twheel_list - the argument of %TWHEEL_IOC_LIST
 * @ops: address of room for @count &struct twheel_op
 * @cursor: 0 to start; each call advances it
 * @count: the most timers to write
 * @flags: TWHEEL_LIST_*
 */
struct twheel_list {
	__aligned_u64 ops;
	__aligned_u64 cursor;
	__u32 count;
	__u32 flags;
};

/**
 * struct twheel_config - the argument of %TWHEEL_IOC_CONFIGURE; 0 changes nothing
 * @resolution_ns: timers come due on multiples of this; needs an empty queue
 * @max_timers: a cap on pending plus expired timers
 * @cells: the size of the cell array; can be set once
 * @flags: zero
 * @reserved: zero
 */
struct twheel_config {
	__u64 resolution_ns;
	__u64 max_timers;
	__u32 cells;
	__u32 flags;
	__u64 reserved;
};

#define TWHEEL_FEATURE_CELLS (1U << 0)

/**
 * struct twheel_info - the answer to %TWHEEL_IOC_INFO
 * @features: TWHEEL_FEATURE_*
 * @tick_ns: the length of a tick
 * @resolution_ns: the queue's resolution, a multiple of @tick_ns
 * @max_timers: the queue's cap
 * @pending: timers that are %TWHEEL_PENDING
 * @expired: timers that are %TWHEEL_EXPIRED
 * @cells: the size of the cell array
 * @reserved: zero
 */
struct twheel_info {
	__u64 features;
	__u64 tick_ns;
	__u64 resolution_ns;
	__u64 max_timers;
	__u64 pending;
	__u64 expired;
	__u32 cells;
	__u32 reserved[3];
};

#define TWHEEL_IOC_TYPE 0xD7

#define TWHEEL_IOC_SUBMIT _IOW(TWHEEL_IOC_TYPE, 1, struct twheel_submit)
#define TWHEEL_IOC_GET _IOWR(TWHEEL_IOC_TYPE, 2, struct twheel_op)
#define TWHEEL_IOC_LIST _IOWR(TWHEEL_IOC_TYPE, 3, struct twheel_list)
#define TWHEEL_IOC_SET_EVENTFD _IOW(TWHEEL_IOC_TYPE, 4, __s32)
#define TWHEEL_IOC_CONFIGURE _IOW(TWHEEL_IOC_TYPE, 5, struct twheel_config)
#define TWHEEL_IOC_INFO _IOR(TWHEEL_IOC_TYPE, 6, struct twheel_info)

#endif /* _UAPI_LINUX_TWHEEL_H */
