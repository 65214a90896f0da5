"""Judges an audit: which sites may let two types meet, and what share of allocations they serve."""

import re
from dataclasses import dataclass

from ..check.findings import INNER_ALLOCATORS, POOLS_OFF
from .model import Audit, Site

MANY_SIZE_CLASSES = 4

ARENA_WORDS = {"arena", "obstack", "slab", "pool", "mempool", "palloc", "zone", "region"}
NAMED_ARENA_BLOCK = 256
UNNAMED_ARENA_BLOCK = 32 * 1024
UNNAMED_ARENA_BLOCKS_LIVE = 8

EXPLANATIONS = {
    "arena": (
        "likely an inner arena: libcling cannot keep apart the objects carved from these blocks",
        "build the program with that allocator turned off, if it has such a switch",
    ),
    "depth_bound": (
        "the chain of wrappers reached unwind_depth, so callers above it share pools",
        "raise it, for example with -o unwind_depth=16",
    ),
    "no_unwind_information": (
        "no unwind information, so if this function is a wrapper its callers share pools",
        "build it with -fasynchronous-unwind-tables, or use policy=once",
    ),
    "many_sizes": (
        "one site serves many sizes: harmless for strings and arrays, not for several types",
        "use policy=once, or name each type's site with cling_malloc_at; policy=context helps "
        "only where each caller asks for its own size",
    ),
}


@dataclass
class WeakSpot:
    """`sites` are indices into the audit's. With none, the weakness is a whole process's."""

    kind: str
    reason: str
    remedy: str
    allocations: int
    sites: list[int]


@dataclass
class Verdict:
    allocations: int
    well_separated: int
    weak_spots: list[WeakSpot]

    @property
    def percent(self) -> float:
        """Rounded down, so that 100 means every one."""
        return 1000 * self.well_separated // self.allocations / 10 if self.allocations else 0.0

    @property
    def blind_spots(self) -> list[WeakSpot]:
        return [spot for spot in self.weak_spots if not spot.sites]

    def shortfall(self, threshold: float) -> str | None:
        if self.blind_spots:
            return self.blind_spots[0].reason
        if 100 * self.well_separated / max(self.allocations, 1) < threshold:
            return (
                f"{self.percent}% of allocations are well separated, which is under {threshold:g}%"
            )
        return None


def _words(function: str) -> set[str]:
    """The words of a function's name, without its template arguments and parameters."""
    name = re.split(r"[<(]", function.replace("(anonymous namespace)", ""))[0]
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def _is_arena(site: Site) -> bool:
    """Blocks of few sizes, which either have an arena's name or are big and pile up."""
    if site.size_classes >= MANY_SIZE_CLASSES or site.resizes:
        return False
    if any(ARENA_WORDS & _words(function) for frame in site.path for function in frame.functions):
        return site.smallest >= NAMED_ARENA_BLOCK
    piles_up = site.peak_bytes >= UNNAMED_ARENA_BLOCKS_LIVE * site.largest
    return site.smallest >= UNNAMED_ARENA_BLOCK and piles_up


def weakness(site: Site) -> str | None:
    if _is_arena(site):
        return "arena"
    if site.one_time == site.allocations:
        return None
    if site.end in ("depth_bound", "no_unwind_information"):
        return site.end
    return "many_sizes" if site.size_classes >= MANY_SIZE_CLASSES else None


def _exposed(site: Site, kind: str) -> int:
    """One-time memory is never reused, but that does not help the objects inside an arena."""
    return site.allocations - (0 if kind == "arena" else site.one_time)


def _blind_spots(audit: Audit) -> list[WeakSpot]:
    spots = [
        WeakSpot("inner_allocator", inner.reason, inner.remedy, 0, [])
        for inner in INNER_ALLOCATORS
        if any(inner.name in process.inner_allocators for process in audit.processes)
    ]
    if count := sum(process.allocations for process in audit.processes if not process.pools):
        spots.append(WeakSpot("pools_off", POOLS_OFF.reason, POOLS_OFF.remedy, count, []))
    if count := sum(process.unrecorded for process in audit.processes):
        reason = "an audit file could not grow, so some allocations were not recorded"
        remedy = "free space in TMPDIR or raise `ulimit -f`"
        spots.append(WeakSpot("unrecorded", reason, remedy, count, []))
    return spots


def judge(audit: Audit) -> Verdict:
    spots = {kind: WeakSpot(kind, *texts, 0, []) for kind, texts in EXPLANATIONS.items()}
    for index, site in enumerate(audit.sites):
        if kind := weakness(site):
            spots[kind].sites.append(index)
            spots[kind].allocations += _exposed(site, kind)
    found = sorted((spot for spot in spots.values() if spot.sites), key=lambda s: -s.allocations)
    found = _blind_spots(audit) + found
    total = sum(process.allocations + process.unrecorded for process in audit.processes)
    return Verdict(total, max(0, total - sum(spot.allocations for spot in found)), found)
