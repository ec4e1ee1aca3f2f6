# SPDX-License-Identifier: MIT
"""Stores in SQLite that cannot be trusted or written."""

import contextlib
import resource
import sqlite3
import time

from harness import EXPIRED, HOUR, MIB, Daemon, Error, fails_to_start, now, refused
from testing import equal, eventually


def contents(directory):
    """The log's index is rebuilt by whatever opens the store, so only its presence counts."""
    return {path.name: path.name.endswith("-shm") or path.read_bytes()
            for path in directory.iterdir() if path.is_file()}


def filled(end):
    daemon = Daemon()
    daemon.connect().pipeline(("DQ.ADD", "q", f"payload {i:04}" * 9, "DELAY", HOUR) for i in range(999))
    daemon.stop().start().connect()("SET", "in", "the log")
    return end(daemon).data / "twheeld.db"


def run_sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def test_a_damaged_or_newer_store_is_refused_and_left_untouched():
    for end, harm, words in (
        (Daemon.stop, lambda path: run_sql(path, "PRAGMA user_version = 4"), "version 4, newer"),
        (Daemon.stop, lambda path: run_sql(path, "PRAGMA application_id = 0"), "not a twheeld"),
        (Daemon.stop, lambda path: run_sql(path, "DROP TABLE keys"), "damaged"),
        (Daemon.stop, lambda path: run_sql(path, "DELETE FROM meta"), "damaged"),
        (Daemon.stop, lambda path: run_sql(path, "UPDATE messages SET reason = 9"), "damaged"),
        (Daemon.stop, lambda path: overwrite(path, 0, b"garbage" * 999), "damaged"),
        (Daemon.stop, lambda path: path.write_bytes(path.read_bytes()[:50000]), "damaged"),
        (Daemon.kill, lambda path: overwrite(path, 20 * 4096, bytes(4096)), "damaged"),
        (Daemon.kill, lambda path: overwrite(path, path.read_bytes().find(b"0500"), b"1"), "damaged"),
        (Daemon.kill, lambda path: overwrite(f"{path}-wal", 0, b"garbage"), "-wal is damaged"),
        (Daemon.kill, lambda path: path.write_bytes(b""), "damaged"),
        (Daemon.kill, lambda path: path.unlink(), "damaged"),
    ):
        path = filled(end)
        harm(path)
        before = contents(path.parent)
        status, said = fails_to_start("--data", path.parent)
        assert status == 1 and words in said and str(path) in said, said
        assert contents(path.parent) == before, said


def query(path, text):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute(text).fetchall()


def test_an_index_that_a_power_cut_left_stale_or_torn_is_rebuilt():
    for spoil in (lambda old: old, lambda old: old[:4096] + b"\xff" * (len(old) - 4096), lambda old: old[:100]):
        daemon = Daemon()
        dq, index = daemon.connect(), daemon.data / "twheeld.db-shm"
        dq("DQ.ADD", "q", "x")
        old = index.read_bytes()
        for _ in range(20):
            dq("DQ.ADD", "q", "x")
        daemon.kill()
        index.write_bytes(spoil(old))
        dq = daemon.start().connect()
        dq("DQ.ADD", "q", "x")
        equal(daemon.kill().start().connect().counts("q"), (0, 22, 0))


def test_a_change_to_any_stored_column_is_noticed():
    daemon = Daemon()
    dq = daemon.connect()
    dq.pipeline([("DQ.CONFIG", "q", "DEADLETTER", "dead"), ("DQ.ADD", "q", "x"), ("DQ.TAKE", "q"),
                 ("SET", "k", bytes(2000)), ("DQ.CRON", "q", "c", "0 0 0 1 1 ? 2099", "x")])
    path = daemon.stop().data / "twheeld.db"
    sound = path.read_bytes()
    columns = query(path, "SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c")
    assert len(columns) > 30
    for table, column, kind in columns:
        changed = f"{column} + 1" if kind == "INTEGER" else f"randomblob(length({column}) + 1)"
        run_sql(path, f"UPDATE {table} SET {column} = {changed}")
        status, said = fails_to_start("--data", path.parent)
        assert status == 1 and "damaged" in said, (table, column, said)
        path.write_bytes(sound)
    daemon.start()


