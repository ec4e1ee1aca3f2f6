# SPDX-License-Identifier: MIT
"""Runs the twheel command for the tests. $TWHEEL_COMMAND names another build of it."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from subprocess import PIPE

from testing import equal

TWHEEL = os.environ.get("TWHEEL_COMMAND", "build/bin/twheel")
TIMEOUT = 240
NOTICE = "twheel: using the in-process back end: "


def run(*arguments, given=b"", status=0, warns=False, **options):
    """Returns the output, and the lines of standard error other than the back end's notice."""
    with tempfile.TemporaryFile() as file:
        file.write(given.encode() if isinstance(given, str) else given)
        file.seek(0)
        done = subprocess.run(
            [TWHEEL, *arguments], stdin=file, capture_output=True, timeout=TIMEOUT, **options
        )
    errors = [line for line in done.stderr.decode().splitlines() if NOTICE not in line]
    assert done.returncode == status, (arguments, done.returncode, errors[:5])
    assert status or warns or not errors, errors[:5]
    return done.stdout.decode(errors="surrogateescape"), errors


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options)[0])


@contextlib.contextmanager
def start(*arguments):
    with subprocess.Popen(
        [TWHEEL, *arguments], stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def rfc3339(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
