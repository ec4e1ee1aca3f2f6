# SPDX-License-Identifier: MIT
"""What the log says about messages, and what it makes of clients' text."""

import re

from harness import HOUR, STORE, Daemon
from testing import equal, eventually


def test_the_log_says_what_was_opened_and_loaded():
    daemon = Daemon()
    daemon.connect().pipeline([*(("DQ.ADD", queue, "x", "DELAY", HOUR) for queue in "aabbc"), ("SET", "k", "v"),
                               *(("DQ.CRON", "a", name, "@yearly", "x") for name in "ab")])
    log = daemon.kill().start().log.read_text()
    assert ("opened the PostgreSQL store '" if STORE else f"opened the SQLite store in '{daemon.data}'") in log, log
    assert "loaded 5 messages and 2 schedules in 3 queues, and 1 keys" in log, log


def test_every_drop_is_counted_in_a_few_lines():
    daemon = Daemon("--sync", "everysec")
    dq = daemon.connect()
    dq.pipeline([("DQ.CONFIG", "kept", "DEADLETTER", "dead"), ("DQ.ADD", "kept", "x", "AT", 1, "TTL", 1),
                 ("DQ.ADD", "first", "x", "AT", 1, "TTL", 1)])
    eventually(lambda: "(expired 1, rejected 0, attempts 0, maxlen 0), the last from queue 'first'" in daemon.log.read_text())
    for queue in range(200):
        dq("DQ.ADD", queue, "x", "AT", 1, "TTL", 1)
        eventually(lambda: dq("DQ.TAKE", queue) == [] and dq.fields("DQ.STATS", queue)["dropped"])
    dq.pipeline([("DQ.CONFIG", "short", "MAXLEN", 1)] + [("DQ.ADD", "short", "x")] * 4)
    uptime = int(dq.info("uptime_in_seconds"))
    lines = re.findall(r"dropped (\d+) messages .*expired (\d+), .*maxlen (\d+)", daemon.stop().log.read_text())
    equal([sum(map(int, column)) for column in zip(*lines)], [204, 201, 3])
    assert len(lines) <= 3 + uptime // 10, lines


def test_a_clients_text_stays_text():
    daemon = Daemon()
    dq = daemon.connect()
    for name, shown in (("a\nb", "a b"), ("\x1b[2J", "?[2J"), ("\x9b2J", "??2J"), (b"\x9b2J", "?2J"), ("\x85", "??"),
                        ("\u2028", "???"), ("\u202e", "???"), (b"\xff\xc3", "??"), ("%s%n", "%s%n"), ("订单 é ě", "订单 é ě")):
        dq("DQ.CRON", "q", name, "50/20 * * * *", "x")
        assert daemon.log.read_text().splitlines()[-1].startswith(f"twheeld: schedule '{shown}' of queue 'q': "), name
