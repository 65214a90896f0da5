"""Judges an audit: which sites may let two types meet, and what share of allocations they serve."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..check import software
from ..check.findings import ONE_TIME_POLICIES, POOLS_OFF
from .model import Audit, Site
from .names import words_of
from .remedy import rule_arguments

MANY_SIZE_CLASSES = 4
ENOUGH_ALLOCATIONS = 500

ARENA_WORDS = {"arena", "obstack", "slab", "slabs", "pool", "mempool", "palloc", "zone", "region"}
NAMED_ARENA_BLOCK = 256
NAMED_GROWING_ARENA_BLOCK = 1024
# Without such a name: the size of a block, and how many must be live at once.
UNNAMED_ARENAS = ((32 * 1024, 8), (1024 * 1024, 3))

EXPLANATIONS = {
    "arena": (
        "likely an inner arena: libcling cannot keep apart the objects carved from these blocks",
        "build the program with that allocator turned off, if it has such a switch",
    ),
    "several_types": (
        "objects of different types were seen in one pool, so one can take another's place",
        "give the site one-time memory with its rule; if the optimiser merged the calls of several "
        "constructors, build with cling-cc or cling-c++",
    ),
    "tail_calls": (
        "several constructors of one size jump to the allocator and leave no frame, so any that "
        "this call reaches through its pointer share a pool",
        "use the site's rule, or build with -fno-optimize-sibling-calls, cling-cc or cling-c++",
    ),
    "depth_bound": (
        "the chain of wrappers reached unwind_depth, so callers above it share pools",
        "raise it, for example with -o unwind_depth=16, or use the site's rule",
    ),
    "no_unwind_information": (
        "no unwind information, so if this function is a wrapper its callers share pools",
        "build it with -fasynchronous-unwind-tables, or use the site's rule",
    ),
    "many_sizes": (
        "one site serves many sizes: harmless for strings and arrays, not for several types",
        "use the site's rule, or name each type's site with cling_malloc_at; policy=context helps "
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
    peak_bytes: int = 0
    rules: list[list[str]] = field(default_factory=list)  # the arguments that cure each site


@dataclass
class Verdict:
    allocations: int
    well_separated: int
    weak_spots: list[WeakSpot]
    peak_bytes: int
    arena_bytes: int
    judged_allocations: int
    too_little_to_judge: bool
    notes: list[str]
    rule_sets: list[str]

    @property
    def percent(self) -> float:
        return _percent(self.well_separated, self.allocations) if self.allocations else 0.0

    @property
    def percent_by_bytes(self) -> float:
        """Of the bytes that sites held, those outside arenas."""
        return (
            _percent(self.peak_bytes - self.arena_bytes, self.peak_bytes)
            if self.arena_bytes
            else 100.0
        )

    @property
    def blind_spots(self) -> list[WeakSpot]:
        return [spot for spot in self.weak_spots if not spot.sites]

    @property
    def want_of_evidence(self) -> str:
        return (
            f"{self.judged_allocations:,} of {self.allocations:,} allocations came after their "
            f"site was known, and {ENOUGH_ALLOCATIONS} are needed"
        )

    def shortfalls(self, threshold: float) -> list[str]:
        reasons = [spot.reason for spot in self.blind_spots[:1]]
        if self.too_little_to_judge:
            reasons.append(f"there is too little to judge: {self.want_of_evidence}")
        under = f"which is under {threshold:g}%"
        if 100 * self.well_separated / max(self.allocations, 1) < threshold:
            reasons.append(f"{self.percent}% of allocations are well separated, {under}")
        if (
            self.arena_bytes
            and 100 * (self.peak_bytes - self.arena_bytes) / self.peak_bytes < threshold
        ):
            reasons.append(f"{self.percent_by_bytes}% of the bytes are outside arenas, {under}")
        return reasons


def _percent(part: int, whole: int) -> float:
    """Rounded down, so that 100 means every one."""
    return 1000 * part // whole / 10


def _is_arena(site: Site) -> bool:
    """Blocks that either have an arena's name, or have few sizes, are big and pile up."""
    if site.resizes:
        return False
    has_few_sizes = site.size_classes < MANY_SIZE_CLASSES
    if any(ARENA_WORDS & words_of(name) for frame in site.path for name in frame.functions):
        return site.smallest >= (NAMED_ARENA_BLOCK if has_few_sizes else NAMED_GROWING_ARENA_BLOCK)
    return has_few_sizes and any(
        site.smallest >= size and site.peak_bytes >= live * site.largest
        for size, live in UNNAMED_ARENAS
    )


