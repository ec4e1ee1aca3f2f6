# SPDX-License-Identifier: MIT
"""The command under kernel lockdown. That cannot be undone, so this needs a guest of its own."""

import subprocess
from pathlib import Path

from command import run_json
from testing import equal, needs_guest


def test_top_reads_under_lockdown():
    needs_guest()
    subprocess.run(["mount", "-t", "securityfs", "none", "/sys/kernel/security"], check=True)
    lockdown = Path("/sys/kernel/security/lockdown")
    lockdown.write_text("integrity")
    assert "[integrity]" in lockdown.read_text()
    equal([cpu["cpu"] for cpu in run_json("top", "--interval", "10ms")["cpus"]], [0, 1])
