# SPDX-License-Identifier: MIT
"""Options, and twheel cron."""

import re
import time

from command import equal, rfc3339, run, run_json

FROM = ("--from", "2027-01-01T00:00:00Z")


def test_help_and_version():
    assert re.fullmatch(r"twheel \d+\.\d+\.\d+\n", run("--version")[0])
    overview = run("--help")[0]
    for name in ("delay", "cron", "status", "top", "list", "latency"):
        assert f"\n  {name} " in overview
        assert run(name, "--help")[0].startswith(f"usage: twheel {name}")


def test_bad_usage_is_status_2_and_names_the_cause():
    for arguments, cause in (
        ((), "usage:"),
        (("frob",), "'frob'"),
        (("--frob",), "--frob"),
        (("--json", "-xh"), "'-x'"),
        (("delay", "--json=1"), "'--json=1'"),
        (("delay", "file"), "'file'"),
        (("delay", "--tz", "UTC"), "--tz"),
        (("list",), "PID"),
        (("list", "12x"), "'12x'"),
        (("list", "99999999999999999999"), "PID"),
        (("top", "--interval", "0s"), "--interval"),
        (("top", "--count"), "--count"),
        (("latency", "--count", "0"), "--count"),
        (("cron", "* * * * *", "--count", "0"), "--count"),
        (("latency", "--duration", "2"), "unit"),
        (("cron",), "EXPRESSION"),
        (("cron", "0", "0", "1"), "quote"),
        (("cron", "0 0 24 * * ?"), "hour"),
        (("cron", "@daily", "--tz", "Mars/Olympus"), "zone 'Mars/Olympus'"),
        (("cron", "@daily", "--count", "-1"), "--count"),
        (("cron", "@daily", "--from", "2027-02-29T00:00:00Z"), "no such date"),
        (("cron", "@daily", "--from", "2027-01-01T00:00:00"), "offset"),
    ):
        output, errors = run(*arguments, status=2)
        assert not output and cause in errors[0], (arguments, errors)


def test_cron_agrees_with_quartz():
    with open("userspace/tests/lib/cron/quartz.tsv") as file:
        rows = [line.rstrip("\n").split("\t") for line in file if line[0] != "#"]
    equal(len(rows), 153)
    for expression, zone, after, firings in rows:
        status = 2 if firings == "invalid" else 0
        if len(expression.split()) == 6:
            expression += " *"  # or its days could be Spring's
        output, errors = run(
            "cron", expression, "--tz", zone, "--from", after, status=status, warns=True
        )
        assert status or all(line.startswith("twheel: warning: ") for line in errors), errors
        equal(output.splitlines(), [] if firings in ("invalid", "never") else firings.split())


def test_cron_json():
    equal(
        run_json("cron", "@daily", *FROM, "--count", "2"),
        {"firings": ["2027-01-02T00:00:00Z", "2027-01-03T00:00:00Z"]},
    )
    equal(run_json("cron", "0 0 30 2 *"), {"firings": []})


def test_cron_starts_from_now():
    before = time.time()
    first = run("cron", "* * * * * ?", "--count", "1")[0].strip()
    assert rfc3339(before) < first <= rfc3339(time.time() + 1)


def test_cron_reads_each_form_of_rfc_3339():
    for after, expected in (
        ("2027-01-01t05:30:00.5+05:30", "2027-01-01T00:00:01Z"),
        ("2026-12-31 16:00:00-08:00", "2027-01-01T00:00:01Z"),
        ("@2016-12-31T23:59:60z", "2017-01-01T00:00:01Z"),
        ("2100-02-28T23:59:59.999999999Z", "2100-03-01T00:00:00Z"),
        ("0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z"),
    ):
        equal(run("cron", "* * * * * ?", "--from", after, "--count", "1")[0], expected + "\n")
