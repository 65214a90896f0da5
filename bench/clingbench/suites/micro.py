"""Micro-benchmarks on one and two threads, and the start-up of a trivial process."""

import os
import statistics
import time
from collections.abc import Sequence
from functools import partial

from ..command import Command
from ..contenders import BASELINE, Contender
from ..digest import digest_table, peer_column
from ..errors import Unavailable
from ..meter import Outcome
from ..programs import Program
from ..results import Results, Rows
from ..session import Session
from ..suite import Suite
from ..tables import CPU, MEMORY, Metric, paragraphs, ratio_table, value_table
from ..targets import Target, on_each, on_mean
from ..workspace import BENCH, ENVIRONMENT, Workspace, find_program
from .real import PEERS

# NAME/PARAMETER: steps for each thread, which take glibc about 0.15 s.
STEPS = {
    "pair/16": 12_000_000,
    "pair/256": 12_000_000,
    "pair/4096": 5_000_000,
    "wrapped/1": 10_000_000,
    "wrapped/2": 10_000_000,
    "wrapped/4": 8_000_000,
    "sites/1024": 3_000_000,
    "lifetimes": 3_000_000,
    "remote": 2_000_000,
    "churn": 3_000_000,
    "large": 1500,
    "append": 2_000_000,
    "doubling": 40,
}
WALL = Metric("wall", "Elapsed time", "s")
START_UP = Metric("start_up", "Start to exit", "ms", 0.001)
STARTS_PER_ROUND = 40


def micro(name: str, threads: int, steps: int, space: Workspace, scale: float) -> Command:
    sources = sorted((BENCH / "micro").glob("*.[ch]"))
    program = space.compile("micro", sources, ["-pthread", "-fno-builtin"])
    kind, _, parameter = name.partition("/")
    return Command(
        [program, kind, str(threads), str(max(1, round(steps * scale))), parameter or "0"]
    )


def micros(threads: int, suffix: str = "") -> dict[str, Program]:
    return {name + suffix: partial(micro, name, threads, steps) for name, steps in STEPS.items()}


ON_ONE = micros(1)
ON_TWO = micros(2, "/x2")


def measure_one_thread(session: Session) -> Rows:
    return session.together(session.cases(ON_ONE, [*PEERS, "cling"]), rounds=3)


def measure_two_threads(session: Session) -> Rows:
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("it needs two cores")
    return session.alternating(session.cases(ON_TWO, ["mimalloc", "scudo", "cling"]), rounds=5)


def micro_targets(suite: str, label: str, metric: str, results: Results) -> list[Target]:
    rows = results[suite].rows
    return [
        *on_each(f"{label}, each over Scudo's", 1.00, rows, "cling", metric, "scudo"),
        *on_mean(f"{label}, mean over mimalloc's", 1.00, rows, "cling", metric, "mimalloc"),
    ]


def micro_digest(duration: Metric, rows: Rows) -> str:
    return digest_table(rows, (duration, MEMORY), [peer_column("scudo", duration)])


def time_start_up(program: str, contender: Contender) -> Outcome:
    """Not under the meter, whose tracing costs as much as what is measured here."""
    argv, environment = [*contender.prefix, program], {**ENVIRONMENT, **contender.env}
    times = []
    for _ in range(STARTS_PER_ROUND):
        started = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(argv[0], argv, environment), 0)
        times.append(time.perf_counter() - started)
        if status != 0:
            return Outcome({}, failure=f"exit status {os.waitstatus_to_exitcode(status)}")
    return Outcome({START_UP.key: statistics.median(times)})


def measure_start_up(session: Session) -> Rows:
    if not session.wants("true"):
        return {}
    entrants = {c.name: c for c in session.contenders([*PEERS, "cling"])}

    def play(name: str, order: Sequence[str]) -> dict[str, Outcome]:
        return {c: time_start_up(find_program(name), entrants[c]) for c in order}

    return session.tournament({"true": entrants}, 9, play)


def start_up_targets(results: Results) -> list[Target]:
    row = results["start-up"].rows["true"]
    if "cling" not in (*row.samples, *row.failures):
        return []
    ours, base = (row.median(name, START_UP.key) for name in ("cling", BASELINE))
    extra = (ours - base) / START_UP.divisor if ours and base else None
    return [Target("Start-up, ms more than glibc", 1.0, extra)]


ONE_THREAD = Suite(
    "micro-benchmarks on one thread",
    measure_one_thread,
    lambda rows: paragraphs(ratio_table(rows, CPU), ratio_table(rows, MEMORY)),
    partial(micro_targets, "micro", "Micro-benchmarks, one thread", CPU.key),
    programs=ON_ONE,
    digest=partial(micro_digest, CPU),
)
TWO_THREADS = Suite(
    "the same on two threads",
    measure_two_threads,
    lambda rows: paragraphs(ratio_table(rows, WALL), ratio_table(rows, MEMORY)),
    partial(micro_targets, "threads", "Micro-benchmarks, two threads", WALL.key),
    programs=ON_TWO,
    digest=partial(micro_digest, WALL),
)
START = Suite(
    "starting a trivial process",
    measure_start_up,
    lambda rows: value_table("`/usr/bin/true`", rows["true"], [START_UP]),
    start_up_targets,
)
