"""Merges the recordings of several processes into one audit, with names for its addresses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..check import findings
from ..symbols import Module, Symbolizer
from .model import Audit, Frame, Process, Site
from .recording import Address, Entry, Recording
from .verdict import MANY_SIZE_CLASSES


def _frames(addresses: Iterable[Address], symbolizer: Symbolizer) -> dict[Address, Frame]:
    offsets: dict[Module | None, set[int]] = defaultdict(set)
    for address in addresses:
        offsets[address.module].add(address.offset)
    frames = {}
    for module, returns in offsets.items():
        path, build_id = module or (None, "")
        found = symbolizer.locate_calls(module, returns) if module else {}
        for offset in returns:
            frames[Address(module, offset)] = Frame(path, build_id, offset, found.get(offset, []))
    return frames


def _site(frames: list[Frame], entries: list[Entry]) -> Site:
    """One path's entries from several processes, of which the busiest says how it ends."""
    busiest = max(entries, key=lambda entry: entry.counts.allocations - entry.counts.one_time)
    parts = [entry.counts for entry in entries]
    classes = 0
    for part in parts:
        classes |= part.size_classes
    length = len(frames) - busiest.callers
    if busiest.guessed and classes.bit_count() >= MANY_SIZE_CLASSES:
        # Going further up did not sort the sizes out, so show the function that asks for them.
        length = len(frames) - busiest.guessed
    return Site(
        path=frames[:length],
        callers=frames[length:],
        end=busiest.end,
        allocations=sum(part.allocations for part in parts),
        one_time=sum(part.one_time for part in parts),
        resizes=sum(part.resizes for part in parts),
        bytes=sum(part.bytes for part in parts),
        peak_bytes=max(part.peak_bytes for part in parts),
        smallest=min(part.smallest for part in parts),
        largest=max(part.largest for part in parts),
        size_classes=classes.bit_count(),
    )


def _process(recording: Recording, symbolizer: Symbolizer) -> Process:
    files = [file for module in recording.modules.values() for file in symbolizer.own_file(module)]
    inner = findings.inner_allocators(files)
    return Process(
        pid=recording.pid,
        program=recording.program,
        policy=recording.settings.get("policy", ""),
        allocations=sum(entry.counts.allocations for entry in recording.entries.values()),
        unrecorded=recording.unrecorded,
        pools=recording.settings.get("pools") != "0",
        inner_allocators=[one.name for one in inner if one.is_on(recording.settings)],
    )


def combine(
    recordings: Sequence[Recording], symbolizer: Symbolizer, command: list[str], status: int | None
) -> Audit:
    by_path: dict[tuple[Address, ...], list[Entry]] = defaultdict(list)
    for recording in recordings:
        for entry in recording.entries.values():
            if entry.counts.allocations:
                by_path[entry.path].append(entry)
    frames = _frames((address for path in by_path for address in path), symbolizer)
    sites = [_site([frames[a] for a in path], entries) for path, entries in by_path.items()]
    sites.sort(key=lambda site: -site.allocations)
    return Audit(command, status, [_process(r, symbolizer) for r in recordings], sites)
