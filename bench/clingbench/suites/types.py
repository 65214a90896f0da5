"""How often a freed object's address goes to another type, by the programs' own type tags."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from .. import programs
from ..command import Command
from ..contenders import CONTROL
from ..meter import Outcome
from ..programs import Program
from ..results import Results, Row, Rows, contenders_of
from ..session import Session
from ..suite import Suite
from ..tables import paragraphs, table
from ..targets import Target
from ..workspace import BENCH, Workspace
from . import rule_sets
from .rule_sets import DEFAULT, RULES

CONTENDERS = ["mimalloc", DEFAULT, "context", "once", "trap"]
SCALE = 0.5

# Up to its slash, a workload's name is that of the file in bench/types that reads its tags.
PROGRAMS: dict[str, Program] = {
    "lua/text": programs.lua,
    **rule_sets.PROGRAMS,
    "cxx/clang": programs.clang,
    "cxx/cmake": programs.cmake,
    "cxx/Xalan": programs.xalan,
}

COUNTS = ("types", "objects", "reuses", "changes")
PAIR = " and "
PAIRS_KEPT = 3


def observer(space: Workspace, language: str) -> str:
    names = ("observer.h", "observer.c", "ledger.c", f"{language}.c")
    flags = ["-shared", "-fPIC", "-fvisibility=hidden"]
    flags += ["-lstdc++"] if language == "cxx" else []
    return space.compile(f"{language}-observer.so", [BENCH / "types" / n for n in names], flags)


def observed(command: Command, library: str) -> Command:
    preload = f"{library} {command.env.get('LD_PRELOAD', '')}".strip()
    return replace(command, env={**command.env, "LD_PRELOAD": preload})


def with_counts(outcome: Outcome) -> Outcome:
    """The sample becomes the observer's counts, and the commonest pairs of types that changed."""
    if outcome.failure:
        return outcome
    if "objects" not in outcome.sample:
        return replace(outcome, failure="the observer recognised no object")
    pairs: Counter[str] = Counter()
    for old, new, count in re.findall(r"(?m)^change (\S+) (\S+) (\d+)$", outcome.errors):
        pairs[PAIR.join(f"`{name}`" for name in sorted((old, new)))] += int(count)
    counts = {key: outcome.sample[key] for key in COUNTS}
    return replace(outcome, sample=counts | dict(pairs.most_common(PAIRS_KEPT)))


def measure(session: Session) -> Rows:
    entrants = [entrant for entrant in session.contenders(CONTENDERS) if entrant.name != CONTROL]
    cases = {}
    for name, command in session.commands(PROGRAMS, SCALE).items():
        library = observer(session.space, name.partition("/")[0])
        ruled = [rule_sets.with_rules(session, name)] if name in rule_sets.PROGRAMS else []
        cases[name] = {c.name: observed(c.apply(command), library) for c in entrants + ruled}

    def play(name: str, order: Sequence[str]) -> dict[str, Outcome]:
        return {who: with_counts(session.run(cases[name][who])) for who in order}

    return session.tournament(cases, 1, play, len(session.cores))


def count_cell(row: Row, contender: str, key: str) -> str:
    count = row.median(contender, key)
    return "failed" if contender in row.failures else "-" if count is None else f"{count:,.0f}"


def change_cell(row: Row, contender: str) -> str:
    changes, reuses = (row.median(contender, key) for key in ("changes", "reuses"))
    count = count_cell(row, contender, "changes")
    if not changes or not reuses:
        return count
    return f"{count} ({changes / reuses:.{1 if changes >= reuses / 1000 else 2}%})"


def failures_table(rows: Rows) -> str:
    body = [
        [name, who, ", ".join(f"{pair} ({n:,.0f})" for pair, n in sample.items() if PAIR in pair)]
        for name, row in rows.items()
        for who in (DEFAULT, RULES)
        for sample in row.samples.get(who, [])[:1]
        if sample["changes"]
    ]
    return table("Where libcling fails most", ["", "Under", "Types that met"], body, left=3)


def digest(rows: Rows) -> str:
    names = contenders_of(rows)
    changes = [
        [name, count_cell(row, names[0], "objects"), *(change_cell(row, who) for who in names)]
        for name, row in rows.items()
    ]
    return paragraphs(
        table("Type changes, and their share of the reuses", ["", "Objects", *names], changes),
        failures_table(rows),
    )


def tables(rows: Rows) -> str:
    names = contenders_of(rows)
    reuses = [
        [name, count_cell(row, names[0], "types"), *(count_cell(row, n, "reuses") for n in names)]
        for name, row in rows.items()
    ]
    return paragraphs(digest(rows), table("Types seen, and reuses", ["", "Types", *names], reuses))


def targets(results: Results) -> list[Target]:
    rows = results["types"].rows
    return [
        Target(f"Type changes with the rule set, {name}", 0, rows[name].median(RULES, "changes"))
        for name in rows
        if name in rule_sets.PROGRAMS
    ]


TYPES = Suite(
    "type changes on reuse in Lua, Python, PHP and C++ programs",
    measure,
    tables,
    targets,
    in_quick_mode=False,
    digest=digest,
)
