# SPDX-License-Identifier: MIT
"""Starting and stopping."""

import signal
import socket
import subprocess

from harness import STORE, TWHEELD, Daemon, fails_to_start, free_port
from testing import PATIENCE, at_end, equal, scratch


def test_a_second_daemon_is_refused_the_directory_socket_and_port():
    port = free_port()
    first = Daemon("--port", port)
    same_store = (["--data", first.data, "--socket", scratch() / "s"], "in use by another twheeld")
    for options, words in (
        *([] if STORE else [same_store]),  # in PostgreSQL, it would stand by
        (["--data", scratch(), "--socket", first.socket], "another program is using it"),
        (["--data", scratch(), "--socket", first.log], "is not a socket"),
        (["--data", scratch(), "--socket", scratch() / "no/s"], "No such file"),
        (["--data", scratch(), "--port", port], "Address already in use"),
        (["--data", scratch() / ("x" * 100)], "choose one with --socket"),
    ):
        status, said = fails_to_start(*options)
        assert status == 1 and words in said, said
    equal(first.connect()("SET", "k", "v"), "OK")


def test_bad_usage_says_why_and_creates_nothing():
    directory = scratch()
    nowhere = f"postgresql:///a?host={directory}"
    (directory / "empty").write_text("\n")
    (directory / "spaced").write_text("secret \n")
    for options, words in (
        (["--port", "http"], "--port takes a number"),
        (["--port", 65536], "--port takes a number"),
        (["--sync", "never"], "always or everysec"),
        (["--bind", "::1"], "--bind needs --port"),
        (["--port", 1, "--bind", "0.0.0.0"], "needs --password-file"),
        (["--port", 1, "--bind", "::"], "needs --password-file"),
        (["--port", 1, "--bind", "nowhere"], "IPv4 or IPv6"),
        (["--password-file", directory / "none"], "No such file"),
        (["--password-file", directory / "empty"], "nothing on its first line"),
        (["--password-file", directory / "spaced"], "ends with a space"),
        (["--verbose"], "--verbose"),
        (["extra"], "'extra'"),
        (["--store-name", "a"], "needs --store"),
        (["--repair", "--copy-to", nowhere], "cannot be combined"),
        (["--repair", "--store", nowhere], "takes no URL"),
        (["--backup", directory / "copy", "--store", nowhere], "takes no URL"),
        (["--backup", ""], "needs a path"),
        (["--store", nowhere, "--copy-to", nowhere], "one URL"),
        (["--store", nowhere, "--store-name", 'a"; DROP'], "lower-case letters"),
    ):
        # No daemon can start here, so none would listen even if a check were broken.
        status, said = fails_to_start("--data", directory / "no/data", *options)
        assert status == 2 and words in said, said
    equal(fails_to_start(), (2, "twheeld: --data DIR is required\nTry 'twheeld --help'.\n"))
    assert b"--password-file" in subprocess.check_output([TWHEELD, "--help"])


def test_it_says_once_when_its_timers_are_not_the_kernels():
    daemon = Daemon()
    in_process = daemon.connect().info("timer_backend") == "process"
    equal(daemon.log.read_text().count("in-process back end"), in_process)
    chosen = Daemon(under=["env", "TWHEEL_BACKEND=process"])
    equal(chosen.log.read_text().count("in-process back end"), 1)


def test_it_tells_systemd_and_sigterm_leaves_private_files_and_no_log():
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    at_end(manager.close)
    manager.bind(str(scratch() / "notify"))
    manager.settimeout(PATIENCE)
    daemon = Daemon("--sync", "everysec", data=scratch() / "new",
                    under=["env", f"NOTIFY_SOCKET={manager.getsockname()}"])
    equal(manager.recv(99), b"READY=1")
    writer, waiter = daemon.connect(), daemon.connect()
    waiter.send("DQ.TAKE", "q", "BLOCK", 0)
    writer("SET", "k", "v")
    equal(daemon.socket.stat().st_mode & 0o777, 0o660)
    daemon.stop()
    assert waiter.is_closed()
    equal({path.name: path.stat().st_mode & 0o777 for path in daemon.data.iterdir()},
          {} if STORE else {"twheeld.db": 0o600, "twheeld.reserve": 0o600})
    equal(daemon.start().connect()("GET", "k"), b"v")


def test_a_second_signal_does_not_cut_a_clean_stop_short():
    daemon = Daemon()
    daemon.connect()("SET", "k", "v")
    process, daemon.process = daemon.process, None
    for number in signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT:
        process.send_signal(number)
    equal(process.wait(PATIENCE), 0)
    assert not (daemon.data / "twheeld.db-wal").exists()
