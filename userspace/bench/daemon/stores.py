#!/usr/bin/python3 -B
# SPDX-License-Identifier: MIT
"""Measures twheeld on PostgreSQL beside SQLite, and how long a standby takes to serve.
$TWHEEL_STORE names the server: `make bench-stores` starts one."""

import argparse
import contextlib
import csv
import itertools
import os
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

BUILD = Path(os.environ.get("TWHEEL_BUILD", "build"))
ADD = f"DQ.ADD q {'x' * 64} ID __rand_int__ AT 4__rand_int__"
names = (f"bench-{os.getpid()}-{number}" for number in itertools.count())


class Daemon:
    def __init__(self, directory: str, store_name: str | None) -> None:
        self.socket = f"{directory}/twheeld.sock"
        store = ["--store", os.environ["TWHEEL_STORE"], "--store-name", store_name] if store_name else []
        self.process = subprocess.Popen([BUILD / "bin/twheeld", "--data", directory, *store],
                                        stderr=subprocess.DEVNULL)

    def wait_until_serving(self) -> None:
        while self.process.poll() is None:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
                probe.connect(self.socket)
                probe.sendall(b"SET k v\r\n")
                if probe.recv(9) == b"+OK\r\n":
                    return
            time.sleep(0.005)
        raise SystemExit(f"twheeld exited with status {self.process.returncode}")

    def rate(self, arguments: str) -> float:
        table = subprocess.check_output(f"redis-benchmark -s {self.socket} --csv {arguments}".split(), text=True)
        return float(next(csv.DictReader(table.splitlines()))["rps"])

    def add(self, count: int, ids: int = 2 * 10**9) -> float:
        return self.rate(f"-c 10 -P 100 -r {ids} -n {count} {ADD}")

    def take_scattered(self, count: int) -> float:
        self.rate(f"-c 10 -P 100 -r {10**9} -n {count} {ADD.replace('AT 4', 'AT 1')}")
        return 100 * self.rate(f"-c 1 -n {count // 100} DQ.TAKE q COUNT 100 NOACK")

    def consume(self, count: int, batch: int, consumers: int) -> float:
        return float(subprocess.check_output(
            f"{BUILD}/tests/twheeld-load {self.socket} flow ack {count} {batch} {consumers}".split()))


@contextlib.contextmanager
def started(store_name: str | None) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as directory:
        daemon = Daemon(directory, store_name)
        try:
            yield daemon
        finally:
            daemon.process.kill()
            daemon.process.wait()


def compare(title: str, measure: Callable[[Daemon], float]) -> None:
    """Takes turns, so that a change in the machine's load falls on both."""
    rates: list[list[float]] = [[], []]
    for _ in range(options.runs):
        for runs, name in zip(rates, (None, next(names))):
            with started(name) as daemon:
                daemon.wait_until_serving()
                runs.append(measure(daemon))
    sqlite, postgres = (statistics.median(runs) for runs in rates)
    print(f"| {title} | {sqlite:,.0f} | {postgres:,.0f} | {postgres / sqlite:.2f} |", flush=True)


def rates() -> None:
    count = options.count // 10
    print("| Messages a second | SQLite | PostgreSQL | Ratio |\n|---|---|---|---|")
    compare("Add", lambda daemon: daemon.add(2 * count))
    compare("Replace, at random", lambda daemon: daemon.add(count // 2, count // 10))
    compare("Add to `DQ.ACK`, 1 × 1", lambda daemon: daemon.consume(count // 100, 1, 1))
    compare("Add to `DQ.ACK`, 4 × 100", lambda daemon: daemon.consume(count // 2, 100, 4))
    compare("Take 100, due in random order", lambda daemon: daemon.take_scattered(count // 2))
    print()


def takeovers(count: int) -> list[str]:
    name, seconds = next(names), []
    with contextlib.ExitStack() as stack:
        leader = stack.enter_context(started(name))
        leader.wait_until_serving()
        leader.add(count)
        for harm in signal.SIGKILL, signal.SIGSTOP:
            standby = stack.enter_context(started(name))
            time.sleep(1.5)
            began = time.monotonic()
            leader.process.send_signal(harm)
            standby.wait_until_serving()
            seconds.append(f"{time.monotonic() - began:.1f}")
            leader = standby
    return seconds


def takeover() -> None:
    print("| Messages | Takeover after a kill, s | After a freeze, s |\n|---|---|---|")
    for count in 1000, options.count:
        print(f"| {count:,} |", " | ".join(takeovers(count)), "|", flush=True)


PARTS = {"rates": rates, "takeover": takeover}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument("--count", type=int, default=1_000_000, help="messages in the large store")
parser.add_argument("--runs", type=int, default=3, help="of which rates are the median")
options = parser.parse_args()
for part in options.parts:
    PARTS[part]()
