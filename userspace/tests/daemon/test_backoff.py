# SPDX-License-Identifier: MIT
"""How long a message waits when it comes back from a delivery."""

from harness import HOUR, Daemon, connect, now, refused
from test_queues import ids
from testing import equal, eventually


def backoff_of(dq, queue):
    policy = dq.fields("DQ.CONFIG", queue, "FULL")
    return policy["backoff_first"], policy["backoff_max"]


def test_backoff_doubles_up_to_its_limit_with_jitter():
    daemon = Daemon()
    dq = daemon.connect()
    for wrong in (5, 4), (0, 4):
        refused(dq("DQ.CONFIG", "q", "BACKOFF", *wrong), "BACKOFF takes")
    refused(dq("DQ.CONFIG", "q", "BACKOFF", 5), "needs two values")
    dq("DQ.CONFIG", "q", "BACKOFF", HOUR, 5 * HOUR)
    dq = daemon.kill().start().connect()
    equal(list(dq.fields("DQ.CONFIG", "q", "FULL").items())[4:],
          [("backoff_first", HOUR), ("backoff_max", 5 * HOUR), ("paused", 0)])
    names = dq.pipeline([("DQ.ADD", "q", "x")] * 30)
    for wait in HOUR, 2 * HOUR, 4 * HOUR, 5 * HOUR, 5 * HOUR:
        start = now()
        dq.pipeline([("DQ.NACK", "q", message[4]) for message in dq("DQ.TAKE", "q", "COUNT", 99)])
        dues = [message[2] for message in dq("DQ.LIST", "q", "COUNT", 99)]
        assert start + wait <= dues[0] and dues[0] + wait / 10 < dues[-1] <= now() + 1 + wait * 1.25
        equal(dq.pipeline(("DQ.RESCHEDULE", "q", name, "DELAY", 0) for name in names), [1] * 30)
    dq("DQ.NACK", "q", dq.take("q")[4], "DELAY", 0)
    equal(dq.counts("q"), (0, 30, 0))


def test_an_ended_lease_backs_off_and_its_receipt_still_counts():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.CONFIG", "q", "BACKOFF", HOUR, HOUR), ("DQ.ADD", "q", "x", "ID", "a")])
    receipt = dq.take("q", "LEASE", 1)[4]
    eventually(lambda: dq.counts("q") == (1, 0, 0))
    before = dq("DQ.GET", "q", "a")
    dq = daemon.kill().start().connect()
    equal((dq("DQ.GET", "q", "a"), dq("DQ.ACK", "q", receipt)), (before, 1))


def test_a_late_receipt_can_end_the_wait_that_followed_its_lease():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.CONFIG", "q", "BACKOFF", 2 * HOUR, 2 * HOUR), ("DQ.ADD", "q", "x", "ID", "later", "DELAY", HOUR),
                 *(("DQ.ADD", "q", "x", "ID", name) for name in "ab")])
    a, b = (message[4] for message in dq("DQ.TAKE", "q", "COUNT", 2, "LEASE", 1))
    eventually(lambda: dq.counts("q") == (3, 0, 0))
    equal(dq.pipeline([("DQ.NACK", "q", a, "DELAY", 0), ("DQ.EXTEND", "q", b, HOUR), ("DQ.NACK", "q", b, "DELAY", 0)]), [1] * 3)
    equal(ids(dq("DQ.LIST", "q")), [b"a", b"b", b"later"])
    equal(ids(daemon.kill().start().connect()("DQ.TAKE", "q", "COUNT", 9)), [b"a", b"b"])


def test_by_default_a_message_that_always_fails_lets_the_others_by():
    dq = connect("--sync", "everysec")
    for queue, fail in (("nack", lambda receipt: dq("DQ.NACK", "nack", receipt)),
                        ("lease", lambda receipt: dq("DQ.EXTEND", "lease", receipt, 1) and
                         eventually(lambda: not dq.counts("lease")[2]))):
        dq.pipeline([("DQ.ADD", queue, "x", "ID", "bad")] + [("DQ.ADD", queue, "x")] * 100)
        for attempt in 1, 2, 3:
            message = dq.take(queue)
            equal((message[0], message[3]), (b"bad", attempt))
            fail(message[4])
        assert b"bad" not in ids(dq("DQ.TAKE", queue, "COUNT", 100, "NOACK"))
        equal(dq.take(queue)[0], b"bad")


def test_the_default_wait_doubles_up_to_a_minute():
    dq = connect("--sync", "everysec")
    equal(backoff_of(dq, "q"), (100, 60_000))
    dq("DQ.ADD", "q", "x", "ID", "a")
    for wait in 0, 0, *(100 << i for i in range(10)), 60_000, 60_000:
        dq("DQ.RESCHEDULE", "q", "a", "AT", 1)
        start = now()
        dq("DQ.NACK", "q", dq.take("q")[4])
        due = dq("DQ.GET", "q", "a")[2]
        assert start + wait <= due <= now() + 1 + wait * 1.25 if wait else due == 1, wait


def test_backoff_0_0_turns_the_default_off_until_it_is_asked_for_again():
    daemon = Daemon()
    daemon.connect()("DQ.CONFIG", "q", "BACKOFF", 0, 0)
    dq = daemon.kill().start().connect()
    dq.pipeline([("DQ.CONFIG", "q", "MAXLEN", 0), *(("DQ.ADD", "q", "x", "ID", name, "AT", 1) for name in "ab")])
    for attempt in range(1, 9):
        message = dq.take("q")
        equal(message[:4], [b"a", b"x", 1, attempt])
        dq("DQ.NACK", "q", message[4])
    equal(backoff_of(dq, "q"), (0, 0))
    equal(dq.pipeline([("DQ.CONFIG", "q", "BACKOFF", "default", "TTL", 0), ("DQ.PURGE", "q")]), ["OK", 2])
    equal((backoff_of(dq, "q"), dq("DQ.STATS")), ((100, 60_000), []))
