"""The functions in a symbol table, by name and by address."""

import bisect
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..elf import SHN_UNDEF, STT_FUNC, SYMBOL
from .sections import Sections, string_at
from .text import Span


class Symbol(NamedTuple):
    name: str
    span: Span


class SymbolTable:
    def __init__(self, sections: Sections, entries: str, names: str) -> None:
        self._sections, self._entries, self._names = sections, entries, sections[names]

    @cached_property
    def _by_name(self) -> list[tuple[int, int, int]]:
        return sorted(
            (name, start, size)
            for name, info, section, start, size in SYMBOL.iter_unpack(
                self._sections[self._entries]
            )
            if info & 0xF == STT_FUNC and section != SHN_UNDEF
        )

    @cached_property
    def _by_address(self) -> list[tuple[int, int, int]]:
        return sorted((start, size, name) for name, start, size in self._by_name)

    def _symbol(self, name: int, start: int, size: int) -> Symbol:
        return Symbol(os.fsdecode(string_at(self._names, name)), Span(start, start + size))

    def containing(self, text: str) -> Iterator[Symbol]:
        """The functions whose names hold this text. One name may be stored as another's end."""
        for match in re.finditer(re.escape(os.fsencode(text)) + rb"[^\0]*", self._names):
            bounds = (self._names.rfind(0, 0, match.start()), match.end())
            first, last = (bisect.bisect_left(self._by_name, (bound,)) for bound in bounds)
            yield from (self._symbol(*row) for row in self._by_name[first:last])

    def at(self, address: int) -> Symbol | None:
        index = bisect.bisect_left(self._by_address, (address + 1,))
        start, size, name = self._by_address[index - 1] if index else (0, 0, 0)
        return self._symbol(name, start, size) if address < start + size else None
