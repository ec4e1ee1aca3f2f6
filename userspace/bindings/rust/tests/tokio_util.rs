// SPDX-License-Identifier: MIT
//! tokio-util's own `tests/time_delay_queue.rs`, which `userspace/tests/bindings/tokio-util-test`
//! puts into two modules: `control`, on tokio-util's queue, and `ours`, on the adapter below.

#![allow(clippy::all, unused)]

include!(env!("TWHEEL_TOKIO_UTIL_TEST"));

/// A twheel queue on a manual clock, which moves in step with tokio's paused clock.
mod time {
    use std::ops::{Deref, DerefMut};

    pub use tokio::time::{pause, Duration, Instant};
    use twheel::delay_queue::{Expired, Key};
    use twheel::{ManualClock, Options};

    // Each test has a thread of its own, unless only one runs at a time. Then they share a clock.
    thread_local!(static CLOCK: ManualClock = ManualClock::new(Duration::ZERO).unwrap());

    pub async fn advance(by: Duration) {
        CLOCK.with(|clock| clock.advance(by).unwrap());
        tokio::time::advance(by).await;
        // The runtime looks at its descriptors only so often, if it has no reason to sleep.
        for _ in 0..64 {
            tokio::task::yield_now().await;
        }
    }

    pub use self::advance as sleep;

    pub async fn sleep_until(when: Instant) {
        advance(when - Instant::now()).await;
    }

    pub struct DelayQueue<T>(twheel::DelayQueue<T>);

    impl<T> DelayQueue<T> {
        pub fn new() -> Self {
            DelayQueue(CLOCK.with(|clock| Options::new().manual(clock).delay_queue().unwrap()))
        }

        /// One of the two differences saturates to zero. A clock that is not paused is read only once.
        fn on_manual_clock(&self, when: Instant) -> Instant {
            let now = Instant::now();
            self.0.now() + (when - now) - (now - when)
        }

        pub fn insert_at(&mut self, value: T, when: Instant) -> Key {
            self.0.insert_at(value, self.on_manual_clock(when))
        }

        pub fn reset_at(&mut self, key: &Key, when: Instant) {
            assert!(self.0.reset_at(key, self.on_manual_clock(when)));
        }

        /// Ours gives `None` where tokio-util's panics.
        pub fn remove(&mut self, key: &Key) -> Expired<T> {
            self.0.remove(key).unwrap()
        }
    }

    impl<T> Deref for DelayQueue<T> {
        type Target = twheel::DelayQueue<T>;

        fn deref(&self) -> &Self::Target {
            &self.0
        }
    }

    impl<T> DerefMut for DelayQueue<T> {
        fn deref_mut(&mut self) -> &mut Self::Target {
            &mut self.0
        }
    }
}
