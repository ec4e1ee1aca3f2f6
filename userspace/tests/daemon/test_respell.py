# SPDX-License-Identifier: MIT
"""Schedules that release 1.1 stored keep their firings, in spellings that are still accepted.

That release's twheeld wrote the fixture's SQLite store and the PostgreSQL schema that is dumped
in it, so never make it anew. "schedules.json" has each schedule as it was given, with the firings
that the same release's `twheel cron` printed for it."""

import json
import subprocess
import tarfile
import zlib
from pathlib import Path

from harness import STORE, Daemon, refused
from testing import TOP, equal, scratch

STARTS = ("2027-03-14T00:00Z", "2027-07-01T00:00Z", "2027-11-07T00:00Z")


def firings(expression, zone):
    command = [TOP / "build/bin/twheel", "cron", expression, "--count", "12"]
    command += ["--tz", zone] if zone else []
    return [
        subprocess.run([*command, "--from", start], capture_output=True, text=True).stdout.split()
        for start in STARTS
    ]


def unpack():
    directory = scratch()
    with tarfile.open(Path(__file__).with_name("fixtures") / "schedules-1.1.tar.xz") as archive:
        archive.extractall(directory)
    if STORE:
        (directory / "twheeld.db").unlink()
        dump = (directory / "dump.sql").read_text()
        subprocess.run(
            ["psql", "-Xq", "-vON_ERROR_STOP=1", STORE], text=True, check=True,
            input=dump.replace("released_schema", f"{zlib.crc32(bytes(directory)):x}"),
            stdout=subprocess.DEVNULL,
        )
    return directory


def listed(daemon):
    cursor, page = daemon.connect()("DQ.SCHEDULES", "q", 0, "COUNT", 1000)
    equal(int(cursor), 0)
    assert all(schedule[4] for schedule in page), daemon.log.read_text()
    return {id.decode(): (text.decode(), payload, zone and zone.decode())
            for id, text, payload, zone, _ in page}


def test_stored_schedules_keep_their_firings():
    directory = unpack()
    stored = json.loads((directory / "schedules.json").read_text())
    daemon = Daemon(data=directory)
    migrated = listed(daemon)
    equal(sorted(migrated), sorted(stored))
    for id, (old_expression, old_zone, expected) in stored.items():
        expression, payload, zone = migrated[id]
        equal((id, payload, firings(expression, zone)), (id, id.encode(), expected))
        if id.startswith("plain"):
            equal((expression, zone), (old_expression, old_zone))
    equal(migrated["step 0"][0], "*/60 * * * *")
    equal(migrated["days 0"][0], "0 0 9 ? * 1-5 *")
    equal(migrated["zone 0"][2], "-05:00")
    equal(listed(daemon.kill().start()), migrated)


def test_an_old_spelling_is_refused_and_leaves_the_stored_schedule_alone():
    daemon = Daemon(data=unpack())
    before, dq = listed(daemon), daemon.connect()
    refused(dq("DQ.CRON", "q", "step 0", "*/90 * * * *", "x"), "a step is 1 to 60")
    refused(dq("DQ.CRON", "q", "days 0", "0 0 9 ? * 1-5", "x"), "or put * for ? for Spring")
    refused(dq("DQ.CRON", "q", "days 0", "0 0 9 ? * " + "1#1,2#1,3#1,4#1,5#1," * 3 + "6L", "x"),
            "or put * for ? for Spring")
    refused(dq("DQ.CRON", "q", "zone 0", "0 9 * * *", "x", "TZ", "EST"), "America/New_York")
    equal(listed(daemon), before)
