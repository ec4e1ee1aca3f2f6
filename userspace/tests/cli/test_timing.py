# SPDX-License-Identifier: MIT
"""What needs a clock that a busy host cannot disturb: scripts/vm --icount."""

import time

from command import equal, run, run_json, start


def test_each_unit_is_on_time():
    with start("delay") as process:
        # Warm both programs: the clock leaps while the guest waits for the host's files.
        process.stdin.write(b"warm 1ms\n")
        process.stdout.readline()
        began = time.monotonic()
        process.stdin.write(b"90 1.5m\n0.25 250ms\n1.5 1.5s\n3.6 0.001h\n8.64 0.0001d\n61 1m1s\n")
        for seconds in (0.25, 1.5, 3.6, 8.64, 61, 90):
            equal(float(process.stdout.readline()), seconds)
            late = time.monotonic() - began - seconds
            assert 0 <= late < 0.01, (seconds, late)


def test_latency_sees_only_the_tick():
    run("latency", "--count", "10", "--duration", "10ms")
    result = run_json("latency", "--count", "2000", "--duration", "1s")
    equal((result["backend"], result["count"]), ("kernel", 2000))
    assert result["min_ns"] >= 0 and 400000 < result["p50_ns"] < 600000, result
    assert result["p99_ns"] < 1200000, result
