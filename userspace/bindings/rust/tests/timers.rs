// SPDX-License-Identifier: MIT
//! Queues, tables and the manual clock.

use std::os::unix::io::AsRawFd;
use std::time::Duration;
use std::{env, fs, io, thread};

use twheel::{Backend, Clock, Event, ManualClock, Op, Options, Queue, Source, State, Table};

const MILLISECOND: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);
const EINVAL: i32 = 22;

fn read(source: &Source, timeout: Duration) -> Vec<Event> {
    source.read(&mut [Event::default(); 64], Some(timeout)).unwrap().to_vec()
}

fn keys_due(source: &Source) -> Vec<u64> {
    read(source, Duration::ZERO).iter().map(|event| event.key).collect()
}

#[test]
fn the_back_end_is_the_one_asked_for() {
    let queue = Queue::new().unwrap();
    let file = fs::read_link(format!("/proc/self/fd/{}", queue.as_raw_fd())).unwrap();
    assert_eq!(queue.backend() == Backend::Kernel, file.ends_with("twheel"));
    if let Ok(wanted) = env::var("TWHEEL_BACKEND") {
        assert_eq!(format!("{:?}", queue.backend()).to_lowercase(), wanted);
        assert_eq!(Table::new(1).unwrap().backend(), queue.backend());
    }
    assert_eq!(
        Options::new().backend(Backend::Process).queue().unwrap().backend(),
        Backend::Process
    );
}

#[test]
fn an_event_carries_its_key_data_and_deadline_on_each_clock() {
    for clock in [Clock::Realtime, Clock::Monotonic, Clock::Boottime] {
        let queue = Queue::new().unwrap();
        let deadline = queue.now(clock) + 3 * MILLISECOND;
        assert_eq!(queue.apply(Op::arm_at(u64::MAX, 42, clock, deadline)), Ok(State::Absent));
        let event = read(&queue, HOUR)[0];
        assert!(queue.now(clock) >= deadline);
        assert_eq!((event.key, event.data, event.deadline()), (u64::MAX, 42, deadline));
    }
}

#[test]
fn a_batch_reports_states_and_periods() {
    let clock = ManualClock::new(Duration::ZERO).unwrap();
    let queue = Options::new().manual(&clock).queue().unwrap();
    let ops = [
        Op::arm(1, 0, HOUR).every(HOUR),
        Op::arm(2, 0, HOUR),
        Op::arm(3, 0, Duration::MAX),
        Op::cancel(4).every(HOUR),
    ];
    assert_eq!(queue.apply_many(&ops), Ok(3));
    assert_eq!(queue.apply_many(&[]), Ok(0));
    assert_eq!(queue.due_in(), Ok(Some(HOUR)));
    clock.advance(3 * HOUR).unwrap();
    assert_eq!(queue.apply(Op::cancel(2)), Ok(State::Expired));
    assert_eq!(queue.apply(Op::cancel(3)), Ok(State::Pending));
    let events = read(&queue, Duration::ZERO);
    assert_eq!((events.len(), events[0].key, events[0].overruns), (1, 1, 2));
}

#[test]
fn a_lease_that_has_expired_stays_expired() {
    let clock = ManualClock::new(1000 * HOUR).unwrap();
    let table = Options::new().manual(&clock).table(Clock::Realtime, 8).unwrap();
    assert_eq!(table.due_in(), Ok(None));
    assert_eq!(table.arm(7, 1001 * HOUR), Ok(false));
    assert_eq!(table.renew(7, 1002 * HOUR), Ok(true));
    clock.advance(HOUR).unwrap();
    assert_eq!(keys_due(&table), []);
    clock.step(HOUR.as_nanos() as i64).unwrap();
    assert_eq!(clock.now(Clock::Monotonic), HOUR + Duration::from_secs(1));
    drop(clock);
    assert_eq!(table.now(Clock::Realtime), 1002 * HOUR);
    assert_eq!(keys_due(&table), [7]);
    assert_eq!(table.renew(7, 1003 * HOUR), Ok(false));
    assert_eq!(table.cancel(7), Ok(false));
}

#[test]
fn a_fine_resolution_is_kept() {
    let (clock, fine) = (ManualClock::new(Duration::ZERO).unwrap(), MILLISECOND / 10);
    let queue = Options::new().manual(&clock).resolution(fine).queue().unwrap();
    queue.apply(Op::arm(1, 0, fine)).unwrap();
    clock.advance(fine).unwrap();
    assert_eq!(keys_due(&queue), [1]);
}

#[test]
fn bad_input_is_an_error() {
    let table = Table::new(8).unwrap();
    let errors = [
        table.arm(8, HOUR).unwrap_err(),
        table.renew(u32::MAX, HOUR).unwrap_err(),
        table.cancel(8).unwrap_err(),
        table.read(&mut [], None).unwrap_err(),
        Table::new(0).unwrap_err(),
        Table::new(u32::MAX).unwrap_err(),
        Options::new().resolution(Duration::MAX).queue().unwrap_err(),
        ManualClock::new(HOUR).unwrap().advance(Duration::MAX).unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.raw_os_error()), [EINVAL; 8]);
    assert_eq!(io::Error::from(errors[0]).kind(), io::ErrorKind::InvalidInput);
    if let Err(error) = Options::new().backend(Backend::Kernel).queue() {
        assert!(error.to_string().contains("/dev/twheel"), "{error}");
    }
}

#[test]
fn each_arm_has_one_outcome_among_threads() {
    const ENTRIES: u32 = 4000;
    let table = Table::new(ENTRIES).unwrap();
    let race = |first: u32| {
        let mut cancelled = Vec::new();
        for entry in (first..ENTRIES).step_by(2) {
            table.arm(entry, table.now(Clock::Monotonic)).unwrap();
            let victim = entry.saturating_sub(101);
            if entry % 3 == 0 && table.cancel(victim).unwrap() {
                cancelled.push(u64::from(victim));
            }
        }
        cancelled
    };
    let mut outcomes = Vec::new();
    thread::scope(|scope| {
        let racers = [scope.spawn(|| race(0)), scope.spawn(|| race(1))];
        while !racers.iter().all(|racer| racer.is_finished()) {
            outcomes.extend(read(&table, MILLISECOND).iter().map(|event| event.key));
        }
        outcomes.extend(racers.into_iter().flat_map(|racer| racer.join().unwrap()));
    });
    while outcomes.len() < ENTRIES as usize {
        let events = read(&table, Duration::from_secs(60));
        assert!(!events.is_empty());
        outcomes.extend(events.iter().map(|event| event.key));
    }
    outcomes.sort_unstable();
    assert!(outcomes.into_iter().eq(0..ENTRIES.into()));
}
