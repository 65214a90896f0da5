"""Finds constructors that share a site because they jump to the allocator and leave no frame.

Their objects need hold no type pointer, so the evidence is in the code: a call through a pointer on
the site's path, and functions that load one of the site's sizes and jump to that call's next frame.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..symbols import Module
from .image import Image
from .model import Frame
from .recording import Address

ALLOCATORS = {"malloc", "calloc", "_Znwm", "_Znam"}
CALL, CALL_BY_SLOT, JUMP_BY_SLOT = b"\xe8", b"\xff\x15", b"\xff\x25"
# One or two of `mov $N, %edi` and `mov $N, %esi`, perhaps `pop %rbp`, and a jump: a long one, one
# through a slot of the global offset table, or a short one.
CONSTRUCTOR = re.compile(
    rb"[\xbe\xbf](..\0\0)(?:[\xbe\xbf](..\0\0))?\x5d?(\xe9....|\xff\x25....|\xeb.)", re.S
)
STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25....", re.S)
ALIAS = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?(\xe9....|\xeb.)", re.S)
STUB_SIZE = 11


class Constructor(NamedTuple):
    function: int
    size: int


def _displacement(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)


def _slot_symbol(image: Image, instruction_end: int) -> str:
    slot = image.pointer_at(instruction_end + image.number_at(instruction_end - 4, 4))
    return slot.symbol if slot else ""


def _is_call_through_pointer(image: Image, returns_to: int) -> bool:
    if image.bytes_at(returns_to - 5, 1) == CALL:
        return not image.is_code(returns_to + image.number_at(returns_to - 4, 4))
    return not (
        image.bytes_at(returns_to - 6, 2) == CALL_BY_SLOT and _slot_symbol(image, returns_to)
    )


def _jump_target(image: Image, jump: bytes, end: int) -> str | int:
    """A symbol if the jump leaves through the global offset table, and otherwise an address."""
    if jump.startswith(JUMP_BY_SLOT):
        return _slot_symbol(image, end)
    target = end + _displacement(jump[1:])
    stub = STUB.match(image.bytes_at(target, STUB_SIZE))
    return stub and _slot_symbol(image, target + stub.end()) or target


def _aliases(image: Image) -> Iterator[tuple[int, int]]:
    """Functions that only jump to another, as GCC makes of two with the same code."""
    for start, code in image.code():
        for function in image.function_starts:
            if function >= start and (match := ALIAS.match(code, function - start)):
                yield function, start + match.end() + _displacement(match[1][1:])


def _constructors(image: Image) -> dict[str | int, set[Constructor]]:
    """By the function that they jump to. Two numbers are calloc's factors."""
    found: dict[str | int, set[Constructor]] = defaultdict(set)
    for start, code in image.code():
        for match in CONSTRUCTOR.finditer(code):
            first, second, jump = match.groups(b"\1")
            if function := image.function_start(start + match.start()):
                size = _displacement(first) * _displacement(second)
                found[_jump_target(image, jump, start + match.end())].add(
                    Constructor(function, size)
                )
    by_address = {one.function: (target, one) for target, all_ in found.items() for one in all_}
    for function, original in _aliases(image):
        if original in by_address:
            target, constructor = by_address[original]
            found[target].add(constructor._replace(function=function))
    return found


class Finder:
    def __init__(self, images: Mapping[Module, Image | None]) -> None:
        self._images = images
        self._constructors: dict[Module, dict[str | int, set[Constructor]]] = {}

    def shared_by(self, path: Sequence[Frame], smallest: int, largest: int) -> list[Address]:
        """The constructors that may have this path, if two would share a pool."""
        for inner, frame in zip([None, *path], path, strict=False):
            module = Module(frame.module or "", frame.build_id)
            image = self._images[module] if frame.module else None
            if not image or not _is_call_through_pointer(image, frame.offset):
                continue
            found = [
                one
                for one in self._jumping_to(module, image, inner)
                if smallest <= one.size <= largest
            ]
            if {smallest, largest} <= {one.size for one in found} and (shared := _alike(found)):
                return [Address(module, function) for function in sorted(shared)]
        return []

    def _jumping_to(
        self, module: Module, image: Image, inner: Frame | None
    ) -> Iterator[Constructor]:
        if module not in self._constructors:
            self._constructors[module] = _constructors(image)
        targets: set[str | int | None] = set(inner.functions[-1:] if inner else ALLOCATORS)
        if inner and inner.module == module.path:
            targets.add(image.function_start(inner.offset - 1))
        for target in filter(None, targets):
            yield from self._constructors[module].get(target, ())


def _size_class_limit(size: int) -> int:
    """As src/base/size_class.h: steps of 16 bytes up to 128, and then four to each doubling."""
    step = max(16, 1 << max(0, (size - 1).bit_length() - 3))
    return size + -size % step


def _alike(constructors: list[Constructor]) -> set[int]:
    by_class: dict[int, set[int]] = defaultdict(set)
    for one in constructors:
        by_class[_size_class_limit(one.size)].add(one.function)
    return {function for alike in by_class.values() if len(alike) > 1 for function in alike}
