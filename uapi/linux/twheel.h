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
#define TWHEEL_MAX_ENTRIES (1U << 26)
#define TWHEEL_MIN_RESOLUTION_NS 10000ULL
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
 * @ops: address of an array of @count &struct twheel_op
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

#define TWHEEL_CONFIG_FINE (1U << 0) /* resolution_ns may be below the tick */

/**
 * struct twheel_config - the argument of %TWHEEL_IOC_CONFIGURE; 0 changes nothing
 * @resolution_ns: timers come due on multiples of this; needs an empty queue
 * @max_timers: a cap on pending plus expired timers
 * @cells: the size of the cell array; can be set once
 * @flags: TWHEEL_CONFIG_*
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
#define TWHEEL_FEATURE_TABLES (1U << 1)
#define TWHEEL_FEATURE_FINE (1U << 2)
#define TWHEEL_FEATURE_SIGNALS (1U << 3) /* O_ASYNC */

/**
 * struct twheel_info - the answer to %TWHEEL_IOC_INFO
 * @features: TWHEEL_FEATURE_*
 * @tick_ns: the length of a tick
 * @resolution_ns: the queue's resolution, a multiple of @tick_ns unless it is below that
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

/*
 * Tables: timers that are entries in shared memory. Every access below is
 * atomic and sequentially consistent.
 *
 *	cancel:	was = exchange(entry->deadline_ns, 0)
 *
 *	arm:	was = exchange(entry->deadline_ns, deadline)
 *		if (entry->watch_ns && entry->watch_ns <= deadline)
 *			return
 *		while (!compare_and_swap(inbox[place], 0, number + 1))
 *			TWHEEL_IOC_TABLE_FLUSH(deadline)
 *		if (deadline < header->look_by_ns && deadline > header->overdue_ns)
 *			TWHEEL_IOC_TABLE_FLUSH(deadline)
 *
 * If "was" is not 0, that deadline's event will never be read. Any place of
 * the inbox is correct, but one that is taken costs a system call.
 */
#define TWHEEL_TABLE_VERSION 1

/**
 * struct twheel_table_layout - the argument of %TWHEEL_IOC_TABLE_SETUP
 * @version: in: %TWHEEL_TABLE_VERSION
 * @clock: in and out: the clock of every time in the table
 * @entries: in and out: how many; 0 only asks about a table that exists
 * @entry_size: out: bytes from one entry to the next
 * @entries_offset: out: where in the mapping entry 0 is
 * @inbox_size: out: places in the inbox, a power of two
 * @inbox_offset: out: where in the mapping the inbox is, an array of __u32
 * @reserved: zero
 */
struct twheel_table_layout {
	__u32 version;
	__u32 clock;
	__u32 entries;
	__u32 entry_size;
	__u32 entries_offset;
	__u32 inbox_size;
	__u32 inbox_offset;
	__u32 reserved;
};

/**
 * struct twheel_table_header - the start of a table's mapping
 * @layout: as %TWHEEL_IOC_TABLE_SETUP returns it
 * @look_by_ns: the kernel will empty the inbox by then; only it writes this
 * @signalled_ns: with %O_ASYNC, the table's clock when a signal was last due, or
 *	0; only the kernel writes this, just before it sends the signal
 * @overdue_ns: a deadline up to this needs no flush, because the table is
 *	readable and a read empties the inbox first; only the kernel writes this
 * @reserved: zero
 * @next_place: for programs, which take runs of the inbox's places from it
 * @padding: zero
 */
struct twheel_table_header {
	struct twheel_table_layout layout;
	__s64 look_by_ns;
	__s64 signalled_ns;
	__s64 overdue_ns;
	__u64 reserved;
	__u32 next_place;
	__u32 padding[15];
};

/**
 * struct twheel_entry - one timer of a table
 * @deadline_ns: absolute and at least 1, or 0 if the entry is idle
 * @watch_ns: the kernel will look at the entry by then, or never if this is 0;
 *	only it writes this
 */
struct twheel_entry {
	__s64 deadline_ns;
	__s64 watch_ns;
};

/**
 * struct twheel_table_range - the argument of %TWHEEL_IOC_TABLE_RESERVE
 * @first: an entry
 * @count: how many from there on
 */
struct twheel_table_range {
	__u32 first;
	__u32 count;
};

#define TWHEEL_IOC_TYPE 0xD7

#define TWHEEL_IOC_SUBMIT _IOW(TWHEEL_IOC_TYPE, 1, struct twheel_submit)
#define TWHEEL_IOC_GET _IOWR(TWHEEL_IOC_TYPE, 2, struct twheel_op)
#define TWHEEL_IOC_LIST _IOWR(TWHEEL_IOC_TYPE, 3, struct twheel_list)
#define TWHEEL_IOC_SET_EVENTFD _IOW(TWHEEL_IOC_TYPE, 4, __s32)
#define TWHEEL_IOC_CONFIGURE _IOW(TWHEEL_IOC_TYPE, 5, struct twheel_config)
#define TWHEEL_IOC_INFO _IOR(TWHEEL_IOC_TYPE, 6, struct twheel_info)
#define TWHEEL_IOC_TABLE_SETUP _IOWR(TWHEEL_IOC_TYPE, 7, struct twheel_table_layout)
#define TWHEEL_IOC_TABLE_RESERVE _IOW(TWHEEL_IOC_TYPE, 8, struct twheel_table_range)
#define TWHEEL_IOC_TABLE_FLUSH _IOW(TWHEEL_IOC_TYPE, 9, __s64)
#define TWHEEL_IOC_DUE_IN _IOR(TWHEEL_IOC_TYPE, 10, __s64)
#define TWHEEL_IOC_WAIT _IOW(TWHEEL_IOC_TYPE, 11, __s64)

#endif /* _UAPI_LINUX_TWHEEL_H */
