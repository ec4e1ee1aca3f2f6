#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""asyncio's sleep() on /dev/twheel, with nothing but the standard library."""

import asyncio
import ctypes
import fcntl
import itertools
import os
import struct

# From <linux/twheel.h>.
OP = struct.Struct("=QQqqBBHI")
EVENT = struct.Struct("=QQqIB3x")
SUBMIT = struct.Struct("=QQII")
OP_ARM, OP_CANCEL = 1, 2
IOC_SUBMIT = 1 << 30 | SUBMIT.size << 16 | 0xD7 << 8 | 1  # _IOW() as on x86 and Arm


class Timers:
    def __init__(self) -> None:
        self._fd = os.open("/dev/twheel", os.O_RDWR | os.O_NONBLOCK)
        self._keys = itertools.count()
        self._sleepers: dict[int, asyncio.Event] = {}
        asyncio.get_running_loop().add_reader(self._fd, self._wake)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._fd)
        os.close(self._fd)

    async def sleep(self, seconds: float) -> None:
        key = next(self._keys)
        self._submit(OP_ARM, key, round(seconds * 1e9))
        expired = self._sleepers[key] = asyncio.Event()
        try:
            await expired.wait()
        finally:
            del self._sleepers[key]
            if not expired.is_set():
                self._submit(OP_CANCEL, key, 0)

    def _submit(self, opcode: int, key: int, delay_ns: int) -> None:
        op = ctypes.create_string_buffer(OP.pack(key, 0, delay_ns, 0, opcode, 0, 0, 0))
        fcntl.ioctl(self._fd, IOC_SUBMIT, SUBMIT.pack(ctypes.addressof(op), 0, 1, 0))

    def _wake(self) -> None:
        try:
            events = os.read(self._fd, 256 * EVENT.size)
        except BlockingIOError:  # the timer was cancelled after it woke the loop
            return
        for key, *_ in EVENT.iter_unpack(events):
            self._sleepers[key].set()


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
