# SPDX-License-Identifier: MIT
"""DQ.PREVENT answers 1 only for a message that no consumer ever had."""

import threading

from harness import HOUR, Daemon, connect, needs_sqlite, refused
from test_queues import ids
from test_sqlite import run_sql
from test_upgrade import checksum_term, unpack, unpack_version_1
from testing import equal, eventually


def expire(dq, queue, name):
    """Makes a dead letter that was never delivered."""
    dq("DQ.ADD", queue, "x", "ID", name, "AT", 1, "TTL", 1)
    eventually(lambda: dq("DQ.GET", queue, name) is None)


def test_it_removes_a_waiting_message_for_good_and_nothing_else():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.ADD", "q", "x", "ID", "ready"), ("DQ.ADD", "q", "x", "ID", "delayed", "DELAY", HOUR),
                 *[("DQ.ADD", "q", "x", "ID", "replaced")] * 2, ("DQ.CRON", "q", "cron", "@yearly", "x")])
    dq = daemon.kill().start().connect()
    equal([dq("DQ.PREVENT", "q", name) for name in ("ready", "delayed", "replaced", "ready", "cron", "none")], [1, 1, 1, 0, 0, 0])
    refused(dq("DQ.PREVENT", "q", "a", "b"), "wrong number")
    equal(daemon.kill().start().connect().fields("DQ.STATS", "q"), dict(delayed=0, ready=0, leased=0, schedules=1, dropped=0))


def test_a_delivery_is_remembered_however_it_is_undone():
    daemon = Daemon()
    dq = daemon.connect()
    nack, dead, redrive = "DQ.NACK Q R", "DQ.NACK Q R DEAD", "DQ.REDRIVE Q-dead"
    stories = [("Q",), ("Q", nack), ("Q", nack + " DELAY 3600000"), ("Q", nack, "DQ.RESCHEDULE Q a DELAY 3600000"),
               ("Q", "DQ.EXTEND Q R 1"), ("Q", "DQ.ADD Q y ID a"), ("Q", nack, "DQ.ADD Q y ID a DELAY 3600000 XX"),
               ("Q-dead", dead), ("Q-dead", "DQ.CONFIG Q MAXATTEMPTS 1", nack), ("Q-dead", "DQ.CONFIG Q TTL 1", nack),
               ("Q-dead", nack, "DQ.ADD Q y", "DQ.CONFIG Q MAXLEN 1"), ("Q-dead", dead, "DQ.ADD Q-dead y ID a"),
               ("Q", dead, redrive), ("Q", dead, redrive, "DQ.RESCHEDULE Q a DELAY 3600000"),
               ("Q", dead, redrive, "DQ.ADD Q y ID a"),
               ("Q-dead", dead, redrive, "DQ.ADD Q y", "DQ.CONFIG Q MAXLEN 1"),
               ("Q-last", dead, "DQ.ADD Q-dead y", "DQ.CONFIG Q-dead MAXLEN 1 DEADLETTER Q-last")]
    places = []
    for number, (place, *commands) in enumerate(stories):
        queue = f"q{number}"
        dq.pipeline([("DQ.CONFIG", queue, "DEADLETTER", f"{queue}-dead"), ("DQ.ADD", queue, "x", "ID", "a", "AT", 1)])
        receipt = dq.take(queue, "LEASE", HOUR)[4]
        for command in commands:
            dq(*(receipt if word == "R" else word.replace("Q", queue) if word[0] == "Q" else word for word in command.split()))
        places.append(place.replace("Q", queue))
    eventually(lambda: dq.counts("q4") == (0, 1, 0))
    for _ in "before a restart", "after it":
        for place, story in zip(places, stories):
            before = dq("DQ.GET", place, "a")
            assert before, story
            equal((story, dq("DQ.PREVENT", place, "a"), dq("DQ.GET", place, "a")[:6]), (story, 0, before[:6]))
        dq = daemon.kill().start().connect()


