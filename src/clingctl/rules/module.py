"""Finds the code of a function or line in one program or shared library."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..elf import Elf
from ..errors import Error
from ..symbols import demangle
from . import names, sections
from .debug_info import Copy, DebugInfo
from .sections import Sections
from .symbol_table import SymbolTable
from .text import Span

DAMAGE = (ValueError, IndexError, ArithmeticError, struct.error, zlib.error)


class Function(NamedTuple):
    """One copy of a function. It is not exact if it is another overload than was asked for."""

    spans: list[Span]
    is_exact: bool


def merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


class Module:
    def __init__(self, elf: Elf, debug_folders: Sequence[Path]) -> None:
        self.elf, self.build_id = elf, elf.build_id
        # As the library sees it: the loader keeps the name that it opened, the kernel does not.
        self.path = elf.path.resolve() if elf.is_program and not elf.soname else elf.path
        self._processor = elf.processor
        self._own, self._debug_folders = Sections(elf.path), debug_folders
        self.problem = ""  # that may have hidden some of its code

    @contextmanager
    def _tolerating_damage(self) -> Iterator[None]:
        try:
            yield
        except (Error, *DAMAGE) as cause:
            damaged = f"{self.path}: its symbols or debug information cannot be read"
            self.problem = str(cause) if isinstance(cause, Error) else damaged

    @cached_property
    def _debug(self) -> Sections:
        return sections.debug_file(self._own, self.build_id, self._debug_folders)

    @cached_property
    def _info(self) -> DebugInfo | None:
        with self._tolerating_damage():
            if self.has_debug_information:
                return DebugInfo(self._debug, sections.supplement(self._debug, self._debug_folders))
        return None

    @cached_property
    def _exports(self) -> SymbolTable:
        return SymbolTable(self._own, ".dynsym", ".dynstr")

    @cached_property
    def _symbols(self) -> SymbolTable:
        files = (file for file in (self._debug, self._own) if ".symtab" in file)
        return next((SymbolTable(file, ".symtab", ".strtab") for file in files), self._exports)

    @property
    def has_debug_information(self) -> bool:
        with self._tolerating_damage():
            return ".debug_info" in self._debug
        return False

    def is_named(self, target: str) -> bool:
        """Whether the library itself takes this target for the module."""
        name = self.path.name
        return target in (str(self.path), name) or ".so" in target and name.startswith(f"{target}.")

    def whole(self) -> list[Span]:
        with self._tolerating_damage():
            return merge(Span(s.address, s.address + s.size) for s in self._own.executable)
        return []

    def exported(self, name: str) -> list[Span]:
        """The code that the library itself finds for this name."""
        with self._tolerating_damage():
            return [s.span for s in self._exports.containing(name) if s.name == name]
        return []

    def functions(self, text: str) -> list[Function]:
        symbol = names.without_clone(text)
        typed = names.split(demangle([symbol]).get(symbol, text))
        if not (name := typed[-1].name):
            return []
        found: list[Copy] = []
        with self._tolerating_damage():
            for table in {self._symbols, self._exports}:
                for each in {
                    *table.containing(name),
                    *table.containing(names.in_mangled_form(typed)),
                }:
                    linkage = names.without_clone(each.name)
                    found.append(Copy(linkage, linkage, [each.span]))
        with self._tolerating_damage():
            found += self._info.functions(name) if self._info else []
        readable = demangle({copy.linkage_name for copy in found})
        matches, key = [], name.replace(" ", "")
        for scoped, linkage, spans in found:
            spelled = readable.get(linkage, "")
            parts = names.split(spelled) if key in spelled.replace(" ", "") else []
            if names.names_match(typed, parts):
                matches.append(Function(spans, names.brackets_match(typed, parts)))
            elif (
                linkage == symbol
                or key in scoped.replace(" ", "")
                and names.names_match(typed, names.split(scoped))
            ):
                matches.append(Function(spans, True))
        return matches

    def line(self, file: str, line: int) -> list[Span]:
        with self._tolerating_damage():
            return list(self._info.line(file, line)) if self._info else []
        return []

    def has_call_ending_at(self, address: int) -> bool:
        with self._tolerating_damage():
            code = self._own.code(address - self._processor.LONGEST_CALL, address)
            return self._processor.ends_with_call(code)
        return False

    def calls_in(self, spans: Iterable[Span]) -> list[Span]:
        """The spans that make a call, and the entries of the functions that they leave by a jump.

        A tail call leaves no return address in its function, but the call to that function does.
        """
        spans, found = set(spans), set()
        with self._tolerating_damage():
            found |= {s for s in merge(spans) if self._processor.has_call(self._own.code(*s))}
            for span in filter(self._has_tail_call, spans):
                found |= {Span(entry, entry) for entry in self._entries_of(span.start)}
        return sorted(found)

    def _entries_of(self, address: int) -> list[int]:
        symbol = self._symbols.at(address)
        if not symbol or ".cold" not in symbol.name:
            return [symbol.span.start] if symbol else []
        name = symbol.name.partition(".cold")[0]
        return [each.span.start for each in self._symbols.containing(name) if each.name == name]

    def _is_entry(self, address: int) -> bool:
        if symbol := self._symbols.at(address):
            return address == symbol.span.start and ".cold" not in symbol.name
        return self._own.is_code(address)  # a stub in the PLT, or a function that was stripped

    def _has_tail_call(self, span: Span) -> bool:
        code = self._own.code(*span)
        targets = self._processor.jump_targets(code, span.start)
        return self._processor.has_indirect_jump(code) or any(map(self._is_entry, targets))
