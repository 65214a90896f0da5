"""The programs and heaps of these tests, and a reader for reports."""

import re

import pytest
from support.cases import Heap, Program

SOURCES = (
    "stale.c",
    "reports.c",
    "heap.c",
    "children.c",
    "handlers.c",
    "sampling.c",
    "continuing.c",
)
CASES = Program(__file__, *SOURCES, flags=["-rdynamic", "-Wl,--build-id,-z,now"])
TRAP = Heap("trap")

each_mechanism = pytest.mark.parametrize("mechanism", ["guard_markers=1", "guard_markers=0"])

FRAME = r"cling:     #\d+ (\S+)\+(0x[0-9a-f]+)(?: \((\w+)\+0x[0-9a-f]+\))?(?: build-id (\w+))?\n"


def stacks(report):
    """By heading: the thread, and each frame as module, offset, symbol and build id."""
    found = re.findall(r"cling:   ([a-z ]+) by thread (\d+):\n((?:cling:     #.*\n)+)", report)
    return {name: (int(thread), re.findall(FRAME, frames)) for name, thread, frames in found}


def symbols(report, heading):
    return [symbol for _, _, symbol, _ in stacks(report)[heading][1]]


def need_markers():
    """Skips the test on a kernel where each freed object between two live ones costs mappings."""
    if TRAP.check(CASES, "free_every_other_object", 2000, 48, 2)["mappings"] > 1000:
        pytest.skip("this kernel has no guard markers for shared memory")
