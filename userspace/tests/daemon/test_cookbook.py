# SPDX-License-Identifier: MIT
"""Runs the recipes in docs/cookbook.md with redis-cli."""

import os
import re
import signal
import subprocess
import threading

from harness import PATIENCE, TOP, Daemon, at_end, equal, now, spawn

COOKBOOK = (TOP / "docs/cookbook.md").read_text()


def without_what_varies(line):
    return re.sub(r"\b([0-9a-f]{48}|[0-9a-f]{16}|[12]\d{12})\b", "?", line)


def end_group(leader):
    os.killpg(leader.pid, signal.SIGKILL)


def follow(title):
    """Returns the lines that a recipe printed, each with the ms from the start to its coming."""
    section = COOKBOOK.split("\n## " + title)[1].split("\n## ")[0]
    script, expected, *other_terminal = re.findall(r"```\w+\n(.*?)```", section, re.S)
    function = re.search(r"```sh\n(dq\(\).*?)```", COOKBOOK, re.S)[1].replace("/tmp/queue", str(Daemon().data))
    start = now()
    shell = spawn("bash", "-c", f"{function}\n{script}", stdout=subprocess.PIPE, text=True,
                  start_new_session=True)
    at_end(end_group, shell)
    watchdog = threading.Timer(PATIENCE, end_group, [shell])
    watchdog.start()
    at_end(watchdog.cancel)
    printed = []
    for _ in expected.splitlines():
        printed.append((shell.stdout.readline().strip(), now() - start))
        if printed[-1][0].startswith('"subscribe"'):
            start = now()
            subprocess.check_output(["bash", "-c", f"{function}\n{other_terminal[0]}"])
    equal([without_what_varies(line) for line, _ in printed],
          without_what_varies(expected).splitlines())
    return printed


def test_cookbook_recipes_suit_clients_that_time_out_and_retry():
    commands = re.findall(r"dq (DQ\.(?:ADD|TAKE) .*)", COOKBOOK)
    assert len(commands) > 5
    for command in commands:
        assert re.search(r"^DQ.ADD .* ID \S+ NX\b|^DQ.TAKE \S+ BLOCK 1000\)", command), command


def test_cookbook_orders_close_unless_paid():
    printed = follow("Close orders")
    assert printed[4][1] >= 5000 and printed[7][1] >= 15000, printed


def test_cookbook_cron_every_five_seconds():
    printed = follow("Run a job")
    first, second = (int(line.split(",")[2]) for line, _ in printed[1:3])
    assert int(printed[0][0]) == first < second <= now() and first % 5000 == second % 5000 == 0


def test_cookbook_named_entry():
    follow("Move, count")


def test_cookbook_delayed_payload():
    assert follow("Hand a payload")[-1][1] >= 3000


def test_cookbook_expiry_notice():
    assert follow("Hear when")[-1][1] >= 3000


def test_cookbook_dead_letter():
    assert follow("Send what")[-1][1] >= 2000
