"""Finds the calls and jumps in x86-64 code."""

import re
from collections.abc import Iterator

from .branch import Branch, Reader

NAME, TRIPLET, LOADER_CACHE_TAG = "x86-64", "x86_64-linux-gnu", "x86-64"
RELATIVE_RELOCATION = 8
SYMBOL_RELOCATIONS: tuple[int, ...] = (1, 6, 7)

# Bytes are not decoded into instructions, so these find every call and jump, and a few more.
CALL = re.compile(rb"\xe8|\xff[\x10-\x17\x50-\x57\x90-\x97\xd0-\xd7]")
CALL_AT_END = re.compile(rb"(?:\xe8.{4}|\xff[\x10-\x17\x50-\x57\x90-\x97\xd0-\xd7].{0,5})\Z", re.S)
# Short jumps would turn up everywhere, so they count only before the end or before padding.
LAST = rb"(?:\Z|\xcc|\x66{0,6}\x2e?(?:\x90|\x0f\x1f))"
NEAR_JUMP = re.compile(rb"(?:\xe9|\x0f[\x80-\x8f])(?=(.{4}))|\xeb(?=(.)%b)" % LAST, re.S)
INDIRECT_JUMP = re.compile(
    rb"\xff(?:\x25|(?:[\x20-\x27\xe0-\xe7]|[\x60-\x67].|[\xa0-\xa7].{4})%b)" % LAST, re.S
)
LONGEST_CALL = 7

DIRECT_CALL, CALL_BY_SLOT, JUMP_BY_SLOT = b"\xe8", b"\xff\x15", b"\xff\x25"
# One or two of `mov $N, %edi` and `mov $N, %esi`, perhaps `pop %rbp`, and a jump: a long one, one
# through a slot of the global offset table, or a short one.
CONSTRUCTOR = re.compile(
    rb"[\xbe\xbf](..\0\0)(?:[\xbe\xbf](..\0\0))?\x5d?(\xe9....|\xff\x25....|\xeb.)", re.S
)
STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25....", re.S)
ALIAS = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?(\xe9....|\xeb.)", re.S)
STUB_SIZE = 11


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)


def has_call(code: bytes) -> bool:
    return bool(CALL.search(code))


def ends_with_call(code: bytes) -> bool:
    return bool(CALL_AT_END.search(code))


def has_indirect_jump(code: bytes) -> bool:
    return bool(INDIRECT_JUMP.search(code))


def jump_targets(code: bytes, address: int) -> Iterator[int]:
    for jump in NEAR_JUMP.finditer(code):
        distance = jump[1] or jump[2]
        after = address + jump.end() + len(distance)
        yield after + _number(distance)


def call_before(read: Reader, returns_to: int) -> Branch | None:
    target = returns_to + _number(read(returns_to - 4, 4))
    if read(returns_to - 5, 1) == DIRECT_CALL:
        return Branch(target)
    return Branch(target, True) if read(returns_to - 6, 2) == CALL_BY_SLOT else None


def stub_slot(read: Reader, address: int) -> int | None:
    stub = STUB.match(read(address, STUB_SIZE))
    return address + stub.end() + _number(stub[0][-4:]) if stub else None


def alias_target(code: bytes, position: int) -> int | None:
    match = ALIAS.match(code, position)
    return match.end() + _number(match[1][1:]) if match else None


def jumps_with_sizes(code: bytes, address: int) -> Iterator[tuple[int, int, Branch]]:
    for match in CONSTRUCTOR.finditer(code):
        first, second, jump = match.groups(b"\1")
        is_by_slot = jump.startswith(JUMP_BY_SLOT)
        target = address + match.end() + _number(jump[1 + is_by_slot :])
        yield address + match.start(), _number(first) * _number(second), Branch(target, is_by_slot)
