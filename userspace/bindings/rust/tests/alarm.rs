// SPDX-License-Identifier: MIT
//! Alarms.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use twheel::{Alarm, Backend, Queue};

const SIGKILL: i32 = 9;
const EINVAL: i32 = 22;

#[test]
fn an_alarm_has_rung_from_its_deadline_until_the_next_set() {
    let alarm = Alarm::new().unwrap();
    assert_eq!(alarm.backend(), Queue::new().unwrap().backend());
    assert!(!alarm.rang());
    for _ in 0..3 {
        let deadline = Alarm::now() + Duration::from_millis(5);
        alarm.set(deadline).unwrap();
        while !alarm.rang() {
            assert!(Alarm::now() < deadline + Duration::from_secs(120));
            thread::yield_now();
        }
        assert!(Alarm::now() >= deadline);
        alarm.set_after(Duration::MAX).unwrap();
        assert!(!alarm.rang());
    }
}

#[test]
fn a_bad_signal_is_refused() {
    assert_eq!(Alarm::open(Backend::Best, Some(1000)).unwrap_err().raw_os_error(), EINVAL);
}

#[test]
fn an_alarm_kills_a_blocked_process() {
    if env::var_os("BE_KILLED").is_some() {
        let alarm = Alarm::open(Backend::Best, Some(SIGKILL)).unwrap();
        alarm.set_after(Duration::from_millis(5)).unwrap();
        return thread::sleep(Duration::from_secs(120));
    }
    let mut copy = Command::new(env::current_exe().unwrap());
    copy.arg("an_alarm_kills_a_blocked_process").env("BE_KILLED", "1").stdout(Stdio::null());
    assert_eq!(copy.status().unwrap().signal(), Some(SIGKILL));
}
