# SPDX-License-Identifier: MIT
"""The scripts in userspace/examples/twheeld, against a real redis-server."""

import subprocess

from harness import Client, now
from test_keys import start_both
from testing import PATIENCE, TOP, at_end, equal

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
