"""Finds the calls and jumps in x86-64 code."""

import re
from collections.abc import Iterator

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
        yield after + int.from_bytes(distance, "little", signed=True)
