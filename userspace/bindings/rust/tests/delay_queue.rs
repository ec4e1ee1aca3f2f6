// SPDX-License-Identifier: MIT

use std::collections::HashMap;
use std::future::Future;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Arc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use tokio::time::{timeout, Instant};
use twheel::delay_queue::{Handle, Key};
use twheel::{DelayQueue, ManualClock, Options};

const MILLISECOND: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

/// The test is polled once more at the time-out, which would hide a lost wake-up.
fn run(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (start, patience) = (Instant::now(), Duration::from_secs(120));
    runtime.block_on(async { timeout(patience, test).await.unwrap() });
    assert!(start.elapsed() < patience);
}

fn manual<T>() -> (ManualClock, DelayQueue<T>) {
    let clock = ManualClock::new(Duration::ZERO).unwrap();
    let queue = Options::new().manual(&clock).delay_queue().unwrap();
    (clock, queue)
}

fn next_due<T>(queue: &mut DelayQueue<T>) -> Option<T> {
    queue.next().now_or_never().flatten().map(|item| item.into_inner())
}

#[test]
fn items_come_in_order_and_never_early() {
    run(async {
        let mut queue = DelayQueue::with_capacity(4).unwrap();
        let start = Instant::now() + 100 * MILLISECOND;
        let last = queue.insert("last", HOUR);
        let removed = queue.insert("removed", Duration::ZERO);
        queue.insert_at("first", start);
        assert!(queue.reset_at(&last, start + 5 * MILLISECOND));
        assert_eq!(queue.remove(&removed).unwrap().into_inner(), "removed");
        for (name, deadline) in [("first", start), ("last", start + 5 * MILLISECOND)] {
            let item = queue.next().await.unwrap();
            assert!(Instant::now() >= deadline);
            assert_eq!((*item.get_ref(), item.deadline()), (name, deadline));
        }
        assert!(queue.next().await.is_none());
        let again = queue.insert("again", MILLISECOND);
        assert_eq!(queue.next().await.unwrap().key(), again);
    });
}

#[test]
fn extreme_times_work() {
    run(async {
        let mut queue = DelayQueue::new().unwrap();
        let never = queue.insert("never", Duration::MAX);
        queue.insert_at("before boot", Instant::now() - 100_000 * HOUR);
        assert_eq!(queue.next().await.unwrap().into_inner(), "before boot");
        assert!(queue.remove(&never).unwrap().deadline() > Instant::now() + 100_000 * HOUR);
    });
}

#[test]
fn a_stale_or_foreign_key_is_harmless() {
    run(async {
        let ((clock, mut queue), (_, mut other)) = (manual(), manual());
        let (stale, foreign) = (queue.insert("old", HOUR), other.insert("other", HOUR));
        assert!(queue.remove(&foreign).is_none());
        queue.clear();
        queue.insert("heir", HOUR);
        assert!(!queue.reset(&stale, Duration::ZERO) && queue.remove(&stale).is_none());
        assert_eq!(queue.due_in(), Ok(Some(HOUR)));
        clock.advance(HOUR).unwrap();
        assert_eq!(next_due(&mut queue), Some("heir"));
        assert_eq!(queue.due_in(), Ok(None));
    });
}

