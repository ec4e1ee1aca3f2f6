// SPDX-License-Identifier: MIT
//! A program of its own, because it measures the whole process.

#![cfg(target_env = "gnu")]

use std::time::Duration;

fn mebibytes(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
}

/// Otherwise glibc raises this threshold after the first queue, and keeps what the second one frees.
fn keep_default_mmap_threshold() {
    extern "C" {
        fn mallopt(parameter: i32, value: i32) -> i32;
    }
    const M_MMAP_THRESHOLD: i32 = -3;
    // SAFETY: it only changes a setting.
    assert_eq!(unsafe { mallopt(M_MMAP_THRESHOLD, 128 << 10) }, 1);
}

macro_rules! check {
    ($open:expr) => {{
        let (before, address_space) = (mebibytes("RssAnon"), mebibytes("VmSize"));
        let mut queue = $open;
        assert!(mebibytes("VmSize") < address_space + 16);
        for i in 0..500_000 {
            queue.insert(i, Duration::from_secs(60));
        }
        queue.clear();
        assert!(mebibytes("RssAnon") > before + 5);
        queue.shrink_to_fit();
        assert_eq!(queue.capacity(), 0);
        assert!(mebibytes("RssAnon") <= before + 2);
    }};
}

#[tokio::test]
async fn shrink_to_fit_gives_a_bursts_memory_back() {
    keep_default_mmap_threshold();
    check!(tokio_util::time::DelayQueue::new());
    check!(twheel::DelayQueue::new().unwrap());
}
