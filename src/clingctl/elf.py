"""Reads what the dynamic loader would read from an ELF file, without running or loading it.

Nothing in the file is trusted: an offset that leads outside it raises Error.
"""

import bisect
import os
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .errors import Error
from .files import map_file
from .processors import BY_ELF_NUMBER, NATIVE

MAGIC = b"\x7fELF"
CLASS_32, LITTLE_ENDIAN = 1, 1
ET_EXEC, ET_DYN, ET_CORE = 2, 3, 4
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE = 1, 2, 3, 4
DT_NULL, DT_NEEDED, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ = 0, 1, 4, 5, 6, 10
DT_SONAME, DT_RPATH, DT_DEBUG, DT_RUNPATH = 14, 15, 21, 29
DT_GNU_HASH, DT_FLAGS_1 = 0x6FFFFEF5, 0x6FFFFFFB
DF_1_PIE = 0x08000000
SHT_SYMTAB = 2
SHN_UNDEF = 0
STT_FUNC = 2
NT_GNU_BUILD_ID = 3
PN_XNUM, SECTION_INFO_OFFSET = 0xFFFF, 44

HEADER = struct.Struct("<16xHH12xQQ8xH2xH2x")
SEGMENT = struct.Struct("<IIQQ8xQQQ")
SECTION = struct.Struct("<4xI16xQQI20x")
SYMBOL = struct.Struct("<IBxHQQ")
DYNAMIC = struct.Struct("<qQ")
NOTE = struct.Struct("<III")


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    size: int
    memory_size: int
    alignment: int

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < self.memory_size


class Note(NamedTuple):
    owner: bytes
    kind: int
    data: bytes
    address: int  # of the data


def notes_in(data: bytes, address: int, alignment: int) -> Iterator[Note]:
    step, position = 8 if alignment == 8 else 4, 0
    while position + NOTE.size <= len(data):
        name_size, size, kind = NOTE.unpack_from(data, position)
        name = position + NOTE.size
        start = name + name_size + -(name + name_size) % step
        yield Note(
            data[name:start].rstrip(b"\0"), kind, data[start : start + size], address + start
        )
        position = start + size + -size % step


def build_id_among(notes: Iterable[Note]) -> str:
    found = (note for note in notes if (note.owner, note.kind) == (b"GNU", NT_GNU_BUILD_ID))
    return next((note.data.hex() for note in found), "")


def segments_of_image(page: bytes) -> list[Segment]:
    """Those of a loaded module, from its first page; none if it is something else."""
    _, machine, offset, _, count, _ = HEADER.unpack_from(page)
    end = offset + count * SEGMENT.size
    if not page.startswith(MAGIC) or machine not in BY_ELF_NUMBER or end > len(page):
        return []
    return [Segment(*row) for row in SEGMENT.iter_unpack(page[offset:end])]


class Symbols:
    """One symbol table with its names."""

    def __init__(self, entries: bytes = b"", names: bytes = b"") -> None:
        self._entries = entries[: len(entries) - len(entries) % SYMBOL.size]
        self._names = names

    def defines(self, name: str) -> bool:
        return self.address_of(name) is not None

    def address_of(self, name: str) -> int | None:
        return next((at for section, at in self._places_of(name) if section != SHN_UNDEF), None)

    def imports(self, name: str) -> bool:
        return any(section == SHN_UNDEF for section, _ in self._places_of(name))

    def function_at(self, address: int) -> str | None:
        """The function that covers the address, never merely the nearest one before it."""
        index = bisect.bisect_right(self._functions, address, key=lambda function: function[0])
        if index == 0:
            return None
        start, size, name = self._functions[index - 1]
        return _string(self._names, name) if address < start + size else None

    @cached_property
    def _functions(self) -> list[tuple[int, int, int]]:
        return sorted(
            (start, size, name)
            for name, info, section, start, size in SYMBOL.iter_unpack(self._entries)
            if info & 0xF == STT_FUNC and section != SHN_UNDEF
        )

    def _places_of(self, name: str) -> Iterator[tuple[int, ...]]:
        """The section and the address of each symbol of this name."""
        # Searching the bytes is far quicker than decoding a large library's table in Python.
        for name_offset in _occurrences(self._names, name.encode() + b"\0"):
            for position in _occurrences(self._entries, struct.pack("<I", name_offset)):
                if position % SYMBOL.size == 0:
                    yield SYMBOL.unpack_from(self._entries, position)[2:4]


def _occurrences(data: bytes, needle: bytes) -> Iterator[int]:
    position = data.find(needle)
    while position >= 0:
        yield position
        position = data.find(needle, position + 1)


def _string(names: bytes, offset: int) -> str:
    end = names.find(b"\0", offset) if offset < len(names) else offset
    return os.fsdecode(names[offset:end])


