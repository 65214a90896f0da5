"""An audit as text: the verdict, the weak spots, and then the busiest sites."""

import re
import shlex
from collections import Counter
from pathlib import PurePath

from ..symbols import Location
from ..terminal import Style, counted, line, paragraph, size
from .model import Audit, Frame, Site
from .verdict import Verdict, WeakSpot, weakness

EXAMPLES_PER_WEAK_SPOT = 3
LONGEST_NAME = 70
TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)<[^<>]*>")
COLUMNS = "  {:>11} {:>11} {:>6}  {}"


def _without_templates(name: str) -> str:
    while (shorter := TEMPLATE_ARGUMENTS.sub("", name)) != name:
        name = shorter
    return name


def _describe(location: Location) -> str:
    name = _without_templates(location.function or "??")
    name = name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..."
    return f"{name} at {PurePath(location.file).name}:{location.line}" if location.file else name


def _frame_lines(frame: Frame) -> list[str]:
    if not frame.locations:
        return [frame.address if frame.offset else "(all sites past site_limit, or under pools=0)"]
    *inlined, outer = frame.locations
    first = _describe(outer) if outer.file else f"{_describe(outer)} ({frame.address})"
    return [first, *(f"{_describe(location)} (inlined)" for location in reversed(inlined))]


def _show_site(site: Site, remark: str = "") -> None:
    first, *wrappers = (text for frame in reversed(site.path) for text in _frame_lines(frame))
    sizes = "-".join(dict.fromkeys(map(size, (site.smallest, site.largest))))
    line(COLUMNS.format(f"{site.allocations:,}", sizes, size(site.peak_bytes), first + remark))
    for wrapper in wrappers:
        line(COLUMNS.format("", "", "", f"  via {wrapper}"))
    for caller in site.callers:
        line(COLUMNS.format("", "", "", f"  from {_frame_lines(caller)[0]}"))


def _show_heading() -> None:
    line(COLUMNS.format("allocations", "sizes", "peak", "site"))


def _show_verdict(audit: Audit, verdict: Verdict) -> None:
    total = counted(verdict.allocations, "allocation")
    style: Style = "bad" if verdict.blind_spots else "weak" if verdict.weak_spots else "good"
    line(f"Verdict: {verdict.percent}% of {total} are in well-separated pools.", style)
    kinds = {spot.kind for spot in verdict.weak_spots}
    if "inner_allocator" in kinds:
        line("That leaves out the objects that an inner allocator hides, likely most.", style)
    elif "arena" in kinds:
        line("That leaves out the objects inside the likely arenas below.", style)
    if audit.command:
        line(f"  command:   {shlex.join(audit.command)} (exit status {audit.exit_status})")
    programs = Counter(PurePath(process.program).name for process in audit.processes)
    names = (f"{name} ({count})" if count > 1 else name for name, count in programs.most_common())
    paragraph(", ".join(names), "  processes: ")
    line(f"  policy:    {', '.join(sorted({process.policy for process in audit.processes}))}")
    wrapped = sum(len(site.path) > 1 for site in audit.sites)
    line(f"  sites:     {len(audit.sites):,}, of which {wrapped:,} go through wrappers")


def _show_weak_spot(audit: Audit, verdict: Verdict, spot: WeakSpot) -> None:
    title = f"Weak spot: {spot.kind.replace('_', ' ')}"
    if spot.allocations:
        share = spot.allocations / verdict.allocations
        title += f", {counted(spot.allocations, 'allocation')} ({share:.1%})"
    line()
    line(title + (f" at {counted(len(spot.sites), 'site')}" if spot.sites else ""), "weak")
    paragraph(spot.reason, "  why: ")
    paragraph(spot.remedy, "  fix: ")
    if spot.sites:
        _show_heading()
    for index in spot.sites[:EXAMPLES_PER_WEAK_SPOT]:
        _show_site(audit.sites[index])


def show(audit: Audit, verdict: Verdict, top: int) -> None:
    _show_verdict(audit, verdict)
    for spot in verdict.weak_spots:
        _show_weak_spot(audit, verdict, spot)
    shown = audit.sites[: top or None]
    line()
    line(f"Busiest sites ({len(shown):,} of {len(audit.sites):,})", "strong")
    _show_heading()
    for site in shown:
        kind = weakness(site)
        _show_site(site, f"  [{kind.replace('_', ' ')}]" if kind else "")
    if any(frame.module and not frame.locations for site in shown for frame in site.path):
        line()
        paragraph(
            "Some frames have no name. Install the debug symbols (on Debian, PACKAGE-dbgsym) or "
            "give --debug-dir, and audit again; without names, fewer arenas are recognised."
        )
