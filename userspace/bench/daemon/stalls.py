#!/usr/bin/python3 -B
# SPDX-License-Identifier: MIT
"""How much of twheeld's CPU time other clients wait behind one command or expiry, as Markdown.
It uses the PostgreSQL server in $TWHEEL_STORE, if there is one."""

import argparse
import os
import random
import select
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

BUILD = Path(os.environ.get("TWHEEL_BUILD", "build"))
PAYLOAD = "x" * 64
HOUR = 3_600_000
SETTLED = "DQ.STATS"  # It waits for every backlog.


def now() -> int:
    return time.time_ns() // 1_000_000


class Client:
    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)

    def send(self, *commands: str) -> None:
        self.socket.sendall("\n".join([*commands, "ECHO END\n"]).encode())

    def finish(self) -> bytes:
        replies = bytearray()
        while not replies.endswith(b"END\r\n"):
            if not (more := self.socket.recv(1 << 20)):
                raise SystemExit("twheeld closed the connection")
            replies += more
        if replies.startswith(b"-") or b"\n-" in replies:
            raise SystemExit(f"twheeld said {bytes(replies[:200])!r}")
        return bytes(replies)

    def run(self, *commands: str) -> bytes:
        self.send(*commands)
        return self.finish()

    def load(self, commands: Iterable[str]) -> None:
        commands = iter(commands)
        while batch := list(islice(commands, 1000)):
            self.run(*batch)


def fill(dq: Client) -> None:
    """Due times are scattered, so that each death changes another page of the store."""
    choose, start = random.Random(1), now() - HOUR
    dq.run("DQ.CONFIG q DEADLETTER dead")
    dq.load(f"DQ.ADD q {PAYLOAD} AT {start - choose.randrange(HOUR)}" for _ in range(count))


def command(*commands: str) -> Callable[[Client], list[str]]:
    def prepare(dq: Client) -> list[str]:
        fill(dq)
        return list(commands)

    return prepare


def expiry(dq: Client) -> list[str]:
    """They all expire in one millisecond, and a consumer asks for one just then."""
    due = now() - HOUR
    dq.run("DQ.CONFIG q DEADLETTER dead")
    dq.load(f"DQ.ADD q {PAYLOAD} AT {due}" for _ in range(count))
    wait = 1000 + count // 100
    dq.run(f"DQ.CONFIG q TTL {now() + wait - due}")
    return [f"DQ.TAKE none BLOCK {wait + 2}", "DQ.TAKE q"]


def at_one_instant(template: str) -> Callable[[Client], list[str]]:
    def prepare(dq: Client) -> list[str]:
        instant = now() + 1000 + int(count * arguments.patience / 1000)
        dq.load(template.format(i=i, instant=instant) for i in range(count))
        if now() > instant:
            raise SystemExit("they came due while they were being added: raise --patience")
        return [f"DQ.TAKE none BLOCK {instant - now() + 10_000}"]

    return prepare


