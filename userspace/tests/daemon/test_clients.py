# SPDX-License-Identifier: MIT
"""Stock clients, unchanged."""

import subprocess

import redis

from harness import EXPIRED, PATIENCE, Daemon, encode, equal, free_port, scratch


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, timeout=PATIENCE, **options)
    equal((result.returncode, result.stderr), (0, b""))
    return result.stdout


def test_python_redis():
    port, password = free_port(), scratch() / "password"
    password.write_text("secret\n")
    Daemon("--port", port, "--password-file", password)
    client = redis.Redis("127.0.0.1", port, password="secret", client_name="tests",
                         socket_timeout=PATIENCE)
    assert client.ping() and client.info()["connected_clients"] == 1
    pipeline = client.pipeline(transaction=False)
    for i in range(100):
        pipeline.execute_command("DQ.ADD", "q", b"\0\xff", "ID", i, "DELAY", 50)
    equal(pipeline.execute(), [b"%d" % i for i in range(100)])
    ((name, payload, _, attempt, receipt, reason, *_),) = client.execute_command("DQ.TAKE", "q", "BLOCK", 0)
    equal((name, payload, attempt, reason), (b"0", b"\0\xff", 1, None))
    equal(client.execute_command("DQ.ACK", "q", receipt), 1)

    pipeline = client.pipeline()
    equal(pipeline.execute_command("DQ.ADD", "t", "x", "ID", "a").setex("k", 99, "v").execute(), [b"a", True])

    assert client.config_set("notify-keyspace-events", "Ex")
    listener = client.pubsub()
    listener.psubscribe("__keyevent@*__:expired")
    equal(listener.get_message(timeout=PATIENCE)["type"], "psubscribe")
    assert client.set("xiaofu", 123, px=50)
    notice = listener.get_message(timeout=PATIENCE)
    equal((notice["channel"], notice["data"], client.get("xiaofu")), (EXPIRED, b"xiaofu", None))
    listener.close()
    client.connection_pool.disconnect()


def test_command_has_the_ten_fields_of_redis_7():
    daemon = Daemon()
    dq = daemon.connect()
    for protocol in 2, 3:
        dq("HELLO", protocol)
        entries = {entry[0]: entry[1:] for entry in dq("COMMAND")}
        equal({len(entry) for entry in entries.values()}, {9})
        equal(entries[b"dq.add"], [-3, [], 0, 0, 0, [], [], [], []])
    with redis.Redis(unix_socket_path=str(daemon.socket)) as client:
        equal(client.command()["dq.get"]["arity"], 3)


def test_redis_benchmark_and_redis_cli():
    daemon = Daemon()
    run("redis-benchmark", "-s", daemon.socket, "-q", "-n", 800, "-c", 5, "-P", 16, "DQ.ADD", "q", "x")
    run("redis-benchmark", "-s", daemon.socket, "-q", "-n", 50, "-c", 5, "-t", "ping,set,get")
    piped = run("redis-cli", "-s", daemon.socket, "--pipe", input=encode("DQ.ADD", "p", "x") * 500)
    assert b"errors: 0, replies: 500" in piped, piped
    client = daemon.connect()
    assert client.counts("q")[1] >= 800 and client.counts("p")[1] == 500
    assert run("redis-cli", "-s", daemon.socket, "-3", "DQ.STATS", "p").startswith(b"delayed 0\nready 500")
