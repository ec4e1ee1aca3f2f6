# SPDX-License-Identifier: MIT
"""Several daemons on one store in PostgreSQL. Each test has servers of its own."""

import contextlib
import os
import select
import signal
import socket
import threading
import time
from pathlib import Path

import ledger
from harness import HOUR, TWHEELD, Client, fails_to_start, free_port, now, refused
from postgres import Postgres
from test_upgrade import check_answers, unpack_version_1
from testing import PATIENCE, at_end, equal, eventually, scratch, spawn

READY_FOR_QUERY = b"Z\0\0\0\5"


def postgres(*settings, **options):
    server = Postgres(*settings, **options)
    at_end(server.remove)
    return server


class Node:
    """A daemon that may lead or stand by."""

    def __init__(self, url, *options, env=None):
        self.socket, self.log = scratch() / "socket", scratch() / "log"
        with open(self.log, "wb") as log:
            self.process = spawn(TWHEELD, "--store", url, "--socket", self.socket, *options, stderr=log,
                                 env={**os.environ, **(env or {})})
        self.says("ready on", "standing by")

    def says(self, *phrases, times=1):
        def has_said():
            return any(self.log.read_text().count(phrase) >= times for phrase in phrases)

        eventually(lambda: has_said() or self.process.poll() is not None)
        assert has_said(), self.log.read_text()

    def connect(self, term=1):
        """Waits until it leads for the term-th time."""
        self.says("ready on", times=term)
        client = Client(self.socket)
        at_end(client.close)
        return client

    def check_deposed(self, why=""):
        self.says(f"no longer the leader of store 'default': {why}")
        eventually(lambda: not self.socket.exists())
        equal(self.process.poll(), None)

    def check_stands_by(self, why):
        self.says(f"standing by for store 'default': {why}")
        assert not self.socket.exists()


def check_takeover(leader, standby, harm):
    """Does harm() under load."""
    old, lines = [leader.connect(), leader.connect()], []
    assert "another daemon leads" in standby.log.read_text() and not standby.socket.exists()
    due = now() + 2500
    old[0].pipeline([("SET", "k", "old"), ("DQ.ADD", "held", "x"), ("DQ.ADD", "later", "x", "AT", due),
                     ("DQ.CRON", "ticks", "c", "* * * * * ?", "x")])
    receipt = old[0].take("held", "LEASE", HOUR)[4]
    threads = ledger.start_load(leader.socket, 1, lines.append)
    eventually(lambda: len(lines) > 100)
    harm()
    new = standby.connect()
    equal([new("SET", "k", "new", "GET"), new.take("later")[2]], [b"old", due])
    assert now() >= due
    equal([new.counts("held"), new("DQ.ACK", "held", receipt)], [(0, 0, 1), 1])
    since, ticks = now(), [0]
    while ticks[-1] <= since:
        ticks.append(new.take("ticks", "NOACK")[2])
    equal(ticks, sorted(set(ticks)))

    for client, command in zip(old, (("DQ.STATS", "held"), ("DQ.ADD", "q", "from the deposed"))):
        with contextlib.suppress(ConnectionError):
            client.send(*command)
    leader.process.send_signal(signal.SIGCONT)
    assert all(client.is_closed() for client in old)
    for thread in threads:
        thread.join()
    assert ledger.check(new, "".join(lines)) > 100


def test_a_standby_takes_over_from_a_killed_leader():
    url = postgres().url
    leader = Node(url)
    check_takeover(leader, Node(url), leader.process.kill)


def test_a_frozen_leader_is_deposed_and_says_nothing_when_it_thaws():
    url = postgres().url
    leader, standby = Node(url), Node(url)
    check_takeover(leader, standby, lambda: leader.process.send_signal(signal.SIGSTOP))
    standby.says("is silent")
    leader.check_deposed()


