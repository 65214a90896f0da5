"""Writes a report with functions, files and lines in place of its addresses."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..symbols import Location
from ..terminal import printable
from .lines import Line, Reference
from .names import shorten
from .report import Report, frames_of

FOLDED_MIN = 2


class Row(NamedTuple):
    text: str
    line: Line
    is_standard: bool


def _describe(location: Location, full: bool) -> str:
    if location.function and not full:
        location = replace(location, function=shorten(location.function))
    return printable(str(location))


def _on_one_line(reference: Reference, full: bool) -> str:
    places = " inlined in ".join(_describe(location, full) for location in reference.locations)
    address = printable(str(reference))
    text = f"{places}, {address}" if reference.is_site else f"{places} ({address})"
    return json.dumps(text)[1:-1] if reference.is_quoted else text


def _in_place(line: Line, full: bool) -> str:
    parts, done = [], 0
    for reference in line.references:
        if reference.locations:
            parts += [line.text[done : reference.start], _on_one_line(reference, full)]
            done = reference.end
    return "".join(parts) + line.text[done:]


def _rows(line: Line, full: bool) -> Iterator[Row]:
    if not (reference := line.frame):
        yield Row(_in_place(line, full), line, False)
        return
    frames = frames_of(reference)
    for number, frame in enumerate(frames, 1):
        text = line.text
        if frame.location:
            rest = f" ({printable(str(reference))}){text[reference.end :]}"
            text = text[: reference.start] + _describe(frame.location, full)
            text += rest if number == len(frames) else " (inlined)\n"
        yield Row(text, line, frame.is_standard)


def _folded(rows: list[Row]) -> Iterator[str]:
    """Of a run of standard frames, only the one that the user's code called is kept."""
    runs = [list(run) for _, run in itertools.groupby(rows, lambda row: row.is_standard)]
    for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False):
        has_caller = bool(after and after[0].line.frame)
        has_callee = bool(before and before[-1].line.frame)
        hidden = len(run) - has_caller
        if run[0].is_standard and (has_caller or has_callee) and hidden >= FOLDED_MIN:
            line = run[0].line
            prefix = line.text[: line.text.rfind(line.message)]
            yield f"{prefix}cling:     ... {hidden} frames of the standard library\n"
            run = run[hidden:]
        yield from (row.text for row in run)


def render(report: Report, full: bool) -> str:
    rows = [row for line in report.lines for row in _rows(line, full)]
    text = "".join((row.text for row in rows) if full or not report.stacks else _folded(rows))
    if summary := report.summary():
        text = f"clingctl: {printable(summary)}\n{text}"
    if rule := report.rule():
        text += "" if text.endswith("\n") else "\n"
        text += f"clingctl: to contain this bug until it is fixed, run with {printable(rule)}\n"
    return text
