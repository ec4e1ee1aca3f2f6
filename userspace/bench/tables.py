# SPDX-License-Identifier: MIT
"""Results as Markdown tables, padded so that they read well in a terminal too."""

from collections.abc import Callable
from functools import partial

from results import MODES, Job, Results, number
from targets import judge

Columns = dict[str, str]  # heading: WORKLOAD/METRIC
UNITS = {"icount": "instructions", "wall": "ns on the clock", "native": "ns of CPU time"}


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


def cell(results: Results, job: Job, figure: str) -> str:
    workload, metric = figure.split("/")
    job = job._replace(workload=workload)
    value = results.find(job, metric)
    if value is None:
        return "failed" if results.find(job, "failed") else ""
    return number(value)


def by_peer(mode: str, columns: Columns, size: int | None, results: Results) -> str:
    """A row for each peer, size and batch. If @size was measured, other sizes are left out."""
    jobs = results.jobs(mode, *(figure.split("/")[0] for figure in columns.values()))
    jobs = [job for job in jobs if job.size == size] or jobs
    peers = [job.peer for job in jobs]
    rows = [
        [job.peer + (f", batches of {job.batch}" if job.batch != 256 else ""), f"{job.size:,}"]
        + [cell(results, job, figure) for figure in columns.values()]
        for job in sorted(
            {job._replace(workload="") for job in jobs},
            key=lambda job: (job.size, peers.index(job.peer), -job.batch),
        )
    ]
    return markdown(["", "timers", *columns], rows)


def by_size(mode: str, figures: Columns, results: Results) -> str:
    """A column for each size, and a row for each peer that ran at more than one."""
    workloads = [figure.split("/")[0] for figure in figures.values()]
    jobs = [job for job in results.jobs(mode, *workloads) if job.batch == 256]
    sizes = sorted({job.size for job in jobs})
    rows = [
        [name, peer] + [cell(results, Job(mode, "", peer, size, 256), figure) for size in sizes]
        for name, figure in figures.items()
        for peer in dict.fromkeys(job.peer for job in jobs)
    ]
    rows = [row for row in rows if sum(map(bool, row[2:])) > 1]
    return markdown(["", "", *(f"{size:,}" for size in sizes)], rows, 2)


def targets(results: Results) -> str:
    return markdown(["Measure", "Target", "Measured", ""], judge(results), 4)


def machines(results: Results) -> str:
    rows = [[mode, UNITS[mode], machine] for mode, machine in results.machines.items()]
    return markdown(["Mode", "Costs are in", "Machine"], rows, 3)


def changes(workload: str) -> Columns:
    names = {"arm": "arm", "re-arm": "rearm", "cancel": "cancel", "all three": "total"}
    return {name: f"{workload}/{metric}" for name, metric in names.items()}


def lateness(workload: str) -> Columns:
    metrics = ("p50", "p99", "p99.9", "max", "early", "lost", "doubled")
    return {metric: f"{workload}/{metric}" for metric in metrics}


OPERATIONS = changes("random") | {"expire": "expire/expire"}
STEPS = {name: figure for name, figure in OPERATIONS.items() if name != "all three"}
TOTALS = {"arm + re-arm + cancel": "random/total", "expire": "expire/expire"}

# Name: its title, its columns, and the size to prefer.
PEER_TABLES: dict[str, tuple[str, Columns, int | None]] = {
    "operations": ("Random delays, in random order", OPERATIONS, 10**5),
    "fifo": ("One delay, oldest first", changes("fifo"), 10**5),
    "idle": ("Idle timeouts", {"per refresh": "idle/refresh"}, None),
    "rpc": ("RPC timeouts", {"per request": "rpc/request"}, None),
    "heartbeats": (
        "Heartbeats",
        {"per beat": "heartbeats/beat", "supervisor's wake-ups": "heartbeats/wakeups"},
        None,
    ),
    "threads": (
        "A queue per thread, in thousands of operations a second",
        {"one CPU": "threads/one-cpu", "all CPUs": "threads/all-cpus"},
        None,
    ),
    "memory": ("Bytes per timer", {"process": "memory/process", "kernel": "memory/kernel"}, 10**5),
    "lateness": ("Lateness in µs", lateness("lateness"), None),
    "lateness-far": ("Lateness in µs, 30 minutes ahead", lateness("lateness-far"), None),
    "quiet": ("While nothing is due", {"wake-ups a minute": "quiet/wakeups"}, None),
    "burst": (
        "A burst, in µs",
        {
            "all read after": "burst/read",
            "neighbour with a twheel timer": "burst/neighbour",
            "neighbour in clock_nanosleep": "burst/sleeper",
        },
        None,
    ),
    "stalls": (
        "Stalls in µs",
        {
            "slowest call": "growth/slowest",
            "neighbour of arming": "neighbour/arm",
            "of a cascade": "neighbour/cascade",
            "of closing": "neighbour/close",
            "burst expired": "burst/expired",
            "callback in a storm": "storm/callback",
        },
        None,
    ),
}

# Name: title, and the function that makes it. A table with no rows is an empty string.
TABLES: dict[str, tuple[str, Callable[[Results], str]]] = {"machines": ("Machines", machines)}
for _mode in MODES:
    for _name, (_title, _columns, _size) in PEER_TABLES.items():
        TABLES[f"{_mode}-{_name}"] = (
            f"{_title} ({_mode})",
            partial(by_peer, _mode, _columns, 10**6 if _mode == "native" else _size),
        )
    TABLES[f"{_mode}-sizes"] = (
        f"By number of timers ({_mode})",
        partial(by_size, _mode, TOTALS if _mode == "native" else STEPS),
    )
TABLES["targets"] = ("Targets", targets)
