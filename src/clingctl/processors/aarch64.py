"""Finds the calls and jumps in aarch64 code."""

import re
import struct
from collections.abc import Iterator

from .branch import Branch, Reader

NAME, TRIPLET, LOADER_CACHE_TAG = "aarch64", "aarch64-linux-gnu", "AArch64"
RELATIVE_RELOCATION = 1027
SYMBOL_RELOCATIONS: tuple[int, ...] = (257, 1025, 1026)
LONGEST_CALL = SIZE = 4
PAGE = 4096

# Kinds of instruction, as a mask and the bits that are fixed under it.
Form = tuple[int, int]
CALL, JUMP = (0xFC000000, 0x94000000), (0xFC000000, 0x14000000)
# With or without a signature.
INDIRECT_CALL, INDIRECT_JUMP = (0xFEFFF000, 0xD63F0000), (0xFEFFF000, 0xD61F0000)
JUMP_IF, JUMP_IF_ZERO = (0xFF000000, 0x54000000), (0x7E000000, 0x34000000)
JUMP_IF_BIT = (0x7E000000, 0x36000000)
PAGE_ADDRESS, LOAD_WORD = (0x9F000000, 0x90000000), (0xFFC00000, 0xF9400000)
LOAD_CONSTANT = (0x7FE0001E, 0x52800000)  # into x0 or x1
HINT = (0xFFFFF01F, 0xD503201F)
# The first bit and the width of each jump's distance.
DISTANCES = {JUMP: (0, 26), JUMP_IF: (5, 19), JUMP_IF_ZERO: (5, 19), JUMP_IF_BIT: (5, 14)}

# What LOAD_CONSTANT looks like in bytes, for a quick search.
CONSTANT_LOADED = re.compile(rb"(?=..[\x80-\x9f][\x52\xd2])", re.S)
# How far apart the instructions may lie that load a destination and go there.
LOAD_REACH = 16


def _words(code: bytes) -> list[int]:
    return list(struct.unpack_from(f"<{len(code) // SIZE}I", code))


def _is(word: int, *forms: Form) -> bool:
    return any(word & mask == bits for mask, bits in forms)


def _field(word: int, first: int, width: int) -> int:
    return word >> first & (1 << width) - 1


def _signed(word: int, first: int, width: int) -> int:
    return (_field(word, first, width) ^ 1 << width - 1) - (1 << width - 1)


def _origin(words: list[int], index: int, form: Form) -> int | None:
    """The nearest instruction of a form before another that sets the register which that uses."""
    register = _field(words[index], 5, 5)
    setting = (n for n in reversed(range(index)) if _field(words[n], 0, 5) == register)
    return next((n for n in setting if _is(words[n], form)), None)


def _slot_of_last(words: list[int], address: int) -> int | None:
    """Where the destination of the last instruction is loaded from. `address` is the first's."""
    load = _origin(words, len(words) - 1, LOAD_WORD)
    page = None if load is None else _origin(words, load, PAGE_ADDRESS)
    if load is None or page is None:
        return None
    pages = _signed(words[page], 5, 19) << 2 | _field(words[page], 29, 2)
    return ((address + SIZE * page) // PAGE + pages) * PAGE + 8 * _field(words[load], 10, 12)


def _first_jump(words: list[int], address: int, first: int = 0) -> Branch | None:
    for index, word in enumerate(words[first:], first):
        if _is(word, JUMP):
            return Branch(address + SIZE * (index + _signed(word, *DISTANCES[JUMP])))
        if _is(word, INDIRECT_JUMP):
            slot = _slot_of_last(words[: index + 1], address)
            return None if slot is None else Branch(slot, True)
        if _field(word, 26, 3) == 0b101 and not _is(word, HINT):  # any other change of course
            break
    return None


def has_call(code: bytes) -> bool:
    return any(_is(word, CALL, INDIRECT_CALL) for word in _words(code))


def ends_with_call(code: bytes) -> bool:
    return has_call(code[-SIZE:])


def has_indirect_jump(code: bytes) -> bool:
    return any(_is(word, INDIRECT_JUMP) for word in _words(code))


def jump_targets(code: bytes, address: int) -> Iterator[int]:
    for index, word in enumerate(_words(code)):
        for form, distance in DISTANCES.items():
            if _is(word, form):
                yield address + SIZE * (index + _signed(word, *distance))


def call_before(read: Reader, returns_to: int) -> Branch | None:
    start = returns_to - SIZE * LOAD_REACH
    words = _words(read(start, SIZE * LOAD_REACH))
    if len(words) < LOAD_REACH:
        return None
    if _is(words[-1], CALL):
        return Branch(returns_to + SIZE * (_signed(words[-1], *DISTANCES[JUMP]) - 1))
    slot = _slot_of_last(words, start)
    return None if slot is None else Branch(slot, True)


def stub_slot(read: Reader, address: int) -> int | None:
    words = _words(read(address, 6 * SIZE))
    starts_so = any(_is(word, PAGE_ADDRESS) for word in words[:2])
    jump = _first_jump(words, address) if starts_so else None
    return jump.address if jump and jump.is_by_slot else None


def alias_target(code: bytes, position: int) -> int | None:
    words = _words(code[position : position + 2 * SIZE])
    jump = _first_jump(words if words and _is(words[0], HINT) else words[:1], position)
    return jump.address if jump else None


def jumps_with_sizes(code: bytes, address: int) -> Iterator[tuple[int, int, Branch]]:
    end = 0
    for match in CONSTANT_LOADED.finditer(code):
        start = match.start()
        if start % SIZE or start < end:
            continue
        before = min(start // SIZE, 2)  # a destination may be loaded ahead of the arguments
        words = _words(code[start - SIZE * before : start + 6 * SIZE])
        one, other = [*words[before:], 0][:2]
        if _is(one, LOAD_CONSTANT) and (
            jump := _first_jump(words, address + start - SIZE * before, before)
        ):
            has_two = _is(other, LOAD_CONSTANT)
            end = start + SIZE * (1 + has_two)
            yield (
                address + start,
                _field(one, 5, 16) * (_field(other, 5, 16) if has_two else 1),
                jump,
            )
