# SPDX-License-Identifier: MIT
"""The DQ commands."""

import signal
import time

from harness import HOUR, Client, Daemon, connect, equal, eventually, free_port, now, refused


def ids(messages):
    return [message[0] for message in messages]


def block(daemon, *command):
    """Returns a new client that is waiting in the command."""
    watcher, client = daemon.connect(), daemon.connect()
    waiting = int(watcher.info("blocked_clients"))
    client.send(*command)
    eventually(lambda: int(watcher.info("blocked_clients")) > waiting)
    return client


def test_a_message_is_binary_safe_and_never_early():
    dq = connect()
    name, payload = b"\0\r\n\xff id", bytes(range(256))
    start = time.time()
    equal(dq("dq.Add", b"q\0", payload, "id", name, "Delay", 150), name)
    message = dq.take(b"q\0")
    assert start * 1000 + 150 <= message[2] <= now()
    equal(message[:2] + [message[3], message[5]], [name, payload, 1, None])
    equal(dq.counts(b"q\0"), (0, 0, 1))
    equal(dq("DQ.ACK", b"q\0", message[4], message[4], "nonsense"), 1)
    equal(dq("DQ.STATS"), [])
    equal((dq.info("timers"), dq.info("queues")), ("0", "0"))


def test_an_id_replaces_and_nx_and_xx_decline():
    dq = connect()
    equal(dq("DQ.ADD", "q", "a", "ID", "i", "XX"), None)
    equal(dq("DQ.ADD", "q", "b", "ID", "i", "NX", "AT", 5), b"i")
    equal(dq("DQ.ADD", "q", "c", "ID", "i", "NX"), None)
    equal(dq("DQ.ADD", "other", "d", "ID", "i", "NX"), b"i")
    old = dq.take("q")
    equal(old[1:3], [b"b", 5])
    equal(dq("DQ.ADD", "q", "", "ID", "i", "XX", "AT", 7), b"i")
    equal(dq("DQ.ACK", "q", old[4]), 0)
    equal(dq("DQ.TAKE", "q", "COUNT", 9, "NOACK"), [[b"i", b"", 7, 1, None, None, b"finished", None, None]])
    equal(dq.counts("q"), (0, 0, 0))


def test_generated_ids_and_receipts_are_not_reused_after_a_restart():
    daemon = Daemon()
    seen = []
    for _ in range(3):
        dq = daemon.connect()
        dq("DQ.ADD", "q", "x", "ID", "same")
        receipt = dq.take("q")[4]
        seen += [receipt, dq("DQ.ADD", "q", "x")]
        equal(dq("DQ.CANCEL", "q", "same", seen[-1]), 2)
        daemon.kill().start()
    equal(len(set(seen)), 6)


def test_many_messages_due_together_keep_their_order():
    dq = connect()
    at = now() + 500
    added = dq.pipeline(("DQ.ADD", "q", i, "AT", at + i % 2) for i in range(3000))
    taken = []
    while len(taken) < 3000:
        taken += ids(dq("DQ.TAKE", "q", "COUNT", 700, "BLOCK", 0, "NOACK"))
    equal(taken, added[::2] + added[1::2])


def test_list_shows_the_earliest_and_takes_nothing():
    dq = connect()
    far = now() + HOUR
    dq.pipeline(("DQ.ADD", "q", "x", "ID", i, "AT", far + i * 7 % 20) for i in range(20))
    dq("DQ.ADD", "q", "y", "ID", "ready", "AT", 1)
    equal(dq("DQ.LIST", "q", "COUNT", 1), [[b"ready", b"y", 1, 0, None, None, b"ready", None, None]])
    equal(ids(dq("DQ.LIST", "q", "COUNT", 4)), [b"ready", b"0", b"3", b"6"])
    equal((len(dq("DQ.LIST", "q")), len(dq("DQ.LIST", "q", "COUNT", 99))), (10, 21))
    equal((dq.counts("q"), dq("DQ.LIST", "none")), ((20, 1, 0), []))


