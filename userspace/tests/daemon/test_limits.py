# SPDX-License-Identifier: MIT
"""Clients that are too big, too many, too slow or not allowed."""

import contextlib
import socket

from harness import (EXPIRED, MIB, Client, Daemon, Error, at_end, encode, equal, eventually,
                     free_port, refused, scratch)


def with_password(*options):
    path = scratch() / "password"
    path.write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    return Daemon("--password-file", path, *options)


def last_reply(client):
    reply = client.read()
    while not isinstance(reply, Error):
        reply = client.read()
    assert client.is_closed()
    return reply


def test_the_largest_payload_fits_and_a_larger_one_is_refused():
    daemon = Daemon()
    dq = daemon.connect()
    payload = bytes(range(256)) * (16 * MIB // 256)
    dq.pipeline([("DQ.ADD", "q", payload)] * 2)
    assert [message[1] for message in dq("DQ.TAKE", "q", "COUNT", 2)] == [payload]
    refused(dq("DQ.ADD", "q", payload + b"x"), "16777217 bytes is too large: the limit is 16777216")
    equal(daemon.connect().counts("q"), (0, 1, 1))


def test_a_bad_request_is_refused_before_the_rest_of_it_comes():
    daemon = Daemon()
    big = b"$%d\r\n%s\r\n" % (16 * MIB, bytes(16 * MIB))
    for request, words in (
        (b"*131073\r\n", "too many arguments"),
        (b"*2\r\n$3\r\nGET\r\n$9999999999\r\n", "too large"),
        (b"*3\r\n" + big * 2 + b"$16777216\r\n", "the request is too large"),
        (b"x" * 65536, "too big inline request"),
        (b"*1\r\n+PING\r\n", "Protocol error"),
    ):
        client = daemon.connect()
        client.socket.sendall(b"PING\r\n" + request)
        equal(client.read(), "PONG")
        refused(last_reply(client), words)
    equal(daemon.connect()("DEL", *range(131071)), 0)
    refused(daemon.connect()("SUBSCRIBE", *range(1025)), "the limit is 1024")


def test_an_http_request_closes_the_connection():
    port = free_port()
    daemon = Daemon("--port", port)
    for start in b"POST / HTTP/1.1", b"GET /k HTTP/1.0", b"PUT / HTTP/1.1", b"Host: localhost":
        client = Client(port)
        at_end(client.close)
        client.socket.sendall(start + b"\r\nAccept: */*\r\n\r\nSET k v\r\n")
        assert client.is_closed()
    equal(daemon.connect()("GET", "k"), None)


def test_a_client_too_many_is_told_so():
    daemon = Daemon(under=["prlimit", "--nofile=58"])
    clients = [daemon.connect() for _ in range(10)]
    equal(clients[-1].info("maxclients"), "10")
    for _ in range(60):
        refused(last_reply(daemon.connect()), "max number of clients reached")
    clients.pop().close()
    eventually(lambda: clients[0].info("connected_clients") == "9")
    equal(daemon.connect()("PING"), "PONG")


def test_a_client_that_never_reads_is_closed_and_delays_no_other():
    daemon = Daemon()
    stalled, other = daemon.connect(), daemon.connect()
    other("SET", "big", bytes(MIB))
    stalled.socket.sendall(encode("GET", "big") * 5000)
    eventually(lambda: other("PING") and "over the limit of 67108864" in daemon.log.read_text())
    eventually(lambda: other.info("connected_clients") == "1")
    assert daemon.status("VmHWM") < 1000 * 1024


def test_a_client_that_reads_gets_more_than_the_output_limit():
    client = Daemon().connect()
    client("SET", "big", bytes(4 * MIB))
    client.socket.sendall(encode("GET", "big") * 40)
    client.socket.shutdown(socket.SHUT_WR)
    equal({len(client.read()) for _ in range(40)}, {4 * MIB})
    assert client.is_closed()


def test_a_subscriber_that_falls_behind_is_told_why_it_is_closed():
    daemon = Daemon("--sync", "everysec")
    slow, writer = daemon.connect(), daemon.connect()
    slow("SUBSCRIBE", EXPIRED)
    slow.pipeline(("PSUBSCRIBE", "*" * count) for count in range(1, 100))
    writer("SET", bytes(MIB), "v", "PX", 1)
    refused(last_reply(slow), "unsent output is over the limit")


def test_input_behind_a_blocked_command_is_limited():
    client = Daemon().connect()
    client.socket.sendall(encode("DQ.TAKE", "q", "BLOCK", 0) + b"PING\r\n" * (65 * MIB // 6))
    refused(last_reply(client), "input waiting to run is over the limit")


def test_clients_that_vanish_lose_nothing():
    daemon = Daemon()
    dq = daemon.connect()
    dq("DQ.ADD", "q", bytes(4 * MIB), "ID", "big")
    half, taker = daemon.connect(), daemon.connect()
    half.socket.sendall(encode("DQ.ADD", "q", "never")[:-4])
    taker.send("DQ.TAKE", "q", "LEASE", 1)
    taker.socket.recv(1)
    half.close(), taker.close()
    message = dq.take("q")
    equal((message[0], message[3], dq.counts("q")), (b"big", 2, (0, 0, 1)))
    eventually(lambda: dq.info("connected_clients") == "1")


def test_a_password_guards_every_command():
    daemon = with_password()
    client = daemon.connect()
    for command in "PING", "GET k", "DQ.STATS", "INFO", "SUBSCRIBE x", "HELLO 3":
        refused(client(*command.split()), "NOAUTH")
    for guess in ["open"], ["open sesame "], [""], ["root", "open sesame"]:
        refused(client("AUTH", *guess), "WRONGPASS")
    refused(client("HELLO", 3, "AUTH", "default", "no"), "WRONGPASS")
    refused(client("HELLO", 4), "NOPROTO")
    equal(client.pipeline([("AUTH", "open sesame"), ("SET", "k", bytes(MIB))]), ["OK", "OK"])
    equal(daemon.connect()("HELLO", 3, "AUTH", "default", "open sesame")[b"proto"], 3)
    refused(daemon.connect()("SET", "k", bytes(MIB)), "until AUTH succeeds")

def test_the_limits_on_a_request_cover_a_whole_transaction():
    daemon = Daemon()
    for command, count in (("SET", "k", bytes(13 * MIB)), 4), (("DEL", *range(50000)), 3):
        client = daemon.connect()
        client.socket.sendall(encode("MULTI") + encode(*command) * count + encode("EXEC"))
        refused(last_reply(client), "the transaction is too large")
    dq = daemon.connect()
    dq("SET", "big", bytes(15 * MIB))
    replies = dq.pipeline([("MULTI",), ("SET", "k", "v"), *[("GET", "big")] * 200, ("EXEC",)])
    refused(replies[-1], "its replies are over the limit")
    equal(dq("GET", "k"), None)


def test_all_clients_buffers_have_one_cap_and_the_worst_are_closed():
    daemon = Daemon("--sync", "everysec")
    dq = daemon.connect()
    dq.pipeline([("DQ.ADD", "q", bytes(MIB))] * 20)
    for _ in range(64):
        daemon.connect().send("DQ.LIST", "q", "COUNT", 20)
    eventually(lambda: int(dq.info("evicted_clients")) >= 64 - 16)
    for _ in range(30):
        with contextlib.suppress(ConnectionError):
            daemon.connect().socket.sendall(encode("SET", "k", bytes(16 * MIB))[:-1])
    assert int(dq.info("buffered_bytes")) <= 256 * MIB and daemon.status("VmHWM") < 400 * 1024
    assert "all clients' buffers together are over the limit of 268435456" in daemon.log.read_text()


def test_memory_goes_back_after_a_peak():
    daemon = Daemon("--sync", "everysec")
    dq = daemon.connect()
    idle = daemon.status("RssAnon")
    for _ in range(20):
        dq.pipeline([("DQ.ADD", "q", "")] * 10000)
    # The last that was allocated stays, so the heap cannot simply shrink from its end.
    dq("DQ.ADD", "other", "x")
    peak = daemon.status("RssAnon")
    dq.pipeline([("DQ.CONFIG", "q", "MAXLEN", 1), ("DQ.STATS", "q")])
    eventually(lambda: daemon.status("RssAnon") - idle < (peak - idle) / 3)
