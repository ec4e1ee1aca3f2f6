# SPDX-License-Identifier: MIT
"""Bounds on time and work, in a guest whose clock counts instructions. They set that clock, so
they run one at a time."""

import calendar
import os
import random
import subprocess
import time
from pathlib import Path

from harness import EXPIRED, HOUR, Daemon, connect, equal, needs_guest, now

# The full size is for the slow tests.
SCALE = 1 if os.environ.get("TWHEEL_FULL_SIZE") else 100
ON_TIME = 10  # ms


def set_clock(ms):
    needs_guest()
    time.clock_settime_ns(time.CLOCK_REALTIME, ms * 1_000_000)


def utc(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%d %H:%M:%S")) * 1000


def on_time(due):
    assert 0 <= now() - due <= ON_TIME, f"{now() - due} ms late"


def test_a_short_ttl_does_not_wait_behind_a_long_one():
    dq = connect()
    dq("DQ.CONFIG", "q", "DEADLETTER", "dead")
    start = now()
    dq.pipeline(("DQ.ADD", "q", ttl, "TTL", ttl) for ttl in (1000, 60000, 2000))
    for ttl in 1000, 2000, 60000:
        equal(dq.take("dead", "NOACK")[1], b"%d" % ttl)
        on_time(start + ttl)


def test_notices_come_on_time_among_many_keys():
    daemon = Daemon()
    dq, listener = daemon.connect(), daemon.connect()
    count = 1_000_000 // SCALE
    subprocess.run(["redis-benchmark", "-s", daemon.socket, "-q", "-c", "1", "-P", "1000", "-n", str(count),
                    "-r", "2000000000", "SET", "__rand_int__", "v", "EX", "3600"],
                   check=True, stdout=subprocess.DEVNULL)
    assert int(dq.info("keys")) > 0.99 * count
    listener("SUBSCRIBE", EXPIRED)
    start = now() + 2000
    dq.pipeline(("SET", start + i, "v", "PXAT", start + i) for i in range(1000))
    for due in range(start, start + 1000):
        equal(listener.read()[2], b"%d" % due)
        on_time(due)


def cost_of_cancelling(count, among):
    daemon = Daemon()
    dq = daemon.connect()
    choose = random.Random(1)
    dq.pipeline(("DQ.ADD", "q", "x", "ID", i, "DELAY", HOUR + choose.randrange(HOUR)) for i in range(among))
    cpu_time = Path(f"/proc/{daemon.process.pid}/schedstat")
    before = int(cpu_time.read_text().split()[0])
    for name in choose.sample(range(among), count):
        equal(dq("DQ.CANCEL", "q", name), 1)
    return (int(cpu_time.read_text().split()[0]) - before) / count


def test_a_cancel_costs_no_more_among_many_messages():
    among = 100_000 if SCALE == 1 else 5000
    small, large = cost_of_cancelling(100, 500), cost_of_cancelling(among // 10, among)
    print(f"# instructions per cancel and commit: {small:.0f} among 500, {large:.0f} among {among}")
    assert large < 1.5 * small


def test_what_came_due_while_it_was_down_is_there_at_once():
    daemon = Daemon()
    dq = daemon.connect()
    dq("DQ.ADD", "q", "x", "DELAY", 2000)
    first = dq("DQ.CRON", "cron", "c", "* * * * * ?", "x")
    daemon.kill()
    time.sleep(4)
    dq = daemon.start().connect()
    start = now()
    equal(dq.take("q")[1], b"x")
    on_time(start)
    fired = [dq.take("cron")[2] for _ in range(2)]
    assert first + 3000 <= fired[0] == fired[1] - 1000, "missed firings should become the last one"


def test_it_never_wakes_while_nothing_is_due():
    for sync in "always", "everysec":
        daemon = Daemon("--sync", sync)
        dq, waiter = daemon.connect(), daemon.connect()
        dq.pipeline([("DQ.ADD", "q", "x"), ("DQ.TAKE", "q", "LEASE", HOUR), ("SET", "k", "v", "PX", HOUR),
                     ("DQ.ADD", "q", "x", "DELAY", HOUR), ("DQ.ADD", "r", "x", "DELAY", 1)])
        waiter.send("DQ.TAKE", "q", "BLOCK", 0)
        time.sleep(2)
        before = daemon.status("voluntary_ctxt_switches")
        time.sleep(60)
        equal(daemon.status("voluntary_ctxt_switches"), before)


def test_due_times_follow_the_wall_clock_and_leases_do_not():
    dq = connect()
    dq.pipeline([("DQ.ADD", "held", "x"), ("DQ.ADD", "q", "x", "DELAY", HOUR)])
    start = time.monotonic()
    dq.take("held", "LEASE", 5000)
    set_clock(now() + HOUR - 1000)
    on_time(dq.take("q", "NOACK")[2])
    equal(dq.counts("held"), (0, 0, 1))
    dq("DQ.ADD", "q", "x", "DELAY", 1000)
    set_clock(now() - 2 * HOUR)
    equal(dq.take("held")[3], 2)
    assert 5 <= time.monotonic() - start <= 5 + ON_TIME / 1000
    equal(dq.counts("q"), (1, 0, 0))


def firings(start, end, zone, *expressions):
    """Skips to just before each minute, so that hours take few ticks."""
    dq = connect()
    set_clock(utc(start) - 30000)
    for expression in expressions:
        dq("DQ.CRON", expression, "c", expression, "x", "TZ", zone)
    for minute in range(utc(start), utc(end), 60000):
        set_clock(max(now(), minute - 2))
        time.sleep(0.01)
        dq("PING")
    return [[message[2] for message in dq("DQ.LIST", queue, "COUNT", 999)] for queue in expressions]


def test_a_job_whose_time_is_skipped_runs_once_at_the_jump():
    equal(firings("2027-03-14 06:00:00", "2027-03-14 09:00:00", "America/New_York", "0 30 2 * * ?"),
          [[utc("2027-03-14 07:00:00")]])


def test_a_repeated_hour_runs_a_daily_job_once_and_others_throughout():
    minutely, daily = firings("2027-10-31 00:00:00", "2027-10-31 02:00:00", "Europe/Berlin",
                              "0 * * * * ?", "0 30 2 * * ?")
    equal((len(minutely), daily), (120, [utc("2027-10-31 00:30:00")]))


def test_schedules_resume_when_a_clock_that_was_years_ahead_is_corrected():
    daemon = Daemon()
    dq = daemon.connect()
    dq("DQ.CRON", "q", "c", "0/10 * * * * ?", "x")
    ran = dq.take("q", "NOACK")[2]
    set_clock(ran + 87660 * HOUR)
    assert dq.take("q", "NOACK")[2] > ran + HOUR
    set_clock(ran - 5000)
    equal(dq.take("q", "NOACK")[2], ran + 10000)
    on_time(ran + 10000)
    assert "the clock was set back by 3155" in daemon.log.read_text()
