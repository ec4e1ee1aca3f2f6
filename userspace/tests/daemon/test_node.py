# SPDX-License-Identifier: MIT
"""The npm client, which node.sh installs."""

import os
import subprocess
from pathlib import Path

from harness import TOP, Daemon, free_port, scratch


def test_the_npm_redis_client():
    port, password = free_port(), scratch() / "password"
    password.write_text("secret")
    Daemon("--port", port, "--password-file", password)
    version = subprocess.check_output(
        ["node", Path(__file__).with_name("node_client.js"), str(port), "secret"],
        env=os.environ | {"NODE_PATH": str(TOP / "build/npm/node_modules")}, text=True, timeout=600)
    assert version.strip(), "the client stopped half way"
    print("# redis", version.strip())
