"""Where a call or a jump leads."""

from collections.abc import Callable
from typing import NamedTuple

# From an address and a size to as many of those bytes as a module has.
Reader = Callable[[int, int], bytes]


class Branch(NamedTuple):
    address: int
    is_by_slot: bool = False  # the address is of a slot in the global offset table
