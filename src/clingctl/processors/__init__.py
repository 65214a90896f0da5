"""All that differs between processors: one module for each, with the names in Processor."""

import os
from collections.abc import Iterator
from typing import Protocol

from . import aarch64, x86_64
from .branch import Branch, Reader


class Processor(Protocol):
    NAME: str
    TRIPLET: str  # in the names of library folders
    LOADER_CACHE_TAG: str
    RELATIVE_RELOCATION: int
    SYMBOL_RELOCATIONS: tuple[int, ...]
    LONGEST_CALL: int

    # These may find too many calls and jumps, but miss none.
    def has_call(self, code: bytes) -> bool: ...
    def ends_with_call(self, code: bytes) -> bool: ...
    def has_indirect_jump(self, code: bytes) -> bool: ...
    def jump_targets(self, code: bytes, address: int) -> Iterator[int]: ...

    def call_before(self, read: Reader, returns_to: int) -> Branch | None:
        """None for a call through a pointer."""

    def stub_slot(self, read: Reader, address: int) -> int | None:
        """The slot through which a stub of the linker's jumps."""

    def alias_target(self, code: bytes, position: int) -> int | None:
        """The position that a function jumps to, if that is all that it does."""

    def jumps_with_sizes(self, code: bytes, address: int) -> Iterator[tuple[int, int, Branch]]:
        """The places that load one or two constant arguments and jump, with their product."""


BY_ELF_NUMBER: dict[int, Processor] = {62: x86_64, 183: aarch64}
NATIVE: Processor = aarch64 if os.uname().machine == "aarch64" else x86_64
