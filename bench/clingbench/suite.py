"""What a suite is. To add one, write a module in suites/ and list it in suites/__init__.py."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .programs import Program
from .results import Results, Rows
from .session import Session
from .targets import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Suite:
    summary: str
    measure: Callable[[Session], Rows]
    # Markdown, for the terminal and results.md.
    tables: Callable[[Rows], str]
    # Called only when this suite has results; it may look at those of others.
    targets: Callable[[Results], list[Target]] = lambda _: []
    # Each draws one file, named by its key.
    plots: Mapping[str, Callable[["Figure", Rows], None]] = field(default_factory=dict)
    # The workloads that --show can print.
    programs: Mapping[str, Program] = field(default_factory=dict)
    in_quick_mode: bool = True
    # What the manual shows in place of `tables`. It keeps each target's figure.
    digest: Callable[[Rows], str] | None = None
