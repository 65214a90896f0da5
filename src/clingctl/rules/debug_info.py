"""Goes from a name or a line to addresses, which is the direction that addr2line lacks."""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import PurePath
from typing import NamedTuple

from . import libdw
from .libdw import Dwarf, Entry
from .sections import Sections
from .text import Span

LONGEST_CHAIN = 16
# In an abbreviation: an origin in another unit or file. After link-time optimisation or dwz, any
# unit may hold a copy of any function.
FAR_ORIGIN = re.compile(rb"\x31(?:\x10|\xa0\x3e)")


class Copy(NamedTuple):
    """One copy of a function, inlined or not."""

    scoped_name: str
    linkage_name: str
    spans: list[Span]


def _declaration(entry: Entry) -> Entry:
    for _ in range(LONGEST_CHAIN):
        if not (origin := entry.origin()):
            break
        entry = origin
    return entry


def _scoped_name(declaration: Entry) -> str:
    names = (scope.name for scope in reversed(declaration.scopes() or [declaration]))
    return os.fsdecode(b"::".join(filter(None, names)))


def _linkage_name(entry: Entry) -> bytes:
    return entry.string(libdw.LINKAGE_NAME) or entry.string(libdw.MIPS_LINKAGE_NAME)


@cache
def _stem(name: bytes) -> bytes:
    if name.startswith(b"operator"):
        return name.replace(b" ", b"").partition(b"<")[0]
    return name.partition(b"<")[0].rstrip()


def _tail_first(path: str) -> list[str]:
    parts = PurePath(os.path.normpath(path)).parts
    return [part for part in reversed(parts) if part not in ("..", "/")]


def _is_same_file(typed: str, recorded: bytes) -> bool:
    """Either may be the shorter: a build can record its paths relative to its own folder."""
    pairs = list(zip(_tail_first(typed), _tail_first(os.fsdecode(recorded)), strict=False))
    return bool(pairs) and all(one == other for one, other in pairs)


class DebugInfo:
    def __init__(self, file: Sections, supplement: Sections | None) -> None:
        self._file = file
        self._has_far_origins = bool(FAR_ORIGIN.search(file[".debug_abbrev"]))
        self._dwarf = Dwarf(file.path, Dwarf(supplement.path) if supplement else None)
        self._units = list(self._dwarf.units())

    @cached_property
    def _definitions(self) -> dict[bytes, set[tuple[int, bytes]]]:
        """The units that define each name. In C, a linkage name is another name for a function."""
        index: dict[bytes, set[tuple[int, bytes]]] = {}
        for number, (_, unit) in enumerate(self._units):
            for function in unit.functions():
                stem, linkage = _stem(function.name), _linkage_name(function)
                for name in {stem, stem if linkage[:2] in (b"", b"_Z") else linkage}:
                    index.setdefault(name, set()).add((number, stem))
        return index

    def _spans(self, entry: Entry) -> list[Span]:
        """The addresses of a function that the linker discarded count from zero."""
        return [Span(*r) for r in entry.ranges() if r[0] < r[1] and self._file.is_code(r[0])]

    def _code(self, unit: Entry) -> Iterator[Entry]:
        for function in filter(self._spans, unit.functions()):
            yield function
            yield from function.inlined()

    def functions(self, name: str) -> Iterator[Copy]:
        """The copies of the functions with this name, in any scope and of any template."""
        definitions = self._definitions.get(_stem(os.fsencode(name)), set())
        numbers, stems = {number for number, _ in definitions}, {stem for _, stem in definitions}
        scoped: dict[int, str] = {}  # libdw reads a unit from its start to find a scope
        for number, (_, unit) in enumerate(self._units if definitions else []):
            for entry in self._code(unit) if number in numbers or self._has_far_origins else []:
                if _stem(entry.name) in stems and (spans := self._spans(entry)):
                    declaration = _declaration(entry)
                    if declaration.position not in scoped:
                        scoped[declaration.position] = _scoped_name(declaration)
                    linkage = os.fsdecode(_linkage_name(entry))
                    yield Copy(scoped[declaration.position], linkage, spans)

    def line(self, file: str, line: int) -> Iterator[Span]:
        """The code of a source line, with whatever was inlined there."""
        name = os.fsencode(PurePath(file).name)
        for outline, unit in self._units:
            folder, paths = outline.string(libdw.COMP_DIR), outline.files()
            wanted = {
                path
                for path in paths
                if path.endswith(name) and _is_same_file(file, os.path.join(folder, path))
            }
            if not wanted:
                continue
            for path, start, end in outline.rows_of_line(line):
                if path in wanted and start < end and self._file.is_code(start):
                    yield Span(start, end)
            numbers = {number for number, path in enumerate(paths) if path in wanted}
            for entry in self._code(unit):
                if (
                    entry.number(libdw.CALL_LINE) == line
                    and entry.number(libdw.CALL_FILE) in numbers
                ):
                    yield from self._spans(entry)
