# SPDX-License-Identifier: MIT
"""PostgreSQL as it is run in production: with poolers, proxies, publications, restarts and locks."""

import ast
import calendar
import os
import random
import signal
import socket
import ssl
import subprocess
import tarfile
from pathlib import Path

from harness import EXPIRED, HOUR, Client, encode, fails_to_start, free_port, now
from postgres import PROGRAMS
from test_failover import READY_FOR_QUERY, Node, Relay, add_synchronous_replica, check_takeover, postgres
from testing import PATIENCE, TOP, at_end, equal, eventually, scratch, spawn

HERE = Path(__file__).resolve().parent
PUBLISH = "CREATE PUBLICATION everything FOR ALL TABLES"


def restore_schema_1(server):
    """The fixture is pg_dump's copy of what release 1.1.0 left when it was killed. Returns commands,
    each with the reply that that release gave after a restart."""
    with tarfile.open(HERE / "fixtures/postgres-v1.tar.xz") as archive:
        archive.extractall(server.home)
    server.sql(f"\\i {server.home}/dump.sql")
    return map(ast.literal_eval, (server.home / "answers").read_text().splitlines())


def test_a_store_of_schema_1_opens_whole_even_if_it_is_published():
    server = postgres("wal_level=logical")
    answers = restore_schema_1(server)
    server.sql(PUBLISH)
    node = Node(server.url)
    node.connect()
    node.process.kill()
    dq = Node(server.url).connect()
    for command, expected in answers:
        equal((command, dq(*command)), (command, expected))
    equal(server.sql("SELECT version FROM twheeld_default.meta"), "2")


def test_a_migration_that_fails_at_its_end_changes_nothing():
    server = postgres()
    restore_schema_1(server)
    server.sql("UPDATE twheeld_default.schedules SET zone = 'EST'",
               "ALTER TABLE twheeld_default.meta ADD CONSTRAINT stays CHECK (version = 1)")
    status, said = fails_to_start("--store", server.url, "--socket", scratch() / "s")
    assert status == 1 and 'violates check constraint "stays"' in said, said
    equal(server.sql("SELECT DISTINCT encode(zone, 'escape') FROM twheeld_default.schedules"), "EST")
    server.sql("ALTER TABLE twheeld_default.meta DROP CONSTRAINT stays")
    Node(server.url).connect()
    equal(server.sql("SELECT DISTINCT encode(zone, 'escape') FROM twheeld_default.schedules"), "-05:00")


def test_a_schedule_of_schema_1_keeps_the_firings_that_ran():
    server = postgres()
    restore_schema_1(server)
    years = [calendar.timegm((year, 1, 1, 0, 0, 0)) * 1000 for year in (2090, 2091, 2092)]
    server.sql(f"""UPDATE twheeld_default.schedules SET ran_from = {years[1]}, ran_to = {years[1]},
                   ran_from_2 = {years[0]}, ran_to_2 = {years[0]} WHERE id = 'once'""")
    dq = Node(server.url).connect()
    for _ in range(2):
        equal(dq("DQ.CRON", "cron", "once", "0 0 0 1 1 ? 2090-2092", "x"), years[2])


def test_all_tables_can_be_published_while_it_runs():
    server = postgres("wal_level=logical")
    dq = Node(server.url).connect()
    server.sql(PUBLISH)
    beat = server.sql("SELECT beat FROM twheeld_default.meta")
    eventually(lambda: server.sql("SELECT beat FROM twheeld_default.meta") != beat)
    equal(dq("DQ.ADD", "q", "x", "ID", "a"), b"a")
    equal(dq("DQ.ACK", "q", dq.take("q")[4]), 1)


