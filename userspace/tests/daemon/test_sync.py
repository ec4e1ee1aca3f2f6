# SPDX-License-Identifier: MIT
"""When the disk fails under a commit, no reply claims to know how it ended."""

import contextlib
import subprocess

from harness import Daemon, refused
from testing import PATIENCE, equal, spawn


def break_calls(daemon, calls, error):
    tracer = spawn("strace", "-f", "-p", daemon.process.pid, "-o", "/dev/null", "-e", f"trace={calls}",
                   "-e", f"inject={calls}:error={error}", stderr=subprocess.PIPE)
    assert b"attached" in tracer.stderr.readline()
    return tracer


def check_it_stopped(daemon, words):
    process, daemon.process = daemon.process, None
    equal(process.wait(PATIENCE), 1)
    assert words in daemon.log.read_text(), daemon.log.read_text()


def test_a_commit_of_unknown_outcome_stops_it_without_a_reply():
    for calls, error in (("fsync,fdatasync", "EIO"), ("fsync,fdatasync", "ENOSPC"), ("pwrite64", "EIO")):
        daemon = Daemon()
        dq = daemon.connect()
        dq.pipeline(("DQ.ADD", "q", "x", "ID", name) for name in "ab")
        break_calls(daemon, calls, error)
        dq.send("DQ.CANCEL", "q", "a")
        assert dq.is_closed()
        check_it_stopped(daemon, "may or may not last")
        equal(daemon.start().connect()("DQ.CANCEL", "q", "b"), 1)


def test_a_write_that_was_refused_is_reported_as_undone_and_is():
    for error in ("ENOSPC", "EDQUOT"):
        daemon = Daemon()
        dq = daemon.connect()
        dq("DQ.ADD", "q", "x", "ID", "a")
        break_calls(daemon, "pwrite64", error)
        refused(dq("DQ.CANCEL", "q", "a"), "nothing was changed")
        equal(daemon.kill().start().connect()("DQ.CANCEL", "q", "a"), 1)


def test_a_failed_sync_stops_it_with_sync_everysec_too():
    daemon = Daemon("--sync", "everysec")
    dq = daemon.connect()
    dq("SET", "k", "v")
    break_calls(daemon, "fsync,fdatasync", "EIO")
    with contextlib.suppress(ConnectionError):
        dq.send("SET", "k", "w")
    check_it_stopped(daemon, "cannot sync")
