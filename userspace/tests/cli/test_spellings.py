# SPDX-License-Identifier: MIT
"""Comments, warnings and arguments as people type them. times.c has the values."""

import datetime
import os
import random

from command import run, run_json
from testing import equal


def firing(*arguments, **options):
    return run("cron", *arguments, "--count", "1", **options)[0].strip()


def test_comments_are_skipped():
    comments = ("# the orders of today", "#", " #\tx", "# 30 min later", "# 30min", "# PT1S",
                "# 1M", "# cancel them", "# @2027-01-31T14:00Z", "# # 10ms x", "# a,1s,b")
    equal(run("delay", given="\n".join(("#1234 1 ms x", *comments)))[0], "#1234 x\n")


def test_doubtful_lines_run_with_a_warning():
    for line, output, warning in (
        ("order 2ms 30us close", "order 30us close\n", "write 2ms30us"),
        ("order 2 ms and 30 micros 5ns x", "order and 30 micros 5ns x\n", "write 2ms30us5ns"),
        ("order 0h 30m", "order 30m\n", "write 30m"),
        ("a,1h,wait 1ms", "a,1h,wait\n", "separators"),
        ("# 10ms x", "# x\n", "comment"),
        ("# 0 errors", "# errors\n", "comment"),
        ("# @2001-01-01 00:00:00.5+01:00 x", "# x\n", "comment"),
        ("# Cancel", "", "comment"),
    ):
        printed, errors = run("delay", given=f"\n{line}", warns=True)
        equal((printed, len(errors)), (output, 1))
        assert errors[0].startswith("twheel: line 2: warning: ") and warning in errors[0], errors


def test_cron_warns_on_standard_error():
    for expression, first, warning in (
        ("*/90 * * * *", "2027-01-01T01:00:00Z", "step of 90"),
        ("0 0 9 ? * 1-5", "2027-01-03T09:00:00Z", "Sunday to Thursday"),
    ):
        output, errors = run("cron", expression, "--from", "2027-01-01T00:00Z", warns=True)
        equal((output.split()[0], len(errors)), (first, 1))
        assert warning in errors[0], errors


def test_arguments_as_typed():
    after = ("--from", " 2027-01-01 00:00 utc\r\n")
    equal(firing("0 0 9 * * 1-5", *after, "--tz", "-05:00 "), "2027-01-01T14:00:00Z")
    equal(firing("CRON_TZ=europe/berlin 0 9 * * MON, WED", *after), "2027-01-04T08:00:00Z")
    report = run_json("latency", "--count", "  3\n", "--duration", " 1 ms 500us ")
    equal((report["count"], report["duration_ns"]), (3, 1500000))


def test_instants_agree_with_python_in_any_local_zone():
    dice = random.Random(1)
    forms = ("%Y-%m-%dT%H:%M:%S%z", "%Y%m%dT%H%M%S%z", "%G-W%V-%uT%H:%M:%S%z", "%Y-%j %T %z")
    for form in forms * 15:
        seconds = dice.randrange(9_000_000_000)
        zone = datetime.timezone(datetime.timedelta(minutes=dice.randrange(-1439, 1440)))
        typed = datetime.datetime.fromtimestamp(seconds, zone).strftime(form)
        expected = datetime.datetime.fromtimestamp(seconds + 1, datetime.timezone.utc)
        for expression in ("* * * * * *", "0 0 0 1 1 *"):
            equal(
                firing(expression, "--from", typed, env={**os.environ, "TZ": "right/Asia/Tokyo"}),
                expected.strftime("%Y-%m-%dT%H:%M:%SZ"),
            )
            expected = datetime.datetime(expected.year + 1, 1, 1)
