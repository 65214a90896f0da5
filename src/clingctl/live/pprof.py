"""A heap profile in pprof's format: a gzipped protocol buffer, by pprof's profile.proto."""

import gzip
import time
from collections.abc import Hashable, Iterator
from typing import TypeVar

from ..symbols import Location
from .frames import Frame
from .heap import Heap
from .modules import Module

FIELDS = {
    "Profile": {
        "sample_type": 1,
        "sample": 2,
        "mapping": 3,
        "location": 4,
        "function": 5,
        "string_table": 6,
        "time_nanos": 9,
        "period_type": 11,
        "period": 12,
        "comment": 13,
        "default_sample_type": 14,
    },
    "ValueType": {"type": 1, "unit": 2},
    "Sample": {"location_id": 1, "value": 2},
    "Mapping": {
        "id": 1,
        "memory_start": 2,
        "memory_limit": 3,
        "filename": 5,
        "build_id": 6,
        "has_functions": 7,
        "has_filenames": 8,
        "has_line_numbers": 9,
        "has_inline_frames": 10,
    },
    "Location": {"id": 1, "mapping_id": 2, "address": 3, "line": 4},
    "Line": {"function_id": 1, "line": 2},
    "Function": {"id": 1, "name": 2, "system_name": 3, "filename": 4},
}
VARINT, LENGTH_DELIMITED = 0, 2

Key = TypeVar("Key", bound=Hashable)


def _varint(value: int) -> bytes:
    data = bytearray()
    while value > 0x7F:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])


def _message(kind: str, **fields: int | bytes | list[int] | list[bytes]) -> bytes:
    parts = []
    for name, values in fields.items():
        number = FIELDS[kind][name]
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, bytes):
                parts += [_varint(number << 3 | LENGTH_DELIMITED), _varint(len(value)), value]
            else:
                parts += [_varint(number << 3 | VARINT), _varint(value)]
    return b"".join(parts)


class Numbering(dict[Key, int]):
    """Gives each key the next number, from 1."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self) + 1
        return self[key]


class Profile:
    def __init__(self, frames: dict[int, Frame]) -> None:
        self._frames = frames
        self._strings = Numbering[str]()
        self._locations = Numbering[int | str]()  # a call, or a remark where there is none
        self._functions = Numbering[tuple[str, str]]()
        self._mappings = Numbering[int]()  # by their start

    def _string(self, text: str | None) -> int:
        return self._strings[text] if text else 0

    def _value_type(self, name: str, unit: str) -> bytes:
        return _message("ValueType", type=self._string(name), unit=self._string(unit))

    def _samples(self, heap: Heap) -> Iterator[bytes]:
        for path, holding in heap.sites.items():
            stack = [self._locations[call] for call in path.calls] or [self._locations[path.remark]]
            yield _message("Sample", location_id=stack, value=[holding.objects, holding.size])

    def _line(self, location: Location, unknown: str) -> bytes:
        function = self._functions[location.function or unknown, location.file or ""]
        return _message("Line", function_id=function, line=location.line or 0)

    def _location(self, key: int | str, number: int) -> bytes:
        nowhere = Location(None, None, None)
        if isinstance(key, str):
            return _message("Location", id=number, line=self._line(nowhere, key))
        frame = self._frames[key]
        return _message(
            "Location",
            id=number,
            mapping_id=self._mappings[frame.module.mapping.start] if frame.module else 0,
            address=max(frame.address - 1, 0),
            line=[self._line(location, frame.place) for location in frame.locations or [nowhere]],
        )

    def _mapping(self, module: Module) -> bytes:
        """It says that all is named, so that pprof looks for no files."""
        return _message(
            "Mapping",
            id=self._mappings[module.mapping.start],
            memory_start=module.mapping.start,
            memory_limit=module.end,
            filename=self._string(module.mapping.path),
            build_id=self._string(module.build_id),
            has_functions=1,
            has_filenames=1,
            has_line_numbers=1,
            has_inline_frames=1,
        )

    def _function(self, name: str, file: str, number: int) -> bytes:
        both = self._string(name)
        return _message(
            "Function", id=number, name=both, system_name=both, filename=self._string(file)
        )

    def encode(self, heap: Heap, modules: list[Module], comment: str) -> bytes:
        # pprof takes the first mapping for the program, which the kernel loads lowest.
        profile = _message(
            "Profile",
            sample_type=[
                self._value_type("inuse_objects", "count"),
                self._value_type("inuse_space", "bytes"),
            ],
            default_sample_type=self._string("inuse_space"),
            period_type=self._value_type("space", "bytes"),
            period=1,
            time_nanos=time.time_ns(),
            comment=self._string(comment),
            sample=list(self._samples(heap)),
            mapping=[self._mapping(module) for module in modules],
            location=[self._location(key, number) for key, number in self._locations.items()],
            function=[self._function(*key, number) for key, number in self._functions.items()],
            string_table=[text.encode(errors="backslashreplace") for text in ["", *self._strings]],
        )
        return gzip.compress(profile)
