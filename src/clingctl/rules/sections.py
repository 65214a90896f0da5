"""The sections of an ELF file by name, which the loader has no use for but a debugger has."""

import os
import struct
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..elf import Elf
from ..errors import Error
from ..files import Contents, map_file
from ..symbols import paths_by_build_id

TABLE = struct.Struct("<40xQ12xHH")
SECTION = struct.Struct("<IIQQQQI20x")
COMPRESSION = struct.Struct("<I4xQ8x")
SHT_NOBITS = 8
SHF_EXECINSTR, SHF_COMPRESSED = 0x4, 0x800
SHN_XINDEX = 0xFFFF
ELFCOMPRESS_ZLIB = 1


class Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


def string_at(data: Contents, offset: int) -> bytes:
    return data[offset : data.find(b"\0", offset)]


class Sections:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._data = map_file(path)
        self._contents: dict[str, bytes] = {}

    @cached_property
    def headers(self) -> dict[str, Section]:
        table, count, names = TABLE.unpack_from(self._data)
        if not table:
            return {}

        def header(index: int) -> Section:
            return Section(*SECTION.unpack_from(self._data, table + index * SECTION.size))

        start = header(header(0).link if names == SHN_XINDEX else names).offset
        rows = map(header, range(count or header(0).size))
        return {os.fsdecode(string_at(self._data, start + row.name)): row for row in rows}

    def __contains__(self, name: str) -> bool:
        return name in self.headers and self.headers[name].kind != SHT_NOBITS

    def __getitem__(self, name: str) -> bytes:
        """The contents of a section, which are empty if the file has none of this name."""
        if name not in self._contents:
            self._contents[name] = self._load(name) if name in self else b""
        return self._contents[name]

    def _load(self, name: str) -> bytes:
        section = self.headers[name]
        data = self._data[section.offset : section.offset + section.size]
        if not section.flags & SHF_COMPRESSED:
            return data
        method, size = COMPRESSION.unpack_from(data)
        if method != ELFCOMPRESS_ZLIB:
            remedy = "convert it with objcopy --compress-debug-sections=zlib"
            raise Error(f"{self.path}: its debug information is not compressed by zlib; {remedy}")
        return zlib.decompressobj().decompress(memoryview(data)[COMPRESSION.size :], size)

    @cached_property
    def executable(self) -> list[Section]:
        return [section for section in self.headers.values() if section.flags & SHF_EXECINSTR]

    def is_code(self, address: int) -> bool:
        return any(0 <= address - section.address < section.size for section in self.executable)

    def code(self, start: int, end: int) -> bytes:
        for section in self.executable:
            if start < section.address + section.size and section.address < end:
                shift = section.offset - section.address
                return self._data[shift + start : shift + end]
        return b""


def _note(sections: Sections) -> str:
    return sections[".note.gnu.build-id"][16:].hex()


def _first_with(build_id: str, paths: Sequence[Path]) -> Sections | None:
    """A file of any other build would give offsets in the wrong code."""
    for path in filter(os.path.isfile, paths):
        try:
            elf = Elf(path)
        except Error:
            continue
        if elf.supported and (elf.build_id or _note(Sections(path))) == build_id:
            return Sections(path)
    return None


def debug_file(own: Sections, build_id: str, folders: Sequence[Path]) -> Sections:
    """The file that has a module's debug information: a separate one, or else the module."""
    if ".debug_info" in own:
        return own
    real = own.path.resolve()
    name = os.fsdecode(string_at(own[".gnu_debuglink"], 0)) or f"{real.name}.debug"
    places = [real.parent, real.parent / ".debug", *folders]
    places += [folder / real.parent.relative_to("/") for folder in folders]
    paths = [*paths_by_build_id(build_id, folders), *(place / name for place in places)]
    copies = (real.name, real.relative_to("/"))  # from before it was stripped
    paths += [folder / copy for folder in folders for copy in copies if build_id]
    return _first_with(build_id, paths) or own


def supplement(debug: Sections, folders: Sequence[Path]) -> Sections | None:
    """The file to which dwz moved what several modules have in common."""
    name, _, digest = debug[".gnu_debugaltlink"].partition(b"\0")
    if not name:
        return None
    path = Path(os.fsdecode(name))
    tail = Path(str(path).rpartition("/debug/")[2])
    paths = [debug.path.resolve().parent / path, *(folder / tail for folder in folders)]
    if found := _first_with(digest.hex(), [*paths, *paths_by_build_id(digest.hex(), folders)]):
        return found
    raise Error(f"{debug.path}: part of its debug information is in {path}, which is missing")
