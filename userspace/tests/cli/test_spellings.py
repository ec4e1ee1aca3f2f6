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
                "# 1M", "# cancel them", "# @2027-01-31T14:00Z", "# # 10ms x", "# a,1s,b",
                "# 10ms is the default", "# 0 errors", "# @2001-01-01T00:00:00Z x", "# cancel",
                "## 10ms is the default", "### 0 errors", "########")
    equal(run("delay", given="\n".join(("#1234 1 ms x", *comments)))[0], "#1234 x\n")


def test_cron_refuses_what_is_ambiguous():
    for arguments, advice in (
        (["*/90 * * * *"], "a step is 1 to 60"),
        (["0 0 9 ? * 1-5"], "Quartz reads Sunday-Thursday and Spring Monday-Friday"),
        (["@daily", "--tz", "EST"], "America/New_York"),
    ):
        output, errors = run("cron", *arguments, status=2)
        assert not output and advice in errors[0], errors


def test_cron_warns_on_standard_error():
    output, errors = run(
        "cron", "@daily", "--tz", "Etc/GMT+8", "--from", "2027-01-01T00:00Z", warns=True
    )
    equal((output.split()[0], len(errors)), ("2027-01-01T08:00:00Z", 1))
    assert "sign reversed" in errors[0], errors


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
