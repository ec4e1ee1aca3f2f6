# SPDX-License-Identifier: MIT
"""Other programs and a store in SQLite: backing it up while it runs, writing to it, and repair."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import threading
from pathlib import Path

import ledger
from harness import HOUR, TWHEELD, Daemon, fails_to_start
from test_sqlite import contents, filled, overwrite, query, run_sql
from test_sync import check_it_stopped
from test_upgrade import check_answers, unpack, unpack_version_1, unpack_with_firings
from testing import PATIENCE, equal, eventually, scratch


def test_vacuum_into_finishes_under_load_and_has_all_that_was_confirmed():
    daemon, lines, copy = Daemon(), [], scratch()
    daemon.connect().pipeline(("DQ.ADD", "old", bytes(2000), "DELAY", HOUR) for _ in range(10000))
    threads = ledger.start_load(daemon.socket, 1, lines.append)
    eventually(lambda: len(lines) > 200)
    before = "".join(lines)
    subprocess.run(["sqlite3", daemon.data / "twheeld.db", f"VACUUM INTO '{copy}/twheeld.db'"],
                   check=True, timeout=PATIENCE)
    count = len(lines)
    eventually(lambda: len(lines) > count + 200)
    daemon.stop()
    for thread in threads:
        thread.join()
    ledger.check(daemon.start().connect(), "".join(lines))

    # What was being finished after the copy began may or may not be in it.
    later = [line for line in "".join(lines).splitlines(True) if line.startswith("finishing")]
    restored = Daemon(data=copy).connect()
    equal(restored.counts("old"), (10000, 0, 0))
    assert ledger.check(restored, before + "".join(later)) > 200


def test_a_long_reader_stops_neither_writes_nor_a_restart():
    daemon = Daemon()
    daemon.connect()("SET", "k", "v")
    with contextlib.closing(sqlite3.connect(daemon.data / "twheeld.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        equal(reader.execute("SELECT count(*) FROM keys").fetchall(), [(1,)])
        for end in (Daemon.kill, Daemon.stop):
            dq = daemon.connect()
            equal({dq("SET", i, bytes(200000)) for i in range(40)}, {"OK"})
            end(daemon).start()
        equal(reader.execute("SELECT count(*) FROM keys").fetchall(), [(1,)])
        reader.execute("COMMIT")
        equal(reader.execute("PRAGMA wal_checkpoint").fetchone()[0], 0)
    equal([daemon.connect()(*words) for words in (("DEL", 0), ("GET", 39))], [1, bytes(200000)])


def while_it_starts(data, action):
    """Returns a prefix that holds a daemon between opening the store and locking it, for the action."""
    def act():
        eventually(lambda: "stopped by SIGSTOP" in trace.read_text())
        action()
        os.kill(int(trace.read_text().split()[0]), signal.SIGCONT)

    trace = scratch() / "trace"
    trace.touch()
    threading.Thread(target=act).start()
    return ["strace", "-D", "-f", "-o", trace, "-P", data / "twheeld.db", "-e", "trace=pread64",
            "-e", "inject=pread64:signal=STOP:when=1"]


def logs_held_by(daemon):
    held = {os.readlink(fd) for fd in Path(f"/proc/{daemon.process.pid}/fd").iterdir()}
    return {name for name in held if ".db-" in name}


def test_a_reader_that_leaves_as_it_starts_takes_no_log_from_under_it():
    """Else it would sync, and set room aside in, a file that has been removed."""
    data = Daemon().stop().data
    daemon = Daemon(data=data, under=while_it_starts(data, lambda: query(data / "twheeld.db", "SELECT * FROM keys")))
    equal(daemon.connect()("SET", "k", "v"), "OK")
    equal(logs_held_by(daemon), {f"{data}/twheeld.db-wal", f"{data}/twheeld.db-shm"})
    assert (data / "twheeld.db-wal").stat().st_blocks * 512 >= 256 << 10


def test_a_writer_that_comes_as_it_starts_keeps_its_log():
    for after_a_reader in (False, True):
        data = Daemon().stop().data
        with contextlib.closing(sqlite3.connect(data / "twheeld.db", check_same_thread=False)) as writer:
            def come():
                if after_a_reader:
                    query(data / "twheeld.db", "SELECT * FROM keys")
                writer.execute("BEGIN IMMEDIATE")

            status, said = fails_to_start("--data", data, under=while_it_starts(data, come))
            assert status == 1 and writer.in_transaction and "in use by another program" in said, said
            writer.execute("CREATE TABLE mine AS SELECT 7")
            writer.commit()
            assert (data / "twheeld.db-wal").exists()
            equal(query(data / "twheeld.db", "SELECT * FROM mine"), [(7,)])


def test_a_linked_store_has_its_log_beside_the_real_file():
    data, real = Daemon().stop().data, scratch() / "moved.db"
    (data / "twheeld.db").rename(real)
    (data / "twheeld.db").symlink_to(real)
    daemon = Daemon(data=data)
    equal(daemon.connect()("SET", "k", "v"), "OK")
    equal(logs_held_by(daemon), {f"{real}-wal", f"{real}-shm"})
    equal(daemon.kill().start().connect()("GET", "k"), b"v")
    daemon.stop()
    equal(os.listdir(real.parent), ["moved.db"])


def test_a_log_that_was_not_moved_with_its_store_is_not_ignored():
    daemon, real = Daemon(), scratch() / "moved.db"
    daemon.connect()("SET", "k", "v")
    data = daemon.kill().data
    (data / "twheeld.db").rename(real)
    (data / "twheeld.db").symlink_to(real)
    status, said = fails_to_start("--data", data)
    assert status == 1 and f"lacks its log, {real}-wal" in said, said
    (data / "twheeld.db-wal").rename(f"{real}-wal")
    equal(daemon.start().connect()("GET", "k"), b"v")


def test_a_log_from_before_a_restore_is_not_replayed():
    daemon, backup = Daemon(), scratch() / "backup.db"
    daemon.connect()("SET", "k", "backed up")
    query(daemon.data / "twheeld.db", f"VACUUM INTO '{backup}'")
    daemon.connect()("DEL", "k")
    backup.replace(daemon.kill().data / "twheeld.db")
    status, said = fails_to_start("--data", daemon.data)
    assert status == 1 and "If it was restored" in said, said
    (daemon.data / "twheeld.db-wal").unlink()
    equal(daemon.start().connect()("GET", "k"), b"backed up")


def test_a_link_to_a_missing_store_is_not_replaced_by_an_empty_one():
    data = scratch()
    (data / "twheeld.db").symlink_to(data / "unmounted" / "twheeld.db")
    status, said = fails_to_start("--data", data, "--socket", scratch() / "socket")
    assert status == 1 and "No such file" in said, said
    assert (data / "twheeld.db").is_symlink()


def test_an_outside_write_stops_it_before_its_next_reply():
    for command in (("DQ.STATS", "q"), ("DQ.ADD", "q", "y"), ("DQ.LIST", "q"), ("DQ.TAKE", "q")):
        daemon = Daemon()
        dq = daemon.connect()
        dq("DQ.ADD", "q", "x")
        run_sql(daemon.data / "twheeld.db", "DELETE FROM messages")
        with contextlib.suppress(ConnectionError):
            dq.send(*command)
        assert dq.is_closed()
        check_it_stopped(daemon, "another program wrote to")
        equal(daemon.start().connect().counts("q"), (0, 0, 0))


def test_so_does_a_program_that_holds_the_write_lock():
    daemon = Daemon()
    with contextlib.closing(sqlite3.connect(daemon.data / "twheeld.db", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        daemon.connect().send("SET", "k", "v")
        check_it_stopped(daemon, "another program is writing to")


def repair(directory):
    done = subprocess.run([TWHEELD, "--data", directory, "--repair"], capture_output=True, text=True)
    return done.returncode, done.stdout.splitlines(), done.stderr


def test_repair_sets_bad_rows_aside_names_them_and_keeps_the_rest():
    daemon = Daemon(data=unpack_version_1())
    dq = daemon.connect()
    eventually(lambda: dq.counts("missed") == (0, 1, 0))
    dq.pipeline([("DQ.CONFIG", "bad", "TTL", HOUR), ("DQ.CRON", "bad", "c", "0 0 0 1 1 ? 2099", "x"),
                 ("DQ.ADD", "bad", "x", "ID", "a\n"), ("DQ.ADD", "bad", b"large" * 999), ("SET", "bad", "v")])
    assert "in use by another twheeld" in repair(daemon.data)[2]
    path = daemon.stop().data / "twheeld.db"
    run_sql(path, """UPDATE queues SET ttl = 5 WHERE name = x'626164';
                     UPDATE schedules SET zone = 'Mars' WHERE queue = x'626164';
                     UPDATE messages SET body = (SELECT min(number) FROM bodies) WHERE queue = x'626164' AND body;
                     UPDATE messages SET due = -1 WHERE queue = x'626164' AND NOT body;
                     UPDATE keys SET value = NULL WHERE name = x'626164';""")
    assert "--repair" in fails_to_start("--data", daemon.data)[1]
    status, rows, said = repair(daemon.data)
    assert status == 0 and "bad rows: 5" in said, said
    equal([row.split("\t")[0] for row in rows], ["queues", "messages", "messages", "keys", "schedules"])
    assert rows[1].endswith("\tqueue=bad\tid=a\\x0a"), rows
    equal(query(path, "SELECT content FROM damaged_bodies"), [(b"large" * 999,)])
    equal(query(path, "SELECT payload FROM damaged_messages WHERE due = -1"), [(b"x",)])

    before = contents(daemon.data)
    assert "is sound" in repair(daemon.data)[2]
    equal(contents(daemon.data), before)
    check_answers(daemon.start(), daemon.data)


def test_repair_does_not_empty_a_store_whose_key_is_damaged():
    daemon = Daemon()
    daemon.connect().pipeline([("DQ.ADD", "q", "x")] * 3)
    run_sql(daemon.stop().data / "twheeld.db", "UPDATE meta SET secret = zeroblob(16)")
    before = contents(daemon.data)
    status, _, said = repair(daemon.data)
    assert status == 1 and "the key in meta" in said, said
    equal(contents(daemon.data), before)


def test_repair_mends_the_limit_on_numbers_and_creates_no_store():
    path = filled(Daemon.stop)
    run_sql(path, "UPDATE meta SET number_limit = 5")
    equal(repair(path.parent)[0], 0)
    dq = Daemon(data=path.parent).connect()
    dq("DQ.ADD", "q", "x")
    equal(dq.counts("q"), (999, 1, 0))
    empty = scratch()
    status, _, said = repair(empty)
    assert status == 1 and "No such file" in said and not contents(empty), said


def test_repair_leaves_a_file_with_a_ruined_page_as_it_is():
    path = filled(Daemon.stop)
    overwrite(path, 20 * 4096, bytes(4096))
    before = contents(path.parent)
    status, _, said = repair(path.parent)
    assert status == 1 and "damaged" in said and contents(path.parent) == before, said


def test_repair_does_not_count_the_rows_that_a_migration_rewrites():
    data = unpack_with_firings(1000, 2000, 0, 0)
    before = contents(data)
    status, _, said = repair(data)
    assert status == 0 and "is sound" in said and contents(data) == before, said
    run_sql(data / "twheeld.db", "UPDATE messages SET due = 5 WHERE number = (SELECT min(number) FROM messages)")
    assert "bad rows: 1," in repair(data)[2]


def test_repair_adds_to_the_tables_that_an_older_releases_repair_made():
    path = unpack("store-v2.tar.xz") / "twheeld.db"
    run_sql(path, """CREATE TABLE damaged_messages AS SELECT * FROM messages LIMIT 1;
                     CREATE TABLE damaged_schedules AS SELECT * FROM schedules WHERE false;""")
    Daemon(data=path.parent).stop()
    run_sql(path, "UPDATE messages SET run = 7, history = 8 WHERE number = (SELECT min(number) FROM messages)")
    status, _, said = repair(path.parent)
    assert status == 0 and "bad rows: 1," in said, said
    equal(query(path, "SELECT run, history FROM damaged_messages"), [(None, None), (7, 8)])
    Daemon(data=path.parent)


def test_repair_leaves_it_to_the_user_whether_a_store_with_a_ruined_mark_was_copied():
    path = filled(Daemon.stop)
    run_sql(path, "UPDATE meta SET copied = -1")
    equal(repair(path.parent)[0], 0)
    said = fails_to_start("--data", path.parent)[1]
    assert "may have been copied" in said, said
    subprocess.run([TWHEELD, "--data", path.parent, "--accept"], check=True, capture_output=True)
    equal(Daemon(data=path.parent).connect().counts("q"), (999, 0, 0))