class Relay:
    """Carries connections to a server. Once cut is set, it drops all that it is given."""

    def __init__(self, server, latency=0):
        self.server, self.latency, self.cut, self.round_trips = server, latency, threading.Event(), 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"postgresql://twheel@127.0.0.1:{self.listener.getsockname()[1]}/postgres"
        at_end(self.listener.close)
        at_end(self.listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.carry, args=[near], daemon=True).start()

    def greet(self, near):
        return near

    def answer(self, near, data):
        near.sendall(data)

    def carry(self, near):
        with contextlib.suppress(OSError), self.greet(near) as near, socket.socket(socket.AF_UNIX) as far:
            far.connect(f"{self.server.home}/.s.PGSQL.{self.server.port}")
            while True:
                for end in select.select([near] if self.cut.is_set() else [near, far], [], [])[0]:
                    if not (data := end.recv(1 << 20)):
                        return
                    time.sleep(self.latency)
                    if self.cut.is_set():
                        continue
                    if end is near:
                        far.sendall(data)
                    else:
                        self.round_trips += data.count(READY_FOR_QUERY)
                        self.answer(near, data)


def test_a_leader_that_is_cut_off_is_deposed_and_gives_up():
    server = postgres()
    relay = Relay(server)
    leader = Node(relay.url)
    check_takeover(leader, Node(server.url), relay.cut.set)
    leader.check_deposed()


def test_a_leader_that_is_busy_reading_keeps_its_place():
    server = postgres()
    dq, standby = Node(Relay(server, latency=0.01).url).connect(), Node(server.url)
    dq.pipeline(("SET", i, i) for i in range(600))
    # A transaction is not cut short. This one has a round trip for each key, so 12 s without a commit.
    values = dq.pipeline([("MULTI",), *(("GET", 599 - i) for i in range(600)), ("EXEC",)])[-1]
    equal(values, [b"%d" % (599 - i) for i in range(600)])
    assert "is silent" not in standby.log.read_text()


def add_synchronous_replica(primary):
    replica = postgres(replica_of=primary)
    primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
    eventually(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")
    return replica


def replicated():
    primary = postgres()
    primary.sql("ALTER ROLE twheel SET synchronous_commit = off")
    return primary, add_synchronous_replica(primary)


def test_the_database_fails_over_to_its_synchronous_replica():
    primary, replica = replicated()
    url = f"postgresql://twheel@/postgres?host={replica.home},{primary.home}"
    leader, standby = Node(url), Node(url)

    def fail_over():
        primary.crash()
        leader.check_deposed()
        leader.process.terminate()  # or it could lead again, in place of the standby
        equal(leader.process.wait(PATIENCE), 0)
        replica.control("promote")
        standby.check_stands_by("the URL names several hosts")
        add_synchronous_replica(replica)

    check_takeover(leader, standby, fail_over)


def test_a_leader_on_a_primary_that_was_left_behind_serves_nothing():
    primary, replica = replicated()
    leader = Node(primary.url)
    reader, writer = leader.connect(), leader.connect()
    writer("SET", "k", "old")
    replica.control("promote")
    equal(Node(replica.url).connect()("SET", "k", "new", "GET"), b"old")
    reader.send("GET", "k")
    writer.send("SET", "j", "v")
    # PostgreSQL calls a commit done when its wait for the replica is cancelled.
    eventually(lambda: primary.sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                                   "WHERE wait_event = 'SyncRep'") or not leader.socket.exists())
    assert reader.is_closed() and writer.is_closed()
    leader.check_deposed()


def test_no_read_is_stale_when_the_lock_is_lost_unawares():
    server = postgres()
    relay = Relay(server)
    leader, standby = Node(relay.url), Node(server.url)
    old = leader.connect()
    pid = server.sql("SELECT pid FROM pg_locks WHERE locktype = 'advisory'")
    old("SET", "k", "old")
    relay.cut.set()
    server.sql(f"SELECT pg_terminate_backend({pid})")
    equal(standby.connect()("DEL", "k"), 1)
    old.send("EXISTS", "k")  # which memory alone could answer
    assert old.is_closed()


def test_an_idle_leader_keeps_its_place_and_hands_over_when_stopped():
    server = postgres()
    leader, standby, spare = Node(server.url, "--sync", "everysec"), Node(server.url), Node(server.url)
    spare.process.terminate()
    equal(spare.process.wait(PATIENCE), 0)
    eventually(lambda: int(server.sql("SELECT beat FROM twheeld_default.meta")) > 12)
    equal(leader.connect()("SET", "k", "v"), "OK")
    leader.process.terminate()
    equal([leader.process.wait(PATIENCE), standby.connect()("GET", "k")], [0, b"v"])