def test_an_ended_lease_is_offered_again_and_voids_its_receipt_then():
    dq = connect()
    dq("DQ.ADD", "q", "x")
    start = time.monotonic()
    first = dq.take("q", "LEASE", 200)
    second = dq.take("q", "LEASE", 1)
    assert time.monotonic() - start >= 0.2
    equal(second[:4], first[:3] + [2])
    stale = [("DQ.ACK", "q", first[4]), ("DQ.NACK", "q", first[4]), ("DQ.EXTEND", "q", first[4], 1)]
    equal(dq.pipeline(stale), [0, 0, 0])
    eventually(lambda: dq.counts("q") == (0, 1, 0))
    equal(dq("DQ.EXTEND", "q", second[4], HOUR), 1)
    equal(dq("DQ.TAKE", "q", "BLOCK", 50), [])
    equal(dq("DQ.EXTEND", "q", second[4], 1), 1)
    eventually(lambda: dq.counts("q") == (0, 1, 0))
    equal(dq("DQ.ACK", "q", second[4]), 1)


def test_nack_puts_back_delays_or_rejects():
    dq = connect()
    dq.pipeline(("DQ.ADD", "q", "x", "ID", name) for name in "ab")
    receipt = dq.take("q")[4]
    equal([dq("DQ.NACK", "q", receipt) for _ in range(2)], [1, 0])
    again = dq.take("q")
    equal((again[0], again[3]), (b"a", 2))
    start = now()
    equal(dq("DQ.NACK", "q", again[4], "DELAY", 100), 1)
    equal(dq("DQ.NACK", "q", dq.take("q")[4], "DEAD"), 1)
    last = dq.take("q")
    assert last[3] == 3 and start + 100 <= last[2] <= now()
    equal(dq.fields("DQ.STATS", "q")["dropped"], 1)


def test_cancel_works_in_any_state():
    dq = connect()
    dq.pipeline(("DQ.ADD", "q", "x", "ID", name) for name in ("leased", "ready"))
    receipt = dq.take("q")[4]
    dq("DQ.ADD", "q", "x", "ID", "delayed", "DELAY", HOUR)
    dq("DQ.CRON", "q", "cron", "0 0 0 1 1 ? 2099", "x")
    stats = [b"delayed", 1, b"ready", 1, b"leased", 1, b"schedules", 1, b"dropped", 0]
    equal(dq("DQ.STATS"), [b"q", stats])
    equal(dq.info("timers"), "3")
    equal(dq("DQ.CANCEL", "q", "leased", "ready", "delayed", "cron", "none", "ready"), 4)
    equal((dq("DQ.ACK", "q", receipt), dq("DQ.STATS"), dq.info("timers")), (0, [], "0"))


def test_waiters_are_served_in_turn_and_then_carry_on():
    daemon = Daemon()
    gone, first, second = (block(daemon, "DQ.TAKE", "q", "BLOCK", 0) for _ in range(3))
    first.send("PING")
    gone.close()
    dq = daemon.connect()
    eventually(lambda: dq.info("blocked_clients") == "2")
    equal(dq.pipeline([("DQ.ADD", "q", "x", "ID", "a"), ("DQ.TAKE", "q")]), [b"a", []])
    equal((ids(first.read()), first.read()), ([b"a"], "PONG"))
    dq("DQ.ADD", "q", "x", "ID", "b", "DELAY", 20)
    equal(ids(second.read()), [b"b"])
    start = time.monotonic()
    equal(dq.pipeline([("DQ.TAKE", "q", "BLOCK", 120), ("PING",)]), [[], "PONG"])
    assert time.monotonic() - start >= 0.12


def test_a_consumer_that_has_closed_is_given_nothing():
    port = free_port()
    daemon = Daemon("--port", port)
    dq = daemon.connect()
    for address in daemon.socket, port:
        for waits in True, False:
            consumer = Client(address)
            equal(consumer("PING"), "PONG")
            if waits:
                consumer.send("DQ.TAKE", "q", "BLOCK", 0, "NOACK")
                eventually(lambda: dq.info("blocked_clients") == "1")
            # The daemon finds the add, the consumer's PING and its close all at once.
            daemon.process.send_signal(signal.SIGSTOP)
            eventually(lambda: "\nState:\tT" in open(f"/proc/{daemon.process.pid}/status").read())
            dq.send("DQ.ADD", "q", "x", "ID", "a")
            if not waits:
                consumer.send("DQ.TAKE", "q", "BLOCK", 0, "NOACK")
            consumer.send("PING")
            consumer.close()
            daemon.process.send_signal(signal.SIGCONT)
            equal(dq.read(), b"a")
            eventually(lambda: dq.info("connected_clients") == "1")
            equal(ids(dq("DQ.TAKE", "q", "NOACK")), [b"a"])


