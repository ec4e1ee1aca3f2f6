// SPDX-License-Identifier: MIT
//! Millions of timers on one file descriptor, kept by the twheel kernel module or, where that is out
//! of reach, by the same code inside the process.
//!
//! - A [`Queue`] holds timers under 64-bit keys.
//! - A [`Table`] holds numbered timers, which are set and cleared without a system call.
//! - `DelayQueue`, with the feature `tokio`, is a stream of values whose time has come.
//! - [`Options`] opens any of them on a chosen back end, or on a [`ManualClock`] for tests.
//! - An [`Alarm`] limits the time of a request, even if its thread is busy or hung.
//!
//! All of them can be shared among threads. In queues and tables, a point in time is the
//! [`Duration`](std::time::Duration) since its [`Clock`]'s zero. From 292 years on, it never comes.

#![warn(missing_docs, missing_debug_implementations)]

mod alarm;
mod clock;
#[cfg(feature = "tokio")]
pub mod delay_queue;
mod error;
#[cfg(feature = "tokio")]
mod local;
mod options;
mod queue;
mod source;
mod sys;
mod table;

pub use alarm::Alarm;
pub use clock::{Clock, ManualClock};
#[cfg(feature = "tokio")]
pub use delay_queue::DelayQueue;
pub use error::{Error, Result};
pub use options::{Backend, Options};
pub use queue::{Op, Queue, State};
pub use source::{Event, Source};
pub use table::Table;
