"""Compares an audit with a saved one, to find the weak spots that are new.

Addresses and line numbers change from build to build. So a weak site is known by the function that
it lies in, and a function has a new one if it has more weak calls than it had.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from ..symbols import Location
from ..terminal import counted
from . import verdict
from .model import Audit, Frame
from .names import without_clone_suffix
from .verdict import Verdict, WeakSpot

# What is listed in place of another weakness, which it may have hidden.
HIDING_KINDS = ("several_types", "tail_calls")
CERTAIN = 3


@dataclass
class Change:
    file: str
    new_weak_spots: list[WeakSpot]
    failures: list[str]


class Call(NamedTuple):
    """The weak sites of one kind that end at one line, or without lines at one address."""

    kind: str
    functions: tuple[str, ...]  # the last is the one that the others were inlined into
    frame: Frame
    sites: list[int]
    sizes: set[int]

    def likeness(self, old: "Call") -> int:
        """How well an old call of its function accounts for it, from zero to CERTAIN."""
        if old.kind not in (self.kind, *HIDING_KINDS):
            return 0
        if self.frame.build_id and self.frame.build_id == old.frame.build_id:
            return CERTAIN if _place(self.frame) == _place(old.frame) else 0
        return 1 + (self.sizes == old.sizes)


def _place(frame: Frame) -> tuple[Location, ...] | int:
    """In its module: its lines if they are known, since a compiler may copy a call."""
    if any(location.file for location in frame.locations):
        return tuple(frame.locations)
    return frame.offset if frame.module else 0


def _functions(audit: Audit, frame: Frame) -> tuple[str, ...]:
    """Without a name, all of a module counts as one function."""
    if frame.functions:
        return tuple(without_clone_suffix(name) for name in frame.functions)
    is_program = any(process.program == frame.module for process in audit.processes)
    return ("" if is_program else PurePath(frame.module or "?").name.partition(".so")[0] + ".so",)


def _weak_calls(audit: Audit, judged: Verdict) -> list[Call]:
    calls: dict[object, Call] = {}
    for spot in judged.weak_spots:
        for index in spot.sites:
            site = audit.sites[index]
            frame = site.own_frame
            fresh = Call(spot.kind, _functions(audit, frame), frame, [], set())
            call = calls.setdefault((spot.kind, frame.module, _place(frame)), fresh)
            call.sites.append(index)
            call.sizes.update((site.smallest, site.largest))
    return list(calls.values())


def _unmatched(new_calls: list[Call], old_calls: list[Call]) -> list[Call]:
    """Each old call accounts for one new call, the likeliest pairs first.

    A function may have been inlined in one build only.
    """
    by_function: dict[str, list[int]] = defaultdict(list)
    for number, old in enumerate(old_calls):
        by_function[old.functions[-1]].append(number)
        for inlined in old.functions[:-1]:
            by_function[f"inlined {inlined}"].append(number)
    taken: set[int] = set()

    def take(new: Call, likeness: int) -> bool:
        for name in (*reversed(new.functions), f"inlined {new.functions[-1]}"):
            for number in by_function[name]:
                if number not in taken and new.likeness(old_calls[number]) == likeness:
                    taken.add(number)
                    return True
        return False

    for likeness in range(CERTAIN, 0, -1):
        new_calls = [new for new in new_calls if not take(new, likeness)]
    return new_calls


class Baseline(NamedTuple):
    file: str
    audit: Audit

    def compare(self, audit: Audit, judged: Verdict) -> Change:
        before = verdict.judge(self.audit)
        known = {spot.reason for spot in before.blind_spots}
        spots = [spot for spot in judged.blind_spots if spot.reason not in known]
        failures = [spot.reason for spot in spots]
        if calls := _unmatched(_weak_calls(audit, judged), _weak_calls(self.audit, before)):
            spots += verdict.weak_spots_among(audit, sorted(i for c in calls for i in c.sites))
            failures.append(f"{counted(len(calls), 'new weak spot')} since {self.file}")
        if judged.too_little_to_judge and not before.too_little_to_judge:
            failures.append(f"there is too little to judge: {judged.want_of_evidence}")
        return Change(self.file, spots, failures)
