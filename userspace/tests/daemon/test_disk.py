# SPDX-License-Identifier: MIT
"""The guest's side of power-off.sh and btrfs.sh, on the image that is /dev/vda."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import ledger
from harness import Daemon, at_end, equal, eventually, needs_guest, scratch
from test_full import check_full_disk, check_scattered_expiry, drain, fill_disk
from test_upgrade import check_answers, unpack_version_1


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


def test_btrfs_drains_though_it_copies_on_write():
    check_full_disk(empty(mount_disk()))


def test_btrfs_lets_scattered_messages_expire():
    """Only a few, since a full btrfs disk looks for room at every write."""
    check_scattered_expiry(empty(mount_disk()), lambda dq, add: dq.pipeline(add() for _ in range(500)))


def test_btrfs_gets_an_older_store_rewritten():
    disk = empty(mount_disk())
    daemon = Daemon(data=unpack_version_1(disk / "data")).stop().start()
    fill_disk(disk / "ballast")
    check_answers(daemon, daemon.data)

    # With room again, other programs may read it.
    (disk / "ballast").unlink()
    os.sync()
    backup = ["sqlite3", daemon.data / "twheeld.db", f"VACUUM INTO '{disk}/data/copy'"]
    dq = daemon.connect()
    eventually(lambda: dq("PING") and not subprocess.run(backup, capture_output=True).returncode)
    equal(dq("SET", "k", "v"), "OK")
