// SPDX-License-Identifier: MIT

use std::os::unix::io::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

use crate::clock::{from_ns, to_ns};
use crate::error::check;
use crate::{sys, Backend, Clock, Result};

/// A timer that has expired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Event {
    /// The timer's key, or a table's entry.
    pub key: u64,
    /// As armed, or 0 from a table.
    pub data: u64,
    pub(crate) deadline_ns: i64,
    /// How many further periods this event stands for.
    pub overruns: u32,
    clock: u8,
    reserved: [u8; 3],
}

impl Event {
    /// The deadline, unrounded, on the timer's clock.
    pub fn deadline(&self) -> Duration {
        from_ns(self.deadline_ns)
    }
}

/// Where events come from: the side of a [`Queue`](crate::Queue) or [`Table`](crate::Table) that is
/// for waiting. Both dereference to it.
///
/// Its descriptor is readable when [`read`](Self::read) should be called, which may then find nothing.
#[derive(Debug)]
pub struct Source(*mut sys::Queue);

// SAFETY: any number of threads may use one queue at once, and its owner outlives this.
unsafe impl Send for Source {}
unsafe impl Sync for Source {}

impl Source {
    /// The queue must stay open while the result can be used.
    pub(crate) unsafe fn new(raw: *mut sys::Queue) -> Source {
        Source(raw)
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut sys::Queue {
        self.0
    }

    /// Moves events into `events`, which must not be empty, and returns that part of it.
    ///
    /// It waits for the first for up to `timeout` of real time, or for ever. A signal ends the wait
    /// with the error `EINTR`.
    pub fn read<'e>(
        &self,
        events: &'e mut [Event],
        timeout: Option<Duration>,
    ) -> Result<&'e [Event]> {
        let timeout_ns = timeout.map_or(sys::NEVER, to_ns);
        // SAFETY: it writes within the slice. Event has C's layout, and any bits make a valid one.
        let count =
            unsafe { sys::twheel_read(self.0, events.as_mut_ptr(), events.len(), timeout_ns) };
        Ok(&events[..check(count)? as usize])
    }

    /// How long until there is something to read, or `None` if there never will be. It is never too
    /// long, but may be too short after timers were cancelled or postponed.
    pub fn due_in(&self) -> Result<Option<Duration>> {
        // SAFETY: the queue is open.
        let ns = check(unsafe { sys::twheel_due_in(self.0) })?;
        Ok((ns != sys::NEVER).then(|| from_ns(ns)))
    }

    /// The time that these timers go by, be it real or manual.
    #[inline]
    pub fn now(&self, clock: Clock) -> Duration {
        from_ns(self.now_ns(clock))
    }

    #[inline]
    pub(crate) fn now_ns(&self, clock: Clock) -> i64 {
        // SAFETY: the queue is open.
        unsafe { sys::twheel_queue_now(self.0, clock as _) }
    }

    /// [`Backend::Kernel`] or [`Backend::Process`].
    pub fn backend(&self) -> Backend {
        // SAFETY: the queue is open.
        match unsafe { sys::twheel_get_backend(self.0) } {
            0 => Backend::Kernel,
            _ => Backend::Process,
        }
    }
}

impl AsRawFd for Source {
    fn as_raw_fd(&self) -> RawFd {
        // SAFETY: the queue is open.
        unsafe { sys::twheel_fd(self.0) }
    }
}

impl AsFd for Source {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the queue.
        unsafe { BorrowedFd::borrow_raw(self.as_raw_fd()) }
    }
}

/// For a type with a field `source`. Event loops want the descriptor's traits on the owner itself.
/// There is no DerefMut, with which two owners could swap their sources.
macro_rules! owns_source {
    ($owner:ty) => {
        impl std::ops::Deref for $owner {
            type Target = Source;

            #[inline]
            fn deref(&self) -> &Source {
                &self.source
            }
        }

        impl std::os::unix::io::AsRawFd for $owner {
            fn as_raw_fd(&self) -> std::os::unix::io::RawFd {
                self.source.as_raw_fd()
            }
        }

        impl std::os::unix::io::AsFd for $owner {
            fn as_fd(&self) -> std::os::unix::io::BorrowedFd<'_> {
                self.source.as_fd()
            }
        }
    };
}
pub(crate) use owns_source;
