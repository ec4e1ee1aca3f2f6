// SPDX-License-Identifier: MIT

use std::os::raw::c_int;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::clock::{from_ns, to_ns};
use crate::error::check;
use crate::{sys, Backend, Clock, Result};

/// One deadline, which is acted on even while its thread is busy, blocked or hung.
///
/// With the module, setting an alarm makes no system call as a rule, and checking it reads no clock.
/// An alarm can be opened with a signal, such as `SIGKILL` for a limit that nothing can overrun.
///
/// ```
/// use std::time::Duration;
///
/// let limit = twheel::Alarm::new()?;
/// limit.set_after(Duration::from_millis(20))?;
/// while !limit.rang() {
///     // One step of a long computation.
/// }
/// limit.clear()?;
/// assert!(!limit.rang());
/// # Ok::<(), twheel::Error>(())
/// ```
#[derive(Debug)]
pub struct Alarm(*mut sys::Alarm);

// SAFETY: any thread may set, check or close an alarm, and libtwheel does so with atomics alone.
unsafe impl Send for Alarm {}
unsafe impl Sync for Alarm {}

impl Alarm {
    /// Opens an alarm that sends no signal, on the best back end.
    pub fn new() -> Result<Alarm> {
        Alarm::open(Backend::Best, None)
    }

    /// Opens an alarm. Each time a deadline passes, `signal` goes to the thread that called this.
    pub fn open(backend: Backend, signal: Option<c_int>) -> Result<Alarm> {
        let mut raw = ptr::null_mut();
        // SAFETY: it writes only to `raw`.
        check(unsafe { sys::twheel_alarm_open(&mut raw, backend as _, signal.unwrap_or(0)) })?;
        Ok(Alarm(raw))
    }

    /// Who keeps the deadline: [`Backend::Kernel`] or [`Backend::Process`].
    pub fn backend(&self) -> Backend {
        // SAFETY: the alarm is open.
        match unsafe { sys::twheel_alarm_get_backend(self.0) } {
            0 => Backend::Kernel,
            _ => Backend::Process,
        }
    }

    /// The time on [`Clock::Monotonic`], which is the clock of every alarm.
    #[inline]
    pub fn now() -> Duration {
        // SAFETY: it only reads a clock.
        from_ns(unsafe { sys::twheel_now(Clock::Monotonic as _) })
    }

    /// Replaces the deadline. It fails only in a child of the process that opened the alarm.
    #[inline]
    pub fn set(&self, deadline: Duration) -> Result<()> {
        // SAFETY: the alarm is open.
        check(unsafe { sys::twheel_alarm_set(self.0, to_ns(deadline)) }).map(drop)
    }

    /// Sets the deadline to `delay` from now.
    #[inline]
    pub fn set_after(&self, delay: Duration) -> Result<()> {
        self.set(Alarm::now().saturating_add(delay))
    }

    /// Takes the deadline away.
    #[inline]
    pub fn clear(&self) -> Result<()> {
        self.set(Duration::MAX)
    }

    /// Whether the deadline has passed. It stays `true` until the alarm is set or cleared.
    #[inline]
    pub fn rang(&self) -> bool {
        // SAFETY: the alarm is open, and both words last as long as it does.
        let (latest, bound) = unsafe { (&(*self.0).deadline_ns, &*(*self.0).bound_ns) };
        let deadline = latest.load(Relaxed);
        // The deadline may have been replaced before the clock was read, so it is loaded again.
        deadline <= bound.load(Relaxed)
            && from_ns(deadline) <= Alarm::now()
            && latest.load(Relaxed) <= deadline
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the alarm any more.
        unsafe { sys::twheel_alarm_close(self.0) }
    }
}
