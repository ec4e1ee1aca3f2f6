# SPDX-License-Identifier: MIT
"""A load that records what it was promised, and a check that a restarted daemon kept its word.

A ledger is lines of "EVENT ID". Only "finishing" is written before its request is sent."""

import random
import threading

from harness import HOUR, Client, equal

WORKERS = 3


def payload(name):
    return name * (1 + int(name.rsplit(b"-")[-1]) * 7919 % 400)


def work(client, prefix, record):
    choose = random.Random(prefix)
    for round_ in range(10**9):
        names = [b"%s-%d" % (prefix, round_ * 16 + i) for i in range(choose.randrange(1, 16))]
        equal(client.pipeline(("DQ.ADD", "q", payload(name), "ID", name, "DELAY", choose.choice([0, 5]))
                              for name in names), names)
        record("added", names)
        equal(client("SET", prefix, round_, "PX", HOUR), "OK")
        record("set", [b"%s=%d" % (prefix, round_)])
        messages = client("DQ.TAKE", "q", "COUNT", choose.randrange(1, 16), "LEASE", HOUR)
        for name, _, _, _, receipt, *_ in messages[:1]:
            equal(client("DQ.NACK", "q", receipt, "DEAD"), 1)
            record("rejected", [name])
        if names := [message[0] for message in messages[1:]]:
            record("finishing", names)
            equal(client("DQ.ACK", "q", *(message[4] for message in messages[1:])), len(names))
            record("finished", names)


def start_load(socket, tag, write):
    """Returns threads that call write() with lines of the ledger until the daemon is gone."""

    def record(event, names):
        write("".join(f"{event} {name.decode()}\n" for name in names))

    def work_until_cut_off(client, prefix):
        try:
            work(client, prefix, record)
        except (EOFError, ConnectionError):
            pass
        except Exception as error:
            write(f"error {error!r:.300}\n")
        client.close()

    clients = [Client(socket) for _ in range(WORKERS)]
    equal(clients[0]("DQ.CONFIG", "q", "DEADLETTER", "dead"), "OK")
    threads = [threading.Thread(target=work_until_cut_off, args=(client, f"{tag}.{i}".encode()))
               for i, client in enumerate(clients)]
    for thread in threads:
        thread.start()
    return threads


def check(client, ledger):
    """Returns how many acknowledged writes were checked, and leaves the queues empty."""
    events = {event: set() for event in ("added", "set", "rejected", "finishing", "finished")}
    for line in ledger.split("\n")[:-1]:
        event, name = line.split(" ", 1)
        assert event in events, line
        events[event].add(name.encode())
    listed = {queue: client("DQ.LIST", queue, "COUNT", 10**6) for queue in ("q", "dead")}
    assert all(message[1] == payload(message[0]) for message in listed["q"] + listed["dead"])
    dead = {message[0] for message in listed["dead"]}
    equal(events["rejected"] - dead, set())

    # Leased messages are not listed, but cancelling finds them.
    names = list(events["added"] | events["finishing"] | dead | {m[0] for m in listed["q"]})
    found = client.pipeline(("DQ.CANCEL", "q", name) for name in names)
    waiting = {name for name, count in zip(names, found) if count}
    equal(("lost", events["added"] - events["finishing"] - waiting - dead), ("lost", set()))
    equal(("came back", events["finished"] & (waiting | dead)), ("came back", set()))
    equal(("in both queues", waiting & dead), ("in both queues", set()))
    client.pipeline(("DQ.CANCEL", "dead", name) for name in dead)

    settings = [setting.split(b"=") for setting in events["set"]]
    stored = {key: int(client("GET", key) or -1) for key in {key for key, _ in settings}}
    assert all(stored[key] >= int(value) for key, value in settings), "a key lost its last value"
    return sum(len(events[event]) for event in events if event != "finishing")
