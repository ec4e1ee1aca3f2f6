// SPDX-License-Identifier: MIT
//! A delay queue's values, each in the slot that has the number of its timeout in the wheel.

use std::collections::HashMap;
use std::mem;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::local::LocalWheel;
use crate::sys::NEVER;
use crate::{Error, Result};

const SLOT_BITS: u32 = 26;
/// A poll of a queue of up to this many items sets the wake-up for the first of them. A larger queue
/// may wake earlier, because finding its first item could mean moving all the others at once.
const EXACT_UP_TO: usize = 1024;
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
    fn new(serial: u64, slot: u32) -> Key {
        Key(NonZeroU64::new(1 << 63 | serial << SLOT_BITS | u64::from(slot)).unwrap())
    }

    #[inline]
    fn slot(self) -> u32 {
        self.0.get() as u32 % (1 << SLOT_BITS)
    }
}

/// An item that has been taken out.
pub struct Item<T> {
    pub key: Key,
    pub deadline_ns: i64,
    pub value: T,
}

static NEXT_RUN: AtomicU64 = AtomicU64::new(0);

pub struct Items<T> {
    slots: Vec<Option<(Key, T)>>,
    /// The last freed is the first reused, as it is likely to be in the cache.
    free: Vec<u32>,
    /// The items that `compact` has moved out of the slot that their key names.
    moved: HashMap<Key, u32>,
    next_serial: u64,
    wheel: LocalWheel,
}

impl<T> Items<T> {
    pub fn new(now_ns: i64, resolution_ns: i64) -> Result<Self> {
        Ok(Items {
            slots: Vec::new(),
            free: Vec::new(),
            moved: HashMap::new(),
            next_serial: 0,
            wheel: LocalWheel::new(now_ns, resolution_ns)?,
        })
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn capacity(&self) -> usize {
        self.slots.capacity()
    }

    pub fn reserve(&mut self, additional: usize) {
        self.slots.reserve(additional.saturating_sub(self.free.len()));
        self.wheel.reserve(self.len() + additional);
    }

    #[inline]
    pub fn insert(&mut self, value: T, deadline_ns: i64) -> std::result::Result<Key, (Error, T)> {
        let slot = match self.free.pop() {
            Some(slot) => slot,
            None if self.slots.len() == 1 << SLOT_BITS => return Err((Error::FULL, value)),
            None => {
                self.slots.push(None);
                self.wheel.reserve(self.slots.len());
                self.slots.len() as u32 - 1
            }
        };
        if self.next_serial % SERIAL_RUN == 0 {
            self.next_serial = NEXT_RUN.fetch_add(SERIAL_RUN, Ordering::Relaxed);
        }
        let key = Key::new(self.next_serial, slot);
        self.next_serial += 1;
        self.slots[slot as usize] = Some((key, value));
        self.wheel.arm(slot, deadline_ns);
        Ok(key)
    }

    #[inline]
    fn find(&self, key: &Key) -> Option<u32> {
        match self.slots.get(key.slot() as usize) {
            Some(Some((found, _))) if found == key => Some(key.slot()),
            _ => self.moved.get(key).copied(),
        }
    }

    pub fn deadline(&self, key: &Key) -> Option<i64> {
        self.find(key).map(|slot| self.wheel.deadline(slot))
    }

    #[inline]
    pub fn reset(&mut self, key: &Key, deadline_ns: i64) -> bool {
        self.find(key).map(|slot| self.wheel.arm(slot, deadline_ns)).is_some()
    }

    #[inline]
    pub fn remove(&mut self, key: &Key) -> Option<Item<T>> {
        self.take(self.find(key)?)
    }

    pub fn remove_all(&mut self) -> Vec<Item<T>> {
        (0..self.slots.len() as u32).rev().filter_map(|slot| self.take(slot)).collect()
    }

    #[inline]
    fn take(&mut self, slot: u32) -> Option<Item<T>> {
        let (key, value) = self.slots[slot as usize].take()?;
        if key.slot() != slot {
            self.moved.remove(&key);
        }
        self.wheel.cancel(slot);
        self.free.push(slot);
        Some(Item { key, deadline_ns: self.wheel.deadline(slot), value })
    }

    /// Takes out the first item, if it is due.
    pub fn pop(&mut self, now_ns: i64) -> Option<Item<T>> {
        self.wheel.pop(now_ns).and_then(|slot| self.take(slot))
    }

    /// The first item's key and deadline.
    pub fn peek(&mut self) -> Option<(Key, i64)> {
        let slot = self.wheel.peek()?;
        self.slots[slot as usize].as_ref().map(|(key, _)| (*key, self.wheel.deadline(slot)))
    }

    /// When to pop again. It is a whole tick, so that it seldom changes.
    pub fn next_ns(&mut self) -> i64 {
        if self.len() > EXACT_UP_TO {
            return self.wheel.next_ns();
        }
        let tick = self.wheel.resolution_ns;
        self.peek().map_or(NEVER, |(_, ns)| ns.saturating_add((-ns).rem_euclid(tick)))
    }

    /// Leaves no free slot. The items go to a new wheel in their order, which that wheel then keeps.
    pub fn compact(&mut self, now_ns: i64) -> Result<()> {
        let len = self.len();
        if len == self.capacity() {
            return Ok(());
        }
        let smaller = LocalWheel::new(now_ns, self.wheel.resolution_ns)?;
        let mut larger = mem::replace(&mut self.wheel, smaller);
        let mut holes = mem::take(&mut self.free).into_iter().filter(|&slot| slot < len as u32);
        self.wheel.reserve(len);
        while let Some(from) = larger.pop(NEVER) {
            let to = if from < len as u32 { from } else { holes.next().unwrap() };
            self.slots.swap(from as usize, to as usize);
            self.wheel.arm(to, larger.deadline(from));
        }
        self.slots.truncate(len);
        self.slots.shrink_to_fit();
        let keys = self.slots.iter().flatten().map(|(key, _)| *key);
        self.moved = keys.zip(0..).filter(|(key, slot)| key.slot() != *slot).collect();
        Ok(())
    }
}
