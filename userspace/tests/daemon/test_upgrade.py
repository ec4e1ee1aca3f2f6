# SPDX-License-Identifier: MIT
"""Stores of format versions 1 and 2 open whole.

Each fixture is what a release left when it was killed, log and all. Its "answers" are
commands, with the replies that that release gave to them after a restart."""

import ast
import calendar
import contextlib
import sqlite3
import tarfile
from pathlib import Path

from harness import Daemon, fails_to_start
from testing import equal, eventually, scratch


def unpack_version_1(directory=None):
    return unpack("store-v1.tar.xz", directory)


def unpack(name, directory=None):
    directory = directory or scratch()
    with tarfile.open(Path(__file__).with_name("fixtures") / name) as archive:
        archive.extractall(directory)
    return directory


def check_answers(daemon, directory):
    dq = daemon.connect()
    eventually(lambda: dq.counts("missed") == dq.counts("late") == (0, 1, 0))
    for command, expected in map(ast.literal_eval, (directory / "answers").read_text().splitlines()):
        reply = dq(*command)
        if command[0] in ("DQ.LIST", "DQ.TAKE"):
            reply = [message[:6] for message in reply]
        if command[0] == "DQ.ADD":  # a generated id differs in each run
            reply, expected = len(reply), len(expected)
        equal((command, reply), (command, expected))


def check_migration(name):
    directory = unpack(name)
    daemon = Daemon(data=directory)
    check_answers(daemon, directory)
    daemon.kill().start().stop()
    with contextlib.closing(sqlite3.connect(directory / "twheeld.db")) as connection:
        equal(connection.execute("PRAGMA user_version").fetchall(), [(3,)])


def test_a_store_of_version_1_opens_whole_and_is_migrated():
    check_migration("store-v1.tar.xz")


def test_a_store_of_version_2_opens_whole_and_is_migrated():
    check_migration("store-v2.tar.xz")


def test_a_migration_that_cannot_be_written_says_why_and_loses_nothing():
    directory = unpack("store-v2.tar.xz")
    status, said = fails_to_start("--data", directory, under=["prlimit", "--fsize=32768"])
    assert status == 1 and "File too large" in said, said
    check_answers(Daemon(data=directory), directory)


def checksum_term(place, value):
    value = value * (0x9E3779B97F4A7C15 + 2 * place) % 2**64
    return (value ^ value >> 32) * 0xD6E8FEB86659FD93 % 2**64 >> 32


def unpack_with_firings(*ran):
    directory = unpack("store-v2.tar.xz")
    with contextlib.closing(sqlite3.connect(directory / "twheeld.db")) as connection, connection:
        (checksum,) = connection.execute("SELECT checksum FROM schedules").fetchone()
        checksum += sum(checksum_term(place, value) for place, value in enumerate(ran, 8))
        connection.execute("UPDATE schedules SET ran_from = ?, ran_to = ?, ran_from_2 = ?, ran_to_2 = ?, checksum = ?",
                           (*ran, (checksum + 2**31) % 2**32 - 2**31))
    return directory


def test_a_schedule_of_version_2_keeps_the_firings_that_ran():
    years = [calendar.timegm((year, 1, 1, 0, 0, 0)) * 1000 for year in (2090, 2091, 2092)]
    daemon = Daemon(data=unpack_with_firings(years[1], years[1], years[0], years[0]))
    for _ in range(2):
        equal(daemon.connect()("DQ.CRON", "cron", "new year", "0 0 0 1 1 ? 2090-2092", "x"), years[2])
        daemon.kill().start()
