"""A module's file as the loader lays it out, for looking at what an address in it holds."""

import bisect
import os
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..elf import DT_SYMTAB, ET_EXEC, PT_LOAD, SHN_UNDEF, SHT_SYMTAB, STT_FUNC, SYMBOL, Elf, Segment

WORD = 8
PT_GNU_EH_FRAME, PT_GNU_RELRO = 0x6474E550, 0x6474E552
PF_X, PF_W = 1, 2
STT_OBJECT = 1
# The tags of a table of relocations and of its size.
RELA_TABLES = ((7, 8), (23, 2))
DT_RELRSZ, DT_RELR = 35, 36
# The form of .eh_frame_hdr that linkers write: a sorted table of 32-bit pairs.
UNWIND_TABLE_SIGNATURE = b"\x01\x1b\x03\x3b"
LONGEST_NAME = 4096

RELA = struct.Struct("<QIIq")


class Pointer(NamedTuple):
    """`target` is None if it leads to another module, where only its symbol is known."""

    target: int | None
    symbol: str = ""
    is_imported_function: bool = False


class Variable(NamedTuple):
    address: int
    size: int
    name: str


class Image(Elf):
    def bytes_at(self, address: int, size: int) -> bytes:
        """Fewer than were asked for, where the file's part of a segment ends."""
        for segment in self._segments_of(PT_LOAD):
            if 0 <= (skipped := address - segment.address) < segment.size:
                return self._read(segment.offset + skipped, min(size, segment.size - skipped))
        return b""

    def number_at(self, address: int, size: int = WORD) -> int:
        return int.from_bytes(self.bytes_at(address, size), "little", signed=True)

    def pointer_at(self, address: int) -> Pointer | None:
        """None if the word there is no pointer."""
        if address in self._relocations:
            return self._relocated(*self._relocations[address])
        value = self.number_at(address)
        is_fixed = self.kind == ET_EXEC and any(s.holds(value) for s in self._segments_of(PT_LOAD))
        return Pointer(value) if is_fixed or address in self._packed_relocations else None

    def text_at(self, pointer: Pointer | None) -> str:
        """The C string that a pointer leads to, if it is printable."""
        data = self.bytes_at(pointer.target, LONGEST_NAME) if pointer and pointer.target else b""
        text = os.fsdecode(data.partition(b"\0")[0])
        return text if text.isprintable() else ""

    def is_constant(self, address: int) -> bool:
        fixed = [segment for segment in self._segments_of(PT_LOAD) if not segment.flags & PF_W]
        return any(segment.holds(address) for segment in [*fixed, *self._segments_of(PT_GNU_RELRO)])

    def is_code(self, address: int) -> bool:
        return any(s.flags & PF_X and s.holds(address) for s in self._segments_of(PT_LOAD))

    def is_function(self, pointer: Pointer) -> bool:
        if pointer.target is None:
            return pointer.is_imported_function
        return self.function_start(pointer.target) == pointer.target

    def function_start(self, address: int) -> int | None:
        """Of the last function with unwind information that starts at or before the address."""
        index = bisect.bisect_right(self.function_starts, address)
        return self.function_starts[index - 1] if index else None

    def code(self) -> Iterator[tuple[int, bytes]]:
        for segment in self._segments_of(PT_LOAD):
            if segment.flags & PF_X:
                yield segment.address, self._read(segment.offset, segment.size)

    def variable_at(self, address: int) -> Variable | None:
        index = bisect.bisect_right(self._variables, address, key=lambda one: one.address)
        found = self._variables[index - 1] if index else None
        return found if found and address < found.address + found.size else None

    def _segments_of(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.kind == kind]

    def _whole_rows(self, row: struct.Struct, address: int, size: int) -> list[tuple[int, ...]]:
        data = self.bytes_at(address, size)
        return list(row.iter_unpack(data[: len(data) - len(data) % row.size]))

    @cached_property
    def _relocations(self) -> dict[int, tuple[int, int, int]]:
        return {
            address: (kind, symbol, addend)
            for table, size in RELA_TABLES
            for address, kind, symbol, addend in self._whole_rows(
                RELA, self._tags.get(table, 0), self._tags.get(size, 0)
            )
        }

    @cached_property
    def _packed_relocations(self) -> set[int]:
        """An even entry is an address, and an odd one a bitmap of the 63 words after the last."""
        found, address = set(), 0
        table = self._tags.get(DT_RELR, 0), self._tags.get(DT_RELRSZ, 0)
        for (entry,) in self._whole_rows(struct.Struct("<Q"), *table):
            if entry & 1:
                found |= {address + WORD * bit for bit in range(1, 64) if entry >> bit & 1}
                address += WORD * 63
            else:
                found.add(address := entry)
        return found

    def _relocated(self, kind: int, index: int, addend: int) -> Pointer | None:
        if kind == self.processor.RELATIVE_RELOCATION:
            return Pointer(addend)
        position = self._tags.get(DT_SYMTAB, 0) + index * SYMBOL.size
        rows = self._whole_rows(SYMBOL, position, SYMBOL.size)
        if kind not in self.processor.SYMBOL_RELOCATIONS or not rows:
            return None
        name, info, section, value, _ = rows[0]
        target = None if section == SHN_UNDEF else value + addend
        return Pointer(target, _name(self._dynamic_names, name), info & 0xF == STT_FUNC)

    @cached_property
    def function_starts(self) -> list[int]:
        for segment in self._segments_of(PT_GNU_EH_FRAME):
            if self.bytes_at(segment.address, 4) == UNWIND_TABLE_SIGNATURE:
                size = 8 * max(0, self.number_at(segment.address + 8, 4))
                rows = self._whole_rows(struct.Struct("<i4x"), segment.address + 12, size)
                return [segment.address + start for (start,) in rows]
        return []

    @cached_property
    def _variables(self) -> list[Variable]:
        size = self._dynamic_symbol_count() * SYMBOL.size
        rows, names = (
            self._whole_rows(SYMBOL, self._tags.get(DT_SYMTAB, 0), size),
            self._dynamic_names,
        )
        for kind, offset, size, link in self._sections:
            if kind == SHT_SYMTAB and link < len(self._sections):
                rows = self._table(SYMBOL, offset, size // SYMBOL.size)
                names = self._read(*self._sections[link][1:3])
        return sorted(
            Variable(address, size, _name(names, name))
            for name, info, section, address, size in rows
            if info & 0xF == STT_OBJECT and section != SHN_UNDEF and size
        )


def _name(names: bytes, offset: int) -> str:
    return os.fsdecode(names[offset : offset + LONGEST_NAME].partition(b"\0")[0]).partition("@")[0]
