# SPDX-License-Identifier: MIT
"""What needs the module."""

from pathlib import Path

from harness import HOUR, Daemon, Error, refused
from testing import at_end, equal, needs_guest


def test_every_delay_lease_ttl_and_schedule_is_a_kernel_timer():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.ADD", "q", "leased"), ("DQ.TAKE", "q", "LEASE", HOUR), ("DQ.ADD", "q", "ready"),
                 ("DQ.ADD", "q", "x", "DELAY", HOUR), ("DQ.ADD", "q", "x", "TTL", HOUR),
                 ("DQ.CRON", "q", "c", "0 0 0 1 1 ? 2099", "x"), ("SET", "k", "v", "PX", HOUR)])
    fdinfo = "".join(path.read_text() for path in Path(f"/proc/{daemon.process.pid}/fdinfo").iterdir())
    assert "twheel-pending:\t5\n" in fdinfo, fdinfo
    assert "in-process" not in daemon.log.read_text()

def test_at_max_user_timers_it_replaces_dead_letters_and_reuses_room():
    needs_guest()
    limit = Path("/sys/module/twheel/parameters/max_user_timers")
    at_end(limit.write_text, limit.read_text())
    limit.write_text("1500")  # Other tests' daemons keep the capability that lifts it.
    dq = Daemon(under=["setpriv", "--bounding-set=-sys_resource", "--inh-caps=-sys_resource"]).connect()
    dq.pipeline([("DQ.CONFIG", "q", "DEADLETTER", "dead"), ("DQ.CONFIG", "dead", "TTL", HOUR)])
    added = []
    while not isinstance(reply := dq("DQ.ADD", "q", "x", "DELAY", HOUR), Error):
        added += [reply] + (dq.pipeline([("DQ.ADD", "q", "x", "DELAY", HOUR)] * 1400) if not added else [])
    refused(reply, "cannot set a timer")
    equal(dq("DQ.ADD", "q", "y", "ID", added[0], "AT", 1, "TTL", 1), added[0])
    equal(dq.take("dead", "LEASE", HOUR)[:2], [added[0], b"y"])
    # The capacity that this frees stays with the large queue's timer shard.
    equal(dq("DQ.CANCEL", "q", *added[-101:-1]), 100)
    equal(set(dq.pipeline(("SET", i, "v", "PX", HOUR) for i in range(100))), {"OK"})
