"""Derives from the user's config one that runs each benchmark through a wrapper.

The wrapper goes directly in front of $command, inside the user's own submit line, so that numactl
or taskset still applies and only the benchmark is preloaded and measured.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from . import SpecError

INCLUDE = re.compile(r"\s*(?:include\s*:|%\s*include\s)\s*([^\s#]+)")
ASSIGNMENT = re.compile(r"\s*(\w+)\s*=\s*(.*)", re.DOTALL)
COMMAND = re.compile(r"(?<!\\)\$(?:command\b|\{command\})")
CHECKSUMS = re.compile(r"(?m)^__(?:HASH|MD5)__\s*$")
SPEED = "use_submit_for_speed"


def read(path: Path) -> str:
    return path.read_text(errors="surrogateescape")


def expand(path: Path, folder: Path, parents: tuple[Path, ...] = ()) -> Iterator[str]:
    """The lines before the checksums, with included files in place: they may hold a submit."""
    if path.resolve() in parents:
        raise SpecError(f"{path} includes itself")
    for line in CHECKSUMS.split(read(path))[0].splitlines():
        include = INCLUDE.match(line)
        places = [place / include[1] for place in (path.parent, folder)] if include else []
        if found := next((place for place in places if place.is_file()), None):
            yield from expand(found, folder, (*parents, path.resolve()))
        else:
            yield line


def statements(lines: Iterator[str]) -> Iterator[str]:
    """Joins what is continued by a backslash or quoted as a <<BLOCK."""
    for line in lines:
        parts = [line]
        if block := re.match(r"\s*\w+\s*=\s*<<\s*(\w+)", line):
            while parts[-1].strip() != block[1] and (more := next(lines, None)) is not None:
                parts.append(more)
        elif ASSIGNMENT.match(line):
            while parts[-1].endswith("\\") and (more := next(lines, None)) is not None:
                parts.append(more)
        yield "\n".join(parts)


def derive(path: Path, folder: Path, wrapper: Path) -> tuple[str, list[str]]:
    """Returns the new config, and notes for the user. `folder` is the kit's config folder."""
    wrapped = f"{wrapper} ${{command}}"
    body, carriers, for_speed = [], set(), False
    for statement in statements(expand(path, folder)):
        assignment = ASSIGNMENT.match(statement)
        name, value = (
            (assignment[1], assignment[2].partition("#")[0].strip()) if assignment else ("", "")
        )
        if name == SPEED:
            for_speed |= value.lower() in ("1", "yes", "true", "on")
            statement = f"{SPEED} = 1"
        elif name == "submit" and not value:
            statement = f"submit = {wrapped}"
        elif re.fullmatch(r"submit(\d*|_\w+)", name) and COMMAND.search(statement):
            statement = COMMAND.sub(lambda _: wrapped, statement)
            carriers |= {name} if "_" not in name else set()
        body.append(statement)

    # A default for benchmarks that the user's lines do not reach. Numbered lines add up instead of
    # replacing each other, so it takes the name of the line that must replace it.
    head = [f"{SPEED} = 1"]
    if len(carriers) <= 1:
        head.append(f"{min(carriers, default='submit')} = {wrapped}")
    notes = []
    if carriers and not for_speed:
        notes.append(f"{SPEED} is turned on, so your submit line applies to speed runs too")
    # With the checksums, the harness keeps the binaries that the user has built.
    checksums = CHECKSUMS.search(text := read(path))
    return "\n".join([*head, *body, text[checksums.start() :] if checksums else ""]), notes
