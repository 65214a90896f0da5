"""Counts the objects that have trapping pages by site. They lie in windows, outside the blocks."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from .census import SITE_NUMBER_SIZE, Usage
from .library import Library
from .target import Unmapped


def _windows(library: Library) -> Iterator[int]:
    constants, entry = library.constants, library.structs["entry"]
    kind, value = library.bits["entry.kind"], library.bits["entry.value"]
    span = constants["DIRECTORY_SPAN"]
    leaves = library.array("leaf", library.value("leaves"), -(-library.value("area_taken") // span))
    for address in filter(None, library.structs["leaf"].column(leaves, "entries")):
        data = library.array("entry", address, span // constants["WINDOW_SIZE"])
        words = zip(entry.column(data, kind.word), entry.column(data, value.word), strict=True)
        yield from (value.of(v) for k, v in set(words) if kind.of(k) == constants["ENTRY_LIVE"])


def _objects(library: Library, window: int) -> Iterator[tuple[int, int, int]]:
    """The site, the number and the requested size of a window's live objects."""
    names = ("live_objects", "is_solitary", "object_size", "site", "sites", "records", "next_page")
    live, is_solitary, size, site, sites, records, pages = library.members("window", window, *names)
    if live and is_solitary:
        yield site, 1, size
    elif live:
        record, data = library.structs["record"], library.array("record", records, pages)
        state, sizes = library.bits["record.state"], library.bits["record.size"]
        by_page: Iterable[int] = itertools.repeat(site)
        if sites:
            by_page = memoryview(library.target.read(sites, pages * SITE_NUMBER_SIZE)).cast("I")
        columns = (record.column(data, state.word), record.column(data, sizes.word), by_page)
        for (state_word, size_word, site), count in Counter(zip(*columns, strict=False)).items():
            if state.of(state_word) == library.constants["RECORD_LIVE"]:
                yield site, count, sizes.of(size_word)


def add_trapping_objects(library: Library, usage: Usage) -> None:
    granule = library.constants["GRANULE"]
    for window in set(_windows(library)) if library.value("trapping") else ():
        with contextlib.suppress(Unmapped):  # The window has died meanwhile.
            for site, count, size in _objects(library, window):
                usage.add(site, count, max(size + -size % granule, granule))
