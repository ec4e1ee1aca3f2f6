# SPDX-License-Identifier: MIT
"""Copies of a store in SQLite: each starts with all that it should have, or is refused."""

import contextlib
import functools
import os
import re
import shutil
import sqlite3
import subprocess

import ledger
from harness import HOUR, TWHEELD, Daemon, fails_to_start
from test_sqlite import contents, query
from test_sync import check_it_stopped
from test_upgrade import check_answers, unpack
from testing import PATIENCE, equal, eventually, scratch, spawn


def run(directory, *options, **how):
    done = subprocess.run([TWHEELD, "--data", directory, *options], capture_output=True, text=True,
                          timeout=PATIENCE, **how)
    return done.returncode, done.stderr


def add(daemon, count, size=10):
    daemon.connect().pipeline(("DQ.ADD", "q", bytes(size), "DELAY", HOUR) for _ in range(count))
    return daemon


def count(directory):
    daemon = Daemon(data=directory)
    delayed = daemon.connect().counts("q")[0]
    daemon.stop()
    return delayed


def check_refused(directory, *words):
    before = contents(directory)
    status, said = fails_to_start("--data", directory)
    assert status == 1 and all(word in said for word in words), said
    equal(contents(directory), before)


def dot_backup(store, copy):
    subprocess.run(["sqlite3", store, f".backup '{copy}'"], check=True)


def test_the_file_alone_of_a_running_store_is_refused_until_it_is_accepted():
    for size in (10, 20000):  # before the first checkpoint, and after several
        daemon, copy = add(add(Daemon(), 7).stop().start(), 500, size), scratch()
        shutil.copy(daemon.data / "twheeld.db", copy)
        check_refused(copy, "lacks its log", "--backup", "--accept")
        assert "lacks its log" in run(copy, "--backup", scratch() / "backup")[1]
        equal(run(copy, "--accept")[0], 0)
        assert 7 <= count(copy) <= 507


def test_copies_that_are_whole_start():
    daemon, whole = add(Daemon(), 500, 20000), [scratch() for _ in range(4)]
    store = daemon.data / "twheeld.db"
    dot_backup(store, whole[0] / "twheeld.db")
    daemon.kill()
    for path in daemon.data.glob("twheeld.db*"):
        shutil.copy(path, whole[1])
    query(store, "SELECT count(*) FROM messages")  # as it leaves, this reader applies the log
    shutil.copy(store, whole[2])
    shutil.copy(daemon.start().stop().data / "twheeld.db", whole[3])
    equal([count(directory) for directory in whole], [500] * 4)


def test_a_copy_over_a_crashed_store_does_not_get_its_log():
    for copy_with, before, after in ((dot_backup, None, None), (dot_backup, None, Daemon.stop),
                                     (shutil.copy, Daemon.stop, None), (shutil.copy, None, Daemon.stop)):
        daemon, copy = add(Daemon(), 3000), scratch() / "copy"
        store = daemon.data / "twheeld.db"
        if before:
            before(daemon)
        copy_with(store, copy)
        if after:
            after(daemon)
        if before or after:
            daemon.start()
        daemon.connect().pipeline(("DQ.CANCEL", "q", m[0]) for m in daemon.connect()("DQ.LIST", "q", "COUNT", 1000))
        daemon.kill()
        shutil.copy(copy, store)
        check_refused(daemon.data, "does not match its log", f"remove {store}-wal")
        os.unlink(f"{store}-wal")
        os.unlink(f"{store}-shm")
        if copy_with is shutil.copy and not before:
            check_refused(daemon.data, "lacks its log")
        else:
            equal(count(daemon.data), 3000)


def crash_at(data, call, when, adds=5, trace="/dev/null"):
    """Kills a daemon as it makes a system call, and returns how many adds it confirmed."""
    under = ["strace", "-D", "-y", "-o", trace, "-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={when}"]
    daemon, confirmed = Daemon.__new__(Daemon), 0
    with contextlib.suppress(AssertionError, EOFError, ConnectionError):
        daemon.__init__(data=data, under=under)
        for _ in range(adds):
            daemon.connect()("DQ.ADD", "q", bytes(1 << 20), "DELAY", HOUR)
            confirmed += 1
        daemon.stop()
    if daemon.process:
        daemon.process.wait(PATIENCE)
        daemon.process = None
    return confirmed


@functools.cache
def checkpoint_writes():
    """Returns which calls of pwrite64 are early in the first long checkpoint, late in it, and just after it."""
    trace = scratch() / "trace"
    crash_at(add(Daemon(), 1).stop().data, "pwrite64", 65535, trace=trace)
    calls = "".join("c" if ".db>" in line and line.endswith("= 4096") else "-" for line in trace.read_text().splitlines())
    first, end = re.search("c{500,}", calls).span()
    return first + 9, end - 2, end + 2


