"""The facts of an audit. These fields are also the versioned JSON schema of saved.py.

A field with a default may be missing from a saved audit.
"""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from ..errors import Error
from ..symbols import Location

# Why a site's path goes no further, in the order of enum audit_end in src/policy/audit/format.h.
End = Literal["plain", "depth_bound", "no_unwind_information", "unclassified"]
GLIBC_MODULES = ("libc.so.", "ld-linux")


@dataclass
class Frame:
    """A return address. `locations` starts with the innermost function that was inlined there."""

    module: str | None
    build_id: str
    offset: int
    locations: list[Location]

    @property
    def address(self) -> str:
        name = PurePath(self.module).name + "+" if self.module else ""
        return f"{name}{self.offset:#x}"

    @property
    def functions(self) -> list[str]:
        return [location.function for location in self.locations if location.function]

    @property
    def is_in_glibc(self) -> bool:
        return PurePath(self.module or "").name.startswith(GLIBC_MODULES)

    @property
    def calls_main(self) -> bool:
        return any(name.startswith("__libc_start_main") for name in self.functions)


@dataclass
class Type:
    """One that a site's objects were seen to have."""

    name: str
    samples: int
    shares_pool: bool  # with another of the site's types


@dataclass
class Site:
    """`path` leads from malloc's caller through the wrappers to the site, which is its last frame.

    `callers` are the frames beyond the site that also tell its pools apart.
    """

    path: list[Frame]
    callers: list[Frame]
    end: End
    allocations: int
    one_time: int
    resizes: int
    bytes: int
    peak_bytes: int
    smallest: int
    largest: int
    size_classes: int
    types: list[Type] = field(default_factory=list)
    tail_callers: list[str] = field(default_factory=list)  # constructors that may share its pools
    rules: list[str] = field(default_factory=list)

    @property
    def own_frame(self) -> Frame:
        """The last frame of the path, short of those by which glibc called the program."""
        frames = [frame for frame in self.path if frame.module] or self.path
        frames = frames[:-1] if len(frames) > 1 and frames[-2].calls_main else frames
        return next((frame for frame in reversed(frames) if not frame.is_in_glibc), frames[-1])

    @property
    def ends_with_the_stack(self) -> bool:
        """glibc and its loader lack unwind information only where a stack begins, as in clone3.

        The one such frame outside them is _start.
        """
        frames = self.path + self.callers
        if self.end != "no_unwind_information" or len(frames) < 2:
            return False
        *_, inner, last = frames
        return last.is_in_glibc or inner.calls_main


@dataclass
class Process:
    pid: int
    program: str
    policy: str
    allocations: int
    unrecorded: int
    pools: bool
    inner_allocators: list[str]
    known_software: list[str] = field(default_factory=list)


@dataclass
class Rule:
    text: str
    objects: int


@dataclass
class Audit:
    command: list[str]
    exit_status: int | None
    processes: list[Process]
    sites: list[Site]
    rules: list[Rule] = field(default_factory=list)
    types_sampled: bool = False

    def require_consistent(self) -> None:
        for index, site in enumerate(self.sites):
            if not site.path:
                raise Error(f"audit.sites[{index}].path is empty")
            if site.one_time > site.allocations:
                raise Error(f"audit.sites[{index}] has more one-time allocations than allocations")
        if sum(p.allocations for p in self.processes) != sum(s.allocations for s in self.sites):
            raise Error("the allocations of its sites and of its processes do not add up")
