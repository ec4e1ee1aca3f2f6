// SPDX-License-Identifier: MIT
//! A stream of values whose time has come, shaped like `tokio_util::time::DelayQueue`.

#![forbid(unsafe_code)]

mod items;

use std::fmt;
use std::os::unix::io::{AsRawFd, RawFd};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_core::{ready, Stream};
use tokio::io::{unix::AsyncFd, Interest};
use tokio::time::Instant;

use crate::clock::{from_ns, to_ns};
use crate::{Backend, Clock, Error, Options, Result, Table};
pub use items::Key;
use items::{Item, Items};

/// A 32-bit process has no room to map more.
const MAX_ITEMS: u32 = if usize::BITS < 64 { 1 << 22 } else { 1 << items::ENTRY_BITS };

/// An item that has left its queue.
#[derive(Debug)]
pub struct Expired<T> {
    value: T,
    key: Key,
    origin: Origin,
    deadline_ns: i64,
}

impl<T> Expired<T> {
    /// The value.
    pub fn get_ref(&self) -> &T {
        &self.value
    }

    /// The value, to change.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    /// The value, to keep.
    pub fn into_inner(self) -> T {
        self.value
    }

    /// When it was due.
    pub fn deadline(&self) -> Instant {
        self.origin.instant(self.deadline_ns)
    }

    /// The key that it had.
    pub fn key(&self) -> Key {
        self.key
    }
}

/// The zero of the table's clock, as an `Instant`, which on Linux reaches before it.
#[derive(Clone, Copy, Debug)]
struct Origin(Instant);

impl Origin {
    /// Each reading is early by the time between its two halves, which makes deadlines that much late.
    fn of(table: &Table) -> Origin {
        let reading = || Instant::from_std(std::time::Instant::now()) - table.now(Clock::Monotonic);
        Origin(reading().max(reading()).max(reading()))
    }

    fn instant(self, ns: i64) -> Instant {
        self.0 + from_ns(ns)
    }

    /// A table stores no deadline below 1.
    fn ns(self, instant: Instant) -> i64 {
        to_ns(instant.saturating_duration_since(self.0)).max(1)
    }
}

struct Locked<T> {
    items: Items<T>,
    /// The table wakes the stream for what is due. This does when the queue empties, or stops being empty.
    waker: Option<Waker>,
}

struct Shared<T> {
    table: Table,
    origin: Origin,
    locked: Mutex<Locked<T>>,
}

impl<T> Shared<T> {
    /// No value is dropped under the lock, so a value's `drop` may use a handle.
    fn lock(&self) -> MutexGuard<'_, Locked<T>> {
        self.locked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<R>(&self, change: impl FnOnce(&mut Items<T>, &Table) -> R) -> R {
        let mut locked = self.lock();
        let was_empty = locked.items.len() == 0;
        let result = change(&mut locked.items, &self.table);
        if was_empty != (locked.items.len() == 0) {
            if let Some(waker) = locked.waker.take() {
                drop(locked);
                waker.wake();
            }
        }
        result
    }

    fn after(&self, timeout: Duration) -> i64 {
        self.table.now_ns(Clock::Monotonic).saturating_add(to_ns(timeout))
    }

    fn insert(&self, value: T, deadline_ns: i64) -> std::result::Result<Key, (Error, T)> {
        self.change(|items, table| items.insert(table, value, deadline_ns))
    }

    fn reset(&self, key: &Key, deadline_ns: i64) -> bool {
        let reset = self.lock().items.reset(&self.table, key, deadline_ns);
        reset.expect("twheel cannot reset an item")
    }

    fn remove(&self, key: &Key) -> Option<Expired<T>> {
        self.change(|items, table| items.remove(table, key)).map(|item| self.expired(item))
    }

    fn expired(&self, Item { value, key, deadline_ns }: Item<T>) -> Expired<T> {
        Expired { value, key, origin: self.origin, deadline_ns }
    }
}

/// Values that each come out of the stream when their time-out has passed.
///
/// As with tokio-util's, the stream gives `None` while the queue is empty, and can be polled again.
/// An item leaves the queue only in the call that returns it, so dropping a future loses none.
///
/// ```
/// use futures_util::StreamExt;
/// use std::time::Duration;
///
/// # tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
/// let mut orders = twheel::DelayQueue::new()?;
/// let paid = orders.insert("order 1", Duration::from_secs(1800));
/// orders.insert("order 2", Duration::from_millis(20));
///
/// let handle = orders.handle();
/// std::thread::spawn(move || handle.remove(&paid));
///
/// while let Some(unpaid) = orders.next().await {
///     assert_eq!(unpaid.into_inner(), "order 2");
/// }
/// # Ok::<(), std::io::Error>(()) })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct DelayQueue<T> {
    /// First, so that it leaves the reactor before the table closes the descriptor.
    readable: AsyncFd<RawFd>,
    shared: Arc<Shared<T>>,
    manual: bool,
}

impl Options<'_> {
    /// Opens a delay queue, as [`DelayQueue::new`] does.
    pub fn delay_queue<T>(self) -> Result<DelayQueue<T>> {
        let table = self.table(Clock::Monotonic, MAX_ITEMS)?;
        let readable =
            AsyncFd::with_interest(table.as_raw_fd(), Interest::READABLE).map_err(Error::of)?;
        let locked = Mutex::new(Locked { items: Items::new(), waker: None });
        let shared = Arc::new(Shared { origin: Origin::of(&table), table, locked });
        Ok(DelayQueue { readable, shared, manual: self.manual.is_some() })
    }
}

