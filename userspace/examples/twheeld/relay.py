#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Relays a twheeld queue's due messages to a Redis stream, and loses none when it is killed.

A message is acknowledged only once the stream has it. So it may arrive twice, with the same id
and due time. Any error ends the relay, for its supervisor to start it again.
"""

import argparse

import redis  # type: ignore

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("twheeld", help="a URL, such as unix:///run/twheeld/twheeld.sock")
parser.add_argument("queue")
parser.add_argument("redis", help="a URL, such as redis://localhost:6379")
parser.add_argument("stream")
parser.add_argument("--lease", type=int, default=30_000, help="ms until another relay may try")
options = parser.parse_args()
source, target = redis.from_url(options.twheeld), redis.from_url(options.redis)

# A back-off would give a message a new due time, and readers know a duplicate by its old one.
source.execute_command("DQ.CONFIG", options.queue, "BACKOFF", 0, 0)

while True:
    # Client libraries give up on a reply after a few seconds, so wait for less than that.
    messages = source.execute_command("DQ.TAKE", options.queue, "COUNT", 100, "BLOCK", 1000, "LEASE", options.lease)
    if not messages:
        continue
    pipeline = target.pipeline(transaction=False)
    for name, payload, due, *_ in messages:
        pipeline.xadd(options.stream, {"id": name, "payload": payload, "due": due})
    pipeline.execute()
    source.execute_command("DQ.ACK", options.queue, *(message[4] for message in messages))
