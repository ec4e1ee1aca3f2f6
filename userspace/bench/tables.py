# SPDX-License-Identifier: MIT
"""Results as Markdown tables, padded so that they read well in a terminal too."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from results import USUAL_BATCH, Figure, Job, Results, number

UNITS = {"icount": "instructions", "wall": "ns on the clock", "native": "ns of CPU time"}
# The workloads that are shown as shares of libev's time, and the figure that is compared.
SHARES = {"random": "total", "churn": "replace", "expire": "expire"}
# A peer that takes a lock is compared with libev behind a mutex.
BASELINES = {"twheel-sched": "libev-mutex", "libev-mutex": "libev-mutex"}


class Column(NamedTuple):
    heading: str
    workload: str
    metric: str
    size: int


def markdown(headings: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    if not rows:
        return ""
    widths = [max(3, *(len(cell) for cell in column)) for column in zip(headings, *rows)]
    rule = ["-" * (width - 1) + ("-" if i < text_columns else ":") for i, width in enumerate(widths)]

    def line(cells: list[str]) -> str:
        padded = (
            cell.ljust(width) if i < text_columns else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(cells, widths))
        )
        return f"| {' | '.join(padded)} |\n"

    return "".join(line(cells) for cells in (headings, rule, *rows))


def cell(figures: dict[str, Figure], metric: str) -> str:
    if metric not in figures:
        return "failed" if "failed" in figures else ""
    value, least, most = figures[metric]
    return number(value) + (f" ({number(least)}–{number(most)})" if least != most else "")


def everything(results: Results, mode: str, workload: str) -> str:
    """All that one workload measured."""
    jobs = results.jobs(mode, workload)
    metrics = list(dict.fromkeys(metric for job in jobs for metric in results.figures[job]))
    rows = [
        [job.label, f"{job.size:,}", *(cell(results.figures[job], metric) for metric in metrics)]
        for job in jobs
    ]
    return markdown(["", "timers", *metrics], rows)


def peer_rows(results: Results, mode: str, columns: list[Column]) -> list[list[str]]:
    """A row for each peer and batch that has a figure in any column; twheel's come first."""
    rows: dict[str, list[str]] = {}
    for i, column in enumerate(columns):
        for job in results.jobs(mode, column.workload):
            if job.size == column.size:
                row = rows.setdefault(job.label, [""] * len(columns))
                row[i] = cell(results.figures[job], column.metric)
    order = sorted(rows, key=lambda label: not label.startswith("twheel"))
    return [[label, *rows[label]] for label in order]


def by_peer(mode: str, columns: list[Column], results: Results) -> str:
    headings = ["", *(column.heading for column in columns)]
    return markdown(headings, peer_rows(results, mode, columns))


def by_size(workload: str, metric: str, sizes: list[int]) -> list[Column]:
    return [Column(f"{size:,}", workload, metric, size) for size in sizes]


def share(results: Results, column: Column, peer: str) -> str:
    """A peer's median time over its baseline's, with the time itself."""
    ours, theirs = (
        results.figures.get(Job("native", column.workload, each, column.size, USUAL_BATCH), {})
        for each in (peer, BASELINES.get(peer, "libev"))
    )
    if column.metric not in ours or column.metric not in theirs:
        return cell(ours, column.metric)
    time = ours[column.metric].value
    return f"**{time / theirs[column.metric].value:.2f}** ({number(time)} ns)"


def shares(workload: str, metric: str, results: Results) -> str:
    jobs = results.jobs("native", workload)
    columns = by_size(workload, metric, sorted({job.size for job in jobs}))
    rows = [
        [peer, *(share(results, column, peer) for column in columns)]
        for peer in dict.fromkeys(job.peer for job in jobs)
    ]
    return markdown(["Timers", *(column.heading for column in columns)], rows)


def machines(results: Results) -> str:
    rows = [[mode, UNITS[mode], machine] for mode, machine in results.machines.items()]
    return markdown(["Mode", "Costs are in", "Machine"], rows, 3)


# The page's tables, by the names in its markers. One with no rows is an empty string.
TABLES: dict[str, Callable[[Results], str]] = {
    "costs": partial(by_peer, "icount", [
        Column("arm + re-arm + cancel", "random", "total", 10**5),
        Column("replace the oldest", "churn", "replace", 10**5),
        Column("expire a burst", "burst", "expire", 10**5),
        Column("expire steadily", "expire", "expire", 10**5),
        Column("bytes", "memory", "total", 10**5),
    ]),
    "sizes": partial(by_peer, "icount", [
        Column("arm + re-arm + cancel", "random", "total", 10**6),
        Column("expire steadily", "expire", "expire", 10**6),
    ]),
    "loop": partial(by_peer, "icount", [
        Column("`due_in`, 1,000 timers", "due_in", "call", 10**3),
        Column("`due_in`, 100,000", "due_in", "call", 10**5),
        Column("`overdue`", "overdue", "arm", 10**3),
        Column("`empty`", "empty", "turn", 10**3),
        Column("`wakeup`", "wakeup", "wakeup", 10**3),
    ]),
    "servers": partial(by_peer, "icount", [
        Column("`idle`, a refresh", "idle", "refresh", 10**4),
        Column("`rpc`, a request", "rpc", "request", 2 * 10**4),
        Column("`heartbeats`, a beat", "heartbeats", "beat", 10**3),
        Column("its supervisor's wake-ups", "heartbeats", "wakeups", 10**3),
    ]),
    "lateness": partial(by_peer, "icount", [
        *(Column(metric, "lateness", metric, 10**4)
          for metric in ("p50", "p99", "max", "early", "lost", "doubled")),
        Column("`quiet`", "quiet", "wakeups", 10**4),
    ]),
    "neighbour": partial(by_peer, "icount", [
        Column("are armed", "neighbour", "arm", 10**6),
        Column("are all postponed", "neighbour", "postponed", 10**6),
        Column("come due at once", "neighbour", "due", 10**6),
        Column("do so in 4,000 queues", "neighbour", "queues", 10**6),
        Column("longest interrupt", "neighbour", "callback", 10**6),
    ]),
    "peak": partial(by_peer, "icount", [
        Column("MiB at the peak", "peak", "peak", 10**6),
        Column("MiB after it", "peak", "after", 10**6),
        Column("`growth`, µs", "growth", "slowest", 4 * 10**6),
    ]),
    **{f"native-{name}": partial(shares, name, metric) for name, metric in SHARES.items()},
    "native-threads": partial(by_peer, "native", [
        Column("ns for each timer", "threads", "total", 10**5),
    ]),
    "native-loop": partial(by_peer, "native", [
        Column("`overdue`, ns", "overdue", "arm", 10**3),
        Column("`empty`, ns", "empty", "turn", 10**3),
    ]),
    "native-pops": partial(by_peer, "native", [
        Column("pop, equal deadlines", "pops", "pop-equal", 10**6),
        Column("pop, random", "pops", "pop-random", 10**6),
        Column("step, equal", "pops", "step-equal", 10**6),
        Column("step, random", "pops", "step-random", 10**6),
    ]),
    "libuv": partial(by_peer, "native", [
        Column("ns in the program", "million_timers", "user", 10**7),
        Column("ns with the kernel's", "million_timers", "total", 10**7),
    ]),
    "machines": machines,
}
