// SPDX-License-Identifier: MIT
//! Wakes a delay queue's task at a given time, through one timer of a twheel queue.

use std::os::unix::io::{AsRawFd, RawFd};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::ready;
use tokio::io::{unix::AsyncFd, Interest};

use crate::clock::from_ns;
use crate::sys::NEVER;
use crate::{Clock, Error, Event, Op, Queue, Result};

/// The timer repeats so that it keeps its memory, and only setting it first can fail for lack of it.
const INTERVAL: Duration = Duration::from_secs(365 * 24 * 3600);

pub struct Wakeup {
    /// First, so that it leaves the reactor before the queue closes the descriptor.
    readable: Option<AsyncFd<RawFd>>,
    queue: Arc<Queue>,
    /// What the timer is set for, unless it has fired since.
    set_ns: Option<i64>,
}

impl Wakeup {
    pub fn new(queue: Arc<Queue>) -> Result<Wakeup> {
        let mut wakeup = Wakeup { readable: None, queue, set_ns: None };
        wakeup.set(NEVER)?;
        // Outside a runtime, this is left to the first poll.
        if tokio::runtime::Handle::try_current().is_ok() {
            wakeup.register()?;
        }
        Ok(wakeup)
    }

    fn register(&mut self) -> Result<()> {
        if self.readable.is_none() {
            let readable = AsyncFd::with_interest(self.queue.as_raw_fd(), Interest::READABLE);
            self.readable = Some(readable.map_err(Error::of)?);
        }
        Ok(())
    }

    fn set(&mut self, time_ns: i64) -> Result<()> {
        if self.set_ns != Some(time_ns) {
            self.queue
                .apply(Op::arm_at(0, 0, Clock::Monotonic, from_ns(time_ns)).every(INTERVAL))?;
            self.set_ns = Some(time_ns);
        }
        Ok(())
    }

    /// Is ready at that time, or before it.
    pub fn poll_until(&mut self, cx: &mut Context<'_>, time_ns: i64) -> Poll<Result<()>> {
        self.register()?;
        self.set(time_ns)?;
        let readable = self.readable.as_ref().unwrap();
        let mut ready = ready!(readable.poll_read_ready(cx)).map_err(Error::of)?;
        while !self.queue.read(&mut [Event::default(); 2], Some(Duration::ZERO))?.is_empty() {
            self.set_ns = None;
        }
        ready.clear_ready();
        Poll::Ready(Ok(()))
    }
}
