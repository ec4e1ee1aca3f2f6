# SPDX-License-Identifier: MIT
"""The port that Prometheus scrapes. metrics.sh provides promtool."""

import base64
import http.client
import socket
import subprocess

from harness import HOUR, Daemon, fails_to_start, free_port, now
from testing import PATIENCE, at_end, equal, scratch


def get(port, path="/metrics", password=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    at_end(connection.close)
    login = {"Authorization": b"Basic " + base64.b64encode(b"default:" + password)} if password else {}
    connection.request("GET", path, headers=login)
    response = connection.getresponse()
    return response.status, response.read()


def scrape(port, password=None):
    status, page = get(port, password=password)
    check = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True)
    equal((status, check.returncode, check.stdout + check.stderr), (200, 0, b""))
    samples = [line.rpartition(" ") for line in page.decode().split("\n") if line.startswith("twheeld_")]
    values = {name.removeprefix("twheeld_"): float(value) for name, _, value in samples}
    equal(len(values), len(samples))
    return values


def test_counts_age_totals_and_lateness_are_right():
    port = free_port()
    dq = Daemon("--metrics-port", port).connect()
    silent = socket.create_connection(("127.0.0.1", port))
    at_end(silent.close)
    dq.pipeline([("DQ.ADD", "q", "x", "AT", now() - HOUR)] * 6 + [("DQ.ADD", "q", "x", "DELAY", HOUR)])
    done, back, dead, _ = (message[4] for message in dq("DQ.TAKE", "q", "COUNT", 4, "LEASE", HOUR))
    dq.pipeline([("DQ.ACK", "q", done), ("DQ.NACK", "q", back), ("DQ.NACK", "q", dead, "DEAD"), ("DQ.TAKE", "q"),
                 ("DQ.PAUSE", "q"), ("DQ.ADD", "gone", "x"), ("DQ.TAKE", "gone", "NOACK"), ("SET", "big", bytes(15 << 20))])
    # What is undone is not counted.
    dq.pipeline([("MULTI",), ("DQ.ADD", "q", "x"), *[("GET", "big")] * 10, ("EXEC",)])
    values = scrape(port)
    expected = {
        'messages{queue="q",state="delayed"}': 1, 'messages{queue="q",state="ready"}': 2,
        'messages{queue="q",state="leased"}': 2, 'paused{queue="q"}': 1, 'added_total{queue="q"}': 7,
        'delivered_total{queue="q"}': 5, 'finished_total{queue="q"}': 1, 'returned_total{queue="q"}': 1,
        'died_total{queue="q",reason="rejected"}': 1, 'died_total{queue="q",reason="expired"}': 0,
        'dropped_total{queue="q"}': 1, 'lateness_seconds_bucket{queue="q",le="600"}': 0,
        'lateness_seconds_count{queue="q"}': 4, 'lateness_seconds_bucket{queue="gone",le="600"}': 1,
        'finished_total{queue="gone"}': 1, "keys": 1, "failed_commits_total": 3,
    }
    equal({name: values.get(name) for name in expected}, expected)
    assert 3600 <= values['oldest_ready_age_seconds{queue="q"}'] < 4000
    assert 4 * 3600 <= values['lateness_seconds_sum{queue="q"}'] < 4 * 4000
    equal(get(port, "/")[0], 404)


def test_any_name_stays_one_label_and_totals_have_a_limit():
    port = free_port()
    dq = Daemon("--metrics-port", port).connect()
    labels = {'a"} 1\n\\': r'queue="a\"} 1\n\\"', "订单\r": 'queue="订单\r"', b"\xff": 'queue_hex="ff"',
              b"a\0": 'queue_hex="6100"', b"\xed\xa0\x80": 'queue_hex="eda080"', "ff": 'queue="ff"'}
    for names in labels, range(1004):
        dq.pipeline(("DQ.ADD", name, "x") for name in names)
    values = scrape(port)
    equal([values.get("added_total{%s}" % label) for label in labels.values()], [1] * 6)
    equal((values['added_total{queue=""}'], values['messages{queue="1003",state="ready"}']), (10, 1))


def test_a_scrape_of_many_queues_is_of_one_moment_and_may_be_abandoned():
    port, names = free_port(), [f"{number:0200}" for number in range(10_000)]
    dq = Daemon("--metrics-port", port).connect()
    dq.pipeline(("DQ.ADD", name, "x", "ID", "a") for name in names)
    connections = [http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE) for _ in range(2)]
    for connection in connections:
        at_end(connection.close)
        connection.request("GET", "/metrics")
    whole, abandoned = (connection.getresponse() for connection in connections)
    abandoned.close()
    # More than the sockets hold, so this is printed after its queue has gone.
    equal(dq("DQ.CANCEL", names[-1], "a"), 1)
    page = whole.read().decode()
    equal((page.count('",state="ready"} 1\n'), page.count("\ntwheeld_dropped_total{")), (len(names), len(names)))
    equal(sum(name.startswith("paused{") for name in scrape(port)), len(names) - 1)


def test_the_password_guards_the_metrics_too():
    port, path = free_port(), scratch() / "password"
    path.write_text("secret")
    daemon = Daemon("--metrics-port", port, "--password-file", path)
    equal((get(port)[0], get(port, password=b"guess")[0]), (401, 401))
    equal(scrape(port, b"secret")["failed_logins_total"], 1)
    assert "failed login from 127.0.0.1\n" in daemon.log.read_text()
    status, said = fails_to_start("--data", scratch(), "--metrics-port", port)
    assert status == 1 and f"port {port}: Address already in use" in said, said