#[test]
fn it_agrees_with_a_model() {
    run(async {
        let (clock, mut queue) = manual();
        // Each item's deadline, and the step that set it.
        let mut model: HashMap<Key, (Instant, u32)> = HashMap::new();
        let mut keys = vec![];
        let mut state = 1u64;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % below
        };
        for step in 0..10_000 {
            let delay = random(40) as u32 * MILLISECOND / 4;
            let key = keys.iter().rev().nth(random(8)).copied();
            let first = model.iter().min_by_key(|(_, order)| **order).map(|(key, _)| *key);
            match (random(10), key) {
                (0, _) => clock.advance(delay / 4).unwrap(),
                (1, Some(key)) => {
                    let removed = queue.try_remove(&key).map(|item| item.deadline());
                    assert_eq!(removed, model.remove(&key).map(|(deadline, _)| deadline));
                }
                (2 | 3, Some(key)) => {
                    assert_eq!(queue.reset(&key, delay), model.contains_key(&key));
                    model.entry(key).and_modify(|order| *order = (queue.now() + delay, step));
                }
                (4 | 5, _) => match queue.next().now_or_never() {
                    Some(Some(item)) => {
                        assert_eq!(Some(item.key()), first);
                        assert!(model.remove(&item.key()).unwrap().0 <= queue.now());
                    }
                    Some(None) => assert!(model.is_empty()),
                    None => assert!(model[&first.unwrap()].0 > queue.now()),
                },
                (6, _) => {
                    assert_eq!(queue.peek(), first);
                    assert!(model.iter().all(|(key, order)| queue.deadline(key) == order.0));
                }
                (7, _) if step % 8 == 0 => {
                    queue.compact();
                    assert_eq!(queue.capacity(), model.len());
                }
                _ => {
                    keys.push(queue.insert((), delay));
                    let order = (queue.now() + delay, step);
                    assert!(model.insert(keys[keys.len() - 1], order).is_none());
                }
            }
            assert_eq!(queue.len(), model.len());
        }
    });
}

/// Runs the same text on tokio-util's queue, as the control, and on ours.
macro_rules! on_both {
    (|$queue:ident| $test:block) => {
        run(async {
            let mut $queue = tokio_util::time::DelayQueue::default();
            $test
            let mut $queue = DelayQueue::default();
            $test
        })
    };
}

#[test]
fn items_with_one_timeout_come_in_the_order_put() {
    on_both!(|queue| {
        // tokio-util reverses a tick's items at each level of its wheel, so it keeps their order only
        // for some time-outs, such as this one.
        let when = Instant::now() + 110 * MILLISECOND;
        for i in 0..10 {
            queue.insert_at(i, when);
        }
        assert!(queue
            .map(|item| item.into_inner())
            .collect::<Vec<_>>()
            .await
            .into_iter()
            .eq(0..10));
    });
}

#[test]
fn that_order_holds_for_any_timeout() {
    run(async {
        for millis in [0, 1, 20, 70] {
            let mut queue = DelayQueue::default();
            for i in 0..1000 {
                queue.insert(i, millis * MILLISECOND);
            }
            let order: Vec<u32> = queue.map(|item| item.into_inner()).collect().await;
            assert!(order.into_iter().eq(0..1000));
        }
    });
}

#[test]
fn an_item_whose_deadline_has_passed_is_ready_at_the_next_poll() {
    let past = Instant::now() - MILLISECOND;
    on_both!(|queue| {
        let key = queue.insert("reset", HOUR);
        assert!(queue.next().now_or_never().is_none());
        queue.insert_at("inserted", past);
        assert_eq!(queue.next().now_or_never().flatten().unwrap().into_inner(), "inserted");
        queue.reset_at(&key, past);
        assert_eq!(queue.next().now_or_never().flatten().unwrap().into_inner(), "reset");
    });
}

#[test]
fn reserved_capacity_is_enough() {
    on_both!(|queue| {
        assert_eq!(queue.capacity(), 0);
        queue.insert(0, HOUR);
        queue.reserve(1000);
        let capacity = queue.capacity();
        for i in 0..1000 {
            queue.insert(i, HOUR);
        }
        assert!(capacity > 1000 && queue.capacity() == capacity);
    });
}

#[test]
fn a_queue_may_be_opened_before_its_runtime() {
    let (mut theirs, mut ours) = (tokio_util::time::DelayQueue::default(), DelayQueue::default());
    run(async {
        theirs.insert((), 5 * MILLISECOND);
        ours.insert((), 10 * MILLISECOND);
        assert_eq!((theirs.count().await, ours.count().await), (1, 1));
    });
}

#[test]
fn dropping_a_future_loses_no_item() {
    run(async {
        let mut queue = DelayQueue::new().unwrap();
        for i in 0..2000 {
            queue.insert(i, i % 20 * MILLISECOND);
        }
        let mut seen = vec![];
        while !queue.is_empty() {
            drop(queue.next());
            match next_due(&mut queue) {
                Some(item) => seen.push(item),
                None => tokio::time::sleep(MILLISECOND).await,
            }
        }
        seen.sort_unstable();
        assert!(seen.into_iter().eq(0..2000));
    });
}

