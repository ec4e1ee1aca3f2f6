#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""asyncio's sleep() on libtwheel, through ctypes. It uses the module if there is one."""

import asyncio
import ctypes
import itertools
from ctypes import byref, c_char_p, c_int64, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p

# From <twheel.h>.
BACKEND_BEST = 2


class Event(ctypes.Structure):
    _fields_ = [("key", c_uint64), ("data", c_uint64), ("deadline_ns", c_int64),
                ("overruns", c_uint32), ("clock", c_uint8), ("reserved", c_uint8 * 3)]


lib = ctypes.CDLL("libtwheel.so.1")
lib.twheel_strerror.restype = c_char_p
lib.twheel_arm.argtypes = [c_void_p, c_uint64, c_uint64, c_int64]
lib.twheel_prevent_timer.argtypes = [c_void_p, c_uint64]
lib.twheel_read.argtypes = [c_void_p, c_void_p, c_size_t, c_int64]


def check(result: int) -> int:
    if result < 0:
        raise OSError(-result, lib.twheel_strerror(result).decode())
    return result


class Timers:
    def __init__(self) -> None:
        self._queue = c_void_p()
        check(lib.twheel_open(byref(self._queue), BACKEND_BEST, 0))
        self._events = (Event * 256)()
        self._keys = itertools.count()
        self._sleepers: dict[int, asyncio.Event] = {}
        asyncio.get_running_loop().add_reader(lib.twheel_fd(self._queue), self._wake)

    def close(self) -> None:
        """Call it once nothing sleeps."""
        asyncio.get_running_loop().remove_reader(lib.twheel_fd(self._queue))
        lib.twheel_close(self._queue)

    async def sleep(self, seconds: float) -> None:
        key = next(self._keys)
        check(lib.twheel_arm(self._queue, key, 0, round(seconds * 1e9)))
        expired = self._sleepers[key] = asyncio.Event()
        try:
            await expired.wait()
        except asyncio.CancelledError:
            if lib.twheel_prevent_timer(self._queue, key):
                del self._sleepers[key]
            raise

    def _wake(self) -> None:
        count = check(lib.twheel_read(self._queue, self._events, len(self._events), 0))
        for event in self._events[:count]:
            self._sleepers.pop(event.key).set()


async def main() -> None:
    timers = Timers()

    async def close_unless_paid(order: int, seconds: float) -> None:
        await timers.sleep(seconds)
        print(f"order {order} closed")

    orders = [asyncio.create_task(close_unless_paid(n, n / 2)) for n in (1, 2, 3)]
    await orders[0]
    orders[1].cancel()
    print("order 2 paid")
    await orders[2]
    timers.close()


if __name__ == "__main__":
    asyncio.run(main())
