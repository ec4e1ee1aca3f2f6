# SPDX-License-Identifier: MIT
"""The README's chart: bars on a linear scale, one panel for each measure."""

from typing import NamedTuple

from results import USUAL_BATCH, Results, number

WIDTH, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 880, 430, 132, 208, 21
OURS, THEIRS = "#0b6bcb", "#9aa4af"
# A bar this many times the next would flatten all the others, so it is drawn broken.
OUTLIER = 4


class Panel(NamedTuple):
    title: str
    note: str
    mode: str
    workload: str
    metric: str
    size: int


FEW, MANY = "ns among 1,000 timers, real CPU", "ns among a million timers, real CPU"
EMULATED = "instructions among 100,000 timers, emulated"
PANELS = [
    Panel("Arm + re-arm + cancel", FEW, "native", "random", "total", 10**3),
    Panel("Arm + re-arm + cancel", MANY, "native", "random", "total", 10**6),
    Panel("Replace the oldest timer", MANY, "native", "churn", "replace", 10**6),
    Panel("Expire and deliver", MANY, "native", "expire", "expire", 10**6),
    Panel("With the module: arm + re-arm + cancel", EMULATED, "icount", "random", "total", 10**5),
    Panel("With the module: expire and deliver", EMULATED, "icount", "expire", "expire", 10**5),
]
# Those that are called once for each change, and what the chart calls them.
PEERS = {
    "twheel-local": "twheel local wheel",
    "twheel-table": "twheel table",
    "twheel-sched": "twheel scheduler",
}
PEERS |= {name: name for name in ("libev", "timeout.c", "libevent", "libuv", "timerfd")}


def bars_of(results: Results, panel: Panel) -> list[tuple[float, str]]:
    return sorted(
        (results.figures[job][panel.metric].value, PEERS[job.peer])
        for job in results.jobs(panel.mode, panel.workload)
        if job.peer in PEERS and (job.size, job.batch) == (panel.size, USUAL_BATCH)
        and panel.metric in results.figures[job]
    )


def draw_panel(panel: Panel, bars: list[tuple[float, str]]) -> list[str]:
    values = [value for value, _ in bars]
    broken = len(values) > 2 and values[-1] > OUTLIER * values[-2]
    scale = values[-2] * 1.15 if broken else values[-1]
    parts = [
        f'<text y="14" font-size="15" font-weight="bold">{panel.title}</text>',
        f'<text y="32" font-size="12" fill="#57606a">{panel.note}; less is better</text>',
    ]
    for row, (value, peer) in enumerate(bars):
        top, ours = 42 + row * ROW_HEIGHT, peer.startswith("twheel")
        end = LABEL_WIDTH + max(1.5, min(value / scale, 1) * BAR_WIDTH)
        text = f'<text y="{top + 12}" font-weight="{"bold" if ours else "normal"}"'
        parts += [
            f'{text} x="{LABEL_WIDTH - 7}" text-anchor="end">{peer}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{end - LABEL_WIDTH:.1f}" height="15" '
            f'fill="{OURS if ours else THEIRS}"/>',
            f'{text} x="{end + 6:.1f}">{number(value)}</text>',
        ]
        if value > scale:
            parts.append(f'<path d="M{end - 18:.1f} {top + 17}l7 -19" stroke="#fff" stroke-width="5"/>')
    return parts


def draw(results: Results) -> str:
    panels = [(panel, bars) for panel in PANELS if (bars := bars_of(results, panel))]
    parts, top = [], 16
    for first in range(0, len(panels), 2):
        pair = panels[first : first + 2]
        for column, (panel, bars) in enumerate(pair):
            parts.append(f'<g transform="translate({18 + column * PANEL_WIDTH} {top})">')
            parts += [*draw_panel(panel, bars), "</g>"]
        top += 58 + ROW_HEIGHT * max(len(bars) for _, bars in pair)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" '
        f'viewBox="0 0 {WIDTH} {top}" font-family="Helvetica, Arial, sans-serif" font-size="13" '
        'fill="#1f2328" role="img">',
        "<title>What a timer costs in twheel and in its peers</title>",
        f'<rect width="{WIDTH}" height="{top}" rx="6" fill="#fff"/>',
        *parts,
        "</svg>\n",
    ])
