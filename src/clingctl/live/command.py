"""clingctl stats, top and profile."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import terminal
from ..errors import Error, file_error
from ..symbols import Symbolizer
from . import formats, top
from .core import Core
from .frames import frames_of
from .heap import read_heap
from .library import Library, find_library
from .modules import modules_of
from .pprof import Profile
from .process import Process
from .report import reports


class Naming(NamedTuple):
    """How the user wants addresses to be named."""

    tool: str | None
    debug_folders: Sequence[Path]

    def symbolizer(self, library: Library) -> Symbolizer:
        return Symbolizer(self.tool, [*self.debug_folders, *library.target.debug_folders()])


@contextlib.contextmanager
def reading(subject: int | Path) -> Iterator[Library]:
    """The library of a process id, or of a core dump. Either may hold any bytes at all."""
    target = Core(subject) if isinstance(subject, Path) else Process(subject)
    try:
        yield find_library(target)
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as cause:
        raise Error(f"{target.title}: libcling's records in it are damaged ({cause!r})") from None


def show_statistics(library: Library, form: str, interval: float, repeats: bool) -> None:
    readings = itertools.islice(reports(library, interval), None if repeats else 1)
    for number, report in enumerate(readings):
        if form == "json":
            print(formats.as_json(report, None if repeats else 2))
            continue
        if number:
            terminal.line()
        if form == "prometheus":
            print(formats.as_prometheus(report))
        else:
            formats.show_text(report)


def show_top(
    library: Library, naming: Naming, interval: float, order: str, count: int, is_json: bool
) -> None:
    symbolizer = naming.symbolizer(library)
    ranking = top.rank(library, read_heap(library, interval), order, count, symbolizer)
    if is_json:
        print(top.as_json(library, ranking))
    else:
        top.show_text(library, ranking)


def write_profile(library: Library, naming: Naming, path: Path) -> None:
    symbolizer, heap = naming.symbolizer(library), read_heap(library)
    modules, calls = modules_of(library.target), (c for site in heap.sites for c in site.calls)
    frames = frames_of(library, modules, calls, symbolizer)
    summary = top.summary(library, heap)
    try:
        path.write_bytes(Profile(frames).encode(heap, modules, terminal.printable(summary)))
    except OSError as cause:
        raise file_error(path, cause) from None
    terminal.complain(f"wrote {path}, for `go tool pprof`; {summary}")