def attempts(dq: Client) -> list[str]:
    fill(dq)
    dq.load(f"DQ.TAKE q COUNT 10 LEASE {1000 + count // 50}" for _ in range(count // 10))
    while b"leased\r\n:0\r" not in dq.run("DQ.STATS q"):
        time.sleep(0.1)
    return ["DQ.CONFIG q MAXATTEMPTS 1"]


def large(dq: Client) -> list[str]:
    dq.run("DQ.CONFIG q DEADLETTER dead")
    for _ in range(count // 2000):
        dq.socket.sendall(b"*3\r\n$6\r\nDQ.ADD\r\n$1\r\nq\r\n$1048576\r\n%s\r\n" % bytes(1 << 20))
        dq.run()
    return ["DQ.CONFIG q MAXLEN 1 DEADLETTER ''"]


def redrive(dq: Client) -> list[str]:
    dq.run("DQ.CONFIG q MAXLEN 1")
    fill(dq)
    dq.run("DQ.CONFIG q MAXLEN 0")
    return ["DQ.REDRIVE dead"]


def twins(dq: Client) -> list[str]:
    dq.run("DQ.CONFIG q DEADLETTER dead")
    dq.load(line for _ in range(count) for line in (f"DQ.ADD q {PAYLOAD} ID same AT 1 TTL 1", "DQ.TAKE q"))
    return ["DQ.CANCEL dead same"]


CASES = {
    "maxlen": ("A new `MAXLEN`", command("DQ.CONFIG q MAXLEN 1")),
    "ttl": ("A new `TTL` that none has reached", command(f"DQ.CONFIG q TTL {9 * HOUR}")),
    "attempts": ("A new `MAXATTEMPTS`", attempts),
    "expiry": ("All expire at once, and a `DQ.TAKE`", expiry),
    "due": ("All come due at once", at_one_instant(f"DQ.ADD q {PAYLOAD} AT {{instant}}")),
    "keys": ("As many keys expire at once", at_one_instant("SET {i} v PXAT {instant}")),
    "large": ("Dropping 1 MiB payloads, one for each 2,000 messages", large),
    "purge": ("`DQ.PURGE`", command("DQ.PURGE q")),
    "redrive": ("`DQ.REDRIVE`", redrive),
    "twins": ("`DQ.CANCEL` of dead letters with one id", twins),
}


def measure(pid: int, path: str, prepare: Callable[[Client], list[str]]) -> list[str]:
    def cpu_ms() -> float:
        return time.clock_gettime(~pid << 3 | 2) * 1000  # clock_getcpuclockid(3)

    def memory_mib(name: str) -> float:
        return int(Path(f"/proc/{pid}/status").read_text().split(name + ":")[1].split()[0]) / 1024

    dq, other = Client(path), Client(path)
    commands = prepare(dq)
    dq.run(SETTLED)
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # It resets the peak.
    before, began, ping, message = memory_mib("VmRSS"), cpu_ms(), 0.0, 0.0
    dq.send(*commands, SETTLED)
    # The last probe comes after the end, to catch what is given back then.
    done = False
    while not done:
        done = bool(select.select([dq.socket], [], [], 0)[0]) and b"END" in dq.socket.recv(9999, socket.MSG_PEEK)
        done = done and b"\nkeys:0\r" in other.run("INFO stats")
        start = cpu_ms()
        other.run("PING")
        ping = max(ping, cpu_ms() - start)
        # Adding it is a wait like a PING's, and is counted as one, so that no stall is missed.
        start = cpu_ms()
        other.run("DQ.ADD other x DELAY 2")
        ping = max(ping, cpu_ms() - start)
        start = cpu_ms()
        other.run("DQ.TAKE other BLOCK 0 NOACK")
        message = max(message, cpu_ms() - start)
    dq.finish()
    return [f"{cpu_ms() - began:,.0f}", f"{ping:.1f}", f"{message:.1f}",
            f"{before:.0f} / {memory_mib('VmHWM'):.0f} / {memory_mib('VmRSS'):.0f}"]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
parser.add_argument("--count", type=int, default=1_000_000, help="messages in the queue")
parser.add_argument("--patience", type=int, default=15, help="microseconds to allow for adding each")
arguments = parser.parse_args()
count: int = arguments.count
server = os.environ.get("TWHEEL_STORE")
# On one CPU, and ahead of the daemon, a probe reads the daemon's clock as soon as its reply comes.
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
print("| Behind | CPU ms in all | `PING`, ms | Due message, ms | MiB before / peak / after |")
print("|---" * 5 + "|")
for case in arguments.cases:
    with tempfile.TemporaryDirectory() as directory:
        store = ["--store", server, "--store-name", f"stalls-{os.getpid()}-{case}"] if server else []
        daemon = subprocess.Popen(["chrt", "--batch", "0", BUILD / "bin/twheeld", "--data", directory, *store],
                                  stderr=subprocess.PIPE)
        try:
            next(line for line in daemon.stderr or () if b"ready on" in line)
            title, preparation = CASES[case]
            print("|", " | ".join([title, *measure(daemon.pid, f"{directory}/twheeld.sock", preparation)]), "|",
                  flush=True)
        finally:
            daemon.kill()
            daemon.wait()
