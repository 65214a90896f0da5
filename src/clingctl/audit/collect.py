"""Merges the recordings of several processes into one audit, with names for its addresses."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..check import software
from ..errors import Error
from ..symbols import Module, Symbolizer
from . import tags, tail_calls
from .image import Image
from .model import Audit, Frame, Process, Rule, Site
from .recording import Address, Entry, Recording
from .verdict import MANY_SIZE_CLASSES


class Images(dict[Module, Image | None]):
    """The modules' files, opened as they are needed; None for one that is gone or was rebuilt."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        modules = (module for one in recordings for module in one.modules.values())
        self._builds = {module.path: module.build_id for module in modules if module.build_id}

    def __missing__(self, module: Module) -> Image | None:
        # The module of a tag comes without a build id, but is usually that of some site too.
        build_id = module.build_id or self._builds.get(module.path)
        self[module] = None
        with contextlib.suppress(Error):
            image = Image(Path(module.path))
            image.require_whole()
            self[module] = image if build_id in (None, image.build_id) else None
        return self[module]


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
    site = Site(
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
        rules=list(dict.fromkeys(rule for entry in entries for rule in entry.rules)),
    )
    if site.ends_with_the_stack:
        site.end = "plain"
    return site


def _name_of(constructor: Address, symbolizer: Symbolizer) -> str:
    module, offset = constructor
    assert module
    frame = Frame(*module, offset, symbolizer.locate(module, [offset])[offset])
    return frame.functions[-1] if frame.functions else frame.address


def _add_evidence(
    sites: list[tuple[Site, list[Entry]]], images: Images, symbolizer: Symbolizer
) -> None:
    recognizer, finder = tags.Recognizer(images), tail_calls.Finder(images)
    for site, entries in sites:
        with contextlib.suppress(Error):  # a damaged module gives no evidence
            site.types = recognizer.types(entries)
            if site.one_time < site.allocations and site.end != "unclassified":
                found = finder.shared_by(site.path, site.smallest, site.largest)
                site.tail_callers = [_name_of(one, symbolizer) for one in found]
    tags.make_readable([one for site, _ in sites for one in site.types])


def _rules(recordings: Sequence[Recording]) -> list[Rule]:
    objects = Counter({text: 0 for recording in recordings for text in recording.rules})
    for recording in recordings:
        for entry in recording.entries.values():
            objects.update(dict.fromkeys(entry.rules, entry.counts.allocations))
    return [Rule(text, count) for text, count in objects.items()]


def _process(recording: Recording, symbolizer: Symbolizer) -> Process:
    modules = {entry.path[-1].module for entry in recording.entries.values()}
    files = [file for module in modules if module for file in symbolizer.own_file(module)]
    known = software.among(files)
    return Process(
        pid=recording.pid,
        program=recording.program,
        policy=recording.settings.get("policy", ""),
        allocations=sum(entry.counts.allocations for entry in recording.entries.values()),
        unrecorded=recording.unrecorded,
        pools=recording.settings.get("pools") != "0",
        inner_allocators=[one.name for one in known if one.hides_objects(recording.settings)],
        known_software=[one.name for one in known],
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
    merged = [(_site([frames[a] for a in path], all_), all_) for path, all_ in by_path.items()]
    _add_evidence(merged, Images(recordings), symbolizer)
    return Audit(
        command,
        status,
        processes=[_process(recording, symbolizer) for recording in recordings],
        sites=sorted((site for site, _ in merged), key=lambda site: -site.allocations),
        rules=_rules(recordings),
        types_sampled=all(recording.version > 1 for recording in recordings),
    )
