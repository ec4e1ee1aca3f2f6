# SPDX-License-Identifier: MIT
"""The guest's side of systemd.sh. systemd runs in a PID namespace, with only the units made here."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import HOUR, TWHEELD, Client, free_port
from postgres import Postgres
from testing import PATIENCE, TOP, at_end, equal, eventually, needs_guest, spawn

UNITS = Path("/etc/systemd/system")
LOG = Path("/run/twheeld.log")


def write(path, text, mode=0o644):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(mode)


def recipe(page, words):
    """The block of code in the manual that holds the words."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (TOP / "docs" / page).read_text(), re.M | re.S)
    (block,) = (block for block in blocks if words in block)
    return block


def install():
    binary = Path(TWHEELD).read_bytes()
    subprocess.run(["sh", "-ec", f"""
        mkdir /run/upper /run/work
        mount -t overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work overlay /etc
        for folder in {UNITS} /usr/local/bin /var/lib /var/backups /var/tmp; do
            mount -t tmpfs -o mode=755 tmpfs $folder
        done
        /usr/sbin/groupadd -f --system twheel"""], check=True)
    if os.path.exists("/bin/kill"):  # as on a machine without procps
        subprocess.run(["mount", "--bind", os.devnull, "/bin/kill"], check=True)
    Path("/usr/local/bin/twheeld").write_bytes(binary)
    os.chmod("/usr/local/bin/twheeld", 0o755)
    packaging = TOP / "userspace/packaging"
    write(UNITS / "twheeld.service", (packaging / "twheeld.service").read_text().replace("@BINDIR@", "/usr/local/bin"))
    write(UNITS / "twheeld.service.d/log.conf", f"[Service]\nStandardError=append:{LOG}\n")
    shutil.copy(packaging / "60-twheel.rules", "/etc/udev/rules.d")
    # udev is slow: it finishes with the device only once something waits for it, or it is too late.
    write("/usr/local/bin/slow", "#!/bin/sh\nuntil [ -e /run/twheeld/twheeld.sock ] ||"
          " grep -qs udevadm /proc/[0-9]*/comm; do sleep 0.5; done\n", 0o755)
    write("/etc/udev/rules.d/10-slow.rules", 'KERNEL=="twheel", ACTION=="add", PROGRAM="/usr/local/bin/slow"\n')
    write(UNITS / "modprobe@.service", "[Service]\nType=oneshot\nExecStart=-/sbin/insmod /run/%i.ko\n")
    write(UNITS / "systemd-udevd.service",
          "[Unit]\nDefaultDependencies=no\n[Service]\nType=notify\nExecStart=/lib/systemd/systemd-udevd\n")
    for target in ("sysinit", "basic"):
        write(UNITS / f"{target}.target", "[Unit]\nDefaultDependencies=no\n")


def boot():
    """Returns a function that runs a script as root, beside systemd."""
    parent = spawn("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--propagation", "shared",
                   "/lib/systemd/systemd", "--unit=basic.target", "--log-target=kmsg", "--show-status=no",
                   env={"container": "test", "SYSTEMD_UNIT_PATH": str(UNITS)})
    eventually(Path("/run/systemd/private").exists)
    pid = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().strip()

    def shell(script):
        done = subprocess.run(["nsenter", "-t", pid, "-p", "-m", "sh", "-ec", script], capture_output=True, text=True,
                              timeout=3 * PATIENCE, env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"})
        assert done.returncode == 0, (script, done.stderr, LOG.exists() and LOG.read_text(),
                                      subprocess.getoutput("dmesg | tail -20"))
    return shell


def connect():
    client = Client("/run/twheeld/twheeld.sock")
    at_end(client.close)
    return client


def check_it_waits_for_udev(shell):
    shell("rmmod twheel; systemctl start systemd-udevd; systemctl start twheeld")
    equal(connect().info("timer_backend"), "kernel")


def check_reload(shell):
    shell("systemctl reload twheeld")
    eventually(lambda: "SIGHUP" in LOG.read_text())


def check_backup_and_restore(shell):
    for _ in range(2):
        connect().pipeline(("DQ.ADD", "q", "x", "DELAY", HOUR) for _ in range(50))
        shell(recipe("twheeld-store.md", "--backup"))
    equal(connect()("DQ.PURGE", "q"), 100)
    shell(recipe("twheeld-store.md", "systemctl stop"))
    equal([connect().counts("q"), connect()("DQ.PURGE", "q")], [(100, 0, 0), 100])


def check_password_file(shell):
    server = Postgres(port=free_port())
    at_end(server.remove)
    server.sql("ALTER ROLE twheel PASSWORD 'open sesame'")
    write("/etc/twheeld/pgpass", "*:*:*:twheel:open sesame\n", 0o600)
    write(UNITS / "twheeld.service.d/pgpass.conf", recipe("twheeld-postgres.md", "LoadCredential"))
    write("/etc/default/twheeld", f'TWHEELD_OPTIONS="--store postgresql://twheel@127.0.0.1:{server.port}/postgres"\n')
    shell("systemctl daemon-reload; systemctl restart twheeld")
    eventually(Path("/run/twheeld/twheeld.sock").exists)
    equal([connect()("SET", "k", "v"), server.sql("SELECT count(*) FROM twheeld_default.keys")], ["OK", "1"])


def test_the_unit_waits_for_udev_reloads_is_restored_and_reads_a_password_file():
    needs_guest()
    install()
    shell = boot()
    for check in (check_it_waits_for_udev, check_reload, check_backup_and_restore, check_password_file):
        check(shell)
        print(f"# passed: {check.__name__}", flush=True)
    shell("systemctl stop twheeld systemd-udevd")