def weakness(site: Site) -> str | None:
    if _is_arena(site):
        return "arena"
    if site.one_time == site.allocations:
        return None
    if any(one.shares_pool for one in site.types):
        return "several_types"
    if site.tail_callers:
        return "tail_calls"
    if site.end in ("depth_bound", "no_unwind_information") and not site.ends_with_the_stack:
        return site.end
    return "many_sizes" if site.size_classes >= MANY_SIZE_CLASSES else None


def _exposed(site: Site, kind: str) -> int:
    """One-time memory is never reused, but that does not help the objects inside an arena."""
    return site.allocations - (0 if kind == "arena" else site.one_time)


def _blind_spots(audit: Audit) -> list[WeakSpot]:
    spots = [
        WeakSpot("inner_allocator", *known.hidden, 0, [])
        for known in software.KNOWN
        if any(known.name in process.inner_allocators for process in audit.processes)
    ]
    if count := sum(process.allocations for process in audit.processes if not process.pools):
        spots.append(WeakSpot("pools_off", POOLS_OFF.reason, POOLS_OFF.remedy, count, []))
    if count := sum(process.unrecorded for process in audit.processes):
        reason = "an audit file could not grow, so some allocations were not recorded"
        remedy = "free space in TMPDIR or raise `ulimit -f`"
        spots.append(WeakSpot("unrecorded", reason, remedy, count, []))
    return spots


def _judged_allocations(audit: Audit) -> int:
    """A site's first objects get one-time memory, which says nothing of how the rest will fare."""
    if all(process.policy in ONE_TIME_POLICIES for process in audit.processes):
        return sum(site.allocations for site in audit.sites)
    return sum(
        site.allocations - (site.one_time if site.end == "unclassified" else 0)
        for site in audit.sites
    )


def _advice(audit: Audit) -> tuple[list[str], list[str]]:
    """Notes on the software that ran, and the names of the rule sets that they recommend."""
    notes, rule_sets = [], []
    rules = " ".join(rule.text for rule in audit.rules)
    for known in software.KNOWN:
        users = [p for p in audit.processes if known.name in p.known_software + p.inner_allocators]
        notes += [known.remark] if users and known.remark else []
        reuses = any(process.policy not in ONE_TIME_POLICIES for process in users)
        if reuses and known.rule_set and (advice := known.rule_advice(rules)):
            notes.append(advice)
            rule_sets.append(known.rule_set.name)
    return ["; ".join(filter(None, note)) for note in notes], rule_sets


def weak_spots_among(audit: Audit, indices: Iterable[int]) -> list[WeakSpot]:
    spots = {kind: WeakSpot(kind, *texts, 0, []) for kind, texts in EXPLANATIONS.items()}
    for index in indices:
        site = audit.sites[index]
        if kind := weakness(site):
            spots[kind].sites.append(index)
            spots[kind].allocations += _exposed(site, kind)
            spots[kind].peak_bytes += site.peak_bytes
            spots[kind].rules.append([] if kind == "arena" else rule_arguments(audit, site))
    return sorted((spot for spot in spots.values() if spot.sites), key=lambda s: -s.allocations)


def judge(audit: Audit) -> Verdict:
    found = _blind_spots(audit) + weak_spots_among(audit, range(len(audit.sites)))
    total = sum(process.allocations + process.unrecorded for process in audit.processes)
    judged = _judged_allocations(audit)
    notes, rule_sets = _advice(audit)
    return Verdict(
        allocations=total,
        well_separated=max(0, total - sum(spot.allocations for spot in found)),
        weak_spots=found,
        peak_bytes=sum(site.peak_bytes for site in audit.sites),
        arena_bytes=sum(spot.peak_bytes for spot in found if spot.kind == "arena"),
        judged_allocations=judged,
        too_little_to_judge=judged < ENOUGH_ALLOCATIONS,
        notes=notes,
        rule_sets=rule_sets,
    )
