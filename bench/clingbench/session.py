"""One suite's run: what the user chose, and the two ways of comparing commands."""

import os
import queue
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from . import contenders
from .command import Command
from .contenders import BASELINE, CONTROL, Contender
from .errors import Unavailable
from .meter import Metered, Outcome
from .programs import Program
from .results import Row, Rows
from .workspace import Workspace

T = TypeVar("T")

# One workload: its command for each contender, BASELINE among them.
Case = Mapping[str, Command]

QUICK_SCALE = 0.25
SECONDS_PER_COMMAND = 60


@dataclass(frozen=True)
class Choices:
    """The command line's say. None or empty leaves the matter to the suite."""

    workloads: Sequence[str] = ()
    contenders: Sequence[str] = ()
    added: Sequence[str] = ()
    rounds: int | None = None
    scale: float | None = None
    alternate: bool = False
    quick: bool = False
    cores: int = 2


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def rotated(items: Iterable[T], steps: int) -> list[T]:
    """Each round has another contender go first."""
    order = list(items)
    steps %= len(order)
    return order[steps:] + order[:steps]


def record(row: Row, outcomes: Mapping[str, Outcome]) -> None:
    """Add a round. A contender that failed, or printed something else than glibc, is out."""
    base = outcomes.get(BASELINE)
    for name, outcome in outcomes.items():
        failure = outcome.failure
        if not failure and base and not base.failure and outcome.output != base.output:
            failure = "the output differs from glibc's"
        if failure:
            row.failures[name] = failure
            row.samples.pop(name, None)
        elif name not in row.failures:
            row.samples.setdefault(name, []).append(outcome.sample)


@dataclass
class Session:
    suite: str
    space: Workspace
    choices: Choices = Choices()
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def scale(self) -> float:
        return self.choices.scale or (QUICK_SCALE if self.choices.quick else 1.0)

    @property
    def cores(self) -> list[int]:
        return sorted(os.sched_getaffinity(0))[-self.choices.cores :]

    def rounds(self, default: int) -> int:
        return self.choices.rounds or (1 if self.choices.quick else default)

    def wants(self, workload: str) -> bool:
        """A choice matches a whole name or its start up to a slash: `pair` is every `pair/N`."""
        chosen = self.choices.workloads
        return not chosen or any(f"{workload}/".startswith(f"{name}/") for name in chosen)

    @contextmanager
    def optional(self, name: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as reason:
            self.skipped[name] = str(reason)
            progress(f"{self.suite}: skipping {name}: {reason}")

    def contenders(self, defaults: Sequence[str]) -> list[Contender]:
        """glibc and the control, then the user's contenders or else the suite's."""
        found = {}
        for text in (
            BASELINE,
            CONTROL,
            *(self.choices.contenders or defaults),
            *self.choices.added,
        ):
            with self.optional(text):
                contender = contenders.parse(text, self.space.library)
                found[contender.name] = contender
        return list(found.values())

    def commands(self, programs: Mapping[str, Program], scale: float = 1.0) -> dict[str, Command]:
        """The wanted programs that this machine has, with their inputs made."""
        commands = {}
        for name in filter(self.wants, programs):
            with self.optional(name):
                commands[name] = programs[name](self.space, self.scale * scale)
        return commands

    def cases(
        self, programs: Mapping[str, Program], defaults: Sequence[str], scale: float = 1.0
    ) -> dict[str, Case]:
        """Each of those programs on each contender."""
        entrants = self.contenders(defaults)
        return {
            name: {entrant.name: entrant.apply(command) for entrant in entrants}
            for name, command in self.commands(programs, scale).items()
        }

    def run(self, command: Command, core: int | None = None, pss: bool = False) -> Outcome:
        with Metered(self.space, command, core, pss) as running:
            return running.finish(SECONDS_PER_COMMAND * max(1, self.scale))

    def together(
        self,
        cases: Mapping[str, Case],
        rounds: int,
        pss: bool = False,
        seconds_each: float = SECONDS_PER_COMMAND,
    ) -> Rows:
        """Start a case's commands at once on one core, so that they meet the same noise."""
        if self.choices.alternate:
            return self.alternating(cases, rounds, pss)
        idle: queue.Queue[int] = queue.Queue()
        for core in self.cores:
            idle.put(core)

        def play(name: str, order: Sequence[str]) -> dict[str, Outcome]:
            core = idle.get()
            with ExitStack() as stack:
                stack.callback(idle.put, core)
                running = {
                    c: stack.enter_context(Metered(self.space, cases[name][c], core, pss))
                    for c in order
                }
                timeout = seconds_each * max(1, self.scale) * len(order)
                return {c: command.finish(timeout) for c, command in running.items()}

        return self.tournament(cases, rounds, play, lanes=len(self.cores))

    def alternating(self, cases: Mapping[str, Case], rounds: int, pss: bool = False) -> Rows:
        """Run a case's commands one after another, each with the machine to itself."""

        def play(name: str, order: Sequence[str]) -> dict[str, Outcome]:
            return {c: self.run(cases[name][c], pss=pss) for c in order}

        return self.tournament(cases, rounds, play)

    def tournament(
        self,
        entrants: Mapping[str, Iterable[str]],
        rounds: int,
        play: Callable[[str, Sequence[str]], Mapping[str, Outcome]],
        lanes: int = 1,
    ) -> Rows:
        """Call play(workload, contenders in running order) for each round of each workload."""
        rows = {name: Row({c: [] for c in names}) for name, names in entrants.items()}
        games = [(name, n) for n in range(self.rounds(rounds)) for name in entrants]
        self.space.tool("meter")  # built here, so that the lanes do not race to build it
        pool = ThreadPoolExecutor(lanes)
        try:
            played = pool.map(lambda g: play(g[0], rotated(entrants[g[0]], g[1])), games)
            for done, ((name, _), outcomes) in enumerate(zip(games, played, strict=True), 1):
                record(rows[name], outcomes)
                if sys.stderr.isatty() or done % len(entrants) == 0:
                    progress(f"{self.suite}: {done}/{len(games)} {name}")
        finally:
            pool.shutdown(cancel_futures=True)
        return rows
