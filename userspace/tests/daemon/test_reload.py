# SPDX-License-Identifier: MIT
"""SIGHUP, and zones whose rules change."""

import re
import signal
import struct
import time

from harness import HOUR, Daemon, fails_to_start, now, refused
from testing import TOP, equal, eventually, scratch


def hang_up(daemon):
    before = daemon.log.read_text().count("SIGHUP")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.log.read_text().count("SIGHUP") > before)


def restart(daemon):
    daemon.kill().start()


def write_zone(path, offset):
    """A TZif file for a zone that is always this many seconds east."""
    block = b"TZif2" + bytes(15) + struct.pack(">6I", 0, 0, 0, 0, 1, 4) + struct.pack(">iBB", offset, 0, 0) + b"ZZZ\0"
    path.with_name("new").write_bytes(block * 2 + b"\n\n")
    path.with_name("new").rename(path)


def daily(ahead):
    """Returns a daemon, its zone's file, and a command for a daily job that is next due soon."""
    zone = scratch() / "Shop"
    write_zone(zone, 0)
    daemon = Daemon(under=["env", f"TZDIR={zone.parent}"])
    expression = time.strftime("%S %M %H * * ?", time.gmtime(time.time() + ahead))
    return daemon, zone, ("DQ.CRON", "q", "job", expression, "x", "TZ", "Shop")


def test_a_job_whose_zone_changes_before_it_fires_moves_to_the_new_time():
    for reread in restart, hang_up:
        daemon, zone, command = daily(3600)
        old = daemon.connect()(*command)
        write_zone(zone, 3599)
        reread(daemon)
        dq = daemon.connect()
        equal(dq.take("q")[2], old - 3599_000)
        equal(dq(*command), old - 3599_000 + 24 * HOUR)


def test_a_job_that_moves_later_does_not_fire_at_the_old_time():
    for reread in restart, hang_up:
        daemon, zone, command = daily(4)
        old = daemon.connect()(*command)
        write_zone(zone, -3600)
        reread(daemon)
        dq = daemon.connect()
        dq("DQ.STATS", "q")
        # On a busy host it may have fired first, and then it must wait until tomorrow.
        in_time = now() < old
        time.sleep(max(0, old + 200 - now()) / 1000)
        fired = dq.counts("q")[1]
        assert not (in_time and fired)
        equal(dq(*command), old + HOUR + fired * 24 * HOUR)


def test_a_job_that_has_fired_today_does_not_fire_again_at_the_new_time():
    for reread in restart, hang_up, lambda daemon: None:
        daemon, zone, command = daily(3600)
        due = daemon.connect()(*command) - HOUR
        write_zone(zone, 3600)
        hang_up(daemon)
        equal(daemon.connect().take("q", "NOACK")[2], due)
        write_zone(zone, 0)
        reread(daemon)
        equal(daemon.connect()(*command), due + 25 * HOUR)


def test_sighup_rereads_the_password_and_keeps_the_old_if_it_cannot():
    path = scratch() / "password"
    path.write_text("old\n")
    daemon = Daemon("--password-file", path)
    member = daemon.connect()
    member("AUTH", "old")
    for content in b"new\n", b"", b"n\0e\0w\0":
        path.write_bytes(content)
        hang_up(daemon)
        stranger = daemon.connect()
        refused(stranger("PING"), "NOAUTH")
        refused(stranger("AUTH", "old"), "WRONGPASS")
        equal((stranger("AUTH", "new"), member("PING")), ("OK", "PONG"))
    log = daemon.log.read_text()
    equal((log.count("keeping the old password"), log.count("failed login from process")), (2, 3))


def test_the_unit_takes_options_from_its_environment():
    """Expands the unit's command as systemd does: an unbraced variable is split into words."""
    unit = (TOP / "userspace/packaging/twheeld.service").read_text()
    home = scratch()
    line = re.search(r"^ExecStart=\S+ (.*)", unit, re.M)[1]
    line = re.sub("%[St]", str(home), line).replace("$TWHEELD_OPTIONS", f"--sync everysec --socket {home}/mine")
    daemon = Daemon(*line.split(), data=home)
    daemon.socket = home / "mine"
    equal(daemon.connect().info("sync"), "everysec")


def test_a_password_file_that_is_a_directory_is_called_one():
    status, said = fails_to_start("--data", scratch(), "--password-file", scratch())
    assert status == 2 and "Is a directory" in said, said
