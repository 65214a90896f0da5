"""The facts of an audit. These fields are also the versioned JSON schema of saved.py."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from ..errors import Error
from ..symbols import Location

# Why a site's path goes no further, in the order of enum audit_end in src/policy/audit/format.h.
End = Literal["plain", "depth_bound", "no_unwind_information", "unclassified"]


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


@dataclass
class Process:
    pid: int
    program: str
    policy: str
    allocations: int
    unrecorded: int
    pools: bool
    inner_allocators: list[str]


@dataclass
class Audit:
    command: list[str]
    exit_status: int | None
    processes: list[Process]
    sites: list[Site]

    def require_consistent(self) -> None:
        for index, site in enumerate(self.sites):
            if not site.path:
                raise Error(f"audit.sites[{index}].path is empty")
            if site.one_time > site.allocations:
                raise Error(f"audit.sites[{index}] has more one-time allocations than allocations")
        if sum(p.allocations for p in self.processes) != sum(s.allocations for s in self.sites):
            raise Error("the allocations of its sites and of its processes do not add up")
