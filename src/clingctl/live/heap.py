"""What each site holds, and how that has changed over an interval."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from .census import Census, Usage
from .library import Library
from .report import wait_until
from .sites import Path, Sites
from .trapping import add_trapping_objects


@dataclass
class Holding:
    objects: int = 0
    size: int = 0
    object_growth: int = 0
    growth: int = 0
    dangling: int = 0  # freed bytes that the latest scan found pointers to


class Heap(NamedTuple):
    sites: dict[Path, Holding]
    interval: float | None  # over which the growth was measured

    @property
    def total(self) -> Holding:
        columns = zip(*(vars(holding).values() for holding in self.sites.values()), strict=True)
        return Holding(*map(sum, columns))


def _usage(library: Library) -> Usage:
    usage = Census(library).usage
    add_trapping_objects(library, usage)
    return usage


def read_heap(library: Library, interval: float = 0) -> Heap:
    started, elapsed = time.monotonic(), None
    earlier = usage = _usage(library)
    if interval:
        wait_until(started + interval)
        elapsed, usage = time.monotonic() - started, _usage(library)
    # Both readings go by the same trie, so a path that has changed does not look like growth.
    sites, holdings = Sites(library), defaultdict[Path, Holding](Holding)
    for number in usage.objects.keys() | earlier.objects.keys():
        if usage.objects[number] or earlier.objects[number]:
            holding = holdings[sites.path(number)]
            holding.objects += usage.objects[number]
            holding.size += usage.sizes[number]
            holding.object_growth += usage.objects[number] - earlier.objects[number]
            holding.growth += usage.sizes[number] - earlier.sizes[number]
    for number, node in enumerate(sites.nodes):
        if node.dangling_bytes:
            holdings[sites.path(number)].dangling += node.dangling_bytes
    return Heap(dict(holdings), elapsed)
