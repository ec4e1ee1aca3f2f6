# SPDX-License-Identifier: MIT
"""The command against the module. It changes the device's mode, so it runs only in a guest."""

import contextlib
import fcntl
import json
import mmap
import os
import shutil
import struct
import time
from array import array
from pathlib import Path

import command
from command import TIMEOUT, equal, run, run_json, start

assert "TWHEEL_GUEST" in os.environ, "run this through scripts/vm"

SUBMIT, CONFIGURE = 0x4018D701, 0x4020D705
TABLE_SETUP, TABLE_FLUSH = 0xC020D707, 0x4008D709
ABS, CELL, NEVER, HOUR = 1, 8, 2**63 - 1, 3600 * 10**9
LIMIT = Path("/sys/module/twheel/parameters/max_user_timers")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}

# Where any user can run it.
command.TWHEEL = shutil.copy(command.TWHEEL, "/dev/shm")


def arm(queue, key, time_ns, interval_ns=0, clock=1, flags=0, cell=0):
    op = array("B", struct.pack("QQqqBBHI", key, key + 1, time_ns, interval_ns, 1, clock, flags, cell))
    fcntl.ioctl(queue, SUBMIT, struct.pack("QQII", op.buffer_info()[0], 0, 1, 0))


@contextlib.contextmanager
def table_of(deadlines):
    """A realtime table of 5,000 entries, armed as twheel(4) says with one flush for each."""
    with open("/dev/twheel", "r+b", 0) as table:
        layout = fcntl.ioctl(table, TABLE_SETUP, struct.pack("III20x", 1, 0, 5000))
        entries, size, first, _, inbox = struct.unpack("8x5I4x", layout)
        with mmap.mmap(table.fileno(), first + entries * size) as memory:
            for entry, deadline in deadlines.items():
                struct.pack_into("q", memory, first + entry * size, deadline)
                struct.pack_into("I", memory, inbox, entry + 1)
                fcntl.ioctl(table, TABLE_FLUSH, struct.pack("q", deadline))
        yield table


@contextlib.contextmanager
def open_to_all():
    limit = LIMIT.read_text()
    os.chmod("/dev/twheel", 0o666)
    try:
        yield
    finally:
        os.chmod("/dev/twheel", 0o600)
        LIMIT.write_text(limit)


def test_delay_uses_the_kernel_quietly():
    with start("delay") as process:
        process.stdin.write("".join(f"k{i} 1d\n" for i in range(5000)).encode() + b"now 0s\n")
        equal(process.stdout.readline(), b"now\n")
        (queue,) = run_json("list", str(process.pid))["queues"]
        equal(len(queue["timers"]), 1)
        cancels = "".join(f"k{i} cancel\n" for i in range(5000)).encode()
        equal(process.communicate(cancels, TIMEOUT), (b"", b""))


def test_delay_holds_more_lines_than_the_user_may_have_timers():
    with open_to_all():
        LIMIT.write_text("100")
        given = "".join(f"k{i} 100ms\n" for i in range(1000))
        output, errors = run("delay", given=given, **NOBODY)
    equal((output.split(), errors), ([f"k{i}" for i in range(1000)], []))


def test_status_shows_the_limits():
    status = run_json("status")
    expected = {"usable": True, "tick_ns": 10**6, "wheel_size": 512, "advice": None}
    expected |= {"cells": True, "tables": True, "fine": True, "signals": True}
    equal(status, {**status, **expected, "max_user_timers": int(LIMIT.read_text())})
    assert "tick:             1ms\n" in run("status")[0]


def test_status_says_what_to_do():
    status = run_json("status", status=1, **NOBODY)
    assert status["loaded"] and not status["usable"] and "group" in status["advice"]
    os.rename("/dev/twheel", "/dev/twheel.hidden")
    try:
        assert "--device" in run("status", status=1)[0]
    finally:
        os.rename("/dev/twheel.hidden", "/dev/twheel")


