"""What the programs ask of an allocator: the Cling paper's Table 1 and its plots of sizes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .. import contenders
from ..contenders import BASELINE
from ..meter import Outcome, Sample
from ..programs import HEADLINE, OTHERS
from ..results import Rows
from ..session import Session
from ..suite import Suite
from ..tables import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = {
    "plain_sites": "Not wrappers",
    "wrappers": "Wrappers",
    "unwound_sites": "Unwound",
    "pools": "Pools",
    "small_requests": "Small requests",
    "large_requests": "Large requests",
    "small_frees": "Small frees",
    "large_frees": "Large frees",
}
SIZE_KEY = "up_to_2^"


def parse_statistics(errors: str) -> Sample:
    """The figures of the process that made the most requests."""
    processes = [
        {name: float(value) for name, value in re.findall(r"(?m)^cling: +(\w+)=(\d+)$", block)}
        for block in errors.split("cling: statistics version=1")[1:]
    ]
    return max(processes, key=lambda figures: figures["requests"], default={})


def parse_sizes(errors: str) -> Sample:
    """Requests for each power of two, over all processes."""
    counts: Counter[str] = Counter()
    for power, count in re.findall(r"(?m)^requests up to 2\^(\d+): (\d+)$", errors):
        counts[SIZE_KEY + power] += int(count)
    return dict(counts)


def measure(session: Session) -> Rows:
    counter = Path(session.space.tool("sizes", ["-shared", "-fPIC", "-fno-builtin"]))
    observers = {
        BASELINE: (contenders.preloading(BASELINE, counter), parse_sizes),
        "cling": (contenders.parse("cling=cling:stats=1", session.space.library), parse_statistics),
    }
    commands = session.commands(HEADLINE | OTHERS)

    def observe(name: str, who: str) -> Outcome:
        contender, parse = observers[who]
        outcome = session.run(contender.apply(commands[name]))
        return replace(outcome, sample=parse(outcome.errors))

    def play(name: str, order: Sequence[str]) -> dict[str, Outcome]:
        return {who: observe(name, who) for who in order}

    return session.tournament(dict.fromkeys(commands, observers), 1, play, len(session.cores))


def sites_table(rows: Rows) -> str:
    def cell(value: float | None) -> str:
        return "-" if value is None else f"{value:,.0f}"

    body = [
        [name, *(cell(row.median("cling", key)) for key in COLUMNS)] for name, row in rows.items()
    ]
    return table("Allocation sites, pools and requests", ["", *COLUMNS.values()], body)


def draw_sizes(figure: "Figure", rows: Rows) -> None:
    figure.set_size_inches(9, 5.5)
    grid = figure.subplots(-(-len(rows) // 4), 4, sharex=True, sharey=True, squeeze=False).flatten()
    for axes, (name, row) in zip(grid, rows.items(), strict=False):
        for counts in row.samples.get(BASELINE, [])[:1]:
            powers = [int(key.removeprefix(SIZE_KEY)) for key in counts]
            axes.bar(powers, list(counts.values()), log=True)
        axes.set_title(name)
        axes.set_xticks([4, 10, 15, 20, 25], ["16", "1K", "32K", "1M", "32M"])
        axes.tick_params(labelbottom=True)
    grid[0].set_ylim(bottom=0.5)
    for axes in grid[len(rows) :]:
        axes.remove()
    figure.supxlabel("Size in bytes, rounded up to a power of two")
    figure.supylabel("Requests")


PROFILE = Suite(
    "sites, pools and request sizes of the real programs",
    measure,
    sites_table,
    plots={"request-sizes": draw_sizes},
)