impl<T> DelayQueue<T> {
    /// Opens a queue with the default [`Options`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O enabled.
    pub fn new() -> Result<Self> {
        Options::new().delay_queue()
    }

    /// The same, with room for that many values.
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let queue = Self::new()?;
        queue.shared.lock().items.reserve(capacity);
        Ok(queue)
    }

    /// Adds a value that is due after `timeout`.
    ///
    /// # Panics
    ///
    /// Where [`try_insert`](Self::try_insert) would fail.
    pub fn insert(&mut self, value: T, timeout: Duration) -> Key {
        inserted(self.try_insert(value, timeout))
    }

    /// The same, with a deadline.
    pub fn insert_at(&mut self, value: T, when: Instant) -> Key {
        inserted(self.shared.insert(value, self.shared.origin.ns(when)))
    }

    /// Adds a value, or gives it back if the table is full (`ENOSPC`), or the kernel has no more
    /// memory for this user (`EDQUOT`) or cgroup (`ENOMEM`).
    pub fn try_insert(
        &mut self,
        value: T,
        timeout: Duration,
    ) -> std::result::Result<Key, (Error, T)> {
        self.shared.insert(value, self.shared.after(timeout))
    }

    /// Makes an item due after `timeout` from now. Returns `false` if it has left the queue.
    pub fn reset(&mut self, key: &Key, timeout: Duration) -> bool {
        self.shared.reset(key, self.shared.after(timeout))
    }

    /// The same, with a deadline.
    pub fn reset_at(&mut self, key: &Key, when: Instant) -> bool {
        self.shared.reset(key, self.shared.origin.ns(when))
    }

    /// Takes an item out, be it due or not. Returns `None` if it has left the queue.
    pub fn remove(&mut self, key: &Key) -> Option<Expired<T>> {
        self.shared.remove(key)
    }

    /// Drops every item.
    pub fn clear(&mut self) {
        self.shared.change(Items::remove_all);
    }

    /// How many items there are, be they due or not.
    pub fn len(&self) -> usize {
        self.shared.lock().items.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes a handle, with which other threads and tasks can reset and remove items.
    pub fn handle(&self) -> Handle<T> {
        Handle(Arc::downgrade(&self.shared))
    }

    /// The time that this queue goes by. Only on a manual clock does it differ from `Instant::now()`.
    pub fn now(&self) -> Instant {
        self.shared.origin.instant(self.shared.after(Duration::ZERO))
    }

    /// How long until an item is due, as for [`Source::due_in`](crate::Source::due_in).
    pub fn due_in(&self) -> Result<Option<Duration>> {
        let locked = self.shared.lock();
        match locked.items.len() {
            0 => Ok(None),
            _ if locked.items.has_unseen() => Ok(Some(Duration::ZERO)),
            _ => self.shared.table.due_in(),
        }
    }

    /// [`Backend::Kernel`] or [`Backend::Process`].
    pub fn backend(&self) -> Backend {
        self.shared.table.backend()
    }

    /// Takes out an item that is due, or gives `None` if the queue is empty.
    ///
    /// # Panics
    ///
    /// If the runtime that the queue was opened in has shut down.
    pub fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<Option<Expired<T>>> {
        let shared = &*self.shared;
        let mut locked = shared.lock();
        if !matches!(&locked.waker, Some(waker) if waker.will_wake(cx.waker())) {
            locked.waker = Some(cx.waker().clone());
        }
        let items = &mut locked.items;
        let read =
            |items: &mut Items<T>| items.read(&shared.table).expect("twheel cannot read its table");
        loop {
            if let Some(item) = items.pop(&shared.table) {
                return Poll::Ready(Some(shared.expired(item)));
            }
            if items.len() == 0 {
                return Poll::Ready(None);
            }
            // A test that has moved the clock need not let the reactor turn first.
            if self.manual && read(items) {
                continue;
            }
            let mut ready = ready!(self.readable.poll_read_ready(cx))
                .expect("twheel cannot wait for its table");
            if !read(items) {
                ready.clear_ready();
            }
        }
    }
}

fn inserted<T>(result: std::result::Result<Key, (Error, T)>) -> Key {
    result.unwrap_or_else(|(error, _)| panic!("twheel cannot insert an item: {error}"))
}

impl<T> Stream for DelayQueue<T> {
    type Item = Expired<T>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Expired<T>>> {
        self.get_mut().poll_expired(cx)
    }
}

impl<T> fmt::Debug for DelayQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DelayQueue").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// Reaches a [`DelayQueue`] from any thread, inside a runtime or not. It does not keep the queue
/// alive: once that is dropped, every key is stale.
pub struct Handle<T>(Weak<Shared<T>>);

impl<T> Handle<T> {
    /// As [`DelayQueue::remove`]. Of the stream and all who try to remove an item, one gets it.
    pub fn remove(&self, key: &Key) -> Option<Expired<T>> {
        self.0.upgrade()?.remove(key)
    }

    /// As [`DelayQueue::reset`].
    pub fn reset(&self, key: &Key, timeout: Duration) -> bool {
        matches!(self.0.upgrade(), Some(shared) if shared.reset(key, shared.after(timeout)))
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Handle(self.0.clone())
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}
