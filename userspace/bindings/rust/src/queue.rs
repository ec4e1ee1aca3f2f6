// SPDX-License-Identifier: MIT

use std::ptr;
use std::time::Duration;

use crate::clock::to_ns;
use crate::error::check;
use crate::source::owns_source;
use crate::{sys, Clock, Options, Result, Source};

/// What a key had before an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// No timer, or one whose event has been read.
    Absent,
    /// A timer that had yet to expire, and now will not.
    Pending,
    /// A timer whose event waited to be read, and now will not be.
    Expired,
}

/// One change to one key of a [`Queue`].
#[derive(Clone, Copy, Debug)]
#[must_use]
#[repr(C)]
pub struct Op {
    key: u64,
    data: u64,
    time_ns: i64,
    interval_ns: i64,
    opcode: u8,
    clock: u8,
    flags: u16,
    cell: u32,
}

impl Op {
    /// Creates or replaces the key's timer. Its event will carry `data`.
    pub fn arm(key: u64, data: u64, delay: Duration) -> Op {
        Op { data, time_ns: to_ns(delay), opcode: sys::OP_ARM, ..Op::cancel(key) }
    }

    /// The same, with a deadline.
    pub fn arm_at(key: u64, data: u64, clock: Clock, deadline: Duration) -> Op {
        Op { clock: clock as u8, flags: sys::F_ABS, ..Op::arm(key, data, deadline) }
    }

    /// Makes the timer that this arms repeat. Zero means once.
    pub fn every(self, interval: Duration) -> Op {
        Op { interval_ns: to_ns(interval), ..self }
    }

    /// Removes the key's timer, or its unread event.
    pub fn cancel(key: u64) -> Op {
        Op {
            key,
            data: 0,
            time_ns: 0,
            interval_ns: 0,
            opcode: sys::OP_CANCEL,
            clock: 0,
            flags: 0,
            cell: 0,
        }
    }
}

/// Timers under 64-bit keys of your choice.
///
/// ```
/// use std::time::Duration;
/// use twheel::{Event, Op, Queue, State};
///
/// let queue = Queue::new()?;
/// queue.apply(Op::arm(1, 0, Duration::from_secs(60)))?;
/// queue.apply(Op::arm(2, 0, Duration::from_millis(20)))?;
/// assert_eq!(queue.apply(Op::cancel(1))?, State::Pending);
///
/// for event in queue.read(&mut [Event::default(); 64], None)? {
///     assert_eq!(event.key, 2);
/// }
/// # Ok::<(), twheel::Error>(())
/// ```
#[derive(Debug)]
pub struct Queue {
    source: Source,
}

owns_source!(Queue);

impl Queue {
    /// Opens a queue with the default [`Options`].
    pub fn new() -> Result<Queue> {
        Options::new().queue()
    }

    /// The queue must be open, and have no other owner.
    pub(crate) unsafe fn own(raw: *mut sys::Queue) -> Queue {
        Queue { source: Source::new(raw) }
    }

    /// Applies one operation.
    pub fn apply(&self, op: Op) -> Result<State> {
        // SAFETY: the queue is open, and Op has C's layout.
        Ok(match check(unsafe { sys::twheel_apply(self.raw(), &op) })? {
            sys::PENDING => State::Pending,
            sys::EXPIRED => State::Expired,
            _ => State::Absent,
        })
    }

    /// Applies up to 2<sup>20</sup> operations in order, in one system call. One that fails ends the
    /// call, which returns how many were applied, or the error if that is none.
    pub fn apply_many(&self, ops: &[Op]) -> Result<usize> {
        // SAFETY: it reads within the slice, and writes no results.
        let applied =
            unsafe { sys::twheel_apply_many(self.raw(), ops.as_ptr(), ops.len(), ptr::null_mut()) };
        Ok(check(applied)? as usize)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the queue any more.
        unsafe { sys::twheel_close(self.raw()) }
    }
}