def test_each_way_of_dying_gives_its_reason():
    dq = connect()
    for queue, *policy in (["ttl", "TTL", 30], ["tries", "MAXATTEMPTS", 2], ["short", "MAXLEN", 1],
                           ["plain"]):
        equal(dq("DQ.CONFIG", queue, *policy, "DEADLETTER", "dead"), "OK")

    def dies(name, reason):
        letter = dq.take("dead", "NOACK")
        equal([letter[0], letter[1], letter[3], letter[5]], [name, b"x", 1, reason])

    dq("DQ.ADD", "ttl", "x", "ID", "a", "TTL", HOUR)
    dies(b"a", b"expired")
    dq("DQ.ADD", "plain", "x", "ID", "b")
    dq("DQ.NACK", "plain", dq.take("plain")[4], "DEAD")
    dies(b"b", b"rejected")
    dq("DQ.ADD", "tries", "x", "ID", "c")
    equal([dq.take("tries", "LEASE", 1)[3] for _ in range(2)], [1, 2])
    dies(b"c", b"attempts")
    dq("DQ.ADD", "short", "x", "ID", "d")
    dq("DQ.ADD", "short", "x", "ID", "e", "DELAY", 20)
    dies(b"d", b"maxlen")
    equal([dq.counts(queue) for queue in ("ttl", "tries", "short")],
          [(0, 0, 0), (0, 0, 0), (0, 1, 0)])


def test_a_new_policy_applies_to_waiting_messages_and_chains():
    dq = connect()
    dq.pipeline(("DQ.ADD", "a", "x", "ID", i) for i in range(5))
    dq("DQ.CONFIG", "b", "MAXLEN", 1, "DEADLETTER", "c")
    dq("DQ.CONFIG", "a", "MAXLEN", 2, "DEADLETTER", "b")
    equal([ids(dq("DQ.LIST", queue)) for queue in "abc"], [[b"3", b"4"], [b"2"], [b"0", b"1"]])
    dq("DQ.CONFIG", "c", "TTL", 1)
    eventually(lambda: dq.fields("DQ.STATS", "c")["dropped"] == 2)


def test_maxattempts_applies_at_once_to_waiting_messages():
    dq = connect()
    dq.pipeline(("DQ.ADD", "q", "x", "ID", name) for name in ("delayed", "ready", "leased", "new"))
    delayed, ready, _ = (message[4] for message in dq("DQ.TAKE", "q", "COUNT", 3, "LEASE", HOUR))
    dq.pipeline([("DQ.NACK", "q", delayed, "DELAY", HOUR), ("DQ.NACK", "q", ready)])
    dq("DQ.CONFIG", "q", "MAXATTEMPTS", 1, "DEADLETTER", "dead")
    equal([(letter[0], letter[5]) for letter in dq("DQ.LIST", "dead")],
          [(b"ready", b"attempts"), (b"delayed", b"attempts")])
    equal(dq.counts("q"), (0, 1, 1))


def test_a_queue_that_dropped_messages_goes_once_its_count_is_reset():
    daemon = Daemon()
    dq = daemon.connect()
    dq("DQ.ADD", "q", "x", "AT", 1, "TTL", 1)
    eventually(lambda: dq.fields("DQ.STATS", "q")["dropped"])
    equal(dq.fields("DQ.STATS", "q", "RESET")["dropped"], 1)
    equal(dq("DQ.STATS"), [])
    equal(daemon.kill().start().connect()("DQ.STATS"), [])


def test_a_leased_message_outlives_its_ttl():
    dq = connect()
    dq("DQ.ADD", "q", "x", "AT", 1)
    receipt = dq.take("q")[4]
    dq("DQ.CONFIG", "q", "TTL", 1, "DEADLETTER", "dead")
    equal(dq("DQ.TAKE", "dead", "BLOCK", 50), [])
    equal(dq("DQ.NACK", "q", receipt), 1)
    equal(dq.take("dead")[5], b"expired")


def test_policy_is_shown_cleared_and_refuses_cycles():
    dq = connect()
    dq("DQ.CONFIG", "a", "TTL", 1, "MAXLEN", 2, "MAXATTEMPTS", 3, "DEADLETTER", "b")
    dq("DQ.CONFIG", "b", "DEADLETTER", "c")
    equal(dq.fields("DQ.CONFIG", "a"), dict(ttl=1, maxlen=2, maxattempts=3, deadletter=b"b"))
    refused(dq("DQ.CONFIG", "c", "TTL", 9, "DEADLETTER", "a"), "cycle")
    refused(dq("DQ.CONFIG", "c", "DEADLETTER", "c"), "cycle")
    equal(dq.fields("DQ.CONFIG", "c"), dict(ttl=0, maxlen=0, maxattempts=0, deadletter=None))
    dq("DQ.CONFIG", "a", "MAXLEN", 0, "DEADLETTER", "")
    equal(dq.fields("DQ.CONFIG", "a"), dict(ttl=1, maxlen=0, maxattempts=3, deadletter=None))
    equal(dq("DQ.CONFIG", "c", "DEADLETTER", "a"), "OK")


