# SPDX-License-Identifier: MIT
"""Follows docs/tutorial.md: builds its server after each step, and checks what that step promises."""

import contextlib
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from testing import equal

TEST_TIMEOUT = 120


@contextlib.contextmanager
def server_after_step(step):
    page = Path("docs/tutorial.md").read_text()
    program, *changes = re.findall(r"^```(?:c|diff)\n(.*?)^```", page, re.M | re.S)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "steps.c")
        source.write_text(program)
        for change in changes[:step - 1]:
            subprocess.run(["patch", "--silent", "--fuzz=0", source], input=change, text=True, check=True)
        subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", source, "-o", f"{folder}/steps", "-Iuapi",
                        "-Iuserspace/include", "build/lib/libtwheel.a"], check=True)

        def connect():
            client = socket.socket(socket.AF_UNIX)
            while client.connect_ex(f"{folder}/steps.sock"):
                equal(server.poll(), None)
                time.sleep(0.01)
            return client

        with subprocess.Popen("./steps", cwd=folder) as server:
            try:
                yield server, connect
            finally:
                server.kill()


def ask(client, request):
    client.sendall(request)
    return client.recv(32)


def test_the_first_server_answers():
    with server_after_step(1) as (_, connect):
        equal(ask(connect(), b"27\n"), b"111\n")


def test_a_table_drops_the_idle_and_keeps_the_busy():
    with server_after_step(2) as (_, connect):
        start = time.monotonic()
        busy, idle = connect(), connect()
        time.sleep(2)
        equal(ask(busy, b"27\n"), b"111\n")
        equal(idle.recv(1), b"")
        assert time.monotonic() >= start + 5
        equal(busy.recv(1), b"")
        assert time.monotonic() >= start + 7


def test_an_alarm_ends_a_request_that_never_would():
    with server_after_step(3) as (_, connect):
        equal(ask(connect(), b"0\n"), b"-1\n")
        equal(ask(connect(), b"1\n"), b"0\n")


def test_the_watchdog_kills_only_a_server_that_hangs():
    with server_after_step(4) as (server, connect):
        time.sleep(4)
        equal(ask(connect(), b"1\n"), b"0\n")
        server.send_signal(signal.SIGSTOP)
        equal(server.wait(), -signal.SIGKILL)