def test_dying_and_being_redriven_are_no_deliveries():
    daemon = Daemon()
    dq = daemon.connect()
    dq("DQ.CONFIG", "q", "DEADLETTER", "dead")
    for name in "abcd":
        expire(dq, "q", name)
    equal(dq("DQ.REDRIVE", "dead", "COUNT", 2), 2)
    equal([dq("DQ.PREVENT", "q", "a"), dq("DQ.PREVENT", "dead", "c")], [1, 1])
    dq = daemon.kill().start().connect()
    equal([dq("DQ.PREVENT", "q", "b"), dq("DQ.PREVENT", "dead", "d")], [1, 1])


def test_dead_letters_with_one_id_go_together_or_not_at_all():
    dq = connect("--sync", "everysec")
    dq("DQ.CONFIG", "q", "DEADLETTER", "dead")
    for name in "aab":
        expire(dq, "q", name)
    dq("DQ.ADD", "q", "x", "ID", "b")
    dq("DQ.NACK", "q", dq.take("q")[4], "DEAD")
    equal([dq("DQ.PREVENT", "dead", name) for name in "ab"], [1, 0])
    equal(ids(dq("DQ.LIST", "dead")), [b"b", b"b"])
    dq("DQ.ADD", "dead", "x", "ID", "b")
    equal((dq("DQ.PREVENT", "dead", "b"), dq.counts("dead")), (0, (0, 1, 0)))
    dq.pipeline([("DQ.ADD", "q", "x", "ID", "c", "AT", 1, "TTL", 1), ("DQ.TAKE", "q")] * 1000)
    refused(dq("DQ.PREVENT", "dead", "c"), "too many dead letters")
    equal(dq("DQ.CANCEL", "dead", "c"), 1000)


def test_in_a_race_each_message_is_either_prevented_or_delivered():
    daemon = Daemon("--sync", "everysec")
    dq, worker, delivered = daemon.connect(), daemon.connect(), set()

    def work():
        while (message := worker.take("q"))[0] != b"last":
            delivered.add(message[0])
            worker("DQ.NACK", "q", message[4], "DELAY", HOUR)

    thread = threading.Thread(target=work)
    thread.start()
    names, prevented = [b"%d" % i for i in range(500)], set()
    for name in names:
        dq("DQ.ADD", "q", "x", "ID", name, "DELAY", int(name) % 2)
        if dq("DQ.PREVENT", "q", name):
            prevented.add(name)
    dq("DQ.ADD", "q", "x", "ID", "last", "DELAY", 2)
    thread.join()
    equal((delivered & prevented, delivered | prevented), (set(), set(names)))


def test_an_order_that_was_waiting_at_the_upgrade_can_be_prevented():
    needs_sqlite()
    daemon = Daemon(data=unpack("deliveries-1.1.tar.xz"))
    dq = daemon.kill().start().connect()
    equal([dq("DQ.PREVENT", "q", "untouched"), dq("DQ.GET", "q", "untouched")], [1, None])


def test_in_an_older_store_only_a_message_that_is_not_yet_due_can_be_prevented():
    needs_sqlite()
    dq = Daemon(data=unpack_version_1()).connect()
    answers = set()
    for queue in dq("DQ.STATS")[::2]:
        for name, _, _, attempt, _, reason, state, *_ in dq("DQ.LIST", queue, "COUNT", 99):
            if queue not in (b"missed", b"late") and b":" not in name:
                answers.add((bool(attempt or reason), state, dq("DQ.PREVENT", queue, name)))
    assert {(True, b"ready", 0), (False, b"delayed", 1)} <= answers, answers
    assert not any(answer for doubtful, _, answer in answers if doubtful), answers


def test_rescheduling_does_not_make_an_older_stores_redriven_message_new():
    needs_sqlite()
    data = unpack("deliveries-1.1.tar.xz")
    change = checksum_term(1, 1) - checksum_term(1, 4102444800000)
    run_sql(data / "twheeld.db", f"""UPDATE messages SET due = 1, checksum = (checksum + {change} + 0x80000000
                                     & 0xffffffff) - 0x80000000 WHERE id = CAST('redriven' AS BLOB)""")
    daemon = Daemon(data=data)
    equal([daemon.connect()("DQ.RESCHEDULE", "q", name, "DELAY", HOUR) for name in ("redriven", "untouched")], [1, 1])
    dq = daemon.kill().start().connect()
    equal([dq("DQ.PREVENT", "q", name) for name in ("redriven", "untouched")], [0, 1])