def test_large_payloads_and_values_are_written_once_and_leave_nothing_behind():
    daemon = Daemon()
    large, name = bytes(range(256)) * (MIB // 256), b"n" * 300000
    daemon.connect().pipeline([("DQ.CONFIG", "q", "DEADLETTER", "dead"), ("SET", name, large),
                               ("DQ.ADD", "q", large, "ID", name)])
    dq = daemon.stop().start().connect()
    receipt = dq.take("q")[4]
    equal([dq("DQ.EXTEND", "q", receipt, HOUR), dq("DQ.NACK", "q", receipt, "DELAY", 1)], [1, 1])
    equal([dq("DQ.NACK", "q", dq.take("q")[4], "DEAD"), dq("EXPIRE", name, 9999)], [1, 1])
    assert len((daemon.data / "twheeld.db-wal").read_bytes().rstrip(b"\0")) < 100000

    dq, listener = daemon.kill().start().connect(), daemon.connect()
    listener("SUBSCRIBE", EXPIRED)
    equal([dq("GET", name), *dq.take("dead", "NOACK")[:2]], [large, name, large])
    dq("PEXPIRE", name, 1)
    equal(listener.read()[2], name)
    dq.pipeline([("DQ.ADD", "q", large, "ID", "a"), ("DQ.ADD", "q", "small", "ID", "a"),
                 ("SET", "k", large), ("SET", "k", "small")])
    equal(query(daemon.stop().data / "twheeld.db", "SELECT number FROM bodies"), [])


def test_the_reserve_stays_ahead_of_rows_of_any_size():
    for size in (900, 400000):
        for command in (("DQ.ADD", "q", bytes(size), "ID"), ("DQ.CRON", "q")):
            daemon = Daemon("--sync", "everysec")
            dq, path = daemon.connect(), daemon.data / "twheeld.db"
            for i in range(300 if size < 1000 else 8):
                dq(*command, i, *(("@yearly", bytes(size)) if command[0] == "DQ.CRON" else ()))
                assert path.stat().st_size - query(path, "PRAGMA page_count")[0][0] * 4096 >= 256 << 10


def test_a_write_that_the_system_refuses_harms_nothing():
    daemon = Daemon(under=["prlimit", "--fsize=1000000:unlimited"])
    dq = daemon.connect()
    replies = dq.pipeline(("DQ.ADD", "q", bytes(30000), "ID", i) for i in range(100))
    added = [reply for reply in replies if not isinstance(reply, Error)]
    assert added
    refused(replies[-1], "cannot write to the store")
    equal(dq.counts("q"), (0, len(added), 0))
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    added.append(dq("DQ.ADD", "q", bytes(30000)))
    taken = Daemon(data=daemon.kill().data).connect()("DQ.TAKE", "q", "COUNT", 999)
    equal([message[0] for message in taken], added)


def test_a_firing_that_cannot_be_stored_holds_up_no_other_expiry():
    daemon = Daemon()
    dq = daemon.connect()
    second = now() // 1000 + 3
    dq.pipeline(("SET", i, "v", "PXAT", second * 1000 - 1) for i in range(5))
    dq("DQ.CRON", "q", "c", "* * * * * ?", bytes(MIB))
    daemon.stop()
    time.sleep(max(1, second + 0.1 - time.time()))
    daemon = Daemon(data=daemon.data, under=["prlimit", "--fsize=500000:unlimited"])
    dq = daemon.connect()
    eventually(lambda: dq.info("keys") == "0" and dq.info("failed_commits") != "0")
    ready = dq.counts("q")[1]
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: dq.counts("q")[1] > ready)
