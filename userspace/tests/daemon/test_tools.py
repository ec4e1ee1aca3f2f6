# SPDX-License-Identifier: MIT
"""The commands for looking into queues and putting them right."""

import random

from harness import HOUR, Daemon, connect, now, refused
from test_queues import block, ids
from testing import equal, eventually


def scan(dq, command, queue, *options, between=lambda: None):
    cursor, found = 0, []
    while cursor != b"0":
        cursor, page = dq(command, queue, cursor, *options)
        found += page
        between()
    return found


def reject(dq, queue, name, *options):
    dq("DQ.ADD", queue, "x", "ID", name, "AT", 1)
    equal(dq("DQ.NACK", queue, dq.take(queue)[4], "DEAD", *options), 1)


def test_get_shows_a_message_in_each_state_and_why_it_died():
    daemon = Daemon()
    dq = daemon.connect()
    due = now() + HOUR
    dq.pipeline([("DQ.CONFIG", "q", "MAXATTEMPTS", 2, "DEADLETTER", "dead"), ("DQ.ADD", "q", "x", "ID", "a", "AT", due)])
    equal(dq("DQ.GET", "q", "a"), [b"a", b"x", due, 0, None, None, b"delayed", None, None])
    equal([dq("DQ.RESCHEDULE", "q", name, "AT", 5) for name in "ab"], [1, 0])
    receipt = dq.take("q")[4]
    equal(dq("DQ.GET", "q", "a")[2:], [5, 1, None, None, b"leased", None, None])
    refused(dq("DQ.NACK", "q", receipt, "ERROR", "x" * 4097), "up to 4096 bytes, not 4097")
    equal(dq("DQ.NACK", "q", receipt, "ERROR", b"no\0\xff luck"), 1)
    equal(dq("DQ.GET", "q", "a")[6:], [b"ready", None, b"no\0\xff luck"])
    dq.take("q", "LEASE", 1)
    eventually(lambda: dq("DQ.GET", "q", "a") is None)
    dq = daemon.kill().start().connect()
    equal(dq("DQ.GET", "dead", "a")[5:], [b"attempts", b"ready", b"q", b"no\0\xff luck"])