#[test]
fn one_of_the_stream_and_the_handles_gets_each_item() {
    run(async {
        let mut queue = DelayQueue::new().unwrap();
        let keys: Vec<Key> = (0..3000).map(|i| queue.insert(i, i / 100 * MILLISECOND)).collect();
        let racers = [2, 3].map(|step| {
            let (handle, keys) = (queue.handle(), keys.clone());
            thread::spawn(move || {
                let mut removed = vec![];
                for key in keys.iter().step_by(step) {
                    handle.reset(key, Duration::ZERO);
                    thread::yield_now();
                    removed.extend(handle.remove(key).map(|item| item.into_inner()));
                }
                removed
            })
        });
        let mut seen: Vec<u32> = queue.map(|item| item.into_inner()).collect().await;
        seen.extend(racers.into_iter().flat_map(|racer| racer.join().unwrap()));
        seen.sort_unstable();
        assert!(seen.into_iter().eq(0..3000));
    });
}

#[test]
fn another_thread_wakes_the_stream() {
    run(async {
        let mut queue = DelayQueue::new().unwrap();
        let (key, handle) = (queue.insert((), HOUR), queue.handle());
        thread::spawn(move || {
            thread::sleep(20 * MILLISECOND);
            handle.reset(&key, MILLISECOND)
        });
        assert_eq!(queue.next().await.unwrap().key(), key);

        let (clock, mut queue) = manual();
        let key = queue.insert((), HOUR);
        thread::spawn(move || {
            thread::sleep(20 * MILLISECOND);
            clock.advance(HOUR)
        });
        assert_eq!(queue.next().await.unwrap().key(), key);
    });
}

#[test]
fn the_stream_hears_of_its_first_and_last_item() {
    struct Count(AtomicUsize);
    impl Wake for Count {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    run(async {
        let wakes = Arc::new(Count(AtomicUsize::new(0)));
        let waker = Waker::from(wakes.clone());
        let cx = &mut Context::from_waker(&waker);
        let mut queue = DelayQueue::new().unwrap();
        assert!(matches!(queue.poll_expired(cx), Poll::Ready(None)));
        let key = queue.insert((), HOUR);
        assert_eq!(wakes.0.load(SeqCst), 1);
        assert!(queue.poll_expired(cx).is_pending());
        queue.handle().remove(&key).unwrap();
        assert_eq!(wakes.0.load(SeqCst), 2);
    });
}

#[test]
fn values_are_dropped_once_and_may_use_a_handle_then() {
    struct Guard(Handle<Guard>, Option<Key>, mpsc::Sender<()>);
    impl Drop for Guard {
        fn drop(&mut self) {
            self.1.and_then(|key| self.0.remove(&key));
            self.2.send(()).unwrap();
        }
    }
    run(async {
        let (dropped, drops) = mpsc::channel();
        let mut queue = DelayQueue::new().unwrap();
        let handle = queue.handle();
        let guard = |key| Guard(handle.clone(), key, dropped.clone());
        let first = queue.insert(guard(None), HOUR);
        queue.insert(guard(Some(first)), HOUR);
        queue.clear();
        assert_eq!(drops.try_iter().count(), 2);
        let last = queue.insert(guard(Some(first)), HOUR);
        drop(queue);
        assert_eq!(drops.try_iter().count(), 1);
        assert!(handle.remove(&last).is_none() && !handle.reset(&last, HOUR));
    });
}

#[test]
#[ignore = "needs the module, and a low max_user_timers"]
fn the_users_limit_is_named_and_loses_no_value() {
    run(async {
        let mut queues = vec![];
        let error = (0..500).find_map(|_| DelayQueue::new().map(|queue| queues.push(queue)).err());
        assert!(error.unwrap().to_string().contains("max_user_timers"), "{error:?}");
        // The limit counts a queue once, however many items it has.
        for _ in 0..3 {
            for i in 0..5000 {
                queues[0].insert(i, 10 * MILLISECOND);
            }
            assert_eq!(queues[0].by_ref().count().await, 5000);
        }
    });
}
