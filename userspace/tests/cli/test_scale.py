# SPDX-License-Identifier: MIT
"""twheel delay with a million lines, and with one huge line."""

import random

from command import equal, run


def test_each_key_has_one_outcome():
    dice = random.Random(1)
    far, near = range(400000), range(400000, 600000)
    lines = [f"k{i} 1d old" for i in far] + [f"k{i} {i % 500}ms new" for i in near]
    dice.shuffle(lines)
    lines += [f"k{i} cancel" if i % 2 else f"k{i} {i % 500}ms new" for i in far]
    equal(len(lines), 1000000)
    output = run("delay", given="\n".join(lines))[0].splitlines()
    equal(sorted(output), sorted(f"k{i} new" for i in (*far[::2], *near)))


def test_a_huge_line_takes_linear_time():
    """ASan's realloc() always copies, so there a buffer that grows by fixed steps times out."""
    equal(len(run("delay", given=b"k 0s " + b"x" * 2**27)[0]), 2**27 + 3)


def test_equal_delays_keep_input_order():
    keys = [str(i) for i in range(1000000)]
    equal(run("delay", given=" 300ms\n".join([*keys, ""]))[0].split(), keys)
