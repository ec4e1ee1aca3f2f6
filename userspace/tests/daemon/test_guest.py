# SPDX-License-Identifier: MIT
"""What needs the module, or a file system of its own."""

import subprocess
from pathlib import Path

from harness import (EXPIRED, HOUR, Daemon, Error, at_end, equal, needs_guest, refused, scratch)


def small_disk():
    needs_guest()
    path = scratch()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", path], check=True)
    at_end(subprocess.run, ["umount", "--lazy", path])
    return path


def fill_disk(path):
    try:
        path.write_bytes(bytes(64 << 20))
    except OSError:
        return
    raise AssertionError("the disk did not fill")


def check_full_disk(disk):
    daemon = Daemon(data=disk / "data")
    dq, listener = daemon.connect(), daemon.connect()
    listener("SUBSCRIBE", EXPIRED)
    dq("SET", "k", "v")
    added = dq.pipeline(("DQ.ADD", "q", bytes(3000)) for _ in range(100))
    fill_disk(disk / "ballast")
    replies = dq.pipeline(command for _ in range(200)
                          for command in (("DQ.ADD", "q", bytes(3000)), ("GET", "k")))
    refused(replies[-2], "the disk is full")
    equal(set(replies[1::2]), {b"v"})
    added += [reply for reply in replies[::2] if not isinstance(reply, Error)]
    equal(dq.counts("q"), (0, len(added), 0))

    # It restarts, expires keys and can be drained, all with no room to spare.
    equal(dq("PEXPIRE", "k", 1), 1)
    equal(listener.read()[2], b"k")
    fill_disk(disk / "more ballast")
    dq = daemon.kill().start().connect()
    taken = []
    while messages := dq("DQ.TAKE", "q", "COUNT", 20):
        taken += [message[0] for message in messages]
        equal(dq("DQ.ACK", "q", *(message[4] for message in messages)), len(messages))
    equal(taken, added)
    (disk / "ballast").unlink()
    equal(dq("DQ.ADD", "q", bytes(500000), "ID", "again"), b"again")


def test_a_full_disk_fails_only_what_would_grow_the_store():
    check_full_disk(small_disk())


def test_every_delay_lease_ttl_and_schedule_is_a_kernel_timer():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.ADD", "q", "leased"), ("DQ.TAKE", "q", "LEASE", HOUR), ("DQ.ADD", "q", "ready"),
                 ("DQ.ADD", "q", "x", "DELAY", HOUR), ("DQ.ADD", "q", "x", "TTL", HOUR),
                 ("DQ.CRON", "q", "c", "0 0 0 1 1 ? 2099", "x"), ("SET", "k", "v", "PX", HOUR)])
    fdinfo = "".join(path.read_text() for path in Path(f"/proc/{daemon.process.pid}/fdinfo").iterdir())
    assert "twheel-pending:\t5\n" in fdinfo, fdinfo
    assert "in-process" not in daemon.log.read_text()
