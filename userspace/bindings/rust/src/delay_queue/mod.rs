// SPDX-License-Identifier: MIT
//! A stream of values whose time has come, shaped like `tokio_util::time::DelayQueue`.

#![forbid(unsafe_code)]

mod items;
mod wakeup;

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_core::{ready, Stream};
use tokio::time::Instant;

use crate::clock::{from_ns, to_ns};
use crate::sys::NEVER;
use crate::{Backend, Clock, Error, Options, Queue, Result};
pub use items::Key;
use items::{Item, Items};
use wakeup::Wakeup;

/// The wheel's tick, unless the options ask for a finer one.
const TICK: Duration = Duration::from_millis(1);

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

/// The zero of the queue's clock, as an `Instant`, which on Linux reaches before it.
#[derive(Clone, Copy, Debug)]
struct Origin(Instant);

impl Origin {
    /// Each reading is early by the time between its two halves, which makes deadlines that much late.
    fn of(queue: &Queue) -> Origin {
        let reading = || Instant::from_std(std::time::Instant::now()) - queue.now(Clock::Monotonic);
        Origin(reading().max(reading()).max(reading()))
    }

    fn instant(self, ns: i64) -> Instant {
        let distance = Duration::from_nanos(ns.unsigned_abs());
        if ns < 0 {
            self.0 - distance
        } else {
            self.0 + distance
        }
    }

    fn ns(self, instant: Instant) -> i64 {
        match instant.checked_duration_since(self.0) {
            Some(after) => to_ns(after),
            None => -to_ns(self.0 - instant),
        }
    }
}

struct Locked<T> {
    items: Items<T>,
    waker: Option<Waker>,
    /// The stream's task wakes by this time anyway. An earlier deadline has to wake it now.
    wakes_ns: i64,
}

struct Shared<T> {
    queue: Arc<Queue>,
    origin: Origin,
    locked: Mutex<Locked<T>>,
}

impl<T> Shared<T> {
    /// No value is dropped under the lock, so a value's `drop` may use a handle.
    fn lock(&self) -> MutexGuard<'_, Locked<T>> {
        self.locked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a change that sets no deadline before `deadline_ns`, and wakes the stream if it must know.
    #[inline]
    fn change<R>(&self, deadline_ns: i64, change: impl FnOnce(&mut Items<T>) -> R) -> R {
        let mut locked = self.lock();
        let was_empty = locked.items.len() == 0;
        let result = change(&mut locked.items);
        if deadline_ns < locked.wakes_ns || was_empty != (locked.items.len() == 0) {
            if let Some(waker) = locked.waker.take() {
                drop(locked);
                waker.wake();
            }
        }
        result
    }

    fn now_ns(&self) -> i64 {
        self.queue.now_ns(Clock::Monotonic)
    }

    fn after(&self, timeout: Duration) -> i64 {
        self.now_ns().saturating_add(to_ns(timeout))
    }

    fn insert(&self, value: T, deadline_ns: i64) -> std::result::Result<Key, (Error, T)> {
        self.change(deadline_ns, |items| items.insert(value, deadline_ns))
    }

    fn reset(&self, key: &Key, deadline_ns: i64) -> bool {
        self.change(deadline_ns, |items| items.reset(key, deadline_ns))
    }

    fn remove(&self, key: &Key) -> Option<Expired<T>> {
        self.change(NEVER, |items| items.remove(key)).map(|item| self.expired(item))
    }

    fn expired(&self, Item { value, key, deadline_ns }: Item<T>) -> Expired<T> {
        Expired { value, key, origin: self.origin, deadline_ns }
    }
}

/// Values that each come out of the stream when their time-out has passed.
///
/// They come out by deadline, and those with equal deadlines in the order inserted or last reset.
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
    shared: Arc<Shared<T>>,
    wakeup: Wakeup,
    /// The clock's last reading. It is read again once all that was due then has been taken.
    now_ns: i64,
}

impl Options<'_> {
    /// Opens a delay queue, as [`DelayQueue::new`] does.
    pub fn delay_queue<T>(self) -> Result<DelayQueue<T>> {
        let queue = Arc::new(self.queue()?);
        let wakeup = Wakeup::new(queue.clone())?;
        let now_ns = queue.now_ns(Clock::Monotonic);
        let tick = if self.resolution.is_zero() { TICK } else { self.resolution.min(TICK) };
        let items = Items::new(now_ns, to_ns(tick))?;
        let locked = Mutex::new(Locked { items, waker: None, wakes_ns: NEVER });
        let shared = Arc::new(Shared { origin: Origin::of(&queue), queue, locked });
        Ok(DelayQueue { shared, wakeup, now_ns })
    }
}