def test_a_write_that_the_database_refuses_changes_nothing():
    server = postgres()
    dq = Node(server.url).connect()
    server.sql("ALTER TABLE twheeld_default.messages ADD CHECK (payload <> 'poison')")
    replies = dq.pipeline(("DQ.ADD", "q", "poison" if i == 200 else "x", "ID", i % 300) for i in range(400))
    refused(replies.pop(200), "violates check constraint")
    equal([len(set(replies)), dq.counts("q")], [299, (0, 299, 0)])
    equal(server.sql("SELECT count(*) FROM twheeld_default.messages"), "299")


def test_stores_with_different_names_are_apart_and_each_has_a_version():
    server = postgres()
    nodes = [Node(server.url, "--store-name", name) for name in ("eu-1", "eu_1")]
    equal([node.connect()("SET", "k", "v", "NX") for node in nodes], ["OK", "OK"])
    nodes[0].process.terminate()
    nodes[0].process.wait()
    server.sql('UPDATE "twheeld_eu-1".meta SET version = 3')
    status, said = fails_to_start("--store", server.url, "--store-name", "eu-1", "--data", scratch())
    assert status == 1 and "schema version 3, newer" in said, said


def test_one_command_copies_a_stopped_store_of_sqlite():
    server, directory = postgres(), unpack_version_1()
    copy = ("--data", directory, "--copy-to", server.url, "--store-name", "shop")
    status, said = fails_to_start(*copy)
    assert status == 0 and "copied 613 messages, 7 keys, 3 schedules" in said, said
    equal(fails_to_start(*copy), (1, "twheeld: store 'shop' is not empty; nothing was copied\n"))
    node = Node(server.url, "--store-name", "shop")
    assert "another daemon leads it" in fails_to_start(*copy)[1]
    check_answers(node, directory)


def test_the_password_is_never_shown():
    server = postgres(port=free_port())
    server.sql("CREATE ROLE shop LOGIN PASSWORD 'hunter@2'", "CREATE SCHEMA twheeld_default AUTHORIZATION shop")
    place = f"127.0.0.1:{server.port}/postgres"
    leader, standby = (Node(f"postgresql://shop:hunter%402@{place}") for _ in range(2))
    shown = [leader.connect()(*words) for words in (("INFO",), ("CONFIG", "GET", "*"))]
    shown.append(Path(f"/proc/{leader.process.pid}/cmdline").read_text())
    server.crash()
    leader.check_deposed()
    standby.says("Connection refused")
    server.control("start")
    eventually(lambda: leader.socket.exists() or standby.socket.exists())
    for options, words in (
        (["--store", f"postgresql://shop:hunter3@{place}"], "password authentication failed"),
        (["--store", f"postgresql://shop:2@hunter@{place}?hostaddr=127.0.0.1"], "URL is not valid"),
        (["--store", f"postgresql://localhost:hunter/2@{place}"], "URL is not valid"),
        (["--store", f"postgresql://shop:hunter%2@{place}"], "URL is not valid"),
        (["--store", f"mysql://shop:hunter@{place}"], "URL is not valid"),
        (["--data", f"postgresql://shop:hunter@{place}"], "goes with --store"),
        ([f"postgresql://shop:hunter@{place}"], "goes with --store"),
        ([f"--url=postgresql://shop:hunter@{place}"], "option '--url'"),
        ([f"--stor=postgresql://shop:hunter@{place}"], "option '--stor'"),
        (["--port", f"--store=postgresql://shop:hunter@{place}"], "not '--store'"),
        (["--store", f"host={server.home}", "password=hunter"], "argument 'password'"),
    ):
        status, said = fails_to_start("--socket", scratch() / "s", *options)
        assert status and words in said, said
        shown.append(said)
    assert "hunter" not in repr(shown) + leader.log.read_text() + standby.log.read_text()
