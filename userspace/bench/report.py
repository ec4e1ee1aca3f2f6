#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Turns twheel-bench's results into tables and a chart. Later files override earlier ones."""

import argparse
import re
import sys
from pathlib import Path

import chart
from results import Results
from tables import SHARES, TABLES, UNITS, everything, shares

MARKED = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def refresh(page: Path, results: Results) -> None:
    """Writes nothing unless every table of the page can be made."""

    def replace(match: re.Match[str]) -> str:
        if match[2] not in TABLES:
            raise ValueError(f"{page}: there is no table called '{match[2]}'")
        table = TABLES[match[2]](results)
        if not table:
            raise ValueError(f"{page}: the results have nothing for the table '{match[2]}'")
        return f"{match[1]}\n{table}\n{match[3]}"

    page.write_text(MARKED.sub(replace, page.read_text(encoding="utf-8")), encoding="utf-8")
    page.with_suffix(".tsv").write_text(results.text(), encoding="utf-8")
    page.with_suffix(".svg").write_text(chart.draw(results), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="RESULTS", nargs="+", type=Path)
    parser.add_argument("--chart", metavar="SVG", type=Path, help="draw the chart too")
    parser.add_argument(
        "--page",
        metavar="MARKDOWN",
        type=Path,
        help="instead of printing, refresh this page's marked tables, and its .svg and .tsv",
    )
    arguments = parser.parse_args()
    results = Results()
    try:
        for path in arguments.files:
            results.load(path)
        if arguments.chart:
            arguments.chart.write_text(chart.draw(results), encoding="utf-8")
        if arguments.page:
            refresh(arguments.page, results)
            return
    except (OSError, ValueError) as error:
        sys.exit(f"report.py: {error}")
    for mode, workload in dict.fromkeys((job.mode, job.workload) for job in results.figures):
        print(f"## {workload} ({mode}: costs in {UNITS[mode]})\n")
        print(everything(results, mode, workload))
    for workload, metric in SHARES.items():
        if table := shares(workload, metric, results):
            print(f"## {workload}: share of libev's time, or for a scheduler libev-mutex's\n")
            print(table)


if __name__ == "__main__":
    main()
