"""An audit as text: the verdict, the weak spots, and then the busiest sites."""

import shlex
from collections import Counter
from pathlib import PurePath

from ..symbols import Location
from ..terminal import Style, counted, line, paragraph, size
from .baseline import Change
from .model import Audit, Frame, Site
from .names import without_templates
from .verdict import Verdict, WeakSpot, weakness

EXAMPLES_PER_WEAK_SPOT = 3
LONGEST_NAME = 70
NAMES_PER_SITE = 6
COLUMNS = "  {:>11} {:>11} {:>6}  {}"


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..."


def _describe(location: Location) -> str:
    name = _short(without_templates(location.function or "??"))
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


def _show_names(label: str, names: list[str]) -> None:
    for name in names[:NAMES_PER_SITE]:
        line(COLUMNS.format("", "", "", f"{label}: {name}"))
    if left := len(names[NAMES_PER_SITE:]):
        line(COLUMNS.format("", "", "", "and " + counted(left, f"more {label}")))


def _show_weak_site(site: Site, rule: list[str]) -> None:
    _show_site(site)
    mixed = [one for one in site.types if one.shares_pool]
    _show_names("type", [f"{_short(one.name)} ({counted(one.samples, 'sample')})" for one in mixed])
    _show_names("constructor", [_short(name) for name in site.tail_callers])
    if rule:
        line(COLUMNS.format("", "", "", f"rule: {shlex.join(rule)}"))


def _show_heading() -> None:
    line(COLUMNS.format("allocations", "sizes", "peak", "site"))


def _show_headline(verdict: Verdict) -> None:
    is_bad = verdict.blind_spots or verdict.too_little_to_judge
    style: Style = "bad" if is_bad else "weak" if verdict.weak_spots else "good"
    share = f"{verdict.percent}% of {counted(verdict.allocations, 'allocation')}"
    if verdict.too_little_to_judge:
        line("Verdict: too little to judge whether objects are in well-separated pools.", style)
        line(f"Only {verdict.want_of_evidence}.", style)
    else:
        if verdict.percent_by_bytes < verdict.percent:
            share = f"{verdict.percent_by_bytes}% by bytes, and {share},"
        line(f"Verdict: {share} are in well-separated pools.", style)
    if any(spot.kind == "inner_allocator" for spot in verdict.weak_spots):
        line("The count leaves out the objects that an inner allocator hides, likely most.", style)
    if verdict.arena_bytes:
        held = f"{size(verdict.arena_bytes)} of {size(verdict.peak_bytes)} bytes"
        line(f"Likely arenas hold {held}, and the objects inside them are not counted.", style)


def _types_seen(audit: Audit) -> str:
    if not audit.types_sampled:
        return "not sampled by the version of libcling that recorded this"
    if typed := [site for site in audit.sites if site.types]:
        allocations = counted(sum(site.allocations for site in typed), "allocation")
        return f"seen at {counted(len(typed), 'site')} with {allocations}; elsewhere unknown"
    return "unknown: no object in a pool was seen to hold a vtable or type pointer"


def _show_summary(audit: Audit, verdict: Verdict) -> None:
    if audit.command:
        line(f"  command:   {shlex.join(audit.command)} (exit status {audit.exit_status})")
    programs = Counter(PurePath(process.program).name for process in audit.processes)
    names = (f"{name} ({count})" if count > 1 else name for name, count in programs.most_common())
    paragraph(", ".join(names), "  processes: ")
    line(f"  policy:    {', '.join(sorted({process.policy for process in audit.processes}))}")
    wrapped = sum(len(site.path) > 1 for site in audit.sites)
    line(f"  sites:     {len(audit.sites):,}, of which {wrapped:,} go through wrappers")
    line(f"  types:     {_types_seen(audit)}")
    for rule in audit.rules:
        line(f"  rule:      {rule.text} matched {counted(rule.objects, 'object')}")
    for note in verdict.notes:
        paragraph(note, "  note:      ")


def _show_weak_spot(audit: Audit, verdict: Verdict, spot: WeakSpot, examples: int | None) -> None:
    title = f"Weak spot: {spot.kind.replace('_', ' ')}"
    if spot.allocations:
        share = spot.allocations / verdict.allocations
        title += f", {counted(spot.allocations, 'allocation')} ({share:.1%})"
    if spot.kind == "arena" and verdict.peak_bytes:
        title += f" and {size(spot.peak_bytes)} bytes ({spot.peak_bytes / verdict.peak_bytes:.1%})"
    line()
    line(title + (f" at {counted(len(spot.sites), 'site')}" if spot.sites else ""), "weak")
    paragraph(spot.reason, "  why: ")
    paragraph(spot.remedy, "  fix: ")
    if spot.sites:
        _show_heading()
    sites = list(zip(spot.sites, spot.rules, strict=True))
    if spot.kind == "arena":
        sites.sort(key=lambda pair: -audit.sites[pair[0]].peak_bytes)
    for index, rule in sites[:examples]:
        _show_weak_site(audit.sites[index], rule)
    if left := len(sites) - len(sites[:examples]):
        line(COLUMNS.format("", "", "", f"and {counted(left, 'more site')}; --top 0 lists all"))


def show_change(audit: Audit, verdict: Verdict, change: Change) -> None:
    line()
    if not change.new_weak_spots:
        line(f"No weak spot is new since {change.file}.", "good")
        return
    line(f"New since {change.file}:", "bad")
    for spot in change.new_weak_spots:
        _show_weak_spot(audit, verdict, spot, None)


def show(audit: Audit, verdict: Verdict, top: int) -> None:
    _show_headline(verdict)
    _show_summary(audit, verdict)
    for spot in verdict.weak_spots:
        _show_weak_spot(audit, verdict, spot, EXAMPLES_PER_WEAK_SPOT if top else None)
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
