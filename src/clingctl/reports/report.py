"""Groups the lines of a log into reports, and says what each report comes to."""

import os
import re
import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from ..symbols import Location
from .lines import Line, Reference
from .names import is_standard, shorten

HEADLINES = {
    "cling: read of freed memory at": "use after free",
    "cling: write to freed memory at": "use after free",
    "cling: access to freed memory at": "use after free",
    "cling: use of invalidated pointer": "use after free",
    "cling: double free of": "double free",
    "cling: realloc of freed pointer": "realloc after free",
    "cling: malloc_usable_size of freed pointer": "malloc_usable_size after free",
}
BODY = re.compile(r"cling:   (?!\w+=|rule )")
HEADING = re.compile(r"cling:   (?P<action>[a-z ]{1,20}) by thread (?P<thread>\d+):")
THREAD_NAME = re.compile(r'cling:   thread (?P<thread>\d+) is named (?P<name>".*")')
FORGOTTEN = re.compile(r"cling:   (?P<action>\w+) too long ago")
DESTRUCTOR = re.compile(r"(?:^|::)~\w+(?:\(\))?$")
SYSTEM_FOLDERS = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
LINES_MAX = 2000


class Frame(NamedTuple):
    """One function on a stack. An address has several if some were inlined."""

    reference: Reference
    location: Location | None

    @property
    def is_standard(self) -> bool:
        return is_standard(self.reference.module, self.location)

    @property
    def foreignness(self) -> tuple[bool, bool]:
        return self.is_standard, self.reference.module.startswith(SYSTEM_FOLDERS)

    @property
    def is_destructor(self) -> bool:
        return bool(self.location and DESTRUCTOR.search(self.location.function or ""))

    @property
    def brief(self) -> str:
        place = f"{os.path.basename(self.reference.module)}+{self.reference.offset:#x}"
        if not self.location:
            return place
        function = shorten(self.location.function or "??")
        if not self.location.file:
            return f"{function} ({place})"
        return f"{function} at {os.path.basename(self.location.file)}:{self.location.line}"


def frames_of(reference: Reference) -> list[Frame]:
    return [Frame(reference, place) for place in reference.locations] or [Frame(reference, None)]


@dataclass
class Stack:
    action: str
    thread: str
    references: list[Reference] = field(default_factory=list)

    def own_place(self) -> str:
        """The innermost frame in the user's code, or failing that the nearest thing."""
        frames = [frame for reference in self.references for frame in frames_of(reference)]
        if not frames:
            return "??"
        least = min(frame.foreignness for frame in frames)
        first, *others = (frame for frame in frames if frame.foreignness == least)
        # A destructor does not tell which line ended the object's life.
        cause = next((frame for frame in others if not frame.is_destructor), None)
        return (
            f"{first.brief}, from {cause.brief}" if first.is_destructor and cause else first.brief
        )


class Report:
    """Lines that belong together. Any other line makes a report of its own, with no stacks."""

    def __init__(self, first: Line) -> None:
        self.lines: list[Line] = []
        self.kind = next((k for h, k in HEADLINES.items() if first.message.startswith(h)), "")
        self.stacks: list[Stack] = []
        self.thread_names: dict[str, str] = {}
        self.forgotten: list[str] = []
        self.may_grow = bool(self.kind or BODY.match(first.message))
        self._add(first)

    def take(self, line: Line) -> bool:
        """Adds the line if it is part of the report, or has strayed into the middle of it."""
        seen = {stack.action for stack in self.stacks}.union(self.forgotten)
        is_half_way = bool(self.kind and seen) and "allocated" not in seen
        belongs = BODY.match(line.message) or (is_half_way and not line.message)
        if not (self.may_grow and belongs and len(self.lines) < LINES_MAX):
            return False
        self._add(line)
        return True

    def _add(self, line: Line) -> None:
        self.lines.append(line)
        if heading := HEADING.fullmatch(line.message):
            self.stacks.append(Stack(heading["action"], heading["thread"]))
        elif line.frame and self.stacks:
            self.stacks[-1].references.append(line.frame)
        elif named := THREAD_NAME.fullmatch(line.message):
            self.thread_names[named["thread"]] = named["name"]
        elif forgotten := FORGOTTEN.match(line.message):
            self.forgotten.append(forgotten["action"])

    def summary(self) -> str:
        """Empty unless the report has its first line and a stack."""
        has_threads = len({stack.thread for stack in self.stacks}) > 1
        parts = []
        for stack in self.stacks if self.kind else []:
            thread = self.thread_names.get(stack.thread, stack.thread)
            part = f"{stack.action} in {stack.own_place()}"
            parts.append(f"{part} on thread {thread}" if has_threads else part)
        forgotten = [f"{action} too long ago to tell where" for action in self.forgotten]
        return f"{self.kind}: {'; '.join(parts + forgotten)}" if parts else ""

    def rule(self) -> str:
        """Arguments for clingctl run, as a shell takes them; empty if the site is not known."""
        # Callers above the site are not on its path, so a rule on one would match nothing.
        allocations = (s.references[:1] for s in self.stacks if s.action == "allocated")
        sites = self.lines[0].references or next(allocations, [])
        if not (self.kind and self.stacks and sites):
            return ""
        site = sites[0]
        target = f"{site.module}+{site.address:#x}"
        target += f" build-id {site.build_id}" if site.build_id else ""
        for frame in frames_of(site):
            # A line survives a rebuild, but one in a template stands for all its instances.
            if frame.location and frame.location.file and not frame.is_standard:
                name = os.path.basename(frame.location.file)
                target = f"{name}:{frame.location.line}" if name.isprintable() else target
                break
        return shlex.join(["--rule", f"once:{target}"])