class PgBouncer:
    def __init__(self, server, mode, *settings):
        self.server, port, home = server, free_port(), server.home
        self.url = f"postgresql://twheel@127.0.0.1:{port}/postgres"
        (home / "users").write_text('"twheel" ""\n')
        (home / "pooler.ini").write_text("\n".join((
            "[databases]", f"postgres = host={home}", "[pgbouncer]", "listen_addr = 127.0.0.1",
            f"listen_port = {port}", "unix_socket_dir =", "auth_type = trust", f"auth_file = {home}/users",
            "admin_users = twheel", f"pool_mode = {mode}", *settings, "")))
        command = subprocess.check_output([HERE / "pgbouncer"], cwd=TOP, text=True).splitlines()
        # The server's user may not be able to reach the cache, so it changes user itself.
        spawn(*command, *(["-u", "nobody"] if server.user else []), "-q", home / "pooler.ini")
        eventually(lambda: self.sql("SELECT 1", check=False))

    def sql(self, text, database="postgres", check=True):
        return self.server.run("psql", "-XAtq", self.url.removesuffix("postgres") + database, "-c", text,
                               check=check)


def test_a_pooler_that_shares_sessions_is_refused_and_its_sessions_are_left_alone():
    server = postgres()
    for mode, round_robin in (("transaction", 0), ("transaction", 1), ("statement", 0)):
        pooler = PgBouncer(server, mode, f"server_round_robin = {round_robin}")
        # Two at once, so that the pool has two sessions.
        for client in [spawn(PROGRAMS / "psql", pooler.url, "-Xqc", "DO $$ BEGIN PERFORM pg_sleep(.3); END $$")
                       for _ in range(2)]:
            equal(client.wait(), 0)
        status, said = fails_to_start("--store", pooler.url, "--socket", scratch() / "s")
        assert status == 1 and "PgBouncer does in transaction mode" in said, said
        equal([pooler.sql("SHOW enable_seqscan") for _ in range(2)], ["on", "on"])
    equal(server.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), "0")


def test_a_pooler_that_keeps_sessions_works():
    url = PgBouncer(postgres(), "session", "default_pool_size = 2").url  # with no session to spare
    leader, standby = Node(url), Node(url)
    equal(leader.connect()("SET", "k", "v"), "OK")
    standby.check_stands_by("another daemon leads")
    leader.process.kill()
    equal(standby.connect()("GET", "k"), b"v")


def test_only_one_confirms_when_two_believe_that_they_hold_the_lock():
    server = postgres()
    leader, standby = Node(server.url), Node(server.url)
    pid = server.sql("SELECT pid FROM pg_locks WHERE locktype = 'advisory'")
    # The leader's session drops the lock and lives on, as when a pooler resets it.
    check_takeover(leader, standby, lambda: server.sql(
        "CREATE FUNCTION unlock() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_advisory_unlock_all(); RETURN NULL; END'",
        f"CREATE TRIGGER unlock AFTER UPDATE ON twheeld_default.meta WHEN (pg_backend_pid() = {pid}) "
        "EXECUTE FUNCTION unlock()"))
    leader.check_deposed("another daemon has taken over")
    leader.check_stands_by("another daemon leads")


def test_it_waits_for_a_database_that_restarts_and_leads_again():
    server, port = postgres(), free_port()
    server.control("stop")
    node = Node(server.url, "--port", port)
    node.check_stands_by("connection to server")
    server.control("start")
    dq = node.connect()
    dq("DQ.ADD", "held", "x")
    receipt = dq.take("held", "LEASE", HOUR)[4]
    for term, mode in enumerate(("fast", "immediate"), 2):
        dq("DQ.ADD", "q", mode, "DELAY", 500)
        server.control("stop", "-m", mode)
        assert dq.is_closed()
        node.check_deposed()
        node.process.send_signal(signal.SIGHUP)
        server.control("start")
        node.connect(term)
        dq = Client(port)
        at_end(dq.close)
        equal(dq.take("q", "NOACK")[1], mode.encode())
    equal(dq("DQ.ACK", "held", receipt), 1)
    node.process.terminate()
    equal(node.process.wait(PATIENCE), 0)


