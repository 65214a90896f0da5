"""Nothing beyond a stack is read or written when inline assembly has switched to it."""

import pytest
from harness import MACHINE
from support.cases import Program

SWITCHED = Program(__file__, "switched.c", flags=["-mno-red-zone"] if MACHINE == "x86_64" else [])
SWITCHERS = ["move", "exchange", "address", "difference", "frame_pointer", "stale_frame_pointer"]


@pytest.mark.parametrize("switcher", SWITCHERS)
@pytest.mark.parametrize("case", SWITCHED.cases("switched.c"))
def test_switched_stack(heap, case, switcher):
    for options in ("", "probe=0"):
        heap.check(SWITCHED, case, SWITCHERS.index(switcher), options=options)