def crashed_stores():
    """Yields each with the counts of messages that it may have."""
    for call, times in (("fdatasync", range(1, 23)), ("pwrite64", (1, 4, 7, 2200, 2700, 3100, *checkpoint_writes()))):
        for when in times:
            data = add(Daemon(), 1).stop().data
            confirmed = 1 + crash_at(data, call, when)
            yield data, (confirmed, confirmed + 1)


def apply_log(directory):
    query(directory / "twheeld.db", "SELECT count(*) FROM messages")
    assert not (directory / "twheeld.db-wal").exists()
    return directory


def test_a_crash_at_any_sync_or_in_a_checkpoint_leaves_a_store_that_starts():
    for data, expected in crashed_stores():
        assert count(data) in expected


def test_it_also_starts_once_another_program_has_applied_and_removed_the_log():
    for data, expected in crashed_stores():
        assert count(apply_log(data)) in expected


def test_it_even_starts_if_it_crashes_again_as_it_starts():
    for call, when in (("pwrite64", 1), ("fdatasync", 1), ("fdatasync", 3), ("fdatasync", 6)):
        data = add(Daemon(), 1).stop().data
        confirmed = 1 + crash_at(data, "pwrite64", checkpoint_writes()[0])
        crash_at(apply_log(data), call, when, adds=0)
        equal(count(apply_log(data)), confirmed + 1)


def test_a_crashed_store_whose_log_is_deleted_is_whole_or_refused():
    for data, expected in crashed_stores():
        (data / "twheeld.db-wal").unlink(missing_ok=True)  # the last calls may not have been reached
        status, said = run(data, "--backup", scratch() / "backup")  # which does not check the rows
        if status:
            assert "lacks its log" in said or "damaged" in said, said
        else:
            assert count(data) in expected


def test_the_removal_of_a_checkpoints_stamp_is_synced_before_the_next_commit():
    data, trace = add(Daemon(), 1).stop().data, scratch() / "trace"
    crash_at(data, "unlinkat,fsync,pwrite64", 65535, trace=trace)
    following = re.findall(r'"twheeld.checkpoint".*\n(\w+)\(\d+<(.*?)>', trace.read_text())
    equal(set(following), {("fsync", str(data))})


def test_a_lone_copy_over_a_store_that_crashed_in_a_checkpoint_is_refused():
    daemon, copy = add(Daemon(), 500), scratch() / "copy"
    shutil.copy(daemon.data / "twheeld.db", copy)
    crash_at(daemon.stop().data, "pwrite64", checkpoint_writes()[0])
    shutil.copy(copy, daemon.data / "twheeld.db")
    check_refused(daemon.data, "does not match its log")
    os.unlink(daemon.data / "twheeld.db-wal")
    os.unlink(daemon.data / "twheeld.db-shm")
    check_refused(daemon.data, "lacks its log")


def test_a_crash_after_another_programs_checkpoint_and_a_write_leaves_a_store_that_starts():
    daemon = add(Daemon(), 500)
    query(daemon.data / "twheeld.db", "PRAGMA wal_checkpoint")
    equal(count(add(daemon, 1).kill().data), 501)


def reading(directory):
    """Returns a connection in the middle of a read."""
    reader = sqlite3.connect(directory / "twheeld.db", isolation_level=None)
    reader.executescript("BEGIN; SELECT count(*) FROM messages")
    return reader


def check_file_alone_is_refused(directory):
    copy = scratch()
    shutil.copy(directory / "twheeld.db", copy)
    check_refused(copy, "lacks its log")


def test_another_programs_checkpoint_neither_hides_a_lone_copy_nor_stops_a_restart():
    for mode in ("PASSIVE", "FULL", "RESTART", "TRUNCATE"):
        daemon = add(Daemon(), 500)
        checkpoint = ["sqlite3", daemon.data / "twheeld.db", f"PRAGMA wal_checkpoint({mode})"]
        with contextlib.closing(reading(daemon.data)):
            subprocess.run(checkpoint, check=True, capture_output=True)
            check_file_alone_is_refused(add(daemon, 1).data)
        subprocess.run(checkpoint, check=True, capture_output=True)
        equal(count(daemon.kill().data), 501)


def test_a_reader_that_blocks_checkpoints_and_outlives_a_crash_leaves_a_store_that_starts():
    daemon, copy = Daemon(), scratch()
    with contextlib.closing(reading(daemon.data)):
        dot_backup(add(daemon, 300, 20000).data / "twheeld.db", copy / "twheeld.db")
        check_file_alone_is_refused(daemon.data)
        daemon.kill()
    assert not (daemon.data / "twheeld.db-wal").exists()
    equal([count(daemon.data), count(copy)], [300, 300])


