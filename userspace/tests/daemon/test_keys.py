# SPDX-License-Identifier: MIT
"""Keys, subscriptions and handshakes, compared reply by reply with redis-server."""

import os
import random
import socket
import subprocess

from harness import EXPIRED, Client, Daemon, at_end, equal, eventually, scratch, spawn

NUMBERS = ["0", "-1", "-5000", "900000", "7000000", "abc", "1.5", "", "+9", "09", "-0", " 9",
           "9223372036854775807", "9223372036854775808", "-9223372036854775808", "9223372036854775"]


class Both:
    """A connection to each server."""

    def __init__(self, sockets):
        self.ours, self.theirs = (Client(path) for path in sockets)
        at_end(self.ours.close)
        at_end(self.theirs.close)

    def __call__(self, *command):
        self.ours.send(*command)
        self.theirs.send(*command)
        return self.read(command)

    def read(self, command=("",)):
        ours, theirs = self.ours.read(), self.theirs.read()
        if command[0].upper().endswith("TTL") and isinstance(theirs, int) and theirs > 0:
            slack = 120_000 if command[0].upper() == "PTTL" else 120
            assert abs(ours - theirs) <= slack, f"{command}: {ours} and {theirs}"
        else:
            equal((command, type(ours), ours), (command, type(theirs), theirs))
        return ours


def accepts_connections(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def start_both():
    directory = scratch()
    path = directory / "redis.sock"
    spawn("redis-server", "--port", 0, "--unixsocket", path, "--save", "", "--dir", directory,
          stdout=subprocess.DEVNULL)
    ours = Daemon().socket
    eventually(lambda: accepts_connections(path))
    return ours, path


def random_command(choose):
    key = choose.choice(["a", "b", b"\0\xff", ""])
    number = choose.choice(NUMBERS + ["900000"] * 8)
    options = [["NX"], ["xx"], ["GET"], ["KEEPTTL"], ["EX", number], ["px", number], ["EX"], ["no"],
               ["EXAT", "4000000000"], ["PXAT", "4000000000000"]]
    # GT and LT would turn on the millisecond if a number could come twice.
    distinct = choose.randrange(1, 10**6) * 10**6
    conditions = choose.choices(["NX", "XX", "gt", "LT", "no"], k=choose.randrange(1, 3))
    command = choose.choice([
        ["SET", key, choose.randrange(9), *sum(choose.choices(options, k=choose.randrange(4)), [])],
        ["set", key, ""], ["GET", key], ["DEL", key, "b", "b"], ["TTL", key], ["PTTL", key],
        ["PERSIST", key], ["EXPIRE", key, number], ["pexpire", key, number],
        ["PEXPIRE", key, distinct, *conditions], ["SETEX", key, number, 1], ["psetex", key, number, 2],
        ["SETNX", key, 3], ["EXISTS", key, "a", "a"], ["UNLINK", key, "a"], ["EXPIREAT", key, number],
        ["PEXPIREAT", key, number], ["EXPIREAT", key, 4 * 10**9 + choose.randrange(3), *conditions],
        ["PEXPIREAT", key, 4 * 10**12, *conditions],
    ])
    return command[:-1] if len(command) > 1 and choose.random() < 0.03 else command


def test_key_commands_answer_as_redis_does():
    both = Both(start_both())
    choose = random.Random(1)
    for _ in range(300 if "TWHEEL_GUEST" in os.environ else 5000):
        both(*random_command(choose))


def test_transactions_answer_as_redis_does():
    both = Both(start_both())
    choose = random.Random(2)
    for _ in range(300 if "TWHEEL_GUEST" in os.environ else 5000):
        command = choose.choice([["MULTI"], ["MULTI"], ["EXEC"], ["exec"], ["DISCARD"], ["PING", "a", "b"]])
        if choose.random() < 0.75:
            command = random_command(choose)
        if not command[0].endswith("TTL"):
            both(*command)


def test_keyspace_notices_come_once_k_is_set():
    sockets = start_both()
    listener, writer = Both(sockets), Both(sockets)
    listener("SUBSCRIBE", EXPIRED)
    listener("SUBSCRIBE", b"__keyspace@0__:a\0b")
    listener("PSUBSCRIBE", "__keyspace@*__:a?b")
    for flags, kinds in ("Ex", [EXPIRED]), ("KEx", [b"__keyspace@0__:a\0b"] * 2 + [EXPIRED]), ("Ex", [EXPIRED]):
        writer("CONFIG", "SET", "notify-keyspace-events", flags)
        writer("CONFIG", "GET", "notify-keyspace-events")
        writer("PSETEX", b"a\0b", 1, "v")
        equal([listener.read()[-2] for _ in kinds], kinds)


def test_flags_for_other_events_are_accepted_and_logged():
    daemon = Daemon()
    dq = daemon.connect()
    equal([dq("CONFIG", "SET", "notify-keyspace-events", flags) for flags in ("Kx", "KEA")], ["OK"] * 2)
    assert "'KEA', but only expiries" in daemon.log.read_text() and "Kx" not in daemon.log.read_text()


def compare_notices(protocol):
    sockets = start_both()
    listener, writer = Both(sockets), Both(sockets)
    for client in listener.ours, listener.theirs, writer.ours, writer.theirs:
        client("HELLO", protocol)
    writer("CONFIG", "SET", "notify-keyspace-events", "Ex")
    writer("CONFIG", "GET", "notify-keyspace-events")
    writer("CONFIG", "GET", "no-such-thing")
    listener("UNSUBSCRIBE")
    for pattern in "__keyevent@[0-3]__:e?pire\\d", "__keyevent@[^0]__:*", "*:del":
        listener("PSUBSCRIBE", pattern)
    listener("SUBSCRIBE", "other", EXPIRED, "other")
    listener.read(), listener.read()
    listener("PING"), listener("PING", "hello")
    for command in ("SET deleted 1 EX 999", "DEL deleted", "SET kept 1 EX 999", "SET kept 2",
                    "SET cut 1", "EXPIRE cut -1", "SET short 1 PX 20"):
        writer(*command.split())
    equal(list(listener.read()), [b"message", EXPIRED, b"short"])
    equal(listener.read()[0], b"pmessage")
    writer("GET", "short"), writer("TTL", "short"), writer("TTL", "kept")
    listener("UNSUBSCRIBE", "other"), listener("UNSUBSCRIBE", "never"), listener("UNSUBSCRIBE")
    listener("PUNSUBSCRIBE", "*:del", "__keyevent@[^0]__:*"), listener.read()
    replies = {str(client("GET", "kept"))[:23] for client in (listener.ours, listener.theirs)}
    equal(replies, {"ERR Can't execute 'get'" if protocol == 2 else "b'2'"})
    listener("PUNSUBSCRIBE")
    for command in "PING", "PING a b", "ECHO a", "SELECT 0", "CLIENT SETNAME n", "CLIENT GETNAME":
        listener(*command.split())
    listener("QUIT")
    assert listener.ours.is_closed()


def test_notices_are_as_in_redis_with_resp2():
    compare_notices(2)


def test_notices_are_as_in_redis_with_resp3():
    compare_notices(3)


def test_replacing_a_key_that_has_just_expired_still_gives_its_notice():
    daemon = Daemon()
    listener, writer = daemon.connect(), daemon.connect()
    listener("SUBSCRIBE", EXPIRED)
    writer.pipeline([("SET", "a", 1, "PXAT", 1), ("SET", "a", 2), ("SET", "b", 1, "PX", 1)])
    equal([listener.read()[2] for _ in range(2)], [b"a", b"b"])
    equal(writer("GET", "a"), b"2")
