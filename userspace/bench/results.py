# SPDX-License-Identifier: MIT
"""The figures that twheel-bench prints, read from one or more files."""

from pathlib import Path
from typing import NamedTuple

SIGNATURE = "# twheel-bench results, format 1"
HEADER = "mode\tworkload\tpeer\tsize\tbatch\tmetric\tvalue\tunit\tleast\tmost\truns"
MODES = ("icount", "wall", "native")
USUAL_BATCH = 256


class Job(NamedTuple):
    mode: str
    workload: str
    peer: str
    size: int
    batch: int

    @property
    def label(self) -> str:
        return self.peer + (f", batches of {self.batch}" if self.batch != USUAL_BATCH else "")


class Figure(NamedTuple):
    value: float
    least: float
    most: float


class Results:
    def __init__(self) -> None:
        self.machines: dict[str, str] = {}
        self.figures: dict[Job, dict[str, Figure]] = {}
        self._lines: dict[Job, list[str]] = {}

    def load(self, path: Path) -> None:
        """Adds a file's jobs. Each replaces an earlier run of the same job, whole."""
        lines = path.read_text(encoding="utf-8").splitlines()
        if lines[:1] != [SIGNATURE]:
            raise ValueError(f"{path}: the first line is not '{SIGNATURE}'")
        seen: set[Job] = set()
        for number, line in enumerate(lines, 1):
            mode, _, machine = line.removeprefix("# ").partition(": ")
            if line.startswith("#") and mode in MODES:
                self.machines[mode] = machine
            if not line or line.startswith("#") or line == HEADER:
                continue
            try:
                mode, workload, peer, size, batch, metric, value, _, least, most, _ = line.split("\t")
                job = Job(mode, workload, peer, int(size), int(batch))
                figure = Figure(float(value), float(least), float(most))
            except ValueError as error:
                raise ValueError(f"{path}:{number}: not a line of results: {error}") from None
            if job not in seen:
                seen.add(job)
                self.figures[job], self._lines[job] = {}, []
            self.figures[job][metric] = figure
            self._lines[job].append(line)

    def text(self) -> str:
        machines = [f"# {mode}: {machine}" for mode, machine in self.machines.items()]
        rows = [line for lines in self._lines.values() for line in lines]
        return "\n".join([SIGNATURE, *machines, HEADER, *rows, ""])

    def jobs(self, mode: str, workload: str) -> list[Job]:
        return [job for job in self.figures if job.mode == mode and job.workload == workload]


def number(value: float) -> str:
    """No more digits than a benchmark can mean, and no exponent."""
    return f"{value:.1f}".removesuffix(".0") if abs(value) < 20 else f"{value:,.0f}"
