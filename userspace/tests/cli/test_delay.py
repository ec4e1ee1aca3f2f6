# SPDX-License-Identifier: MIT
"""twheel delay, on either back end."""

import json
import re
import shlex
import signal
import subprocess
import time

from command import TIMEOUT, TWHEEL, equal, rfc3339, run, start


def delay(given, **options):
    return run("delay", given=given, **options)[0]


def test_deadline_order_then_input_order():
    equal(delay("c 30ms x  y\nb 10.2ms\na 10.1ms\nz 0\ny 0s\nd 0.03s\n"), "z\ny\na\nb\nc x  y\nd\n")


def test_a_crowded_tick_keeps_input_order():
    at = rfc3339(time.time() + 2)
    keys = [f"k{i * 7919 % 20000}" for i in range(20000)]
    equal(delay("".join(f"{key} @{at}\n" for key in keys)).split(), keys)


def test_past_times_come_at_once_in_order():
    given = "n 0s\nb @2001-01-01 01:00:00+00:00 x\na @2001-01-01T02:00:00+05:00\n"
    equal(delay(given + "z @0001-01-01T00:00:00Z\n"), "z\na\nb x\nn\n")


def test_replace_and_cancel():
    given = "a 1d old\nb 2h\nc 0s\na 1ms new\nb cancel\nc CANCEL\nnone cancel\nb 2ms again\n"
    equal(delay(given), "a new\nb again\n")


def test_streams_while_the_input_is_open():
    with start("delay") as process:
        process.stdin.write(b"far 1d\nmoved 1d\nfirst 1ms\r\n")
        equal(process.stdout.readline(), b"first\n")
        process.stdin.write(b"moved 1m")
        process.stdin.write(b"s here\n")
        equal(process.stdout.readline(), b"moved here\n")
        output, errors = process.communicate(b"far cancel\nbad\nfirst 0s twice", TIMEOUT)
        equal((output, process.returncode), (b"first twice\n", 1))
        assert b"line 6: " in errors


def test_never_early():
    began = time.monotonic()
    equal(delay("a 0.0025m0.1s50ms\n"), "a\n")
    assert time.monotonic() - began >= 0.3


def test_text_as_people_save_it():
    text = "订单\u30001ms\u3000关闭 😀\n\n \t\n  b\t2MS\tx\ty \t\n\ufeffк\u00a03ms"
    for ending in ("\n", "\r\n", "\r\r\n"):
        given = "\ufeff" + text.replace("\n", ending)
        equal(delay(given), "订单 关闭 😀\nb x\ty\nк\n")
    equal(delay(b"caf\xe9 0s \xff\n"), "caf\udce9 \udcff\n")
    equal(delay(""), "")


def test_long_lines():
    key, text = "k" * 70000, "😀x" * 100000
    equal(delay(f"{key} 0s {text}\n"), f"{key} {text}\n")
    assert "write 1d," in run("delay", given="a 1d" + " 0d" * 3_000_000, status=1)[1][0]


def test_bad_lines_are_reported_and_the_rest_run():
    cases = (
        ("a", "'a': write a number and a unit"),
        ("a,5s,text", "spaces or tabs"),
        ("a 5", "'a 5': write a number and a unit"),
        ("a 5 shops", "unit"),
        ("a 1M", "unit"),
        ("a 1s.", "'a 1s.'"),
        ("a -5s", "negative"),
        ("a 1,5s", "1.5s"),
        ("a 99999999999999999999s", "292 years"),
        ("a 100000d100000d", "292 years"),
        ("a 2027-01-01T00:00:00Z", "KEY @TIME"),
        ("a @tomorrow", "RFC 3339"),
        ("a @2027-01-01T00:00:00", "offset"),
        ("a @2027-04-31T00:00:00Z", "no such date"),
        ("a @2027-01-01T24:30:00Z", "no such time"),
        ("a @9999-01-01T00:00:00Z", "2262"),
        ("a cancel now", "cancel takes no text"),
        ("a 1h 30m close", "write 1h30m"),
        ("a 0 hours 30 minutes close", "write 30m"),
        ("a,10ms,wait 5m", "commas"),
        ("a 1s \0", "NUL"),
        ("a " + "é" * 500, "é...'"),
    )
    given = "a 1ms kept\r\n" + "".join(f"{line}\r\n" for line, _ in cases) + "b 2ms"
    output, errors = run("delay", given=given, status=1)
    equal((output, len(errors)), ("a kept\nb\n", len(cases)))
    for number, (error, (_, cause)) in enumerate(zip(errors, cases), 2):
        assert error.startswith(f"twheel: line {number}: ") and cause in error, error


def test_byte_order_marks_change_no_message():
    for line in ("a cancel now", "a cancel now \t", "a", "a 5", "a,5s,text", "a @tomorrow"):
        errors = run("delay", given=f"{line}\nb 0s next line", status=1)[1]
        for marks in (1, 20):
            given = "\ufeff" * marks + f"{line}\nb 0s next line"
            equal(run("delay", given=given, status=1)[1], errors)
    given = "\ufeffa cancel now \nb 0s"
    (error,) = run("delay", given=given, status=1)[1]
    assert error.startswith("twheel: line 1: cannot read 'a cancel now': cancel takes no text;")


def test_utf16_and_lone_cr_are_refused_with_a_command_that_converts_them():
    for given in (
        "\ufeffa 0s x\r\nb 0s\r\n".encode("utf-16-le"), "\ufeffa 0s x\nb 0s".encode("utf-16-be"),
        b"a 0s x\rb 0s\r", b"# today\ra 0s x\rb 0s",
    ):
        output, errors = run("delay", given=given, status=1)
        equal(output, "")
        command = re.search(r"""with (['"])((iconv|tr) .*?)\1""", errors[0])[2]
        converted = subprocess.run(shlex.split(command), input=given, capture_output=True).stdout
        equal(delay(converted), "a x\nb\n")


def test_json():
    output = run("delay", "--json", given=b'"a\\ 0s \x01\t\xc3\xa9\xed\xa0\x80\xe9\nb 0s')[0]
    equal(
        [json.loads(line) for line in output.splitlines()],
        [{"key": '"a\\', "text": "\x01\té" + "\ufffd" * 4}, {"key": "b", "text": ""}],
    )


def test_ends_when_its_reader_does():
    with start("delay") as process:
        process.stdin.write(b"a 1d\n")
        process.stdout.close()
        equal(process.wait(TIMEOUT), -signal.SIGPIPE)


def test_a_failed_write_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [TWHEEL, "delay"], input=b"a 0s\n", stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1 and b"No space" in done.stderr
