# SPDX-License-Identifier: MIT
"""The command on a machine that lacks the module."""

import os
from unittest import SkipTest

from command import NOTICE, TIMEOUT, equal, run, run_json, start


def need_no_module():
    if os.path.exists("/sys/module/twheel"):
        raise SkipTest("this machine has the module")


def test_delay_says_so_once():
    need_no_module()
    with start("delay") as process:
        output, errors = process.communicate(b"a 1ms\nb 2ms\n", TIMEOUT)
    equal((output, errors.count(b"\n"), process.returncode), (b"a\nb\n", 1, 0))
    assert errors.decode().startswith(NOTICE)


def test_delay_can_insist_on_the_kernel():
    need_no_module()
    environment = {**os.environ, "TWHEEL_BACKEND": "kernel"}
    output, errors = run("delay", given="a 0s\n", status=1, env=environment)
    assert not output and "modprobe" in errors[0]


def test_status_and_top_say_what_to_do():
    need_no_module()
    assert "not loaded" in run("status", status=1)[0]
    status = run_json("status", status=1)
    equal((status["loaded"], status["usable"], status["backend"]), (False, False, "process"))
    assert "modprobe twheel" in status["advice"]
    assert "not loaded" in run("top", status=1)[1][0]


def test_list_finds_no_queue_or_no_process():
    equal(run_json("list", str(os.getpid())), {"pid": os.getpid(), "queues": []})
    assert "no process" in run("list", "2147483647", status=1)[1][0]


def test_latency_counts_every_timer():
    need_no_module()
    result = run_json("latency", "--count", "500", "--duration", "100ms")
    equal((result["backend"], sum(row["count"] for row in result["histogram"])), ("process", 500))
    assert 0 <= result["min_ns"] <= result["p50_ns"] <= result["max_ns"]
    assert result["max_ns"] < result["histogram"][-1]["below_ns"] <= 2 * result["max_ns"]
    assert "#" in run("latency", "--count", "1", "--duration", "1ms")[0]
