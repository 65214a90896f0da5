"""How long the collector stops a program."""

import subprocess
from collections.abc import Sequence

from .. import contenders
from ..meter import Outcome
from ..results import Results, Rows
from ..session import Session
from ..suite import Suite
from ..tables import Metric, table
from ..targets import Target
from ..workspace import ENVIRONMENT, ROOT

COLLECT = "collect"
PAUSE = Metric("pause", "Longest pause", "ms", 0.001, 1)
SHARE = Metric("pause_per_100_mib", "For each 100 MiB", "ms", 0.001, 1)

# What the heap holds, its size in MiB, and the threads that wait.
HEAPS = {
    "text/100": ("text", 100, 0),
    "nodes/100": ("nodes", 100, 0),
    "nodes/100/64-threads": ("nodes", 100, 64),
    "nodes/1000": ("nodes", 1000, 0),
    "arrays/100": ("arrays", 100, 0),
}


def measure(session: Session) -> Rows:
    program = session.space.tool("pauses", [f"-I{ROOT / 'include'}", "-pthread"])
    env = {**ENVIRONMENT, **contenders.parse(COLLECT, session.space.library).env}

    def play(name: str, _order: Sequence[str]) -> dict[str, Outcome]:
        kind, mebibytes, threads = HEAPS[name]
        mebibytes = max(1, round(mebibytes * session.scale))
        command = [program, kind, str(mebibytes), str(threads)]
        pause = int(subprocess.check_output(command, env=env)) / 1e6
        return {COLLECT: Outcome({PAUSE.key: pause, SHARE.key: pause * 100 / mebibytes})}

    return session.tournament({name: [COLLECT] for name in HEAPS if session.wants(name)}, 3, play)


def pause_table(rows: Rows) -> str:
    metrics = (PAUSE, SHARE)
    body = [
        [name, *(m.format(row.median(COLLECT, m.key)) for m in metrics)]
        for name, row in rows.items()
    ]
    return table("Scans", ["", *(f"{m.title}, {m.unit}" for m in metrics)], body)


def targets(results: Results) -> list[Target]:
    shares = {n: row.median(COLLECT, SHARE.key) or 0 for n, row in results["pauses"].rows.items()}
    return [
        Target("A pause for each 100 MiB, ms", 50, shares[worst] / SHARE.divisor, worst)
        for worst in sorted(shares, key=shares.__getitem__)[-1:]
    ]


PAUSES = Suite("the collector's pauses", measure, pause_table, targets, in_quick_mode=False)
