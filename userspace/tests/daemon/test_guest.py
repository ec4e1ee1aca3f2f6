# SPDX-License-Identifier: MIT
"""What needs the module."""

from pathlib import Path

from harness import HOUR, Daemon


def test_every_delay_lease_ttl_and_schedule_is_a_kernel_timer():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.ADD", "q", "leased"), ("DQ.TAKE", "q", "LEASE", HOUR), ("DQ.ADD", "q", "ready"),
                 ("DQ.ADD", "q", "x", "DELAY", HOUR), ("DQ.ADD", "q", "x", "TTL", HOUR),
                 ("DQ.CRON", "q", "c", "0 0 0 1 1 ? 2099", "x"), ("SET", "k", "v", "PX", HOUR)])
    fdinfo = "".join(path.read_text() for path in Path(f"/proc/{daemon.process.pid}/fdinfo").iterdir())
    assert "twheel-pending:\t5\n" in fdinfo, fdinfo
    assert "in-process" not in daemon.log.read_text()
