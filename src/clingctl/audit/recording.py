"""Reads the file that a process writes for audit_path. src/policy/audit/format.h defines it.

The process may still be running, or may have been killed at any point.
"""

import os
import struct
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Error, file_error
from ..files import Contents, map_file
from ..symbols import Module
from .model import End

MAGIC = b"CLINGAUD"
VERSIONS = (1, 2)  # the first has no tags and no rules
HEADER = struct.Struct("<8sIIQQ")
RECORD = struct.Struct("<II")
SITE = struct.Struct("<IIQHHHH6Q8xQ32s")
TAG = struct.Struct("<QQIBB??QQ48s")
PROGRAM_RECORD, SETTING_RECORD, MODULE_RECORD, SITE_RECORD = 1, 2, 3, 4
TAGS_RECORD, RULE_RECORD, SITE_RULES_RECORD = 5, 6, 7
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


class Tag(NamedTuple):
    """A word that objects held. For a class on the heap, `place` or `name` gives its name."""

    address: int
    place: Address
    name: str
    size_class: int
    word: int
    is_on_heap: bool
    is_replacement: bool
    in_use: int
    at_free: int


@dataclass
class Entry:
    path: tuple[Address, ...]
    end: End
    callers: int
    guessed: int  # how many frames at its end were reached by taking many sizes for a wrapper
    counts: Counts
    parent: "Entry | None"
    is_complete: bool
    tags: list[Tag] = field(default_factory=list)
    rules_met: list[str] = field(default_factory=list)

    @property
    def rules(self) -> list[str]:
        """Those that its objects count for: the path may have turned out to end earlier."""
        settled, inner = self, self.parent
        while inner and self.rules_met:
            settled, inner = inner if inner.is_complete else settled, inner.parent
        return settled.rules_met


@dataclass
class Recording:
    version: int
    pid: int
    unrecorded: int
    program: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    rules: list[str] = field(default_factory=list)
    # Both by the position of their record, which is how other records refer to them.
    modules: dict[int, Module] = field(default_factory=dict)
    entries: dict[int, Entry] = field(default_factory=dict)

    def add(self, position: int, kind: int, body: bytes) -> None:
        if kind == SITE_RECORD:
            self.entries[position] = self._entry(body)
        elif kind in (TAGS_RECORD, SITE_RULES_RECORD):
            entry, rest = self.entries[int.from_bytes(body[:8], "little")], body[8:]
            if kind == TAGS_RECORD:
                entry.tags += filter(None, map(self._tag, TAG.iter_unpack(rest)))
            else:
                bits = int.from_bytes(rest, "little")
                entry.rules_met = [text for i, text in enumerate(self.rules) if bits >> i & 1]
        else:
            self._add_strings(position, kind, body)

    def _add_strings(self, position: int, kind: int, body: bytes) -> None:
        name, value = map(os.fsdecode, body.split(b"\0")[:2])
        if kind == PROGRAM_RECORD:
            self.program = value
        elif kind == SETTING_RECORD:
            self.settings[name] = value
        elif kind == MODULE_RECORD:
            self.modules[position] = Module(value, name)
        elif kind == RULE_RECORD:
            self.rules.append(value)
        else:
            raise ValueError

    def _tag(self, row: tuple[Any, ...]) -> Tag | None:
        address, offset, position, *rest, name = row
        # A process that is running may have added the module since we looked.
        if not address or position and position not in self.modules:
            return None
        place = Address(self.modules.get(position), offset)
        return Tag(address, place, os.fsdecode(name.partition(b"\0")[0]), *rest)

    def _entry(self, body: bytes) -> Entry:
        position, module, offset, end, is_complete, *rest = SITE.unpack(body)
        callers, guesses, *numbers, classes = rest
        parent = self.entries[position] if position else None
        wrappers = parent.path if parent else ()
        if not callers <= len(wrappers) < LONGEST_PATH:
            raise ValueError
        guessed = parent.guessed + 1 if parent and guesses else 0
        address = Address(self.modules[module] if module else None, offset)
        counts = Counts._make([*numbers, int.from_bytes(classes, "little")])
        counts = counts._replace(one_time=min(counts.one_time, counts.allocations))
        path, ending = (*wrappers, address), typing.get_args(End)[end]
        return Entry(path, ending, callers, guessed, counts, parent, bool(is_complete))


def is_recording(contents: Contents) -> bool:
    return contents[: len(MAGIC)] == MAGIC


def read(path: Path, contents: Contents) -> Recording:
    try:
        _, version, pid, used, unrecorded = HEADER.unpack_from(contents)
        if version not in VERSIONS:
            known = " and ".join(map(str, VERSIONS))
            raise Error(f"{path}: written in version {version}; this clingctl reads {known}")
        data = contents[:used]
        if len(data) < used or used < HEADER.size:
            raise ValueError
        records, position = [], HEADER.size
        while position < used:
            kind, size = RECORD.unpack_from(data, position)
            if not RECORD.size < size <= used - position:
                raise ValueError
            records.append((position, kind, data[position + RECORD.size : position + size]))
            position += size
        recording = Recording(version, pid, unrecorded)
        # Tags come last, since their modules may follow them.
        for record in sorted(records, key=lambda record: record[1] == TAGS_RECORD):
            recording.add(*record)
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