def test_reschedule_moves_only_a_waiting_message_and_durably():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline(("DQ.ADD", "q", bytes(5000), "ID", name) for name in "abc")
    dq.take("q", "LEASE", HOUR)
    start = now()
    equal([dq("DQ.RESCHEDULE", "q", name, "DELAY", HOUR) for name in "ab"], [0, 1])
    refused(dq("DQ.RESCHEDULE", "q", "c", "AT", start // 1000 + 3600), "looks like seconds")
    refused(dq("DQ.RESCHEDULE", "q", "c"), "wrong number")
    dq = daemon.kill().start().connect()
    equal((dq.counts("q"), ids(dq("DQ.TAKE", "q", "COUNT", 9))), ((1, 1, 1), [b"c"]))
    assert start + HOUR <= dq("DQ.GET", "q", "b")[2] <= now() + HOUR + 1
    waiter = block(daemon, "DQ.TAKE", "q", "BLOCK", 0)
    dq("DQ.RESCHEDULE", "q", "b", "DELAY", 20)
    equal(waiter.read()[0][:2], [b"b", bytes(5000)])


def test_a_scan_finds_all_that_stay_while_others_come_and_go():
    dq, choose = connect("--sync", "everysec"), random.Random(1)
    dq.pipeline(("DQ.ADD", "q", "x", "ID", i, "DELAY", i % 2 * HOUR) for i in range(1000))
    leased = ids(dq("DQ.TAKE", "q", "COUNT", 100, "LEASE", HOUR))
    equal(sorted(ids(scan(dq, "DQ.SCAN", "q", "STATE", "Leased"))), sorted(leased))
    equal([len(scan(dq, "DQ.SCAN", "q", "COUNT", 99, "STATE", state)) for state in ("ready", "delayed")], [400, 500])
    passing = []

    def churn():
        if passing:
            dq("DQ.CANCEL", "q", *passing)
        passing[:] = dq.pipeline([("DQ.ADD", "q", "y")] * choose.choice([0, 0, 4000]))

    found = scan(dq, "DQ.SCAN", "q", "COUNT", 150, between=churn)
    equal({int(message[0]) for message in found if message[1] == b"x"}, set(range(1000)))
    equal(dq("DQ.SCAN", "none", 0), [b"0", []])
    refused(dq("DQ.SCAN", "q", -1), "invalid cursor")
    refused(dq("DQ.SCAN", "q", 0, "STATE", "dead"), "STATE must be")


def test_a_page_of_a_scan_is_short_whatever_its_count():
    dq = connect("--sync", "everysec")
    dq.pipeline([("DQ.ADD", "q", "x")] * 3000)
    assert 1000 <= len(dq("DQ.SCAN", "q", 0, "COUNT", 10**9)[1]) < 1100
    equal(len(set(ids(scan(dq, "DQ.SCAN", "q", "COUNT", 10**9)))), 3000)


def test_schedules_are_listed_with_their_next_firings():
    dq = connect()
    expected = [[b"%d" % i, b"0 0 0 1 1 ? %d" % (2100 + i), b"x", b"Asia/Tokyo" if i % 2 else None] for i in range(50)]
    for schedule in expected:
        schedule.append(dq("DQ.CRON", "q", *schedule[:3], *(["TZ", schedule[3]] if schedule[3] else [])))
    dq("DQ.ADD", "q", "a message")
    equal(sorted(scan(dq, "DQ.SCHEDULES", "q", "COUNT", 7)), sorted(expected))


def test_redrive_returns_the_oldest_first_and_overwrites_nothing():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline(("DQ.CONFIG", queue, "DEADLETTER", "dead") for queue in "ab")
    for queue, name in ("a", "held"), ("a", "twin"), ("b", "twin"), ("a", "twin"), ("a", "taken"), *zip("a" * 9, range(9)):
        reject(dq, queue, name, "ERROR", "why")
    dq.pipeline([("DQ.TAKE", "dead", "LEASE", HOUR), ("DQ.ADD", "dead", "x", "ID", "sourceless"),
                 ("DQ.ADD", "a", "new", "ID", "taken", "DELAY", HOUR)])
    equal(dq("DQ.REDRIVE", "dead", "COUNT", 3), 3)
    equal(dq.pipeline([("MULTI",), *[("DQ.REDRIVE", "dead", "COUNT", 2)] * 2, ("DQ.CANCEL", "a", "no"), ("EXEC",)])[-1], [2, 2, 0])
    equal([dq("DQ.REDRIVE", "dead") for _ in range(2)], [4, 0])
    dq = daemon.kill().start().connect()
    equal((ids(dq("DQ.LIST", "dead")), dq.counts("dead")), ([b"twin", b"taken", b"sourceless"], (0, 3, 1)))
    equal(ids(dq("DQ.LIST", "a", "COUNT", 99)), [b"twin", *(b"%d" % i for i in range(9)), b"taken"])
    equal((dq("DQ.GET", "a", "taken")[1], dq("DQ.GET", "b", "twin")[3:]), (b"new", [0, None, None, b"ready", None, None]))


def test_pausing_stops_only_takes_and_is_durable():
    daemon = Daemon()
    equal(daemon.connect()("DQ.PAUSE", "q"), "OK")
    dq = daemon.kill().start().connect()
    waiter = block(daemon, "DQ.TAKE", "q", "BLOCK", 0)
    dq.pipeline([("DQ.ADD", "q", "x", "AT", 1, "TTL", 1), ("DQ.ADD", "q", "x", "ID", "a", "AT", now() - HOUR)])
    equal((dq("DQ.TAKE", "q"), dq("DQ.TAKE", "q", "BLOCK", 20)), ([], []))
    eventually(lambda: dq.fields("DQ.STATS", "q")["dropped"])
    stats = dq.fields("DQ.STATS", "q", "FULL")
    assert (stats["ready"], stats["paused"]) == (1, 1) and HOUR <= stats["oldest"] < 2 * HOUR
    equal((dq("DQ.RESUME", "q"), ids(waiter.read())), ("OK", [b"a"]))


def test_purging_removes_messages_in_every_state_and_keeps_the_rest():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.CONFIG", "q", "MAXATTEMPTS", 1, "DEADLETTER", "dead"), ("DQ.CRON", "q", "c", "@yearly", "x")])
    policy = dq("DQ.CONFIG", "q", "FULL")
    for count in 3, 5000:
        dq.pipeline(("DQ.ADD", "q", "x", "DELAY", i % 2 * HOUR) for i in range(count))
        receipt = dq.take("q")[4]
        equal(dq("DQ.PURGE", "q"), count)
        dq = daemon.kill().start().connect()
        equal((dq("DQ.ACK", "q", receipt), dq.counts("q"), dq.counts("dead")), (0, (0, 0, 0), (0, 0, 0)))
    equal((dq("DQ.CONFIG", "q", "FULL"), dq.fields("DQ.STATS", "q")["schedules"], dq("DQ.PURGE", "q")), (policy, 1, 0))


def test_purged_messages_take_no_room_under_maxlen():
    dq = connect()
    dq("DQ.CONFIG", "q", "MAXLEN", 3000)
    dq.pipeline(("DQ.ADD", "q", "old", "DELAY", HOUR * (i >= 3000)) for i in range(40000))
    refill = [("DQ.ADD", "q", "new", "ID", i, "AT", 1) for i in range(3001)]
    equal(dq.pipeline([("MULTI",), ("DQ.PURGE", "q"), *refill, ("EXEC",)])[-1][0], 40000)
    equal((dq.counts("q"), dq.fields("DQ.STATS", "q")["dropped"], dq("DQ.GET", "q", 0)), ((0, 3000, 0), 1, None))


def test_messages_out_of_attempts_take_no_room_under_maxlen():
    dq = connect()
    dq.pipeline(("DQ.ADD", "q", "tried") for _ in range(3))
    for message in dq("DQ.TAKE", "q", "COUNT", 3):
        dq("DQ.NACK", "q", message[4])
    dq.pipeline(("DQ.ADD", "q", "fresh", "ID", i, "AT", 1) for i in range(3))
    dq("DQ.CONFIG", "q", "MAXATTEMPTS", 1, "MAXLEN", 2)
    equal(ids(dq("DQ.LIST", "q")), [b"1", b"2"])


def test_a_transaction_can_refill_a_large_queue_that_it_purges():
    dq = connect()
    dq.pipeline(("DQ.ADD", "q", "old", "ID", i) for i in range(5000))
    *replies, unsure = dq.pipeline([("MULTI",), ("DQ.PURGE", "q"), ("DQ.ADD", "q", "new", "ID", 4999),
                                    ("DQ.ADD", "q", "new", "ID", 4998, "NX"), ("DQ.GET", "q", 1), ("EXEC",)])[-1]
    refused(unsure, "TRYAGAIN")
    equal(replies, [5000, b"4999", b"4998"])
    equal([message[:2] for message in dq("DQ.LIST", "q")], [[b"4999", b"new"], [b"4998", b"new"]])
    dq.pipeline(("DQ.ADD", "q", "old", "ID", i) for i in range(5000))
    _, unsure = dq.pipeline([("MULTI",), ("DQ.CONFIG", "q", "MAXLEN", 1), ("DQ.ADD", "q", "x", "ID", 4000, "NX"),
                             ("EXEC",)])[-1]
    refused(unsure, "TRYAGAIN")
