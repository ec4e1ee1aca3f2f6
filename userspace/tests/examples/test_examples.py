# SPDX-License-Identifier: MIT
"""Runs each example as a user would. Those without "anywhere" in their names need the module."""

import contextlib
import os
import signal
import socket
import subprocess
import threading
import time

from testing import equal, spawn

TEST_TIMEOUT = 120
BUILT = "build/examples/"


def expect_output(program, *lines):
    done = subprocess.run(program, stdout=subprocess.PIPE, text=True, check=True)
    assert done.stdout.splitlines() == list(lines), done.stdout


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
            assert process.poll() is None
        finally:
            process.kill()


@contextlib.contextmanager
def echo_server(idle_ms):
    with running(BUILT + "echo_server", str(idle_ms)) as output:
        port = int(output.readline().split()[-1])
        yield lambda: socket.create_connection(("127.0.0.1", port))


def test_ioctl_epoll():
    expect_output(BUILT + "ioctl_epoll", "timer 3 expired", "timer 1 expired")


def test_the_manuals_programs_for_the_device():
    expect_output("build/tests/manual/README-1", "order 2 was not paid")
    expect_output("build/tests/manual/device-1", "timer 42 expired")
    expect_output("build/tests/manual/device-2", "entry 42 expired")


def test_eventfd():
    expect_output(BUILT + "eventfd", "queue 0: timer 7 expired", "queue 1: timer 7 expired")


def test_libuv_anywhere():
    expect_output(BUILT + "libuv", "the reply came in time", "tick 1", "tick 2", "tick 3")


def test_asyncio_anywhere():
    expect_output(["env", "LD_LIBRARY_PATH=build/lib", "userspace/examples/asyncio_sleep.py"],
                  "order 1 closed", "order 2 paid", "order 3 closed")


def test_rpc_server_anywhere_answers_and_shuts_down_cleanly():
    server = spawn(BUILT + "rpc_server", stdout=subprocess.PIPE, text=True)
    port = int(server.stdout.readline().split()[-1])
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile() as answers:
        client.sendall(b"1 3600000\r\n2 20\n")
        equal(answers.readline(), "2 done\n")
        server.terminate()
        equal(answers.read(), "1 shutdown\n")
    equal(server.wait(), 0)


def test_rpc_server_anywhere_rests_when_it_has_no_descriptors():
    server = spawn("prlimit", "--nofile=32", BUILT + "rpc_server", stdout=subprocess.PIPE, text=True)
    port = int(server.stdout.readline().split()[-1])
    clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(32)]
    time.sleep(1)
    with open(f"/proc/{server.pid}/status") as status:
        sleeps = next(line for line in status if line.startswith("voluntary_ctxt_switches"))
    time.sleep(1)
    with open(f"/proc/{server.pid}/status") as status:
        assert sleeps not in status, "it has not slept for a second"
    for client in clients[:-1]:
        client.close()
    clients[-1].sendall(b"1 0\n")
    equal(clients[-1].recv(64), b"1 done\n")


def test_echo_server_drops_the_idle_and_keeps_the_busy():
    with echo_server(2000) as connect:
        start = time.monotonic()
        idle = [connect() for _ in range(20)]
        connect().close()
        busy = connect()
        while (last_sent := time.monotonic()) < start + 3:
            time.sleep(0.05)
            busy.sendall(b"x")
            assert busy.recv(1) == b"x"
        assert all(client.recv(1) == b"" for client in idle)
        assert busy.recv(1) == b""
        assert time.monotonic() > last_sent + 1.5


def test_echo_server_waits_for_a_slow_reader():
    with echo_server(60000) as connect:
        client, sent = connect(), os.urandom(1 << 16) * 128
        threading.Thread(target=client.sendall, args=[sent], daemon=True).start()
        time.sleep(0.5)
        assert client.makefile("rb").read(len(sent)) == sent


def test_supervisor_replaces_a_killed_worker_whose_job_survives():
    with running(BUILT + "supervisor", "2000") as output:
        workers = [int(output.readline().split()[1]) for _ in range(3)]
        os.kill(workers[1], signal.SIGKILL)
        assert output.readline() == f"worker {workers[1]} fell silent\n"
        lines = {output.readline() for _ in range(4)}
        jobs = {f"the job of worker {worker} is due\n" for worker in workers}
        assert jobs < lines and (lines - jobs).pop().endswith(" started\n"), lines


def test_prefork_anywhere_gives_up_at_the_soft_limit_and_is_killed_at_the_hard():
    with running(BUILT + "prefork", "1000") as output:
        port = int(output.readline().split()[-1])
        start = time.monotonic()
        clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(4)]
        for client, request in zip(clients, [b"100\r\n", b"999999999999\n", b"1", b"hang\n"]):
            client.sendall(request)
        answers = [client.makefile().read() for client in clients]
        equal(answers, ["25\n", "out of time\n", "out of time\n", ""])
        assert time.monotonic() >= start + 2
        assert output.readline().endswith(" was killed\n")
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"10\n")
            equal(client.makefile().read(), "4\n")


def test_demo_ends_each_worker_that_hangs():
    done = subprocess.run("build/bin/twheel-demo-workers", stdout=subprocess.PIPE, text=True, check=True)
    equal(sum(line.endswith(" ms") for line in done.stdout.splitlines()), 4)