def lock(server, table, mode):
    """Returns a process that holds the lock until its input is closed."""
    holder = spawn(PROGRAMS / "psql", "-XAtq", server.url, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    at_end(holder.stdout.close)
    at_end(holder.stdin.close)
    os.write(holder.stdin.fileno(), f"BEGIN; LOCK twheeld_default.{table} IN {mode} MODE; SELECT 1;\n".encode())
    equal(holder.stdout.readline(), b"1\n")
    return holder


def check_waits_for_lock(table, mode):
    server = postgres()
    node = Node(server.url)
    dq = node.connect()
    dq("DQ.ADD", "q", "confirmed")
    holder = lock(server, table, mode)
    dq.send("DQ.ADD", "q", "not confirmed")
    assert dq.is_closed()
    node.says("another session holds a lock on its tables", times=6)  # which takes 24 s
    assert not node.socket.exists()
    assert int(server.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'twheeld'")) <= 2
    holder.stdin.close()
    equal([message[1] for message in node.connect(term=2)("DQ.LIST", "q")], [b"confirmed"])


def test_it_waits_for_a_table_that_is_being_indexed_and_leads_again():
    check_waits_for_lock("messages", "SHARE")


def test_it_waits_for_a_table_that_is_being_rewritten_and_leads_again():
    check_waits_for_lock("meta", "ACCESS EXCLUSIVE")


def test_a_stop_that_comes_while_it_waits_for_the_database_is_not_forgotten():
    server = postgres()
    node = Node(server.url)
    dq = node.connect()
    lock(server, "messages", "SHARE")
    dq.send("DQ.ADD", "q", "x")
    eventually(lambda: server.sql("SELECT pid FROM pg_locks WHERE NOT granted"))
    node.process.terminate()
    equal(node.process.wait(PATIENCE), 0)


def test_it_waits_for_a_database_that_is_made_read_only():
    server = postgres()
    node = Node(server.url)
    node.connect()("SET", "k", "v")
    server.sql("ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
    node.check_deposed()
    server.sql("ALTER SYSTEM RESET default_transaction_read_only", "SELECT pg_reload_conf()")
    equal(node.connect(term=2)("GET", "k"), b"v")


def test_with_several_hosts_it_leads_only_while_a_replica_is_synchronous():
    why = "the URL names several hosts, but no replica is synchronous"
    primary = postgres()
    primary.sql("CREATE ROLE shop LOGIN", "GRANT CREATE ON DATABASE postgres TO shop")
    hosts = f"{primary.home},{scratch()}"
    url = f"postgresql://shop@/postgres?host={hosts}"
    Node("postgresql://shop@/postgres", "--store-name", "env", env={"PGHOST": hosts}).says(why)
    equal(Node(url, "--store-name", "risky", "--sync", "everysec").connect()("SET", "k", "v"), "OK")
    node = Node(url)
    node.check_stands_by(why)
    replica = add_synchronous_replica(primary)
    dq = node.connect()
    equal(dq("SET", "k", "v"), "OK")

    # Patroni does this when a replica dies, unless it is strict. The commit that waited then ends.
    replica.crash()
    dq.send("SET", "k", "on one machine only")
    eventually(lambda: primary.sql("SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid) "
                                   "WHERE wait_event = 'SyncRep' AND relation = 'twheeld_default.meta'::regclass"))
    primary.sql("ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()")
    assert dq.is_closed()
    node.check_deposed(why)


class WrongClock:
    """The environment for a process whose wall clock the test can set."""

    def __init__(self, offset):
        subprocess.run([TOP / "scripts/need", "libfaketime"], check=True)
        self.file = scratch() / "offset"
        self.env = {"LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))),
                    "FAKETIME_TIMESTAMP_FILE": str(self.file), "FAKETIME_NO_CACHE": "1",
                    "FAKETIME_DONT_FAKE_MONOTONIC": "1", "TWHEEL_BACKEND": "process"}
        self.set(offset)

    def set(self, offset):
        self.file.with_name("new").write_text(f"{offset:+}\n")
        self.file.with_name("new").rename(self.file)


def test_a_daemon_whose_clock_is_wrong_does_not_lead_and_deletes_nothing():
    server = postgres()
    leader, clock = Node(server.url), WrongClock(3600)
    leader.connect()("DQ.ADD", "q", "x", "DELAY", HOUR // 2, "TTL", 60_000)
    node = Node(server.url, env=clock.env)
    leader.process.terminate()
    leader.process.wait(PATIENCE)
    node.check_stands_by("this machine's clock is over 2 s ahead of the database's")
    clock.set(-4)
    node.check_stands_by("this machine's clock is over 2 s behind the database's")
    clock.set(1)
    dq = node.connect()
    equal(dq.counts("q"), (1, 0, 0))

    for term, offset in enumerate((3600, -3600), 2):
        clock.set(offset)
        try:
            equal(dq("DQ.TAKE", "q", "BLOCK", 0), "no reply")
        except (EOFError, ConnectionError):
            node.check_deposed()
        clock.set(0)
        dq = node.connect(term)
        equal(dq.counts("q"), (1, 0, 0))


class Counted:
    """A daemon whose reads from the database are counted."""

    def __init__(self):
        self.server = postgres("log_statement=all", "log_parameter_max_length=0")
        self.node = Node(self.server.url)
        self.dq = self.node.connect()

    def reads(self):
        return (self.server.home / "log").read_text().count("SELECT number,")

    def check(self, most, action):
        before = self.reads()
        result = action()
        assert 0 < self.reads() - before <= most, self.reads() - before
        return result


def shuffled(count):
    return random.Random(1).sample(range(count), count)


def test_a_thousand_messages_are_read_in_a_handful_of_round_trips():
    store = Counted()
    dq = store.dq
    for queue, size in (("small", 10), ("large", 10_000)):
        payloads = [(b"%d" % i).ljust(size) for i in range(1000)]
        dq.pipeline(("DQ.ADD", queue, payloads[i], "AT", now() - HOUR + 1000 * i) for i in shuffled(1000))
        for command in (("DQ.LIST", queue), ("DQ.SCAN", queue, 0), ("DQ.TAKE", queue)):
            reply = store.check(2, lambda: dq(*command, "COUNT", 1000))
            messages = sorted(reply[1], key=lambda message: message[2]) if command[0] == "DQ.SCAN" else reply
            assert [message[1] for message in messages] == payloads, command


def test_a_thousand_keys_expire_in_a_handful_of_round_trips():
    store = Counted()
    listener = store.node.connect()
    listener("SUBSCRIBE", EXPIRED)
    store.dq.pipeline(("SET", i, "v") for i in range(1000))
    commands = [("MULTI",), *(("PEXPIRE", key, 1500 + i // 10) for i, key in enumerate(shuffled(1000))), ("EXEC",)]

    def expire():
        store.dq.pipeline(commands)
        # Stopped, so that it finds all of them expired at once.
        store.node.process.send_signal(signal.SIGSTOP)
        end = now() + 1700
        eventually(lambda: now() > end)
        store.node.process.send_signal(signal.SIGCONT)
        return sorted(int(listener.read()[2]) for _ in range(1000))

    equal(store.check(8, expire), list(range(1000)))


def test_schedules_dead_letters_and_waiting_consumers_share_round_trips_too():
    store = Counted()
    dq = store.dq
    dq.pipeline(("DQ.CRON", "cron", i, "0 0 1 1 *", i) for i in range(1000))
    schedules = store.check(1, lambda: dq("DQ.SCHEDULES", "cron", 0, "COUNT", 1000))[1]
    equal(sorted(int(schedule[2]) for schedule in schedules), list(range(1000)))

    dq("DQ.CONFIG", "q", "DEADLETTER", "dead")
    dq.pipeline(("DQ.ADD", "q", (b"%d" % i).ljust(3000)) for i in range(1000))
    dq.pipeline([("DQ.NACK", "q", message[4], "DEAD") for message in dq("DQ.TAKE", "q", "COUNT", 1000)])
    equal(store.check(12, lambda: dq("DQ.REDRIVE", "dead")), 1000)

    dq("DQ.PAUSE", "q")
    consumers = [store.node.connect() for _ in range(100)]
    for consumer in consumers:
        consumer.send("DQ.TAKE", "q", "BLOCK", 0)
    eventually(lambda: dq.info("blocked_clients") == "100")
    taken = store.check(3, lambda: dq("DQ.RESUME", "q") and [consumer.read() for consumer in consumers])
    equal(sorted(int(reply[0][1]) for reply in taken), list(range(100)))


def test_large_rows_are_loaded_among_small_ones_and_after_gaps():
    server = postgres()
    node = Node(server.url)
    # Keys, messages and schedules share the row numbers, so every table has gaps.
    names = [(b"%d" % i).ljust(3000 if i % 7 < 2 else 1) for i in range(100)]
    node.connect().pipeline(command for name in names for command in (
        ("SET", name, "v"), ("DQ.ADD", "q", "x", "ID", name), ("DQ.CRON", "q", name, "0 0 1 1 *", "x")))
    node.process.kill()
    dq = Node(server.url).connect()
    equal(dq.pipeline(("GET", name) for name in names), [b"v"] * 100)
    equal(sorted(schedule[0] for schedule in dq("DQ.SCHEDULES", "q", 0, "COUNT", 1000)[1]), sorted(names))
    equal(dq.pipeline(("DQ.CANCEL", "q", name) for name in names), [2] * 100)  # a message and a schedule


def test_a_ping_does_not_wait_for_a_long_pipeline_of_reads():
    relay = Relay(postgres(), latency=0.0025)
    node = Node(relay.url)
    dq, other = node.connect(), node.connect()
    dq.pipeline(("SET", i, i) for i in range(1000))
    node.process.send_signal(signal.SIGSTOP)
    dq.socket.sendall(b"".join(encode("GET", i) for i in shuffled(1000)))
    other.send("PING")
    before = relay.round_trips
    node.process.send_signal(signal.SIGCONT)
    equal(other.read(), "PONG")
    assert relay.round_trips - before < 500
    equal([int(dq.read()) for _ in range(1000)], shuffled(1000))


class TlsProxy(Relay):
    """Holds each answer until it is whole, so that its records have the largest size, 16 KiB."""

    def __init__(self, server):
        key = scratch() / "tls.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=proxy",
                        "-keyout", key, "-out", key], check=True, capture_output=True)
        self.context, self.held = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), b""
        self.context.load_cert_chain(key)
        super().__init__(server)

    def greet(self, near):
        near.recv(8, socket.MSG_WAITALL)
        near.sendall(b"S")
        return self.context.wrap_socket(near, server_side=True)

    def answer(self, near, data):
        self.held += data
        if self.held[:-1].endswith(READY_FOR_QUERY):
            near.sendall(self.held)
            self.held = b""


def test_a_tls_proxy_may_send_large_records():
    node = Node(TlsProxy(postgres()).url + "?sslmode=require")
    dq = node.connect()
    # The answers pass 32 KiB in small steps. Just below that, libpq has no room for the last record.
    for size in range(1800, 2030, 5):
        dq.pipeline(("DQ.ADD", "q", "x" * size, "AT", now() - HOUR - 1000 * i) for i in range(16))
        equal(len(dq("DQ.TAKE", "q", "COUNT", 16, "NOACK")), 16)
    assert "no longer" not in node.log.read_text()
