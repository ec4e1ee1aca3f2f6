# SPDX-License-Identifier: MIT
"""What the Python tests share. userspace/tests/run runs them."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
PATIENCE = 120  # seconds; nothing may depend on the machine's speed

current = threading.local()


def equal(got, expected):
    assert got == expected, f"got {got!r:.600}, expected {expected!r:.600}"


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def at_end(function, *arguments, **options):
    current.stack.callback(function, *arguments, **options)


def scratch():
    path = Path(tempfile.mkdtemp(prefix="twheel-"))
    at_end(shutil.rmtree, path, ignore_errors=True)
    return path


def spawn(*command, **options):
    process = subprocess.Popen([str(word) for word in command], **options)
    at_end(process.wait)
    at_end(process.kill)
    return process


def needs_guest():
    """For tests that set the clock or mount something."""
    assert "TWHEEL_GUEST" in os.environ, "this test may run only in a guest: use scripts/vm"
