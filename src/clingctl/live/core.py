"""A core dump, as the kernel or gdb writes one."""

import bisect
import os
import struct
from pathlib import Path

from .. import elf
from ..errors import Error
from ..files import map_file
from .target import Mapping, Target, Unmapped

NT_PRPSINFO, NT_FILE = 3, 0x46494C45
PROCESS_INFORMATION = struct.Struct("<24xi12x16s")
FILE_COUNT_AND_UNIT = struct.Struct("<QQ")
FILE_ROW = struct.Struct("<QQQ")


def _mappings(note: bytes) -> list[Mapping]:
    count, unit = FILE_COUNT_AND_UNIT.unpack_from(note)
    names = FILE_COUNT_AND_UNIT.size + count * FILE_ROW.size
    rows = FILE_ROW.iter_unpack(note[FILE_COUNT_AND_UNIT.size : names])
    return sorted(
        Mapping(start, end, offset * unit, os.fsdecode(path), True)
        for (start, end, offset), path in zip(rows, note[names:].split(b"\0"), strict=False)
    )


class Core(Target):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._data = map_file(path)
        if self._data[: len(elf.MAGIC)] != elf.MAGIC:
            raise Error(f"{path}: not a core dump; if it is a compressed one, unpack it first")
        file = elf.Elf(path)
        if file.kind != elf.ET_CORE or not file.supported:
            raise Error(f"{path}: not a core dump of an x86-64 or aarch64 process")
        self._segments = sorted(
            (segment for segment in file.segments if segment.kind == elf.PT_LOAD),
            key=lambda segment: segment.address,
        )
        notes = {note.kind: note.data for note in file.notes if note.owner == b"CORE"}
        try:
            self.pid, name = PROCESS_INFORMATION.unpack_from(notes[NT_PRPSINFO])
            self._mappings = _mappings(notes[NT_FILE])
        except (KeyError, OverflowError, struct.error):
            raise Error(f"{path}: the core dump does not list its process's files") from None
        self.program = os.fsdecode(name.partition(b"\0")[0])
        self.title = f"{path} (process {self.pid}, {self.program})"

    def mappings(self) -> list[Mapping]:
        return self._mappings

    def read(self, address: int, size: int) -> bytes:
        parts, end = [], address + size
        while address < end:
            parts.append(self._read_some(address, end - address))
            address += len(parts[-1])
        return b"".join(parts)

    def _read_some(self, address: int, size: int) -> bytes:
        index = bisect.bisect_right(self._segments, address, key=lambda segment: segment.address)
        segment = self._segments[index - 1] if index else None
        if not segment or address - segment.address >= segment.memory_size:
            raise self._missing()
        within = address - segment.address
        if within < segment.size:
            start, size = segment.offset + within, min(size, segment.size - within)
            if start + size > len(self._data):
                raise Error(f"{self._path}: the core dump is cut short; raise `ulimit -c`")
            return self._data[start : start + size]
        if any(mapping.start <= address < mapping.end for mapping in self._mappings):
            raise self._missing()
        # The kernel leaves out anonymous mappings that were never written.
        return bytes(min(size, segment.memory_size - within))

    def _missing(self) -> Unmapped:
        return Unmapped(
            f"{self._path}: the core dump is damaged or lacks some memory; "
            "take one with /proc/PID/coredump_filter at its default, 0x33"
        )
