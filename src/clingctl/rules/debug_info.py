"""Goes from a name or a line to addresses, which is the direction that addr2line lacks."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import PurePath
from typing import NamedTuple, TypeVar

from . import libdw
from .libdw import Dwarf, Entry
from .sections import Sections
from .text import Span

Key = TypeVar("Key")
Value = TypeVar("Value")

LONGEST_CHAIN = 16
# In an abbreviation: an origin in another unit or file. After link-time optimisation or dwz, any
# unit may hold a copy of any function.
FAR_ORIGIN = re.compile(rb"\x31(?:\x10|\xa0\x3e)")


class Copy(NamedTuple):
    """One copy of a function, inlined or not."""

    scoped_name: str
    linkage_name: str
    spans: list[Span]


def _grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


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


class Unit:
    """One compilation unit. Each of its indexes is built once, when a rule first needs it."""

    def __init__(self, file: Sections, outline: Entry, root: Entry) -> None:
        self._file, self._outline, self.root = file, outline, root

    def spans(self, entry: Entry) -> list[Span]:
        """The addresses of a function that the linker discarded count from zero."""
        return [Span(*r) for r in entry.ranges() if r[0] < r[1] and self._file.is_code(r[0])]

    @cached_property
    def _code(self) -> list[Entry]:
        functions = list(filter(self.spans, self.root.functions()))
        return functions + [copy for function in functions for copy in function.inlined()]

    @cached_property
    def code_by_stem(self) -> dict[bytes, list[Entry]]:
        return _grouped((_stem(entry.name), entry) for entry in self._code)

    @cached_property
    def _inlined_by_line(self) -> dict[int | None, list[Entry]]:
        return _grouped((entry.number(libdw.CALL_LINE), entry) for entry in self._code)

    @cached_property
    def _rows_by_line(self) -> dict[int, list[int]]:
        return _grouped(self._outline.rows())

    @cached_property
    def _paths(self) -> list[bytes]:
        return self._outline.files()

    def line(self, file: str, line: int) -> Iterator[Span]:
        name, folder = os.fsencode(PurePath(file).name), self._outline.string(libdw.COMP_DIR)
        wanted = {
            number: path
            for number, path in enumerate(self._paths)
            if path.endswith(name) and _is_same_file(file, os.path.join(folder, path))
        }
        if not wanted:
            return
        for path, start, end in map(self._outline.row, self._rows_by_line.get(line, [])):
            if path in wanted.values() and start < end and self._file.is_code(start):
                yield Span(start, end)
        for entry in self._inlined_by_line.get(line, []):
            if entry.number(libdw.CALL_FILE) in wanted:
                yield from self.spans(entry)


class DebugInfo:
    def __init__(self, file: Sections, supplement: Sections | None) -> None:
        self._has_far_origins = bool(FAR_ORIGIN.search(file[".debug_abbrev"]))
        self._dwarf = Dwarf(file.path, Dwarf(supplement.path) if supplement else None)
        self._units = [Unit(file, *entries) for entries in self._dwarf.units()]
        self._scoped: dict[int, str] = {}  # libdw reads a unit from its start to find a scope

    @cached_property
    def _definitions(self) -> dict[bytes, set[tuple[Unit, bytes]]]:
        """The units that define each name. In C, a linkage name is another name for a function."""
        index: dict[bytes, set[tuple[Unit, bytes]]] = {}
        for unit in self._units:
            for function in unit.root.functions():
                stem, linkage = _stem(function.name), _linkage_name(function)
                for name in {stem, stem if linkage[:2] in (b"", b"_Z") else linkage}:
                    index.setdefault(name, set()).add((unit, stem))
        return index

    def _copy(self, entry: Entry, spans: list[Span]) -> Copy:
        declaration = _declaration(entry)
        if declaration.position not in self._scoped:
            self._scoped[declaration.position] = _scoped_name(declaration)
        return Copy(self._scoped[declaration.position], os.fsdecode(_linkage_name(entry)), spans)

    def functions(self, name: str) -> Iterator[Copy]:
        """The copies of the functions with this name, in any scope and of any template."""
        places = self._definitions.get(_stem(os.fsencode(name)), set())
        if self._has_far_origins:
            places = {(unit, stem) for stem in {stem for _, stem in places} for unit in self._units}
        for unit, stem in places:
            for entry in unit.code_by_stem.get(stem, []):
                if spans := unit.spans(entry):
                    yield self._copy(entry, spans)

    def line(self, file: str, line: int) -> Iterator[Span]:
        """The code of a source line, with whatever was inlined there."""
        for unit in self._units:
            yield from unit.line(file, line)
