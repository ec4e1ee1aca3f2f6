// SPDX-License-Identifier: MIT
//! libtwheel's local wheel, with numbered timeouts.

use std::mem::size_of;
use std::ptr;

use crate::error::check;
use crate::{sys, Result};

const FIRST_BITS: u32 = 6;

/// An armed timeout must not move, so they lie in arrays that are added one by one, each as long as
/// all before it. The arrays are never resized, and are reached only through raw pointers.
pub struct LocalWheel {
    raw: *mut sys::Local,
    arrays: Vec<*mut [sys::Timeout]>,
    pub resolution_ns: i64,
}

// SAFETY: it owns all that it points to, and a local wheel may be used by any one thread at a time.
unsafe impl Send for LocalWheel {}

fn before(array: usize) -> usize {
    match array {
        0 => 0,
        _ => 1 << (array as u32 + FIRST_BITS - 1),
    }
}

fn length(array: usize) -> usize {
    before(array.max(1))
}

impl LocalWheel {
    pub fn new(now_ns: i64, resolution_ns: i64) -> Result<LocalWheel> {
        let mut raw = ptr::null_mut();
        // SAFETY: it writes only to `raw`.
        check(unsafe { sys::twheel_local_new(&mut raw, now_ns, resolution_ns) })?;
        Ok(LocalWheel { raw, arrays: Vec::new(), resolution_ns })
    }

    /// Makes the numbers below `count` usable. Any other number panics.
    #[inline]
    pub fn reserve(&mut self, count: usize) {
        while before(self.arrays.len()) < count {
            let idle = vec![sys::Timeout::default(); length(self.arrays.len())];
            self.arrays.push(Box::into_raw(idle.into_boxed_slice()));
        }
    }

    #[inline]
    fn timeout(&self, number: u32) -> *mut sys::Timeout {
        let array = (u32::BITS - (number >> FIRST_BITS).leading_zeros()) as usize;
        self.arrays[array].cast::<sys::Timeout>().wrapping_add(number as usize - before(array))
    }

    fn number(&self, timeout: *mut sys::Timeout) -> Option<u32> {
        self.arrays.iter().enumerate().rev().find_map(|(array, start)| {
            let offset = (timeout as usize).wrapping_sub(start.cast::<u8>() as usize);
            let index = offset / size_of::<sys::Timeout>();
            (index < length(array)).then(|| (before(array) + index) as u32)
        })
    }

    #[inline]
    pub fn arm(&mut self, number: u32, deadline_ns: i64) {
        // SAFETY: the timeout is this wheel's, and stays where it is until the wheel is freed.
        unsafe { sys::twheel_local_arm(self.raw, self.timeout(number), deadline_ns) }
    }

    #[inline]
    pub fn cancel(&mut self, number: u32) {
        // SAFETY: as for arm.
        unsafe { sys::twheel_local_cancel(self.raw, self.timeout(number)) };
    }

    /// The deadline that it was last armed for.
    #[inline]
    pub fn deadline(&self, number: u32) -> i64 {
        // SAFETY: as for arm.
        unsafe { sys::twheel_local_deadline(self.timeout(number)) }
    }

    /// Disarms the first timeout, if it is due.
    pub fn pop(&mut self, now_ns: i64) -> Option<u32> {
        // SAFETY: the wheel and its timeouts are alive.
        self.number(unsafe { sys::twheel_local_pop(self.raw, now_ns) })
    }

    /// The first timeout, due or not.
    pub fn peek(&mut self) -> Option<u32> {
        // SAFETY: as for pop.
        self.number(unsafe { sys::twheel_local_peek(self.raw, sys::NEVER) })
    }

    /// When to pop again. This is cheaper than `peek`, but may be early.
    pub fn next_ns(&mut self) -> i64 {
        // SAFETY: as for pop.
        unsafe { sys::twheel_local_next(self.raw) }
    }
}

impl Drop for LocalWheel {
    fn drop(&mut self) {
        // SAFETY: nothing else has the wheel, and each array came from Box::into_raw.
        unsafe {
            sys::twheel_local_free(self.raw);
            self.arrays.iter().for_each(|&array| drop(Box::from_raw(array)));
        }
    }
}
