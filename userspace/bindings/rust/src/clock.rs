// SPDX-License-Identifier: MIT

use std::ptr;
use std::time::Duration;

use crate::error::check;
use crate::{sys, Result};

/// What a deadline is measured on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clock {
    /// The time since 1970, which can be set.
    Realtime = 0,
    /// Never jumps, and stands still while the machine is suspended.
    Monotonic = 1,
    /// Never jumps, and counts a suspend.
    Boottime = 7,
}

#[inline]
pub(crate) fn to_ns(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(sys::NEVER)
}

#[inline]
pub(crate) fn from_ns(ns: i64) -> Duration {
    Duration::from_nanos(ns.max(0) as u64)
}

/// A set of clocks for tests, which move only when they are told to.
///
/// ```
/// use std::time::Duration;
/// use twheel::{Event, ManualClock, Op, Options};
///
/// let half_hour = Duration::from_secs(1800);
/// let clock = ManualClock::new(Duration::ZERO)?;
/// let queue = Options::new().manual(&clock).queue()?;
/// queue.apply(Op::arm(7, 0, half_hour))?;
/// assert_eq!(queue.due_in()?, Some(half_hour));
///
/// clock.advance(half_hour)?;
/// assert_eq!(queue.read(&mut [Event::default()], Some(Duration::ZERO))?.len(), 1);
/// # Ok::<(), twheel::Error>(())
/// ```
#[derive(Debug)]
pub struct ManualClock(pub(crate) *mut sys::Manual);

// SAFETY: any thread may call libtwheel on a manual clock until it is freed, which only drop() does.
unsafe impl Send for ManualClock {}
unsafe impl Sync for ManualClock {}

impl ManualClock {
    /// Makes clocks that stand at `realtime` for [`Clock::Realtime`], and at 1 s for the others.
    pub fn new(realtime: Duration) -> Result<ManualClock> {
        let mut raw = ptr::null_mut();
        // SAFETY: it writes only to `raw`.
        check(unsafe { sys::twheel_manual_new(&mut raw, to_ns(realtime)) })?;
        Ok(ManualClock(raw))
    }

    /// The time on one of the clocks.
    pub fn now(&self, clock: Clock) -> Duration {
        // SAFETY: the clock is open.
        from_ns(unsafe { sys::twheel_manual_now(self.0, clock as _) })
    }

    /// Moves all the clocks forward. What comes due can be read on return, and its readers wake.
    pub fn advance(&self, by: Duration) -> Result<()> {
        // SAFETY: the clock is open.
        check(unsafe { sys::twheel_manual_advance(self.0, to_ns(by)) }).map(drop)
    }

    /// Moves [`Clock::Realtime`] alone, forward or back, as setting the date would.
    pub fn step(&self, by_ns: i64) -> Result<()> {
        // SAFETY: the clock is open.
        check(unsafe { sys::twheel_manual_step(self.0, by_ns) }).map(drop)
    }
}

impl Drop for ManualClock {
    fn drop(&mut self) {
        // SAFETY: this is our only reference. What is open on the clock has its own.
        unsafe { sys::twheel_manual_free(self.0) }
    }
}