def test_list_shows_all_and_disturbs_nothing():
    with open("/dev/twheel", "rb", 0) as queue, open("/dev/twheel", "rb", 0) as empty:
        copy = os.dup(queue.fileno())
        fcntl.ioctl(queue, CONFIGURE, struct.pack("QQIIQ", 0, 50, 16, 0, 0))
        deadline = time.time_ns() + 2 * HOUR
        arm(queue, 1, NEVER, flags=ABS)
        arm(queue, 2, 3 * HOUR, clock=7, flags=CELL, cell=5)
        arm(queue, 3, deadline, clock=0, flags=ABS)
        arm(queue, 4, HOUR, interval_ns=HOUR // 2)
        arm(queue, 5, 0)

        full, other = run_json("list", str(os.getpid()))["queues"]
        equal((full["fds"], other["fds"]), ([queue.fileno(), copy], [empty.fileno()]))
        equal([full[name] for name in ("pending", "expired", "max_timers", "cells")], [4, 1, 50, 16])
        equal(full["table"], None)
        equal(
            [(t["key"], t["data"], t["clock"], t["interval_ns"], t["cell"]) for t in full["timers"]],
            [(5, 6, "monotonic", 0, None), (4, 5, "monotonic", HOUR // 2, None),
             (3, 4, "realtime", 0, None), (2, 3, "boottime", 0, 5), (1, 2, "monotonic", 0, None)],
        )
        equal(full["timers"][2]["deadline_ns"], deadline)
        assert "never" in run("list", str(os.getpid()))[0]
        assert "never" not in run("list", str(os.getpid()), "--count", "4")[0]
        assert "root" in run("list", str(os.getpid()), status=1, **NOBODY)[1][0]

        assert os.get_blocking(copy)
        equal(struct.unpack("QQ16x", queue.read(4096)), (5, 6))
        os.close(copy)


def test_list_shows_a_table():
    deadline = time.time_ns() + HOUR
    with table_of({7: deadline, 4999: 1, 0: NEVER}) as table:
        (queue,) = run_json("list", str(os.getpid()))["queues"]
        equal(queue["table"], {"entries": 5000, "clock": "realtime"})
        equal((queue["pending"], queue["expired"]), (2, 1))
        timers = [(timer["key"], timer["deadline_ns"]) for timer in queue["timers"]]
        equal(timers, [(4999, 1), (7, deadline), (0, NEVER)])
        assert "a realtime table of 5000 entries\n" in run("list", str(os.getpid()))[0]
        equal(struct.unpack("Q24x", table.read(4096)), (4999,))


def test_top_counts_flushes():
    with start("top", "--json", "--count", "0", "--interval", "100ms") as top:
        top.stdout.readline()
        with table_of(dict.fromkeys(range(5), time.time_ns() + HOUR)):
            flushes, deadline = 0, time.monotonic() + TIMEOUT
            while flushes < 5 and time.monotonic() < deadline:
                flushes += sum(cpu["flushes"] for cpu in json.loads(top.stdout.readline())["cpus"])
    equal(flushes, 5)
    heading, *_, total = run("top", "--interval", "10ms")[0].splitlines()
    equal(len(heading), len(total))


def test_top_counts_what_happens():
    with open("/dev/twheel", "rb", 0) as queue, start(
        "top", "--json", "--count", "0", "--interval", "100ms"
    ) as top:
        top.stdout.readline()
        for key in range(30):
            arm(queue, key, HOUR if key < 10 else 200 * 10**6)
        expiries = late = 0
        deadline = time.monotonic() + TIMEOUT
        while expiries < 20 and time.monotonic() < deadline:
            cpus = json.loads(top.stdout.readline())["cpus"]
            expiries += sum(cpu["expiries"] for cpu in cpus)
            late += sum(sum(cpu["lateness_us"]) for cpu in cpus)
        equal((expiries, late, len(cpus)), (20, 20, os.cpu_count()))
        total = run("top", "--interval", "10ms")[0].splitlines()[-1].split()
        equal(total[:3], ["all", "30", "0"])
    assert "root" in run("top", status=1, **NOBODY)[1][0]
