"""Finds constructors that share a site because they jump to the allocator and leave no frame.

Their objects need hold no type pointer, so the evidence is in the code: a call through a pointer on
the site's path, and functions that load one of the site's sizes and jump to that call's next frame.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..processors.branch import Branch
from ..symbols import Module
from .image import Image
from .model import Frame
from .recording import Address

ALLOCATORS = {"malloc", "calloc", "_Znwm", "_Znam"}


class Constructor(NamedTuple):
    function: int
    size: int


def _slot_symbol(image: Image, address: int) -> str:
    slot = image.pointer_at(address)
    return slot.symbol if slot else ""


def _is_call_through_pointer(image: Image, returns_to: int) -> bool:
    call = image.processor.call_before(image.bytes_at, returns_to)
    if call and call.is_by_slot:
        return not _slot_symbol(image, call.address)
    return not (call and image.is_code(call.address))


def _jump_target(image: Image, jump: Branch) -> str | int:
    """A symbol if the jump leaves through the global offset table, and otherwise an address."""
    if jump.is_by_slot:
        return _slot_symbol(image, jump.address)
    slot = image.processor.stub_slot(image.bytes_at, jump.address)
    return slot and _slot_symbol(image, slot) or jump.address


def _aliases(image: Image) -> Iterator[tuple[int, int]]:
    """Functions that only jump to another, as GCC makes of two with the same code."""
    for start, code in image.code():
        for function in image.function_starts:
            if function >= start:
                target = image.processor.alias_target(code, function - start)
                if target is not None:
                    yield function, start + target


def _constructors(image: Image) -> dict[str | int, set[Constructor]]:
    """By the function that they jump to. Two numbers are calloc's factors."""
    found: dict[str | int, set[Constructor]] = defaultdict(set)
    for start, code in image.code():
        for address, size, jump in image.processor.jumps_with_sizes(code, start):
            if function := image.function_start(address):
                found[_jump_target(image, jump)].add(Constructor(function, size))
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
