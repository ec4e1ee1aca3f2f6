// SPDX-License-Identifier: MIT

use std::ptr;
use std::time::Duration;

use crate::clock::to_ns;
use crate::error::check;
use crate::{sys, Clock, ManualClock, Queue, Result, Source, Table};

/// Who keeps the timers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The module, through `/dev/twheel`.
    Kernel = 0,
    /// The same code, inside this process.
    Process = 1,
    /// What `$TWHEEL_BACKEND` names, or else the kernel if it is open to us, or else the process.
    #[default]
    Best = 2,
}

/// Opens queues and tables with other settings than the defaults.
///
/// ```
/// use std::time::Duration;
/// use twheel::{Backend, Options};
///
/// let fine = Duration::from_micros(100);
/// let queue = Options::new().backend(Backend::Process).resolution(fine).queue()?;
/// assert_eq!(queue.backend(), Backend::Process);
/// # Ok::<(), twheel::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Options<'a> {
    backend: Backend,
    pub(crate) resolution: Duration,
    manual: Option<&'a ManualClock>,
}

impl<'a> Options<'a> {
    /// The best back end, at the resolution of its tick, on the real clocks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the back end.
    pub fn backend(self, backend: Backend) -> Self {
        Options { backend, ..self }
    }

    /// Has timers come due on multiples of this, from 10 µs to an hour. Above the tick, it is
    /// rounded up to a multiple of the tick.
    pub fn resolution(self, resolution: Duration) -> Self {
        Options { resolution, ..self }
    }

    /// Takes the time from `clock`, and so keeps the timers in the process whatever the back end.
    pub fn manual(self, clock: &'a ManualClock) -> Self {
        Options { manual: Some(clock), ..self }
    }

    /// Opens a queue.
    pub fn queue(self) -> Result<Queue> {
        let mut raw = ptr::null_mut();
        // SAFETY: the clock is open, and on success nothing else owns the new queue.
        let queue = unsafe {
            check(match self.manual {
                Some(manual) => sys::twheel_manual_open(&mut raw, manual.0),
                None => sys::twheel_open(&mut raw, self.backend as _, 0),
            })?;
            Queue::own(raw)
        };
        self.configure(&queue).map(|()| queue)
    }

    /// Opens a table of up to 2<sup>26</sup> entries, whose memory is taken as they are first armed.
    pub fn table(self, clock: Clock, entries: u32) -> Result<Table> {
        let mut raw = ptr::null_mut();
        // SAFETY: the clock is open, and on success nothing else owns the new table.
        let table = unsafe {
            check(match self.manual {
                Some(manual) => {
                    sys::twheel_manual_table_open(&mut raw, manual.0, clock as _, entries)
                }
                None => sys::twheel_table_open(&mut raw, self.backend as _, clock as _, entries, 0),
            })?;
            Table::own(raw)
        };
        self.configure(&table).map(|()| table)
    }

    fn configure(self, source: &Source) -> Result<()> {
        if self.resolution.is_zero() {
            return Ok(());
        }
        let config = sys::Config {
            resolution_ns: to_ns(self.resolution) as u64,
            flags: sys::CONFIG_FINE,
            ..Default::default()
        };
        // SAFETY: the queue is open, and `config` has C's layout.
        check(unsafe { sys::twheel_configure(source.raw(), &config) }).map(drop)
    }
}
