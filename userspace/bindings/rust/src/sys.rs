// SPDX-License-Identifier: MIT
//! What the crate uses of `<twheel.h>`.

use std::ffi::c_void;
use std::os::raw::{c_char, c_int, c_uint};
use std::sync::atomic::AtomicI64;

use crate::{Event, Op};

pub const NEVER: i64 = i64::MAX;
pub const PENDING: c_int = 1;
pub const EXPIRED: c_int = 2;
pub const OP_ARM: u8 = 1;
pub const OP_CANCEL: u8 = 2;
pub const F_ABS: u16 = 1;
pub const CONFIG_FINE: u32 = 1;

#[repr(C)]
#[derive(Default)]
pub struct Config {
    pub resolution_ns: u64,
    pub max_timers: u64,
    pub cells: u32,
    pub flags: u32,
    pub reserved: u64,
}

#[repr(C)]
pub struct Queue(c_void);
#[repr(C)]
pub struct Table(c_void);
#[repr(C)]
pub struct Manual(c_void);

/// The start of an alarm, which the header shows so that checking it needs no call.
#[repr(C)]
pub struct Alarm {
    pub deadline_ns: AtomicI64,
    pub bound_ns: *const AtomicI64,
}

extern "C" {
    pub fn twheel_strerror(error: c_int) -> *const c_char;
    pub fn twheel_now(clock: c_int) -> i64;

    pub fn twheel_open(queue: *mut *mut Queue, backend: c_uint, flags: c_uint) -> c_int;
    pub fn twheel_close(queue: *mut Queue);
    pub fn twheel_fd(queue: *const Queue) -> c_int;
    pub fn twheel_get_backend(queue: *const Queue) -> c_uint;
    pub fn twheel_configure(queue: *mut Queue, config: *const Config) -> c_int;
    pub fn twheel_queue_now(queue: *const Queue, clock: c_int) -> i64;
    pub fn twheel_due_in(queue: *const Queue) -> i64;
    pub fn twheel_apply(queue: *mut Queue, op: *const Op) -> c_int;
    pub fn twheel_apply_many(
        queue: *mut Queue,
        ops: *const Op,
        count: usize,
        results: *mut i32,
    ) -> c_int;
    pub fn twheel_read(
        queue: *mut Queue,
        events: *mut Event,
        count: usize,
        timeout_ns: i64,
    ) -> c_int;

    pub fn twheel_table_open(
        table: *mut *mut Table,
        backend: c_uint,
        clock: c_int,
        entries: u32,
        flags: c_uint,
    ) -> c_int;
    pub fn twheel_table_close(table: *mut Table);
    pub fn twheel_table_queue(table: *mut Table) -> *mut Queue;
    pub fn twheel_table_arm(table: *mut Table, entry: u32, deadline_ns: i64) -> c_int;
    pub fn twheel_table_renew(table: *mut Table, entry: u32, deadline_ns: i64) -> c_int;
    pub fn twheel_table_cancel(table: *mut Table, entry: u32) -> c_int;

    pub fn twheel_alarm_open(alarm: *mut *mut Alarm, backend: c_uint, signal: c_int) -> c_int;
    pub fn twheel_alarm_close(alarm: *mut Alarm);
    pub fn twheel_alarm_get_backend(alarm: *const Alarm) -> c_uint;
    pub fn twheel_alarm_set(alarm: *mut Alarm, deadline_ns: i64) -> c_int;

    pub fn twheel_manual_new(manual: *mut *mut Manual, realtime_ns: i64) -> c_int;
    pub fn twheel_manual_free(manual: *mut Manual);
    pub fn twheel_manual_now(manual: *const Manual, clock: c_int) -> i64;
    pub fn twheel_manual_advance(manual: *mut Manual, by_ns: i64) -> c_int;
    pub fn twheel_manual_step(manual: *mut Manual, by_ns: i64) -> c_int;
    pub fn twheel_manual_open(queue: *mut *mut Queue, manual: *mut Manual) -> c_int;
    pub fn twheel_manual_table_open(
        table: *mut *mut Table,
        manual: *mut Manual,
        clock: c_int,
        entries: u32,
    ) -> c_int;
}

#[cfg(feature = "tokio")]
#[repr(C)]
pub struct Local(c_void);
/// Room for a `struct twheel_timeout`. All zeros is idle.
#[cfg(feature = "tokio")]
pub type Timeout = [u64; 4];

#[cfg(feature = "tokio")]
extern "C" {
    pub fn twheel_local_new(wheel: *mut *mut Local, now_ns: i64, resolution_ns: i64) -> c_int;
    pub fn twheel_local_free(wheel: *mut Local);
    pub fn twheel_local_arm(wheel: *mut Local, timeout: *mut Timeout, deadline_ns: i64);
    pub fn twheel_local_cancel(wheel: *mut Local, timeout: *mut Timeout) -> c_int;
    pub fn twheel_local_pop(wheel: *mut Local, now_ns: i64) -> *mut Timeout;
    pub fn twheel_local_peek(wheel: *mut Local, until_ns: i64) -> *mut Timeout;
    pub fn twheel_local_next(wheel: *mut Local) -> i64;
    pub fn twheel_local_deadline(timeout: *const Timeout) -> i64;
}
