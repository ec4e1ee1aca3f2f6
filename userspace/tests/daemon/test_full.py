# SPDX-License-Identifier: MIT
"""A full disk drains. These mount one, so run them in a guest or under `unshare -rm`."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

from harness import EXPIRED, HOUR, TWHEELD, Daemon, Error, fails_to_start, now, refused
from testing import at_end, equal, eventually, needs_guest, scratch, spawn


def small_disk(size="8m"):
    if Path("/proc/self/uid_map").read_text().split()[2] != "1":
        needs_guest()
    path = scratch()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path], check=True)
    at_end(subprocess.run, ["umount", "--lazy", path])
    return path


def fill_disk(path):
    with open(path, "ab", buffering=0) as file:
        for size in (1 << 20, 4096):
            try:
                for _ in range(1000):
                    file.write(bytes(size))
                    os.fsync(file.fileno())
            except OSError:
                continue
            raise AssertionError("the disk did not fill")


def add_until_full(dq, command):
    """Returns the ids that were added."""
    added = []
    while True:
        replies = dq.pipeline(command() for _ in range(200))
        added += [reply for reply in replies if not isinstance(reply, Error)]
        if isinstance(replies[-1], Error):
            refused(replies[-1], "the disk is full")
            return added


def take(dq, queue, count):
    messages = dq("DQ.TAKE", queue, "COUNT", count, "LEASE", HOUR)
    assert not isinstance(messages, Error), messages
    return messages


def ack(dq, queue, messages):
    equal(dq("DQ.ACK", queue, *(message[4] for message in messages)), len(messages))
    return [message[0] for message in messages]


def drain(dq, queue, count=1000):
    return [name for messages in iter(lambda: take(dq, queue, count), []) for name in ack(dq, queue, messages)]


def scattered(queue="q"):
    choose = random.Random(1)
    return lambda: ("DQ.ADD", queue, bytes(64), "AT", now() - HOUR - choose.randrange(HOUR))


def check_full_disk(disk):
    """The socket is elsewhere, as under the unit, since a full XFS disk cannot create one."""
    socket = scratch() / "socket"
    daemon = Daemon("--socket", socket, data=disk / "data")
    daemon.socket = socket
    dq, listener = daemon.connect(), daemon.connect()
    listener("SUBSCRIBE", EXPIRED)
    dq("SET", "k", "v")
    added = dq.pipeline(("DQ.ADD", "q", bytes(3000)) for _ in range(100))
    fill_disk(disk / "ballast")
    replies = dq.pipeline(command for _ in range(200)
                          for command in (("DQ.ADD", "q", bytes(3000)), ("GET", "k")))
    refused(replies[-2], "the disk is full")
    equal(set(replies[1::2]), {b"v"})
    added += [reply for reply in replies[::2] if not isinstance(reply, Error)]
    equal(dq.counts("q"), (0, len(added), 0))

    # It restarts, expires keys and can be drained, all with no room to spare.
    equal(dq("PEXPIRE", "k", 1), 1)
    equal(listener.read()[2], b"k")
    for end in (Daemon.kill, Daemon.stop):
        end(daemon)
        fill_disk(disk / "ballast")
        dq = daemon.start().connect()
    fill_disk(disk / "ballast")
    equal(drain(dq, "q", 20), added)
    (disk / "ballast").unlink()
    os.sync()
    eventually(lambda: dq("DQ.ADD", "q", bytes(500000), "ID", "again") == b"again")


def check_scattered_expiry(disk, add):
    dq = Daemon(data=disk / "data").connect()
    dq("DQ.CONFIG", "q", "DEADLETTER", "q, but dead")
    added = add(dq, scattered())
    fill_disk(disk / "ballast")
    equal(dq("DQ.CONFIG", "q", "TTL", 1), "OK")
    eventually(lambda: dq.counts("q") == (0, 0, 0))
    equal(sorted(drain(dq, "q, but dead")), added)


def test_it_fails_only_what_would_grow_the_store():
    check_full_disk(small_disk("3m"))


def test_scattered_messages_all_expire_into_their_dead_letter_queue():
    check_scattered_expiry(small_disk(), add_until_full)


def test_it_starts_after_a_crash_that_left_no_index_as_the_first_release_does():
    disk = small_disk("4m")
    daemon = Daemon(data=disk / "data")
    added = add_until_full(daemon.connect(), scattered())
    (daemon.kill().data / "twheeld.db-shm").unlink()
    fill_disk(disk / "ballast")
    equal(sorted(drain(daemon.start().connect(), "q")), added)


def test_a_clean_stop_keeps_the_log_while_it_is_full_and_leaves_the_file_whole():
    disk, copy = small_disk("4m"), scratch()
    daemon = Daemon(data=disk / "data")
    added = add_until_full(daemon.connect(), scattered())
    fill_disk(disk / "ballast")
    log = daemon.data / "twheeld.db-wal"
    reserve = log.stat().st_blocks
    shutil.copy(daemon.stop().data / "twheeld.db", copy)
    equal([log.stat().st_blocks, sorted(drain(Daemon(data=copy).connect(), "q"))], [reserve, added])
    subprocess.run(["mount", "-o", "remount,size=16m", disk], check=True)
    equal(sorted(os.listdir(daemon.start().stop().data)), ["twheeld.db", "twheeld.reserve"])


def test_a_kept_log_does_not_undo_a_restore():
    disk, backup = small_disk(), scratch() / "twheeld.db"
    daemon = Daemon(data=disk / "data")
    added = daemon.connect().pipeline(("DQ.ADD", "q", "x") for _ in range(100))
    subprocess.run(["sqlite3", daemon.data / "twheeld.db", f"VACUUM INTO '{backup}'"], check=True)
    equal(drain(daemon.connect(), "q"), added)
    fill_disk(disk / "ballast")
    assert (daemon.stop().data / "twheeld.db-wal").exists()
    (disk / "ballast").unlink()
    shutil.copy(backup, daemon.data)
    status, said = fails_to_start("--data", daemon.data)
    assert status == 1 and "If it was restored, remove" in said, said
    (daemon.data / "twheeld.db-wal").unlink()
    equal(drain(daemon.start().connect(), "q"), added)
    equal((daemon.data / "twheeld.db").read_bytes()[18], 2)  # WAL mode


def test_a_stop_during_a_backup_keeps_what_only_the_log_has():
    disk = small_disk()
    daemon = Daemon(data=disk / "data")
    reader = spawn("sqlite3", daemon.data / "twheeld.db", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    reader.stdin.write(b"BEGIN; SELECT count(*) FROM messages;\n")
    equal(reader.stdout.readline(), b"0\n")
    added = daemon.connect().pipeline(("DQ.ADD", "q", "x") for _ in range(100))
    fill_disk(disk / "ballast")
    daemon.stop()
    reader.kill()
    reader.wait()
    equal(drain(daemon.start().connect(), "q"), added)


def test_a_clean_stop_frees_a_disk_that_the_log_has_filled():
    daemon = Daemon(data=small_disk("24m") / "data")
    dq = daemon.connect()
    dq("SET", "kept", "v")
    with contextlib.closing(sqlite3.connect(daemon.data / "twheeld.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM keys").fetchall()
        refused([dq("SET", "k", os.urandom(200000)) for _ in range(150)][-1], "the disk is full")
    daemon.stop()
    assert shutil.disk_usage(daemon.data).free > 12 << 20
    equal(daemon.start().connect()("GET", "kept"), b"v")


def test_it_drains_though_the_disk_filled_while_it_was_stopped():
    disk = small_disk()
    daemon = Daemon(data=disk / "data")
    added = daemon.connect().pipeline(scattered()() for _ in range(5000))
    daemon.stop()
    fill_disk(disk / "ballast")
    equal(sorted(drain(daemon.start().connect(), "q")), added)


def test_a_backup_that_does_not_fit_leaves_the_last_one():
    daemon, backup = Daemon(), small_disk("1m") / "backup"
    command = [TWHEELD, "--data", daemon.data, "--backup", backup]
    subprocess.run(command, check=True)
    before = backup.read_bytes()
    daemon.connect()("SET", "k", bytes(1 << 20))
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "the disk is full" in done.stderr, done.stderr
    equal([os.listdir(backup.parent), backup.read_bytes()], [["backup"], before])


def test_restarts_do_not_add_to_the_reserve():
    daemon = Daemon(data=small_disk() / "data")
    daemon.connect()("SET", "k", "v")
    equal(len({(daemon.stop().start().stop().data / "twheeld.db").stat().st_blocks for _ in range(4)}), 1)


def test_a_purge_makes_room():
    disk = small_disk("4m")
    dq = Daemon(data=disk / "data").connect()
    added = add_until_full(dq, scattered())
    fill_disk(disk / "ballast")
    equal([dq("DQ.PURGE", "q"), dq.counts("q")], [len(added), (0, 0, 0)])
    assert len(add_until_full(dq, scattered())) > len(added) * 0.9


def test_every_message_can_be_leased_at_once_and_acknowledged_in_one_command():
    disk = small_disk()
    dq = Daemon(data=disk / "data").connect()
    added = add_until_full(dq, scattered())
    fill_disk(disk / "ballast")
    leased = [message for messages in iter(lambda: take(dq, "q", 1000), []) for message in messages]
    equal(sorted(ack(dq, "q", leased[::2]) + ack(dq, "q", leased[1::2])), added)


def test_when_the_reserve_runs_out_the_dead_wait_and_all_else_goes_on():
    disk, dead = small_disk("4m"), "d" * 1000
    daemon = Daemon(data=disk / "data")
    dq = daemon.connect()
    added = add_until_full(dq, scattered())
    fill_disk(disk / "ballast")
    failures = int(dq.info("failed_commits"))
    equal(dq("DQ.CONFIG", "q", "TTL", 1, "DEADLETTER", dead), "OK")
    eventually(lambda: int(dq.info("failed_commits")) > failures)
    dq = daemon.kill().start().connect()
    equal([dq("DQ.CANCEL", "q", *added[-9:]) + dq("DQ.CANCEL", dead, *added[-9:]), take(dq, "q", 1)], [9, []])

    # Stalled, it tries about once a second.
    time.sleep(1)
    failures, began = int(dq.info("failed_commits")), time.monotonic()
    time.sleep(2)
    assert 0 < sum(dq.counts(dead)) < len(added) / 2
    assert int(dq.info("failed_commits")) - failures < 10 * (time.monotonic() - began)
    drained = []
    eventually(lambda: drained.extend(drain(dq, dead)) or len(drained) >= len(added) - 9)
    equal(sorted(drained), added[:-9])


def mix_commands(seed):
    """Only what adds may fail, and each message that was added leaves exactly once."""
    choose, disk = random.Random(seed), small_disk("4m")
    daemon = Daemon(data=disk / "data")
    dq = daemon.connect()
    queues = ["a", "b", "c" * 40]
    dq.pipeline([("DQ.CONFIG", "a", "DEADLETTER", "b"), ("DQ.CONFIG", "b", "DEADLETTER", queues[2])])
    alive, held = set(), []

    def payload():
        return bytes(choose.choice([0, 10, 64, 64, 900, 900, 5000]))

    def add():
        queue, *ttl = choose.choice([*zip(queues), ("a", "TTL", HOUR // 2)])
        return ("DQ.ADD", queue, payload(), "AT", now() - choose.randrange(HOUR), *ttl)

    def remove(names):
        assert alive >= set(names)
        alive.difference_update(names)

    def must(*command):
        reply = dq(*command)
        assert not isinstance(reply, Error), (seed, command[:2], reply)
        return reply

    def may_find_it_full(*command):
        if isinstance(reply := dq(*command), Error):
            refused(reply, "the disk is full")
        return reply

    for _ in range(300):
        queue, key, count = choose.choice(queues), choose.randrange(50), choose.choice([1, 30, 1000])
        source, messages = held.pop(choose.randrange(len(held))) if held else (queue, [])
        match choose.randrange(18):
            case 0 | 1:
                alive.update(add_until_full(dq, add))
                fill_disk(disk / "ballast")
            case 2 | 3 | 4:
                held.append((queue, take(dq, queue, count)))
            case 5:
                remove([message[0] for message in must("DQ.TAKE", queue, "COUNT", 30, "NOACK")])
            case 6 if messages:
                remove(ack(dq, source, messages))
                messages = []
            case 7 | 8:
                how = choose.choice([(), ("DELAY", 1)] + [("DEAD",)] * (source != queues[2]))
                equal(dq.pipeline(("DQ.NACK", source, m[4], *how) for m in messages), [1] * len(messages))
                messages = []
            case 9:
                equal(dq.pipeline(("DQ.EXTEND", source, m[4], HOUR) for m in messages), [1] * len(messages))
            case 10:
                option = choose.choice([("TTL", choose.choice([0, 1, HOUR // 2])),
                                        ("MAXLEN", choose.choice([0, 50])), ("MAXATTEMPTS", key % 3)])
                must("DQ.CONFIG", choose.choice(queues[:2]), *option)
            case 11:
                may_find_it_full("SET", key, payload())
                may_find_it_full("DQ.CRON", queue, key, "0 0 0 1 1 ? 2099", payload())
                must(*choose.choice([("PEXPIRE", key, 5), ("EXPIRE", key, 9999), ("DEL", key),
                                     ("PERSIST", key), ("DQ.CANCEL", queue, key), ("DQ.STATS", queue, "RESET")]))
            case 12:
                for name in [message[0] for message in must("DQ.LIST", queues[2], "COUNT", 90)[::3]]:
                    equal(must("DQ.CANCEL", queues[2], name), 1)
                    remove([name])
            case 13:
                choose.choice([Daemon.kill, Daemon.stop])(daemon)
                fill_disk(disk / "ballast")
                dq = daemon.start().connect()
            case 14:
                for message in messages:
                    if may_find_it_full("DQ.NACK", source, message[4], "ERROR", "e" * 500) != 1:
                        equal(must("DQ.NACK", source, message[4]), 1)
                messages = []
            case 15:
                may_find_it_full("DQ.REDRIVE", choose.choice(queues[1:]), "COUNT", count)
            case 16:
                for message in must("DQ.SCAN", queue, 0, "COUNT", 30, "STATE", "ready")[1]:
                    must("DQ.GET", queue, message[0])
                    must("DQ.RESCHEDULE", queue, message[0], "DELAY", 1)
                must("DQ.PAUSE", queue)
                must("DQ.CONFIG", queue, "BACKOFF", key % 2, key % 2 * 5)
                must("DQ.RESUME", queue)
            case 17:
                equal(dq.pipeline([("MULTI",), ("DQ.SCHEDULES", queue, 0), ("DEL", key)])[0], "OK")
                must("EXEC")
        if messages:
            held.append((source, messages))

    for source, messages in held:
        remove(ack(dq, source, messages) if messages else [])
    while alive:
        time.sleep(0.01)
        assert any(sum(dq.counts(queue)) for queue in queues), (len(alive), "were lost", dq("DQ.STATS"))
        for queue in queues:
            remove(drain(dq, queue))
    equal([dq.counts(queue) for queue in queues], [(0, 0, 0)] * 3)


def test_random_mixes_of_commands_neither_wedge_it_nor_lose_a_message():
    for seed in range(int(os.environ.get("TWHEEL_MIXES", 3))):
        mix_commands(seed)
