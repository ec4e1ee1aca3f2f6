# SPDX-License-Identifier: MIT
"""Starts daemons and speaks RESP to them."""

import os
import signal
import socket
import subprocess
import time
import zlib
from pathlib import Path
from unittest import SkipTest

from testing import PATIENCE, TOP, at_end, equal, eventually, needs_guest, scratch, spawn

TWHEELD = os.environ.get("TWHEEL_DAEMON", str(TOP / "build/bin/twheeld"))
STORE = os.environ.get("TWHEEL_STORE")  # see postgres.py
HOUR = 3_600_000
MIB = 1 << 20
EXPIRED = b"__keyevent@0__:expired"


class Error(str):
    """An error reply."""


def now():
    return time.time_ns() // 1_000_000


def refused(reply, words):
    assert isinstance(reply, Error) and words in reply, f"{reply!r:.300} is no error with {words!r}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def encode(*words):
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


class Client:
    def __init__(self, address):
        self.socket = socket.socket(socket.AF_INET if isinstance(address, int) else socket.AF_UNIX)
        try:
            self.socket.connect(("127.0.0.1", address) if isinstance(address, int) else str(address))
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(PATIENCE)
        self.file = self.socket.makefile("rb")

    def send(self, *words):
        self.socket.sendall(encode(*words))

    def read(self):
        line = self.file.readline()
        if not line.endswith(b"\r\n"):
            raise EOFError
        kind, rest = line[:1], line[1:-2]
        if kind in b"+-":
            return (Error if kind == b"-" else str)(rest.decode(errors="replace"))
        if kind == b":":
            return int(rest)
        if kind == b"_" or rest == b"-1":
            return None
        if kind == b"$":
            data = self.file.read(int(rest) + 2)
            if len(data) < int(rest) + 2:
                raise EOFError
            return data[:-2]
        if kind == b"%":
            return {self.read(): self.read() for _ in range(int(rest))}
        return {b"*": list, b">": tuple}[kind](self.read() for _ in range(int(rest)))

    def __call__(self, *words):
        self.send(*words)
        return self.read()

    def pipeline(self, commands):
        requests = [encode(*words) for words in commands]
        self.socket.sendall(b"".join(requests))
        return [self.read() for _ in requests]

    def take(self, queue, *options):
        """Waits for one message."""
        (message,) = self("DQ.TAKE", queue, "BLOCK", 0, *options)
        return message

    def fields(self, *words):
        reply = self(*words)
        return {name.decode(): value for name, value in zip(reply[::2], reply[1::2])}

    def counts(self, queue):
        stats = self.fields("DQ.STATS", queue)
        return stats["delayed"], stats["ready"], stats["leased"]

    def info(self, name):
        return dict(line.partition(":")[::2] for line in self("INFO").decode().splitlines())[name]

    def is_closed(self):
        try:
            return self.file.read(1) == b""
        except ConnectionError:
            return True

    def close(self):
        self.file.close()
        self.socket.close()


class Daemon:
    def __init__(self, *options, data=None, under=()):
        self.data = data or scratch()
        self.socket = self.data / "twheeld.sock"
        self.command = [*under, TWHEELD, "--data", self.data, *options]
        if STORE:
            self.command += ["--store", STORE, "--store-name", f"{zlib.crc32(bytes(self.data)):x}"]
        self.log = scratch() / "log"
        self.start()

    def start(self):
        with open(self.log, "wb") as log:
            self.process = spawn(*self.command, stderr=log)
        eventually(lambda: "ready on" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        at_end(self.stop)
        return self

    def connect(self):
        client = Client(self.socket)
        at_end(client.close)
        return client

    def stop(self):
        """Every daemon ends here or in kill(), so a crash or a sanitizer's report fails its test."""
        if self.process:
            process, self.process = self.process, None
            process.terminate()
            assert process.wait(PATIENCE) == 0, f"{process.returncode}: {self.log.read_text()}"
        return self

    def kill(self):
        process, self.process = self.process, None
        process.kill()
        equal(process.wait(), -signal.SIGKILL)
        return self

    def status(self, name):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return int(next(line for line in lines if line.startswith(name + ":")).split()[1])


def needs_sqlite():
    if STORE:
        raise SkipTest("it is about SQLite's files")


def connect(*options):
    return Daemon(*options).connect()


def fails_to_start(*options, under=()):
    """Returns the exit status and what was said."""
    log = scratch() / "log"
    with open(log, "wb") as file:
        process = spawn(*under, TWHEELD, *options, stdout=subprocess.DEVNULL, stderr=file)
    eventually(lambda: process.poll() is not None or b"ready on" in log.read_bytes())
    said = log.read_text(errors="replace")
    assert "ready on" not in said, f"it started: {said}"
    return process.returncode, said
