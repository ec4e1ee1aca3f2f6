# SPDX-License-Identifier: MIT
"""The scripts in userspace/examples/twheeld, against a real redis-server."""

import itertools
import subprocess

from harness import Client, now
from test_keys import start_both
from testing import PATIENCE, TOP, at_end, equal, eventually, spawn

RECIPES = TOP / "userspace/examples/twheeld"


def connect_both():
    sockets = start_both()
    clients = [Client(path) for path in sockets]
    for client in clients:
        at_end(client.close)
    return *clients, *(f"unix://{path}" for path in sockets)


def test_a_sorted_set_is_imported_once_and_only_in_the_right_unit():
    dq, redis, ours, theirs = connect_both()
    start = now() // 1000 + 3600
    scores = {b"order \xff\0%d" % i: start + i / 4 for i in range(2500)} | {b"at once": 0}
    redis.pipeline(("ZADD", "z", score, member) for member, score in scores.items())

    def run(unit):
        command = [RECIPES / "import_sorted_set.py", theirs, "z", ours, "q", "--scores", unit]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        return done.returncode, done.stdout + done.stderr

    equal(run("milliseconds"), (1, f"the highest score, {start + 625}, is no date in milliseconds; nothing was copied\n"))
    equal([run("seconds"), run("seconds")], [(0, "added 2501 of 2501\n"), (0, "added 0 of 2501\n")])
    equal(sorted(message[:3] for message in dq("DQ.LIST", "q", "COUNT", 9999)),
          sorted([member, member, score * 1000] for member, score in scores.items()))


def test_an_idle_relay_gets_replies_before_a_client_library_would_time_out():
    dq, redis, ours, theirs = connect_both()
    relay = spawn(RECIPES / "relay.py", ours, "q", theirs, "stream")
    eventually(lambda: dq.info("blocked_clients") == "1")
    # Beside the INFO commands themselves, two more takes come.
    others = (int(dq.info("total_commands_processed")) - asked for asked in itertools.count())
    first = next(others)
    eventually(lambda: next(others) >= first + 2)
    dq("DQ.ADD", "q", "x")
    eventually(lambda: redis("XLEN", "stream") or relay.poll())
    equal(relay.poll(), None)


def test_the_relay_loses_nothing_when_it_is_killed():
    dq, redis, ours, theirs = connect_both()
    command = [RECIPES / "relay.py", ours, "q", theirs, "stream", "--lease", 300]
    names = []

    def add():
        names.extend(dq.pipeline(("DQ.ADD", "q", b"\xff\0", "DELAY", i % 50) for i in range(1000)))

    # Killed with messages in hand that the stream lacks, and then at whatever moment it comes to.
    add()
    redis("CLIENT", "PAUSE", PATIENCE * 1000, "WRITE")
    relay = spawn(*command)
    eventually(lambda: redis.info("blocked_clients") == "1")
    relay.kill(), relay.wait()
    eventually(lambda: redis.info("blocked_clients") == "0")
    redis("CLIENT", "UNPAUSE")
    for _ in range(3):
        add()
        relay, length = spawn(*command), redis("XLEN", "stream")
        eventually(lambda: redis("XLEN", "stream") > length)
        relay.kill(), relay.wait()
    spawn(*command)
    eventually(lambda: dq.counts("q") == (0, 0, 0))
    equal({(fields[1], fields[3]) for _, fields in redis("XRANGE", "stream", "-", "+")},
          {(name, b"\xff\0") for name in names})
