"""The libcling in a target, read by the description that it carries of its variables and structs.
src/api/description.c has the format."""

import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

from ..check.findings import SONAME_PREFIX
from ..errors import Error
from .modules import Module, modules_of
from .target import Target

FORMAT = 1
OWNER = b"cling"
NOTE_OF_ENTRIES, NOTE_OF_BITS = 0x10, 0x11
BITS_NAME_SIZE = 16
UNSIGNED: dict[int, Any] = {1: "B", 2: "H", 4: "I", 8: "Q"}

T = TypeVar("T")


class Place(NamedTuple):
    """Of a variable in the target, or of a member in its struct."""

    start: int
    size: int


class Bits(NamedTuple):
    word: Place
    shift: int
    mask: int

    def of(self, word: int) -> int:
        return word >> self.shift & self.mask


class Names(dict[str, T]):
    """A part of the description. A name that it lacks shows that the library is not one we know."""

    def __init__(self, unknown: Error) -> None:
        self._unknown = unknown

    def __missing__(self, name: str) -> T:
        raise self._unknown


class Struct(NamedTuple):
    size: int
    members: Names[Place]

    def column(self, data: bytes, member: str | Place, signed: bool = False) -> Sequence[int]:
        """One member of each of the structs in `data`, without a copy."""
        start, size = self.members[member] if isinstance(member, str) else member
        code = UNSIGNED[size].lower() if signed else UNSIGNED[size]
        column: Sequence[int] = memoryview(data).cast(code)[start // size :: self.size // size]
        return column

    def rows(self, data: bytes, *members: str) -> Iterator[tuple[int, ...]]:
        return zip(*(self.column(data, member) for member in members), strict=True)

    def part(self, data: bytes, member: str, index: int = 0) -> bytes:
        start, size = self.members[member]
        return data[index * self.size + start : index * self.size + start + size]


def _uleb128(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while data[position] & 0x80:
        value |= (data[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return value | data[position] << shift, position + 1


def _entries(data: bytes, address: int) -> Iterator[tuple[str, str, Place]]:
    position = 0
    while position < len(data):
        end = data.index(0, position)
        mark, name = chr(data[position]), os.fsdecode(data[position + 1 : end])
        size, position = _uleb128(data, end + 1)
        if mark == "@":
            value = address + position + struct.unpack_from("<i", data, position)[0]
            position += 4
        else:
            value, position = _uleb128(data, position)
        yield mark, name, Place(value, size)


def _bits(mask: int) -> Bits:
    lowest = (mask & -mask).bit_length() - 1
    size = 4 if lowest // 32 == (mask.bit_length() - 1) // 32 else 8
    return Bits(Place(lowest // (8 * size) * size, size), lowest % (8 * size), mask >> lowest)


class Library:
    def __init__(self, target: Target, module: Module) -> None:
        self.target, self.path = target, module.mapping.path
        target.read(module.data, 1)  # In a core dump without this, its variables would seem zero.
        unknown = Error(
            f"{target.title} runs a libcling that this clingctl cannot read ({self.path}); "
            "use the clingctl that came with it"
        )
        self.variables, self.constants = Names[Place](unknown), Names[int](unknown)
        self.structs, self.bits = Names[Struct](unknown), Names[Bits](unknown)
        try:
            for note in module.notes:
                if note.owner == OWNER and note.kind == NOTE_OF_ENTRIES:
                    self._add_entries(_entries(note.data, note.address), unknown)
                elif note.owner == OWNER and note.kind == NOTE_OF_BITS:
                    name = os.fsdecode(note.data[:BITS_NAME_SIZE].rstrip(b"\0"))
                    self.bits[name] = _bits(int.from_bytes(note.data[BITS_NAME_SIZE:], "little"))
        except (IndexError, ValueError, struct.error):
            raise unknown from None
        if self.constants["FORMAT"] != FORMAT:
            raise unknown
        self.version = ".".join(str(self.constants[part]) for part in ("MAJOR", "MINOR", "PATCH"))

    def _add_entries(self, entries: Iterator[tuple[str, str, Place]], unknown: Error) -> None:
        members = Names[Place](unknown)
        for mark, name, place in entries:
            if mark == "@":
                self.variables[name] = place
            elif mark == "=":
                self.constants[name] = place.start
            elif mark == ":":
                members = Names[Place](unknown)
                self.structs[name] = Struct(place.size, members)
            elif mark == ".":
                members[name] = place

    def require_started(self) -> None:
        if not self.value("is_ready"):
            raise Error(f"{self.target.title} has not started libcling yet; try again")

    def value(self, variable: str, signed: bool = False) -> int:
        return self.target.number(*self.variables[variable], signed)

    def contents(self, variable: str) -> bytes:
        return self.target.read(*self.variables[variable])

    def array(self, kind: str, address: int, count: int) -> bytes:
        return self.target.read(address, count * self.structs[kind].size)

    def members(self, kind: str, address: int, *names: str) -> tuple[int, ...]:
        return next(self.structs[kind].rows(self.array(kind, address, 1), *names))

    def registry(self, variable: str, kind: str) -> Iterator[tuple[int, bytes]]:
        """The address and the contents of each chunk of a registry's records."""
        registry, data = self.structs["registry"], self.contents(variable)
        # The count is read first, so every chunk that it covers has its address by then.
        left = registry.column(data, "count")[0]
        chunks = memoryview(registry.part(self.contents(variable), "chunks")).cast("Q")
        for bits in range(self.constants["REGISTRY_FIRST_BITS"], len(chunks)):
            if count := min(left, 1 << bits):
                yield chunks[bits], self.array(kind, chunks[bits], count)
                left -= count


def too_old(target: Target, path: str) -> Error:
    return Error(
        f"{target.title} runs a libcling too old to be read from outside ({path}); "
        "restart it under the one that came with this clingctl"
    )


def find_libraries(target: Target) -> list[Library]:
    """Those that describe themselves."""
    described = (m for m in modules_of(target) if any(note.owner == OWNER for note in m.notes))
    return [Library(target, module) for module in described]


def find_library(target: Target) -> Library:
    """The library, which has started. Of several copies, the one that has used most addresses."""
    libraries = find_libraries(target)
    if not libraries:
        for mapping in target.mappings():
            if mapping.offset == 0 and PurePath(mapping.path).name.startswith(SONAME_PREFIX):
                target.read(mapping.start, 1)  # A core dump may lack the notes.
                raise too_old(target, mapping.path)
        raise Error(f"{target.title} has no libcling loaded; start it under `clingctl run`")
    library = max(libraries, key=lambda one: one.value("carved") - one.value("lowest", True))
    library.require_started()
    return library
