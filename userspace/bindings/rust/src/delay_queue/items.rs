// SPDX-License-Identifier: MIT
//! A delay queue's values, each in the slot that has its table entry's number.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::{Error, Event, Result, Table};

pub const ENTRY_BITS: u32 = 26;
/// A queue takes serial numbers from the process this many at a time.
const SERIAL_RUN: u64 = 256;

/// Names one item of one queue. Once the item has left, or in another queue, it names nothing.
///
/// Keys carry a serial number, which the process repeats only after 2<sup>37</sup> others.
// One word: with two, the benchmark at 100,000 items takes a fifth longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(NonZeroU64);

impl Key {
    #[inline]
    fn new(serial: u64, entry: u32) -> Key {
        Key(NonZeroU64::new(1 << 63 | serial << ENTRY_BITS | u64::from(entry)).unwrap())
    }

    #[inline]
    fn entry(self) -> u32 {
        self.0.get() as u32 % (1 << ENTRY_BITS)
    }
}

pub struct Item<T> {
    pub key: Key,
    pub deadline_ns: i64,
    pub value: T,
}

static NEXT_RUN: AtomicU64 = AtomicU64::new(0);

pub struct Items<T> {
    slots: Vec<Option<Item<T>>>,
    /// The last freed is the first reused: the kernel is likely to be watching that entry still.
    free: Vec<u32>,
    next_serial: u64,
    events: Vec<Event>,
    /// Events that have been read, and whose items have yet to be handed out.
    unseen: Range<usize>,
}

impl<T> Items<T> {
    pub fn new() -> Self {
        Items {
            slots: Vec::new(),
            free: Vec::new(),
            next_serial: 0,
            events: vec![Event::default(); 128],
            unseen: 0..0,
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn reserve(&mut self, additional: usize) {
        self.slots.reserve(additional.saturating_sub(self.free.len()));
    }

    #[inline]
    pub fn insert(
        &mut self,
        table: &Table,
        value: T,
        deadline_ns: i64,
    ) -> std::result::Result<Key, (Error, T)> {
        let entry = self.free.last().copied().unwrap_or(self.slots.len() as u32);
        if let Err(error) = table.arm_ns(entry, deadline_ns) {
            return Err((if error == Error::INVALID { Error::FULL } else { error }, value));
        }
        if self.next_serial % SERIAL_RUN == 0 {
            self.next_serial = NEXT_RUN.fetch_add(SERIAL_RUN, Ordering::Relaxed);
        }
        let key = Key::new(self.next_serial, entry);
        self.next_serial += 1;
        let item = Some(Item { key, deadline_ns, value });
        match self.free.pop() {
            Some(_) => self.slots[entry as usize] = item,
            None => self.slots.push(item),
        }
        Ok(key)
    }

    #[inline]
    fn find(&mut self, key: &Key) -> Option<&mut Item<T>> {
        self.slots.get_mut(key.entry() as usize)?.as_mut().filter(|item| item.key == *key)
    }

    #[inline]
    pub fn reset(&mut self, table: &Table, key: &Key, deadline_ns: i64) -> Result<bool> {
        match self.find(key) {
            Some(item) => {
                table.arm_ns(key.entry(), deadline_ns)?;
                item.deadline_ns = deadline_ns;
                Ok(true)
            }
            None => Ok(false),
        }
    }

    #[inline]
    pub fn remove(&mut self, table: &Table, key: &Key) -> Option<Item<T>> {
        self.find(key)?;
        self.take(table, key.entry())
    }

    pub fn remove_all(&mut self, table: &Table) -> Vec<Item<T>> {
        (0..self.slots.len() as u32).rev().filter_map(|entry| self.take(table, entry)).collect()
    }

    #[inline]
    fn take(&mut self, table: &Table, entry: u32) -> Option<Item<T>> {
        let item = self.slots[entry as usize].take()?;
        // Whatever comes of this, an event for an empty slot is ignored.
        let _ = table.cancel(entry);
        self.free.push(entry);
        Some(item)
    }

    pub fn has_unseen(&self) -> bool {
        !self.unseen.is_empty()
    }

    /// Reads the table's events, once `pop` has seen all the earlier ones. Returns whether it found any.
    pub fn read(&mut self, table: &Table) -> Result<bool> {
        self.unseen = 0..table.read(&mut self.events, Some(Duration::ZERO))?.len();
        Ok(self.has_unseen())
    }

    /// An event may be older than a reset, or than the slot's item. If it has the item's deadline
    /// all the same, that item is due too.
    pub fn pop(&mut self, table: &Table) -> Option<Item<T>> {
        while let Some(index) = self.unseen.next() {
            let Event { key, deadline_ns, .. } = self.events[index];
            if matches!(&self.slots[key as usize], Some(item) if item.deadline_ns == deadline_ns) {
                return self.take(table, key as u32);
            }
        }
        None
    }
}
