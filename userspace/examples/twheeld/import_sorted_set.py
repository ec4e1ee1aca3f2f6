#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Copies a Redis sorted set whose scores are due times into a twheeld queue.

Each member becomes a message's id and its payload. The set is left as it is, and a second run
adds only what the queue lacks. Stop the set's producers and consumers first.
"""

import argparse
import math
import sys
import time
from itertools import islice

import redis  # type: ignore

UNITS = {"seconds": 1000, "milliseconds": 1}
YEAR_MS = 365 * 86_400_000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("redis", help="a URL, such as redis://localhost:6379")
parser.add_argument("key", help="the sorted set")
parser.add_argument("twheeld", help="a URL, such as unix:///run/twheeld/twheeld.sock")
parser.add_argument("queue")
parser.add_argument("--scores", choices=UNITS, required=True, help="their unit, since 1970")
options = parser.parse_args()
source, target = redis.from_url(options.redis), redis.from_url(options.twheeld)


def due(score: float) -> int:
    return math.ceil(max(0, score) * UNITS[options.scores])


def check_unit() -> None:
    last = source.zrange(options.key, -1, -1, withscores=True)
    if not last:
        sys.exit(f"there is no sorted set '{options.key}'")
    score = last[0][1]
    if not 30 * YEAR_MS < score * UNITS[options.scores] < time.time() * 1000 + 1000 * YEAR_MS:
        sys.exit(f"the highest score, {score:.0f}, is no date in {options.scores}; nothing was copied")


def copy() -> None:
    members = source.zscan_iter(options.key, count=1000)
    added = 0
    while batch := list(islice(members, 1000)):
        pipeline = target.pipeline(transaction=False)
        for member, score in batch:
            pipeline.execute_command("DQ.ADD", options.queue, member, "ID", member, "AT", due(score), "NX")
        added += sum(reply is not None for reply in pipeline.execute())
    print(f"added {added} of {source.zcard(options.key)}")


try:
    check_unit()
    copy()
except redis.RedisError as error:
    sys.exit(str(error))