def test_cron_adds_a_message_at_each_firing():
    dq = connect()
    first = dq("DQ.CRON", "q", "tick", "* * * * * ?", "x", "tz", "Asia/Tokyo")
    one, two = dq.take("q"), dq.take("q")
    equal(one[:3], [b"tick:%d" % one[2], b"x", one[2]])
    # A daemon that is kept off the CPU for a second merges firings.
    assert first % 1000 == one[2] % 1000 == two[2] % 1000 == 0 and first <= one[2] < two[2] <= now()
    equal(dq("DQ.CRON", "q", "tick", "0 0 9 1 1 ? 2099", "y", "TZ", "Asia/Tokyo"), 4070908800000)
    refused(dq("DQ.CRON", "q", "tick", "0 61 * * * ?", "x"), "minute")
    refused(dq("DQ.CRON", "q", "tick", "* * * * *", "x", "TZ", "Mars/Base"), "Mars/Base")
    refused(dq("DQ.CRON", "q", "tick", "0 0 0 1 1 ? 2001", "x"), "never")
    refused(dq("DQ.CRON", "q", "tick", b"* * * * *\0", "x"), "NUL")
    equal(dq.fields("DQ.STATS", "q")["schedules"], 1)


def test_a_schedule_with_a_large_payload_can_be_replaced():
    dq = connect()
    for payload in ("x" * 5000, "y" * 5000):
        equal(dq("DQ.CRON", "q", "large", "0 0 9 1 1 ? 2099", payload, "TZ", "Asia/Tokyo"), 4070908800000)
    equal(dq.fields("DQ.STATS", "q")["schedules"], 1)


def test_everything_survives_kill_9():
    daemon = Daemon()
    dq = daemon.connect()
    dq("DQ.CONFIG", "q", "MAXATTEMPTS", 5, "DEADLETTER", "dead")
    dq.pipeline(("DQ.ADD", "q", name, "ID", name) for name in ("done", "bad", "held", "back"))
    done, bad, held, back = (message[4] for message in dq("DQ.TAKE", "q", "COUNT", 4, "LEASE", HOUR))
    dq.pipeline([("DQ.ACK", "q", done), ("DQ.NACK", "q", bad, "DEAD"), ("DQ.NACK", "q", back)])
    dq.pipeline([("DQ.CRON", "q", "c", "0 0 0 1 1 ? 2099", "x"), ("SET", "k", "v", "EX", 9999)])
    dq.pipeline([("DQ.CONFIG", "lossy", "MAXLEN", 1)] + [("DQ.ADD", "lossy", "x")] * 2)
    views = [("DQ.STATS",), ("DQ.CONFIG", "q"), ("DQ.LIST", "q"), ("DQ.LIST", "dead"), ("GET", "k")]
    before = dq.pipeline(views)
    dq = daemon.kill().start().connect()
    equal(dq.pipeline(views), before)
    assert 9000 < dq("TTL", "k") <= 9999
    equal([dq("DQ.ACK", "q", receipt) for receipt in (done, bad, back, held)], [0, 0, 0, 1])


