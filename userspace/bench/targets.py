# SPDX-License-Identifier: MIT
"""What twheel aims for, and whether a set of results gets there."""

from collections.abc import Callable
from functools import partial

from results import Missing, Results, number

Verdict = tuple[str, bool]
MILLION = 10**6
CHANGES = ["random/arm", "random/rearm", "random/cancel"]


def ratio(theirs: float, ours: float) -> str:
    times = theirs / ours
    return f"{times:.2f}× cheaper" if times >= 1 else f"{1 / times:.2f}× dearer"


def cheaper(figure: str, peer: str, times: float, results: Results) -> Verdict:
    size, twheel = (10**4, "twheel-cell") if figure.startswith("idle") else (10**5, "twheel")
    theirs, ours = results.get(figure, peer, size), results.get(figure, twheel, size)
    return ratio(theirs, ours), theirs >= times * ours


def single_calls(results: Results) -> Verdict:
    figures = [*CHANGES, "expire/expire"]
    cost, name = max((results.get(each, "twheel", 10**5, 1), each) for each in figures)
    return f"{number(cost)} for the dearest ({name.split('/')[1]})", cost <= 1500


def scaling(figures: list[str], results: Results) -> Verdict:
    def growth(figure: str) -> float:
        costs = [results.get(figure, "twheel", 10**power) for power in range(4, 8)]
        return max(costs[1:]) / costs[0] - 1

    worst = max(map(growth, figures))
    return f"{worst:+.1%} at worst", worst <= 0.15


def slowest_call(results: Results) -> Verdict:
    slowest = results.get("growth/slowest", "twheel", 4 * MILLION, 250)
    return f"{number(slowest)} µs", slowest <= 5000


def longest_callback(results: Results) -> Verdict:
    results.get("storm/callback", "twheel", MILLION)
    longest, workload = max(
        (figures.get("callback", 0), job.workload)
        for job, figures in results.figures.items()
        if job.mode == "icount"
    )
    return f"{number(longest)} µs (in `{workload}`)", longest <= 250


def neighbour(results: Results) -> Verdict:
    late = {
        phase: results.get(f"neighbour/{phase}", "twheel", MILLION)
        for phase in ("alone", "arm", "cascade", "close")
    }
    text = ", ".join(f"{phase} {number(value)}" for phase, value in late.items())
    return f"{text} µs", max(late.values()) <= 1000


def burst(results: Results) -> Verdict:
    expired = results.get("burst/expired", "twheel", MILLION) / 1000
    return f"{number(expired)} ms", expired <= 100


def kernel_bytes(results: Results) -> Verdict:
    size = results.get("memory/kernel", "twheel", MILLION)
    return f"{size:.1f} bytes", size <= 96


def punctual(workload: str, results: Results) -> Verdict:
    late, *faults = (
        results.get(f"{workload}/{metric}", "twheel", MILLION)
        for metric in ("past-tick", "early", "lost", "doubled")
    )
    text = f"{number(late)} µs; {number(sum(faults))} early, lost or doubled"
    return text, late <= 1000 and not any(faults)


def quiet(results: Results) -> Verdict:
    wakeups, interrupts = (
        results.get(f"quiet/{metric}", "twheel", 10**4) for metric in ("wakeups", "interrupts")
    )
    text = f"{number(wakeups)} wake-ups and {number(interrupts)} wheel interrupts a minute"
    return text, not wakeups


def native(figure: str, results: Results) -> Verdict:
    cost = partial(results.get, figure, size=MILLION, mode="native")
    best, peer = min((cost(peer), peer) for peer in ("libev", "libuv", "libevent"))
    ours = cost("twheel-process")
    return f"{ratio(best, ours)} than {peer}, the best", ours < best


def three_operations(peer: str, times: float) -> Callable[[Results], Verdict]:
    return partial(cheaper, "random/total", peer, times)


TARGETS: list[tuple[str, str, Callable[[Results], Verdict]]] = [
    ("Arm + re-arm + cancel, against timerfd", "25× cheaper", three_operations("timerfd", 25)),
    ("The same, against libuv", "3× cheaper", three_operations("libuv", 3)),
    ("The same, against libev", "cheaper", three_operations("libev", 1)),
    ("A refresh through a cell, against `ev_timer_again`", "3× cheaper",
     partial(cheaper, "idle/refresh", "libev", 3)),
    ("Expire and deliver, against timerfd", "3.5× cheaper",
     partial(cheaper, "expire/expire", "timerfd", 3.5)),
    ("One operation per call", "1,500 instructions", single_calls),
    ("Growth from 10⁴ to 10⁷ timers: arm, re-arm, cancel", "15%", partial(scaling, CHANGES)),
    ("The same for expiry, which begins to cascade", "15%", partial(scaling, ["expire/expire"])),
    ("Slowest call of 250 on the way to four million", "5 ms", slowest_call),
    ("Longest hrtimer callback in any workload", "250 µs", longest_callback),
    ("A real-time neighbour's lateness beside a million", "1 ms", neighbour),
    ("Expiring a million that are due at once", "100 ms", burst),
    ("Kernel memory per timer, at a million", "96 bytes", kernel_bytes),
    ("A million over 10 s: the most past its tick", "1 ms", partial(punctual, "lateness")),
    ("The same, armed 30 minutes ahead", "1 ms", partial(punctual, "lateness-far")),
    ("While nothing is due", "no wake-ups", quiet),
    ("Native arm + re-arm + cancel, at a million", "cheapest", partial(native, "random/total")),
    ("Native expiry, at a million", "cheapest", partial(native, "expire/expire")),
]


def judge(results: Results) -> list[list[str]]:
    """One row for each target whose figures are all there."""
    rows = []
    for measure, target, verdict in TARGETS:
        try:
            text, met = verdict(results)
        except Missing:
            continue
        rows.append([measure, target, text, "met" if met else "**missed**"])
    return rows