def test_the_log_starts_over_once_a_reader_has_left():
    daemon = Daemon()
    with contextlib.closing(reading(daemon.data)):
        add(daemon, 600, 20000)
        assert (daemon.data / "twheeld.db-wal").stat().st_size > 8 << 20
    assert (add(daemon, 1).data / "twheeld.db-wal").stat().st_size <= 8 << 20


def test_the_start_waits_for_a_read_that_would_hide_a_lone_copy():
    for gives_up in (False, True):
        data, log = add(Daemon(), 7).stop().data, scratch() / "log"
        with contextlib.closing(reading(data)), open(log, "wb") as file:
            process = spawn(TWHEELD, "--data", data, stderr=file)
            eventually(lambda: "waiting for" in log.read_text() or "ready on" in log.read_text())
            assert "ready on" not in log.read_text()
            if gives_up:
                process.terminate()
                process.wait(PATIENCE)
        if not gives_up:
            eventually(lambda: "ready on" in log.read_text())
            check_file_alone_is_refused(data)
            process.kill()
            process.wait(PATIENCE)
        equal(count(data), 7)


def test_a_second_daemon_is_refused_by_whatever_path_it_comes():
    daemon = add(Daemon(), 500)
    for link in (os.link, os.symlink):
        other = scratch()
        link(daemon.data / "twheeld.db", other / "twheeld.db")
        status, said = fails_to_start("--data", other)
        assert status == 1 and "in use by another twheeld" in said, said
        equal(run(other, "--backup", other / "backup")[0], int(link is os.link))  # it has no log there
    equal(count(add(daemon, 1).kill().data), 501)


def test_it_stops_unasked_when_a_file_is_removed_and_saves_what_the_log_had():
    for name in ("twheeld.db-wal", "twheeld.db-shm", "twheeld.db"):
        for remove in (os.unlink, lambda path: os.rename(path, scratch() / "moved")):
            daemon = add(Daemon(), 500)
            remove(daemon.data / name)
            check_it_stopped(daemon, f"{name} was removed")
            if name != "twheeld.db":
                equal(count(daemon.data), 500)


def test_without_inotify_it_still_confirms_no_write_to_a_deleted_log():
    for call in ("inotify_init1", "inotify_add_watch"):
        daemon = add(Daemon(under=["strace", "-D", "-o", "/dev/null", "-e", f"inject={call}:error=EMFILE"]), 5)
        (daemon.data / "twheeld.db-wal").unlink()
        dq = daemon.connect()
        dq.send("SET", "k", "v")
        assert dq.is_closed()
        check_it_stopped(daemon, "-wal was removed")
        equal(count(daemon.data), 5)


def test_backups_under_load_are_private_repeatable_and_have_all_that_was_confirmed():
    daemon, lines, folder = Daemon(), [], scratch()
    daemon.connect().pipeline(("DQ.ADD", "old", bytes(2000), "DELAY", HOUR) for _ in range(3000))
    threads = ledger.start_load(daemon.socket, 1, lines.append)
    backup = folder / "it's 100% a ?backup"
    for _ in range(3):
        seen = len(lines)
        eventually(lambda: len(lines) > seen + 100)
        before = "".join(lines)
        equal(run(daemon.data, "--backup", backup.name, cwd=folder, umask=0)[0], 0)
        equal([os.listdir(folder), backup.stat().st_mode & 0o777], [[backup.name], 0o600])
    daemon.stop()
    for thread in threads:
        thread.join()
    later = [line for line in "".join(lines).splitlines(True) if line.startswith("finishing")]
    backup.rename(folder / "twheeld.db")
    assert ledger.check(Daemon(data=folder).connect(), before + "".join(later)) > 200


def test_a_backup_of_an_older_store_is_whole_and_does_not_migrate_it():
    old, copy = unpack("store-v2.tar.xz"), scratch()
    before = contents(old)
    equal([run(old, "--backup", copy / "twheeld.db")[0], contents(old)], [0, before])
    check_answers(Daemon(data=copy), old)


def test_a_backup_that_cannot_be_made_says_why_and_harms_nothing():
    daemon, empty = add(Daemon(), 5), scratch()
    for directory, target, words in (
        (daemon.data, daemon.data / "twheeld.db", "part of the store"),
        (daemon.data, daemon.data / "twheeld.db-wal", "part of the store"),
        (daemon.data, empty, "the name of a file"),
        (daemon.data, empty / "no/backup", "No such file"),
        (empty, empty / "backup", "No such file"),
    ):
        status, said = run(directory, "--backup", target)
        assert status == 1 and words in said and not os.listdir(empty), said
    equal(count(add(daemon, 1).kill().data), 6)
