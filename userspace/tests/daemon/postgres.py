#!/usr/bin/python3 -B
# SPDX-License-Identifier: MIT
"""usage: userspace/tests/daemon/postgres.py [-c SETTING] COMMAND...
Runs COMMAND with a PostgreSQL server of its own in $TWHEEL_STORE, where the tests then keep stores."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[4])).parent


class Postgres:
    """A server in a temporary folder. It listens there, and on loopback if it is given a port."""

    def __init__(self, *settings, port=None, replica_of=None):
        self.home = Path(tempfile.mkdtemp(prefix="twheel-pg-"))
        self.data, self.port = self.home / "data", port or 5432
        self.user = {} if os.getuid() else {"user": "nobody", "group": "nogroup", "extra_groups": []}
        if self.user:
            shutil.chown(self.home, "nobody")
        self.url = f"postgresql://twheel@/postgres?host={self.home}&port={self.port}"
        if replica_of:
            self.run("pg_basebackup", "-d", replica_of.url, "-D", self.data, "-R", "-N", "-c", "fast")
        else:
            self.run("initdb", "-N", "-U", "twheel", "--auth-local=trust", "--auth-host=scram-sha-256",
                     "--no-locale", self.data)
        with open(self.data / "postgresql.conf", "a") as file:
            print(f"listen_addresses = '{'127.0.0.1' if port else ''}'", f"port = {self.port}",
                  f"unix_socket_directories = '{self.home}'", "fsync = off", *settings, sep="\n", file=file)
        self.control("start")

    def run(self, program, *arguments, check=True):
        done = subprocess.run([PROGRAMS / program, *arguments], cwd=self.home, text=True,
                              capture_output=True, **self.user)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def control(self, *words, check=True):
        self.run("pg_ctl", "-D", self.data, "-l", self.home / "log", "-t", "300", *words, check=check)

    def sql(self, *statements):
        return self.run("psql", "-XAtq", "-vON_ERROR_STOP=1", self.url, *(f"-c{text}" for text in statements))

    def crash(self):
        self.control("stop", "-m", "immediate", check=False)

    def remove(self):
        self.crash()
        shutil.rmtree(self.home)


if __name__ == "__main__":
    settings, command = (sys.argv[2:3], sys.argv[3:]) if sys.argv[1] == "-c" else ([], sys.argv[1:])
    server = Postgres(*settings)
    try:
        sys.exit(subprocess.call(command, env={**os.environ, "TWHEEL_STORE": server.url}))
    finally:
        server.remove()
