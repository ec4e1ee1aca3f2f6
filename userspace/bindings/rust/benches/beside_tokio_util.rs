// SPDX-License-Identifier: MIT
//! usage: beside_tokio_util [ITEMS]. The two delay queues, in the thread's CPU time.

use std::time::Duration;

use futures_util::StreamExt;

const ROUNDS: usize = 21;

/// Sleeping, and other processes, do not count.
fn cpu_ns() -> f64 {
    extern "C" {
        fn twheel_now(clock: i32) -> i64;
    }
    const CLOCK_THREAD_CPUTIME_ID: i32 = 3;
    // SAFETY: it only reads a clock.
    unsafe { twheel_now(CLOCK_THREAD_CPUTIME_ID) as f64 }
}

struct Plan {
    /// From 10 to 30 minutes.
    delays: Vec<Duration>,
    reset_order: Vec<usize>,
    remove_order: Vec<usize>,
}

impl Plan {
    fn new(items: usize) -> Plan {
        let mut state = 1u64;
        let mut random = move || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            state >> 33
        };
        let delays =
            (0..2 * items).map(|_| Duration::from_millis(600_000 + random() % 1_200_000)).collect();
        let mut shuffled = || {
            let mut order: Vec<usize> = (0..items).collect();
            order.sort_by_cached_key(|_| random());
            order
        };
        Plan { delays, reset_order: shuffled(), remove_order: shuffled() }
    }
}

/// Macros let the same text drive both queues.
macro_rules! cycle {
    ($queue:expr, $keys:expr, $delay:expr, $resets:expr, $removes:expr) => {{
        let (queue, items) = (&mut $queue, $resets.len());
        let start = cpu_ns();
        $keys.clear();
        $keys.extend((0..items).map(|i| queue.insert(i, $delay(i))));
        for (i, &item) in $resets.iter().enumerate() {
            queue.reset(&$keys[item], $delay(items + i));
        }
        for &item in &$removes {
            queue.remove(&$keys[item]);
        }
        assert!(queue.is_empty());
        cpu_ns() - start
    }};
}

/// Gives nanoseconds per item for each row of the table.
macro_rules! measure {
    ($open:expr, $plan:expr) => {{
        let (plan, items) = (&$plan, $plan.reset_order.len());
        let mut keys = Vec::with_capacity(items);
        let in_order: Vec<usize> = (0..items).collect();
        let ordered = cycle!($open, keys, |_| Duration::from_secs(1800), in_order, in_order);
        let mut queue = $open;
        let [fresh, used] = [(); 2].map(|()| {
            cycle!(queue, keys, |i: usize| plan.delays[i], plan.reset_order, plan.remove_order)
        });

        let mut queue = $open;
        let start = cpu_ns();
        for i in 0..items {
            queue.insert(i, Duration::from_millis(50 + i as u64 % 50));
        }
        assert_eq!(queue.count().await, items);
        [ordered, fresh, used, cpu_ns() - start].map(|ns| ns / items as f64)
    }};
}

const ROWS: [&str; 4] = [
    "Insert + reset + remove, with one time-out, in order",
    "The same at random",
    "The same at random, in a queue that has been used",
    "Insert + expire",
];

fn median(rounds: &[[f64; 4]], row: usize) -> f64 {
    let mut figures: Vec<f64> = rounds.iter().map(|round| round[row]).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

async fn compare(items: usize) {
    let plan = Plan::new(items);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(measure!(twheel::DelayQueue::new().unwrap(), plan));
        theirs.push(measure!(tokio_util::time::DelayQueue::new(), plan));
    }
    let backend = twheel::Queue::new().unwrap().backend();
    println!("| {items} items, {backend:?}, ns each | twheel | tokio-util | Times as fast |");
    println!("|---|--:|--:|--:|");
    for (row, name) in ROWS.iter().enumerate() {
        let (ours, theirs) = (median(&ours, row), median(&theirs, row));
        println!("| {name} | {ours:.0} | {theirs:.0} | {:.2} |", theirs / ours);
    }
}

fn main() {
    let size = std::env::args().skip(1).find(|argument| argument != "--bench");
    let items =
        size.map_or(100_000, |size| size.parse().expect("usage: beside_tokio_util [ITEMS]"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(compare(items));
}
