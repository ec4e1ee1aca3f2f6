// SPDX-License-Identifier: MIT

use std::time::Duration;

use crate::clock::to_ns;
use crate::error::check;
use crate::source::owns_source;
use crate::{sys, Clock, Options, Result, Source};

/// Numbered timers, which are set and cleared without a system call.
///
/// [`arm`](Self::arm), [`renew`](Self::renew) and [`cancel`](Self::cancel) return `true` if they took
/// away a deadline, whose event will now never be read. After `false`, an event may be on its way to
/// a reader: reuse the entry once that has been handled, or compare the event's deadline. An entry
/// out of range is the error `EINVAL`.
///
/// ```
/// use std::time::Duration;
/// use twheel::{Clock, Event, Table};
///
/// let table = Table::new(1_000_000)?;
/// let now = table.now(Clock::Monotonic);
/// table.arm(1, now + Duration::from_secs(60))?;
/// table.arm(2, now + Duration::from_millis(20))?;
/// assert!(table.cancel(1)?);
///
/// assert_eq!(table.read(&mut [Event::default(); 64], None)?[0].key, 2);
/// assert!(!table.renew(2, now + Duration::from_secs(60))?);
/// # Ok::<(), twheel::Error>(())
/// ```
#[derive(Debug)]
pub struct Table {
    table: *mut sys::Table,
    source: Source,
}

owns_source!(Table);

// SAFETY: any number of threads may use one table at once until it is closed, which only drop() does.
unsafe impl Send for Table {}
unsafe impl Sync for Table {}

impl Table {
    /// Opens a table on [`Clock::Monotonic`] with the default [`Options`].
    pub fn new(entries: u32) -> Result<Table> {
        Options::new().table(Clock::Monotonic, entries)
    }

    /// The table must be open, and have no other owner.
    pub(crate) unsafe fn own(table: *mut sys::Table) -> Table {
        Table { table, source: Source::new(sys::twheel_table_queue(table)) }
    }

    /// Sets the entry's deadline, on the table's clock.
    #[inline]
    pub fn arm(&self, entry: u32, deadline: Duration) -> Result<bool> {
        // SAFETY: the table is open, and libtwheel checks the entry.
        was_pending(unsafe { sys::twheel_table_arm(self.table, entry, to_ns(deadline)) })
    }

    /// Sets the deadline only if the entry has one, so a lease that has expired stays expired.
    #[inline]
    pub fn renew(&self, entry: u32, deadline: Duration) -> Result<bool> {
        // SAFETY: as for arm.
        was_pending(unsafe { sys::twheel_table_renew(self.table, entry, to_ns(deadline)) })
    }

    /// Clears the entry's deadline.
    #[inline]
    pub fn cancel(&self, entry: u32) -> Result<bool> {
        // SAFETY: as for arm.
        was_pending(unsafe { sys::twheel_table_cancel(self.table, entry) })
    }
}

#[inline]
fn was_pending(result: i32) -> Result<bool> {
    Ok(check(result)? == sys::PENDING)
}

impl Drop for Table {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the table or its source any more.
        unsafe { sys::twheel_table_close(self.table) }
    }
}