impl<T> DelayQueue<T> {
    /// Opens a queue with the default [`Options`].
    ///
    /// # Panics
    ///
    /// Inside a tokio runtime that does not have I/O enabled.
    pub fn new() -> Result<Self> {
        Options::new().delay_queue()
    }

    /// The same, with memory for that many values.
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let mut queue = Self::new()?;
        queue.reserve(capacity);
        Ok(queue)
    }

    /// How many items it can hold before its store of values has to grow.
    pub fn capacity(&self) -> usize {
        self.shared.lock().items.capacity()
    }

    /// Takes the memory for that many more items now.
    pub fn reserve(&mut self, additional: usize) {
        self.shared.lock().items.reserve(additional);
    }

    /// Frees the memory that the present items do not need. Their keys and their order stay the same.
    ///
    /// # Panics
    ///
    /// If memory has run out.
    pub fn compact(&mut self) {
        let compacted = self.shared.lock().items.compact(self.shared.now_ns());
        compacted.expect("twheel cannot compact its queue");
    }

    /// The same as [`compact`](Self::compact).
    pub fn shrink_to_fit(&mut self) {
        self.compact();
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

    /// Adds a value, or gives it back with `ENOSPC` if the queue holds 2<sup>26</sup> items.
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

    /// The same as [`remove`](Self::remove), which does not panic either.
    pub fn try_remove(&mut self, key: &Key) -> Option<Expired<T>> {
        self.remove(key)
    }

    /// When an item is due.
    ///
    /// # Panics
    ///
    /// If it has left the queue.
    #[track_caller]
    pub fn deadline(&self, key: &Key) -> Instant {
        let deadline_ns = self.shared.lock().items.deadline(key);
        self.shared.origin.instant(deadline_ns.expect("the key names no item of this queue"))
    }

    /// The key of the item that will come out first, be it due or not.
    pub fn peek(&self) -> Option<Key> {
        self.shared.lock().items.peek().map(|(key, _)| key)
    }

    /// Drops every item.
    pub fn clear(&mut self) {
        self.shared.change(NEVER, Items::remove_all);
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
        self.shared.origin.instant(self.shared.now_ns())
    }

    /// How long until an item is due, or `None` if none ever will be.
    pub fn due_in(&self) -> Result<Option<Duration>> {
        let first = self.shared.lock().items.peek().filter(|&(_, ns)| ns != NEVER);
        Ok(first.map(|(_, ns)| from_ns(ns.saturating_sub(self.shared.now_ns()))))
    }

    /// Which back end wakes the stream: [`Backend::Kernel`] or [`Backend::Process`].
    pub fn backend(&self) -> Backend {
        self.shared.queue.backend()
    }

    /// Takes out the first item if it is due, or gives `None` if the queue is empty.
    ///
    /// # Panics
    ///
    /// If it has to wait, and the queue's runtime has shut down. That is the runtime in which the
    /// queue was opened, or else the one in which it first had to wait.
    pub fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<Option<Expired<T>>> {
        let shared = &*self.shared;
        loop {
            let mut locked = shared.lock();
            if !matches!(&locked.waker, Some(waker) if waker.will_wake(cx.waker())) {
                locked.waker = Some(cx.waker().clone());
            }
            let due = locked.items.pop(self.now_ns).or_else(|| {
                self.now_ns = shared.now_ns();
                locked.items.pop(self.now_ns)
            });
            if due.is_some() || locked.items.len() == 0 {
                return Poll::Ready(due.map(|item| shared.expired(item)));
            }
            let next_ns = locked.items.next_ns();
            locked.wakes_ns = next_ns;
            drop(locked);
            ready!(self.wakeup.poll_until(cx, next_ns)).expect("twheel cannot wait for its queue");
        }
    }
}

impl<T> Default for DelayQueue<T> {
    /// Panics where [`DelayQueue::new`] would fail.
    fn default() -> Self {
        Self::new().expect("twheel cannot open a queue")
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