def test_bad_arguments_are_named():
    dq = connect()
    for command, words in (
        ("DQ.ADD q", "wrong number of arguments for 'dq.add'"),
        ("DQ.ADD q x DELAY", "DELAY needs a value"),
        ("DQ.ADD q x DELAY 5s", "DELAY must be an integer from 0"),
        ("DQ.ADD q x DELAY 30min", "times are in milliseconds"),
        ("DQ.ADD q x DELAY -1", "not '-1'"),
        ("DQ.ADD q x AT 99999999999999999999", "AT must be"),
        ("DQ.ADD q x DELAY 1 AT 1", "DELAY and AT exclude"),
        ("DQ.ADD q x NX XX", "NX and XX exclude"),
        ("DQ.ADD q x XX", "XX needs ID"),
        ("DQ.ADD q x ID ", "an id must not be empty"),
        ("DQ.CRON q  @daily x", "an id must not be empty"),
        ("DQ.STATS q CLEAR", "no option 'CLEAR'"),
        ("DQ.ADD q x ID a ID b", "ID is given twice"),
        ("DQ.ADD q x TTL 0", "TTL must be an integer from 1"),
        ("DQ.ADD q x SOON", "no option 'SOON'"),
        ("DQ.ADD  x", "a queue name must have 1 to 1024 bytes"),
        ("DQ.TAKE q COUNT 0", "COUNT must be"),
        ("DQ.TAKE q LEASE 1 NOACK", "LEASE and NOACK exclude"),
        ("DQ.NACK q r DELAY 1 DEAD", "DELAY and DEAD exclude"),
        ("DQ.EXTEND q r 0", "the lease must be"),
        ("DQ.CONFIG q DEADLETTER " + "x" * 1025, "not 1025"),
        ("ZADD z 1 a", "unknown command 'ZADD': twheeld has no sorted sets. For ZADD use DQ.ADD"),
        ("bzpopmin z 0", "how to import one"),
        ("a\r\nb", "unknown command 'a  b'"),
    ):
        refused(dq(*command.split(" ")), words)
    equal(dq("DQ.STATS"), [])
    longest = 2**53 - 1
    dq("DQ.ADD", "q", "x", "DELAY", longest, "TTL", longest)
    equal((dq("DQ.TAKE", "q"), dq.counts("q")), ([], (1, 0, 0)))


def test_a_time_in_the_wrong_unit_is_refused():
    dq = connect()
    seconds, year = now() // 1000, 365 * 86400
    for command in ("DQ.ADD", "q", "x"), ("DQ.RESCHEDULE", "q", "id"):
        for ahead in -3600, 0, 1, 45, 3600, 11 * year:
            refused(dq(*command, "AT", seconds + ahead), f"{seconds + ahead} looks like seconds")
        refused(dq(*command, "AT", now() * 1000), "looks like microseconds")
    for command in ("DQ.ADD q x DELAY", "DQ.ADD q x TTL", "DQ.RESCHEDULE q id DELAY", "DQ.NACK q r DELAY", "DQ.EXTEND q r",
                    "DQ.TAKE q LEASE", "DQ.TAKE q BLOCK", "DQ.CONFIG q TTL", "DQ.CONFIG q BACKOFF 1"):
        for instant in now() - HOUR, now() + 45_000, now() * 1000:
            refused(dq(*command.split(), instant), f"{instant} looks like a Unix time")
    equal(dq("DQ.STATS"), [])
    for past in 0, 5000, now() - HOUR:
        dq("DQ.ADD", "q", "x", "AT", past)
        equal(dq.take("q", "NOACK")[2], past)
    dq.pipeline(("DQ.ADD", "q", "x", "DELAY", delay) for delay in (seconds, 30_000 * year, 100_000 * year))
    equal(dq.counts("q"), (3, 0, 0))


def test_a_transaction_never_blocks_and_one_error_undoes_nothing():
    daemon = Daemon()
    dq, waiter = daemon.connect(), block(daemon, "DQ.TAKE", "w", "BLOCK", 0)
    commits = int(dq.info("commits"))
    commands = [("DQ.ADD", "q", "x", "ID", "a"), ("DQ.TAKE", "none", "BLOCK", 0), ("DQ.ADD", "q", "x", "SOON"),
                ("DQ.ADD", "w", "x", "ID", "b"), ("DQ.TAKE", "w", "NOACK"), ("DQ.ADD", "w", "x", "ID", "c")]
    equal([dq(*command) for command in [("MULTI",), *commands]], ["OK"] + ["QUEUED"] * 6)
    equal(daemon.connect().counts("q"), (0, 0, 0))
    added, nothing, error, _, taken, _ = dq("EXEC")
    refused(error, "no option 'SOON'")
    equal((added, nothing, ids(taken), ids(waiter.read())), (b"a", [], [b"b"], [b"c"]))
    equal(int(dq.info("commits")), commits + 1)
    for spoiler in ("ZADD", "z", 1, "a"), ("SUBSCRIBE", "x"), ("DQ.ADD", "q"):
        refused(dq.pipeline([("MULTI",), ("DQ.ADD", "q", "x"), spoiler, ("EXEC",)])[3], "EXECABORT")
    equal(daemon.kill().start().connect().counts("q"), (0, 1, 0))
