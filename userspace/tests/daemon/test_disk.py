# SPDX-License-Identifier: MIT
"""The guest's side of power-off.sh and full-disks.sh, on the image that is /dev/vda."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import ledger
from harness import HOUR, Daemon, at_end, equal, eventually, needs_guest, scratch
from test_full import add_until_full, check_full_disk, drain, fill_disk


def mount_disk():
    needs_guest()
    path = scratch()
    subprocess.run(["mount", "/dev/vda", path], check=True)
    at_end(subprocess.run, ["umount", path], check=True)
    return path


def empty(disk):
    shutil.rmtree(disk / "data", ignore_errors=True)
    (disk / "ballast").unlink(missing_ok=True)
    os.sync()
    return disk


def check_last_boot(daemon):
    path = Path(os.environ["TWHEEL_LEDGERS"], str(int(os.environ["TWHEEL_BOOT"]) - 1))
    checked = ledger.check(daemon.connect(), path.read_text())
    assert checked > 100, f"only {checked} writes came before the power was cut"
    return checked


def test_cut_the_power():
    """Never returns. The ledger is on the host, and is written without a cache."""
    daemon = Daemon(data=mount_disk() / "data")
    boot = os.environ["TWHEEL_BOOT"]
    if boot != "1":
        print(f"ok - twheeld: {check_last_boot(daemon)} writes survive a power cut", flush=True)
    path = Path(os.environ["TWHEEL_LEDGERS"], boot)
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    ledger.start_load(daemon.socket, boot, lambda lines: os.write(file, lines.encode()))
    eventually(lambda: os.fstat(file).st_size > 20000)
    time.sleep(random.uniform(0, 2))
    # An immediate reset, with nothing synced or unmounted. QEMU exits on it.
    Path("/proc/sysrq-trigger").write_text("b")
    raise AssertionError("the power stayed on")


def test_ext4_after_a_power_cut_and_then_full():
    disk = mount_disk()
    daemon = Daemon(data=disk / "data")
    print(f"# {check_last_boot(daemon)} writes checked")
    daemon.stop()
    (disk / "data/twheeld.db").unlink()
    check_full_disk(disk)


def test_ext4_restarts_though_freed_blocks_do_not_come_back():
    """ext4 borrows from a reserve of its own, and repays that first. Another writer would be as bad."""
    disk = empty(mount_disk())
    daemon = Daemon(data=disk / "data")
    added = daemon.connect().pipeline(("DQ.ADD", "q", bytes(3000)) for _ in range(100))
    fill_disk(disk / "ballast")
    reserve = Path("/sys/fs/ext4/vda/reserved_clusters")
    reserve.write_text(str(int(reserve.read_text()) + 1000))
    equal(drain(daemon.kill().start().stop().start().connect(), "q", 20), added)


def test_xfs_drains():
    check_full_disk(empty(mount_disk()))


def test_btrfs_is_not_filled_by_the_daemon_and_drains():
    disk = empty(mount_disk())
    daemon = Daemon(data=disk / "data")
    added = add_until_full(daemon.connect(), lambda: ("DQ.ADD", "q", bytes(900)))
    assert len(added) > 1000 and shutil.disk_usage(disk).free > 16 << 20
    equal(drain(daemon.kill().start().connect(), "q"), added)


def test_btrfs_that_another_program_fills_loses_nothing():
    """The daemon may refuse or stop, but it must not hang, even with a reader attached."""
    disk = empty(mount_disk())
    daemon = Daemon(data=disk / "data")
    dq = daemon.connect()
    kept = set(dq.pipeline(("DQ.ADD", "q", bytes(3000), "DELAY", HOUR) for _ in range(100)))
    with contextlib.closing(sqlite3.connect(daemon.data / "twheeld.db")) as reader:
        reader.execute("SELECT * FROM meta").fetchall()
        fill_disk(disk / "ballast")
        with contextlib.suppress(EOFError, ConnectionError):
            for name in sorted(kept)[:50]:
                kept.remove(name)
                if dq("DQ.CANCEL", "q", name) != 1:
                    kept.add(name)
        process, daemon.process = daemon.process, None
        process.kill()
        process.wait()
        (disk / "ballast").unlink()
        os.sync()
        found = {message[0] for message in daemon.start().connect()("DQ.LIST", "q", "COUNT", 100)}
    assert kept <= found <= kept | {name}
