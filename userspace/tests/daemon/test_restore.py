# SPDX-License-Identifier: MIT
"""Restoring a backup of either store, and moving from one store to the other."""

import os
import subprocess
from unittest import SkipTest

from harness import HOUR, STORE, TWHEELD, Daemon, fails_to_start
from test_upgrade import unpack
from testing import equal, scratch


def back_up(daemon):
    """Returns a function that restores the backup, once the daemon has stopped."""
    backup = scratch() / "backup"
    if not STORE:
        subprocess.run([TWHEELD, "--data", daemon.data, "--backup", backup], check=True)
        return lambda: backup.replace(daemon.data / "twheeld.db")
    subprocess.run(["pg_dump", "--clean", "-n", f"twheeld_{daemon.command[-1]}", "-f", backup, STORE], check=True)
    return lambda: subprocess.run(["psql", "-Xq", "-o", os.devnull, "-f", backup, STORE], check=True)


def test_ids_and_receipts_never_recur_after_a_restore():
    def work():
        dq = daemon.connect()
        names = [dq("DQ.ADD", "q", "x"), dq("DQ.ADD", "q", "x", "ID", "named")]
        return names[0], [message[4] for message in dq("DQ.TAKE", "q", "COUNT", 9, "LEASE", HOUR)]

    daemon = Daemon()
    daemon.connect().pipeline([("DQ.ADD", "q", "older than the backup"), ("DQ.ADD", "held", "x")])
    held = daemon.connect().take("held", "LEASE", HOUR)[4]
    restore = back_up(daemon)
    daemon.stop().start()
    lost_id, lost_receipts = work()
    daemon.stop()
    restore()
    daemon.start()
    new_id, receipts = work()
    equal([new_id == lost_id, len({*lost_receipts, *receipts})], [False, 6])
    for _ in range(2):
        dq = daemon.connect()
        equal([dq("DQ.CANCEL", "q", lost_id), dq("DQ.ACK", "q", *lost_receipts)], [0, 0])
        equal([dq("DQ.EXTEND", "q", receipt, HOUR) for receipt in receipts], [1] * 3)
        daemon.kill().start()
    dq = daemon.connect()
    equal([dq("DQ.ACK", "q", *receipts), dq("DQ.ACK", "held", held)], [3, 1])


def in_sqlite():
    """Returns a store with rows, and the options that name an empty store in PostgreSQL."""
    if not STORE:
        raise SkipTest("it needs PostgreSQL")
    data = unpack("store-v2.tar.xz")
    return data, [STORE, "--store-name", Daemon().stop().command[-1]]


def test_a_move_to_postgres_leaves_nothing_behind_and_only_one_store_serves():
    data, there = in_sqlite()
    status, said = fails_to_start("--data", data, "--store", *there)
    assert status == 1 and "--copy-to" in said, said
    subprocess.run([TWHEELD, "--data", data, "--copy-to", *there], check=True, capture_output=True)
    status, said = fails_to_start("--data", data)
    assert status == 1 and "was copied to PostgreSQL" in said and "--accept" in said, said

    daemon = Daemon().stop()
    daemon.socket = data / "twheeld.sock"
    daemon.command = [TWHEELD, "--data", data, "--store", *there]
    equal(daemon.start().connect()("GET", "in the log"), b"v")
    daemon.stop()
    subprocess.run([TWHEELD, "--data", data, "--accept"], check=True, capture_output=True)
    assert "--copy-to" in fails_to_start("--data", data, "--store", *there)[1]
    daemon.command = [TWHEELD, "--data", data]
    equal(daemon.start().connect()("GET", "in the log"), b"v")


def test_a_store_whose_move_failed_still_serves():
    data, there = in_sqlite()
    subprocess.run(["psql", "-Xq", STORE, "-c", f'ALTER TABLE "twheeld_{there[-1]}".keys ADD CHECK (false)'], check=True)
    status, said = fails_to_start("--data", data, "--copy-to", *there)
    assert status == 1 and "nothing was copied" in said, said
    daemon = Daemon().stop()
    daemon.socket, daemon.command = data / "twheeld.sock", [TWHEELD, "--data", data]
    equal(daemon.start().connect()("GET", "in the log"), b"v")


def test_after_an_interrupted_move_neither_store_serves_until_it_is_repeated():
    data, there = in_sqlite()
    psql, keys = ["psql", "-Xq", STORE, "-c"], f'ALTER TABLE "twheeld_{there[-1]}".keys'
    subprocess.run([*psql, f"{keys} ADD CONSTRAINT cut CHECK (pg_terminate_backend(pg_backend_pid()))"], check=True)
    status, said = fails_to_start("--data", data, "--copy-to", *there)
    assert status == 1 and "all of the copy or none" in said, said
    subprocess.run([*psql, f"{keys} DROP CONSTRAINT cut"], check=True)
    for options in (["--store", *there], []):
        status, said = fails_to_start("--data", data, *options)
        assert status == 1 and "--copy-to" in said, said
    subprocess.run([TWHEELD, "--data", data, "--copy-to", *there], check=True, capture_output=True)
    daemon = Daemon().stop()
    daemon.socket, daemon.command = data / "twheeld.sock", [TWHEELD, "--data", data, "--store", *there]
    equal(daemon.start().connect()("GET", "in the log"), b"v")
