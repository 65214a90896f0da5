"""The sites that hold most, or grow most, as a table and as JSON."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import PurePath
from typing import NamedTuple

from ..reports.names import is_standard, shorten
from ..symbols import Location, Symbolizer
from ..terminal import counted, line, paragraph, size
from .frames import Frame, frames_of
from .heap import Heap, Holding
from .library import Library
from .modules import modules_of
from .sites import Path

JSON_VERSION = 1
GROWERS = 3
DANGLERS = 5
LONGEST_NAME = 70
COLUMNS = "{:>7} {:>6} {:>12} {:>7}"


class Row(NamedTuple):
    holding: Holding
    path: list[Frame]  # from malloc's caller to the site
    callers: list[Frame]
    remark: str


class Ranking(NamedTuple):
    heap: Heap
    rows: list[Row]
    growers: list[Row]  # that grew most, unless the rows are in that order
    danglers: list[Row]  # with the most dangling bytes, unless the rows are in that order


def rank(library: Library, heap: Heap, order: str, count: int, symbolizer: Symbolizer) -> Ranking:
    sites = heap.sites
    by_size = sorted(sites, key=lambda path: (-sites[path].size, path))
    by_growth = sorted(by_size, key=lambda path: -sites[path].growth)
    by_dangling = sorted(by_size, key=lambda path: -sites[path].dangling)
    shown = {"growth": by_growth, "dangling": by_dangling}.get(order, by_size)[: count or None]
    danglers = [p for p in by_dangling[:DANGLERS] if sites[p].dangling and order != "dangling"]
    growers = [p for p in by_growth[:GROWERS] if sites[p].growth > 0 and order != "growth"]
    calls = (call for path in shown + growers + danglers for call in path.calls)
    frames = frames_of(library, modules_of(library.target), calls, symbolizer)

    def row(path: Path) -> Row:
        all_frames, length = [frames[call] for call in path.calls], len(path.calls) - path.callers
        return Row(sites[path], all_frames[:length], all_frames[length:], path.remark)

    return Ranking(heap, *(list(map(row, paths)) for paths in (shown, growers, danglers)))


class Step(NamedTuple):
    """One function on a path, which may have been inlined."""

    text: str
    is_standard: bool


def _step(frame: Frame, location: Location | None, is_inlined: bool = False) -> Step:
    text = frame.place
    if location:
        name = shorten(location.function or "??")
        name = name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..."
        where = (
            f"at {PurePath(location.file).name}:{location.line}" if location.file else f"({text})"
        )
        text = f"{name} {where}" + " (inlined)" * is_inlined
    return Step(text, is_standard(frame.path or "", location))


def _steps(frame: Frame) -> list[Step]:
    """The outermost first."""
    steps = [_step(frame, at, index > 0) for index, at in enumerate(reversed(frame.locations))]
    return steps or [_step(frame, None)]


def _folded(steps: list[Step]) -> Iterator[str]:
    for are_standard, group in itertools.groupby(steps, lambda step: step.is_standard):
        texts = [step.text for step in group]
        if are_standard and len(texts) > 3:
            texts[1:-1] = [f"{len(texts) - 2} more functions of the standard library"]
        yield from texts


def _around_site(row: Row) -> tuple[list[Step], list[Step]]:
    """The way down to malloc, and the callers. If the path has any code of the program's own, the
    first starts there and the second ends there."""
    frames = list(map(_steps, row.path + row.callers))
    own = [i for i, steps in enumerate(frames) if not all(step.is_standard for step in steps)]
    length = max(len(row.path), own[0] + 1) if own else len(row.path)
    down = [step for steps in reversed(frames[:length]) for step in steps]
    return down, [steps[0] for steps in frames[length : own[-1] + 1 if own else None]]


def _signed(change: int) -> str:
    return f"{'+' if change > 0 else '-'}{size(abs(change))}" if change else "0"


def _show_rows(heap: Heap, rows: list[Row]) -> None:
    total, has_dangling = heap.total.size or 1, heap.total.dangling > 0

    def show(figures: tuple[str, ...], dangling: str, site: str) -> None:
        line(COLUMNS.format(*figures) + f" {dangling:>8}" * has_dangling + f"  {site}")

    show(("bytes", "share", "objects", "growth" if heap.interval else ""), "dangling", "site")
    for row in rows:
        holding, remark = row.holding, row.remark
        down, callers = _around_site(row)
        first, *wrappers = list(_folded(down)) or [""]
        first = f"{first}  [{remark}]".strip() if remark else first
        growth = _signed(holding.growth) if heap.interval else ""
        share, objects = f"{holding.size / total:.1%}", f"{holding.objects:,}"
        show((size(holding.size), share, objects, growth), size(holding.dangling), first)
        for wrapper in wrappers:
            show(("",) * 4, "", f"  via {wrapper}")
        for caller in _folded(callers):
            show(("",) * 4, "", f"  from {caller}")


def summary(library: Library, heap: Heap) -> str:
    total, sites = heap.total, sum(holding.objects > 0 for holding in heap.sites.values())
    held = f"{size(total.size)} bytes in {counted(total.objects, 'object')}"
    growth = f"; {_signed(total.growth)} in {heap.interval:.1f} s" if heap.interval else ""
    return f"{library.target.title}: {held} from {counted(sites, 'site')}{growth}"


def show_text(library: Library, ranking: Ranking) -> None:
    heap, rows, growers, danglers = ranking
    line(summary(library, heap), "strong")
    _show_rows(heap, rows)
    for title, more in (("Grew most", growers), ("Freed, and still pointed to", danglers)):
        if more:
            line()
            line(title, "weak")
            _show_rows(heap, more)
    if any(frame.module and not frame.locations for row in rows for frame in row.path):
        line()
        paragraph(
            "Some frames have no name. Install the debug symbols (on Debian, PACKAGE-dbgsym) or "
            "give --debug-dir."
        )


def _frame_as_json(frame: Frame) -> dict[str, object]:
    return {
        "module": frame.path,
        "build_id": frame.module.build_id if frame.module else "",
        "offset": frame.offset,
        "locations": [asdict(location) for location in frame.locations],
    }


def _holding_as_json(heap: Heap, holding: Holding) -> dict[str, object]:
    return {
        "live_bytes": holding.size,
        "live_objects": holding.objects,
        "dangling_bytes": holding.dangling,
        "growth_bytes": holding.growth if heap.interval else None,
        "growth_objects": holding.object_growth if heap.interval else None,
    }


def as_json(library: Library, ranking: Ranking) -> str:
    heap = ranking.heap
    document = {
        "format": "clingctl-top",
        "version": JSON_VERSION,
        "pid": library.target.pid,
        "program": library.target.program,
        "interval_seconds": heap.interval,
        **_holding_as_json(heap, heap.total),
        "sites": [
            {
                **_holding_as_json(heap, row.holding),
                "path": list(map(_frame_as_json, row.path)),
                "callers": list(map(_frame_as_json, row.callers)),
                "remark": row.remark,
            }
            for row in ranking.rows
        ],
    }
    return json.dumps(document, indent=2)
