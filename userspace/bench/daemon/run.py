#!/usr/bin/python3 -B
# SPDX-License-Identifier: MIT
"""Measures twheeld beside redis-server, both syncing every write, and prints Markdown tables."""

import argparse
import contextlib
import csv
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
PAYLOAD = "x" * 64
PROBES = 1000
NOTICE_PATIENCE = 30  # seconds


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def field(path: str, name: str) -> int:
    lines = Path(path).read_text().splitlines()
    return int(next(line for line in lines if line.startswith(name + ":")).split()[1])


class Server:
    def __init__(self, name: str, directory: str) -> None:
        self.name, self.socket = name, f"{directory}/socket"
        if name == "twheeld":
            self.command = [f"{BUILD}/bin/twheeld", "--data", directory, "--socket", self.socket]
        else:
            self.command = ["redis-server", "--port", "0", "--unixsocket", self.socket, "--dir",
                            directory, "--save", "", "--appendonly", "yes", "--appendfsync",
                            "always", "--notify-keyspace-events", "Ex"]

    def answers(self) -> bool:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.connect(self.socket)
            probe.sendall(b"GET k\r\n")
            return probe.recv(99).startswith(b"$")
        return False

    def start(self) -> float:
        """Returns the seconds until it served."""
        began = time.monotonic()
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL, start_new_session=True)
        while not self.answers():
            if self.process.poll() is not None:
                raise SystemExit(f"it did not start: {' '.join(self.command)}")
            time.sleep(0.005)
        return time.monotonic() - began

    def kill(self) -> None:
        """With its children: one that rewrites Redis's log would free memory in the next run."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        with contextlib.suppress(ProcessLookupError):
            for _ in range(100):
                os.killpg(self.process.pid, 0)
                time.sleep(0.05)

    def load(self, *words: object) -> str:
        return output(BUILD / "tests/twheeld-load", self.socket, *words)

    def status(self, name: str) -> int:
        return field(f"/proc/{self.process.pid}/status", name)


@contextlib.contextmanager
def started(name: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        server = Server(name, directory)
        server.start()
        try:
            yield server
        finally:
            server.kill()


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def compare(title: str, ours: Callable[[Server], float], theirs: Callable[[Server], float]) -> None:
    """Takes turns, so that a change in the machine's load falls on both."""
    rates: dict[str, list[float]] = {"twheeld": [], "redis": []}
    for _ in range(options.runs):
        for name, measure in ("twheeld", ours), ("redis", theirs):
            with started(name) as server:
                rates[name].append(measure(server))
    twheeld, redis = (statistics.median(runs) for runs in rates.values())
    print_row(title, f"{twheeld:,.0f}", f"{redis:,.0f}", f"{twheeld / redis:.2f}")


def adding(command: str, names: int) -> Callable[[Server], float]:
    def measure(server: Server) -> float:
        # The first run gives replacements something to replace, and both servers their pages.
        for count in (options.count if names < options.count else 1000), options.count:
            table = output("redis-benchmark", "-s", server.socket, "--csv", "-c", 10, "-P", 100,
                           "-r", names, "-n", count, *command.split())
        return float(next(csv.DictReader(table.splitlines()))["rps"])

    return measure


def flowing(style: str, batch: int, consumers: int) -> Callable[[Server], float]:
    count = options.count // (2 if batch > 1 else 20)
    return lambda server: float(server.load("flow", style, count, batch, consumers))


def rates() -> None:
    print_heading("Messages a second", "twheeld", "Redis", "Ratio")
    add = f"DQ.ADD q {PAYLOAD} ID __rand_int__ AT 4__rand_int__"
    zadd = f"ZADD q 4__rand_int__ __rand_int__{PAYLOAD}"
    for title, names in ("Add", 2 * 10**9), ("Replace, at random", options.count // 4):
        compare(title, adding(add, names), adding(zadd, names))
    for consumers, batch in (1, 1), (1, 100), (4, 1), (4, 100):
        for title, ours, theirs in (("`NOACK`, polling", "noack", "poll"),
                                    ("`DQ.ACK`, a Lua lease", "ack", "lease")):
            compare(f"Add to consume, {consumers} × {batch}: {title}",
                    flowing(ours, batch, consumers), flowing(theirs, batch, consumers))


def free_memory() -> int:
    """What the kernel holds is not in a process's figures, so this counts all but files."""
    names = "MemFree", "Cached", "Buffers", "SReclaimable"
    on_cpu_lists = sum(int(line.split()[1]) for line in Path("/proc/zoneinfo").open()
                       if line.split()[:1] == ["count:"])
    return sum(field("/proc/meminfo", name) for name in names) * 1024 + on_cpu_lists * 4096


def lateness(server: Server, kind: str) -> str:
    server.load("late", kind, 2, 1)  # Pages its code in.
    late = sorted(map(float, server.load("late", kind, PROBES, NOTICE_PATIENCE).split()))
    if len(late) < PROBES:
        return f"{len(late)} of {PROBES:,} came within {NOTICE_PATIENCE} s"
    return " / ".join(f"{late[(PROBES - 1) * share // 100]:.2f}" for share in (50, 99, 100))


def wake_ups(server: Server) -> int:
    time.sleep(1)
    before = server.status("voluntary_ctxt_switches")
    time.sleep(60)
    return server.status("voluntary_ctxt_switches") - before


def fill(server: Server, kind: str, count: int, size: int) -> str:
    """Returns the bytes of RAM that each entry took."""
    before = free_memory()
    server.load("fill", kind, count, size)
    return f"{(before - free_memory()) / count:.0f}"


def waiting() -> None:
    print_heading(f"With {options.count:,} waiting", "Bytes each", "Wake-ups a minute",
                  "Lateness, ms: median / p99 / most")
    for name, kind, probe in (("twheeld", "twheeld", "messages"), ("twheeld", "keys", "notices"),
                              ("redis", "keys", "notices")):
        with started(name) as server:
            print_row(f"{name}, {probe}", fill(server, kind, options.count, 64), wake_ups(server),
                      lateness(server, probe))


def growth() -> None:
    print_heading("Messages", "Payload", "Bytes each: twheeld", "Bytes each: Redis",
                  "Restart, s: twheeld", "Restart, s: Redis")
    for share, size in (10, 2000), (10, 64), (3, 64), (1, 64):
        memory, restart = [], []
        for name in "twheeld", "redis":
            with started(name) as server:
                memory.append(fill(server, name, options.count // share, size))
                server.kill()
                restart.append(f"{server.start():.2f}")
        print_row(f"{options.count // share:,}", size, *memory, *restart)


PARTS = {"rates": rates, "waiting": waiting, "growth": growth}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument("--count", type=int, default=1_000_000, help="messages in a run")
parser.add_argument("--runs", type=int, default=3, help="of which rates are the median")
parser.add_argument("--directory", help="where the servers keep their data")
options = parser.parse_args()
for part in options.parts:
    PARTS[part]()