class Elf:
    """An ELF file. `foreign` says why it cannot run on this machine, if it cannot.

    Of one that is not `supported` on any machine, nothing else means anything.
    """

    def __init__(self, path: Path, name: str = "") -> None:
        self.path = path
        self.name = name or str(path)
        self._data = map_file(path)
        if self._data[: len(MAGIC)] != MAGIC:
            raise Error(f"{path}: not an ELF file")
        header = self._read(0, HEADER.size)
        self.kind, machine, segments, sections, segment_count, section_count = HEADER.unpack(header)
        self.supported = (
            header[4] != CLASS_32 and header[5] == LITTLE_ENDIAN and machine in BY_ELF_NUMBER
        )
        self.processor = BY_ELF_NUMBER.get(machine, NATIVE)
        self.foreign: str | None = None
        if header[4] == CLASS_32:
            self.foreign = "a 32-bit program"
        elif not self.supported or self.processor is not NATIVE:
            self.foreign = f"built for a processor other than {NATIVE.NAME}"
        if not self.supported:
            segments = sections = segment_count = section_count = 0
        if segment_count == PN_XNUM and sections:  # a core dump with very many mappings
            (segment_count,) = self._words(sections + SECTION_INFO_OFFSET, 1)
        self.segments = [Segment(*row) for row in self._table(SEGMENT, segments, segment_count)]
        self._sections = self._table(SECTION, sections, section_count)

    def require_whole(self) -> None:
        for segment in self.segments:
            if segment.size and segment.offset + segment.size > len(self._data):
                raise self._damaged()

    @property
    def is_program(self) -> bool:
        is_pie = bool(self._tags.get(DT_FLAGS_1, 0) & DF_1_PIE)
        return self.kind == ET_EXEC or self.kind == ET_DYN and (is_pie or bool(self.interpreter))

    @cached_property
    def interpreter(self) -> str | None:
        segment = self._segment(PT_INTERP)
        return _string(self._read(segment.offset, segment.size), 0) if segment else None

    @property
    def needed(self) -> list[str]:
        return self._strings(DT_NEEDED)

    @property
    def soname(self) -> str:
        return next(iter(self._strings(DT_SONAME)), "")

    @property
    def rpath(self) -> list[str]:
        return [] if self.runpath else self._strings(DT_RPATH)

    @property
    def runpath(self) -> list[str]:
        return self._strings(DT_RUNPATH)

    @property
    def first_address(self) -> int:
        """Where the start of the file lies in the module's own addresses."""
        segment = self._segment(PT_LOAD)
        return segment.address - segment.offset if segment else 0

    @property
    def debug_slot(self) -> int | None:
        """The address at which the loader leaves a pointer to its list of modules."""
        segment = self._segment(PT_DYNAMIC)
        for index, (tag, _) in enumerate(self._dynamic):
            if segment and tag == DT_DEBUG:
                return segment.address + index * DYNAMIC.size + 8
        return None

    @property
    def notes(self) -> Iterator[Note]:
        for segment in (s for s in self.segments if s.kind == PT_NOTE):
            data = self._read(segment.offset, segment.size)
            yield from notes_in(data, segment.address, segment.alignment)

    @cached_property
    def build_id(self) -> str:
        return build_id_among(self.notes)

    @cached_property
    def dynamic_symbols(self) -> Symbols:
        if DT_SYMTAB not in self._tags:
            return Symbols()
        size = self._dynamic_symbol_count() * SYMBOL.size
        return Symbols(self._read(self._offset(self._tags[DT_SYMTAB]), size), self._dynamic_names)

    @cached_property
    def static_symbols(self) -> Symbols:
        """The full symbol table, which is empty if the file was stripped."""
        for kind, offset, size, link in self._sections:
            if kind == SHT_SYMTAB and link < len(self._sections):
                _, names_offset, names_size, _ = self._sections[link]
                return Symbols(self._read(offset, size), self._read(names_offset, names_size))
        return Symbols()

    def defines(self, name: str) -> bool:
        return self.dynamic_symbols.defines(name) or self.static_symbols.defines(name)

    def _dynamic_symbol_count(self) -> int:
        if DT_HASH in self._tags:
            return self._words(self._offset(self._tags[DT_HASH]), 2)[1]
        if DT_GNU_HASH not in self._tags:
            return 0
        # The GNU table has no count: the last symbol ends the chain of the highest bucket.
        table = self._offset(self._tags[DT_GNU_HASH])
        bucket_count, first, filter_words, _ = self._words(table, 4)
        buckets = table + 16 + 8 * filter_words
        last = max(self._words(buckets, bucket_count), default=0)
        if last < first:
            return first
        while not self._words(buckets + 4 * (bucket_count + last - first), 1)[0] & 1:
            last += 1
        return last + 1

    @cached_property
    def _dynamic(self) -> list[tuple[int, ...]]:
        segment = self._segment(PT_DYNAMIC)
        rows = self._table(DYNAMIC, segment.offset, segment.size // DYNAMIC.size) if segment else []
        return rows[: next((i for i, (tag, _) in enumerate(rows) if tag == DT_NULL), None)]

    @cached_property
    def _tags(self) -> dict[int, int]:
        return {tag: value for tag, value in self._dynamic}

    @cached_property
    def _dynamic_names(self) -> bytes:
        if DT_STRTAB not in self._tags:
            return b""
        return self._read(self._offset(self._tags[DT_STRTAB]), self._tags.get(DT_STRSZ, 0))

    def _strings(self, wanted: int) -> list[str]:
        return [_string(self._dynamic_names, at) for tag, at in self._dynamic if tag == wanted]

    def _segment(self, kind: int) -> Segment | None:
        return next((segment for segment in self.segments if segment.kind == kind), None)

    def _offset(self, address: int) -> int:
        for segment in self.segments:
            if segment.kind == PT_LOAD and 0 <= address - segment.address < segment.size:
                return segment.offset + address - segment.address
        raise self._damaged()

    def _table(self, row: struct.Struct, offset: int, count: int) -> list[tuple[int, ...]]:
        return list(row.iter_unpack(self._read(offset, count * row.size)))

    def _words(self, offset: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self._read(offset, 4 * count))

    def _read(self, offset: int, size: int) -> bytes:
        if offset + size > len(self._data):
            raise self._damaged()
        return self._data[offset : offset + size]

    def _damaged(self) -> Error:
        return Error(f"{self.path}: truncated or damaged ELF file")
