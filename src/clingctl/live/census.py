"""Counts the objects in the heap's blocks by site, as src/pool/census.c counts them in all."""

import contextlib
import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .library import Library
from .runs import Descriptors, Walk
from .target import Unmapped

SITE_NUMBER_SIZE = 4
PAGE_COUNT_SIZE = 2


@dataclass
class Usage:
    """Live objects and their usable bytes, by site number."""

    objects: defaultdict[int, int] = field(default_factory=lambda: defaultdict(int))
    sizes: defaultdict[int, int] = field(default_factory=lambda: defaultdict(int))

    def add(self, site: int, count: int, size: int) -> None:
        self.objects[site] += count
        self.sizes[site] += count * size


class Census:
    def __init__(self, library: Library) -> None:
        self._library = library
        constants = library.constants
        self._page, self._bucket_max = constants["SMALL_PAGE"], constants["BUCKET_BLOCKS_MAX"]
        self._block, self._small_block = constants["BLOCK_SIZE"], constants["SMALL_BLOCK_SIZE"]
        self.usage = Usage()
        self.large_objects = self.resident_bytes = self.descriptor_bytes = 0
        # By site, the objects that have come from one-time buckets that threads still hold.
        self.held = Counter[int]()

        counters = {
            constants["KIND_BUCKET"]: self._count_buckets,
            constants["KIND_ONCE_BUCKET"]: self._count_once_buckets,
            constants["KIND_RANGE"]: self._count_ranges,
        }
        for descriptors, heads in Walk(library):
            kinds, lengths = descriptors.kinds, descriptors.lengths
            for length, count in Counter(map(lengths.__getitem__, heads)).items():
                written = length if 0 < length <= self._bucket_max else 1
                self.descriptor_bytes += count * written * descriptors.layout.size
            for kind in counters.keys() & set(map(kinds.__getitem__, heads)):
                counters[kind](descriptors, [at for at in heads if kinds[at] == kind])
        self.small_objects = sum(self.usage.objects.values()) - self.large_objects

    def _alike(self, runs: Descriptors, heads: list[int], *names: str) -> Counter[tuple[int, ...]]:
        """How many heads have the same values of some members. Most of a large heap is alike."""
        columns = (map(runs.layout.column(runs.data, name).__getitem__, heads) for name in names)
        return Counter(zip(*columns, strict=True))

    def _reached(self, blocks: int, slots: int, slot_size: int) -> int:
        """The bytes that so many slots of a bucket may have made resident."""
        size = slots * slot_size
        return min(size + -size % self._page, blocks * self._block or self._small_block)

    def _count_buckets(self, runs: Descriptors, heads: list[int]) -> None:
        pending_mask = self._library.constants["PENDING_MASK"]
        names = ("site", "slot_size", "used", "state", "bump", "dirty", "blocks", "withheld")
        for row, count in self._alike(runs, heads, *names).items():
            site, slot_size, used, state, bump, dirty, blocks, withheld = row
            # A read may race with a thread, and see more frees than objects.
            if (live := min(used, bump) - (state & pending_mask) - withheld) > 0:
                self.usage.add(site, count * live, slot_size)
            self.resident_bytes += count * max(dirty, self._reached(blocks, bump, slot_size))

    def _count_ranges(self, runs: Descriptors, heads: list[int]) -> None:
        alike = self._alike(runs, heads, "site", "used", "range.extent", "dirty")
        for (site, used, extent, dirty), count in alike.items():
            if used:
                self.usage.add(site, count, extent)
                self.large_objects += count
            self.resident_bytes += count * dirty

    def _count_once_buckets(self, runs: Descriptors, heads: list[int]) -> None:
        data, layout = runs.data, runs.layout
        names = ("site", "slot_size", "bump", "slot_sites", "current_for")
        sites, sizes, bumps, shared, holders = (layout.column(data, name) for name in names)
        bitmap, bitmap_size = layout.members["free_slots"]
        for at in heads:
            start, bump, size = at * layout.size + bitmap, bumps[at], sizes[at]
            dead = int.from_bytes(data[start : start + bitmap_size], "little") & ~(-1 << bump)
            if shared[at]:
                self._count_shared_slots(shared[at], dead, bump, size)
            else:
                self.usage.add(sites[at], bump - dead.bit_count(), size)
                if holders[at]:
                    self.held[sites[at]] += bump
            if not (blocks := runs.lengths[at]):
                self.resident_bytes += self._small_block
            elif dead:
                self._count_live_pages(runs, at, self._reached(blocks, bump, size) // self._page)
            else:
                self.resident_bytes += self._reached(blocks, bump, size)

    def _count_live_pages(self, runs: Descriptors, head: int, pages: int) -> None:
        counts = b""
        for at in range(head, head + min(runs.lengths[head], self._bucket_max)):
            counts += runs.layout.part(runs.data, "once.page_slots", at)
        slots = memoryview(counts[: pages * PAGE_COUNT_SIZE]).cast("H").tolist()
        self.resident_bytes += (len(slots) - slots.count(0)) * self._page

    def _count_shared_slots(self, table: int, dead: int, slots: int, size: int) -> None:
        with contextlib.suppress(Unmapped):
            sites = memoryview(self._library.target.read(table, slots * SITE_NUMBER_SIZE))
            is_live = map("0".__eq__, reversed(f"{dead:0{slots}b}"))
            for site, count in Counter(itertools.compress(sites.cast("I"), is_live)).items():
                self.usage.add(site, count, size)
