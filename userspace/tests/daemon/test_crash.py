# SPDX-License-Identifier: MIT
"""Long tests of the store."""

import random
import time

import ledger
from harness import HOUR, STORE, Daemon, equal, eventually, needs_sqlite


def kill_under_load(times, *options):
    daemon = Daemon(*options)
    checked = 0
    for round_ in range(times):
        lines = []
        threads = ledger.start_load(daemon.socket, round_, lines.append)
        eventually(lambda: lines)
        time.sleep(random.uniform(0, 0.3))
        daemon.kill()
        for thread in threads:
            thread.join()
        client = daemon.start().connect()
        checked += ledger.check(client, "".join(lines))
        client.close()
    print(f"# {times} kills, {checked} acknowledged writes checked")


def test_kill_9_under_load_many_times():
    kill_under_load(15 if STORE else 100)  # in PostgreSQL, each restart waits a second


def test_kill_9_loses_nothing_with_sync_everysec_either():
    kill_under_load(10, "--sync", "everysec")


def test_putting_messages_back_does_not_grow_the_store():
    needs_sqlite()
    daemon = Daemon()
    dq = daemon.connect()
    dq("DQ.CONFIG", "q", "BACKOFF", 0, 0)
    dq("DQ.CONFIG", "q", "BACKOFF", 0, 0)
    dq.pipeline(("DQ.ADD", "q", bytes(1000)) for _ in range(1000))
    largest = 0
    for attempt in range(1, 1001):
        messages = dq("DQ.TAKE", "q", "COUNT", 1000, "LEASE", HOUR)
        equal({message[3] for message in messages}, {attempt})
        equal(sum(dq.pipeline(("DQ.NACK", "q", message[4]) for message in messages)), 1000)
        largest = max(largest, sum(path.stat().st_blocks * 512 for path in daemon.data.iterdir()))
    print(f"# at most {largest} bytes on disk for 1000000 of payload")
    assert largest < 10 * 1000 * 1000
