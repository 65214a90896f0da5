"""Everyday patterns on which an allocator can cost many times what another does."""

import re
from functools import partial

from ..command import Command
from ..contenders import BASELINE
from ..programs import Program
from ..results import Results, Rows
from ..session import Session
from ..suite import Suite
from ..tables import CPU, MEMORY, MIB
from ..targets import Target, compared, on_each
from ..workspace import BENCH, Workspace
from .real import cost_digest, cost_tables

SOURCES = sorted((BENCH / "patterns").glob("*.[ch]"))
NAMES = [n for s in SOURCES for n in re.findall(r"^PATTERN\((\w+)\)", s.read_text(), re.MULTILINE)]
# Their sites are found anew on each thread, or by a walk through the recursion.
WITH_WIDER_BOUND = ("thread_per_request", "idle_threads", "recursive_parser")
MEMORY_SLACK = 4 * MIB
# A contender that meets a cliff could run for minutes.
SECONDS_EACH = 4


def pattern(name: str, space: Workspace, scale: float) -> Command:
    program = space.compile("patterns", SOURCES, ["-pthread", "-fno-builtin"])
    plugin_source = BENCH / "patterns" / "plugin" / "plugin.c"
    plugin = space.compile("plugin.so", [plugin_source], ["-shared", "-fPIC", "-fno-builtin"])
    return Command([program, name, str(max(1, round(10 * scale))), plugin])


PROGRAMS: dict[str, Program] = {name: partial(pattern, name) for name in NAMES}


def measure(session: Session) -> Rows:
    cases = session.cases(PROGRAMS, ["mimalloc", "jemalloc", "cling"])
    return session.together(cases, rounds=5, seconds_each=SECONDS_EACH)


def memory_target(rows: Rows) -> list[Target]:
    if not compared(rows, "cling"):
        return []
    excess = {}
    for name, row in rows.items():
        ours, base = (row.median(who, MEMORY.key) for who in ("cling", BASELINE))
        if ours is None or base is None:
            return [Target("Patterns, each one's memory less 4 MiB", 1.5, None, name)]
        excess[name] = (ours - MEMORY_SLACK) / base
    worst_first = sorted(excess, key=lambda name: -excess[name])
    named = [name for name in worst_first if excess[name] > 1.5] or worst_first[:1]
    return [
        Target("Patterns, each one's memory less 4 MiB", 1.5, excess[named[0]], ", ".join(named))
    ]


def targets(results: Results) -> list[Target]:
    rows = results["patterns"].rows
    wide = {name: row for name, row in rows.items() if name in WITH_WIDER_BOUND}
    others = {name: row for name, row in rows.items() if name not in wide}
    return [
        *on_each("Patterns, each one's CPU", 1.5, others, "cling", CPU.key),
        *on_each("Patterns of threads and recursion, CPU", 3, wide, "cling", CPU.key),
        *memory_target(rows),
    ]


PATTERNS = Suite(
    "everyday patterns that can be a cliff",
    measure,
    cost_tables,
    targets,
    programs=PROGRAMS,
    digest=cost_digest,
)
