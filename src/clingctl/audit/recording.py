"""Reads the file that a process writes for audit_path. src/policy/audit/format.h defines it.

The process may still be running, or may have been killed at any point.
"""

import os
import struct
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import Error, file_error
from ..files import Contents, map_file
from ..symbols import Module
from .model import End

MAGIC = b"CLINGAUD"
VERSION = 1
HEADER = struct.Struct("<8sIIQQ")
RECORD = struct.Struct("<II")
SITE = struct.Struct("<IIQIHH6Q8xQ32s")
PROGRAM_RECORD, SETTING_RECORD, MODULE_RECORD, SITE_RECORD = 1, 2, 3, 4
LONGEST_PATH = 256


class Address(NamedTuple):
    module: Module | None
    offset: int


class Counts(NamedTuple):
    allocations: int
    one_time: int
    bytes: int
    smallest: int
    largest: int
    resizes: int
    peak_bytes: int
    size_classes: int  # one bit for each


class Entry(NamedTuple):
    path: tuple[Address, ...]
    end: End
    callers: int
    guessed: int  # how many frames at its end were reached by taking many sizes for a wrapper
    counts: Counts


@dataclass
class Recording:
    pid: int
    unrecorded: int
    program: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    # Both by the position of their record, which is how other records refer to them.
    modules: dict[int, Module] = field(default_factory=dict)
    entries: dict[int, Entry] = field(default_factory=dict)

    def add(self, position: int, kind: int, body: bytes) -> None:
        if kind == SITE_RECORD:
            self.entries[position] = self._entry(body)
            return
        name, value = map(os.fsdecode, body.split(b"\0")[:2])
        if kind == PROGRAM_RECORD:
            self.program = value
        elif kind == SETTING_RECORD:
            self.settings[name] = value
        elif kind == MODULE_RECORD:
            self.modules[position] = Module(value, name)
        else:
            raise ValueError

    def _entry(self, body: bytes) -> Entry:
        parent, module, offset, end, callers, guesses, *numbers, classes = SITE.unpack(body)
        wrappers = self.entries[parent].path if parent else ()
        if not callers <= len(wrappers) < LONGEST_PATH:
            raise ValueError
        guessed = self.entries[parent].guessed + 1 if parent and guesses else 0
        address = Address(self.modules[module] if module else None, offset)
        counts = Counts._make([*numbers, int.from_bytes(classes, "little")])
        counts = counts._replace(one_time=min(counts.one_time, counts.allocations))
        return Entry((*wrappers, address), typing.get_args(End)[end], callers, guessed, counts)


def is_recording(contents: Contents) -> bool:
    return contents[: len(MAGIC)] == MAGIC


def read(path: Path, contents: Contents) -> Recording:
    try:
        _, version, pid, used, unrecorded = HEADER.unpack_from(contents)
        if version != VERSION:
            raise Error(f"{path}: written in version {version}; this clingctl reads {VERSION}")
        data = contents[:used]
        if len(data) < used or used < HEADER.size:
            raise ValueError
        recording, position = Recording(pid, unrecorded), HEADER.size
        while position < used:
            kind, size = RECORD.unpack_from(data, position)
            if not RECORD.size < size <= used - position:
                raise ValueError
            recording.add(position, kind, data[position + RECORD.size : position + size])
            position += size
    except (struct.error, LookupError, ValueError):
        raise Error(f"{path}: truncated or damaged audit file") from None
    return recording


def read_folder(folder: Path) -> list[Recording]:
    """Other files are passed over, as is that of a process killed before it wrote its header."""
    try:
        paths = sorted(path for path in folder.iterdir() if path.is_file())
    except OSError as cause:
        raise file_error(folder, cause) from None
    recordings = [read(path, data) for path in paths if is_recording(data := map_file(path))]
    return sorted(recordings, key=lambda recording: recording.pid)
