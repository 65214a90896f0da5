"""The fields of stats=1, in its order, as src/api/statistics.c and the policies work them out."""

from collections import Counter
from typing import NamedTuple

from .census import Census
from .library import Library
from .settings import Rulings, Settings
from .sites import Sites

# The library marks in this way the variables that trapping prints as they are.
TRAP_FIELD = "+"
COLLECTOR_FIELDS = (
    "scans",
    "failed_scans",
    "pause_microseconds",
    "longest_pause_microseconds",
    "reclaimed_bytes",
    "dangling_bytes",
)
LOGGER_COUNTS = ("TABLES", "LOGGED", "DUPLICATES", "INVALIDATED", "STALE")


class Statistics(NamedTuple):
    fields: dict[str, int]
    rule_objects: Counter[int]  # by the rule's number


def _requests(library: Library) -> tuple[int, int]:
    small, large = library.value("small_requests"), library.value("large_requests")
    heap = library.structs["heap"]
    for _, data in library.registry("heaps", "heap"):
        small += sum(heap.column(data, "small_requests"))
        small -= sum(max(left, 0) for left in heap.column(data, "countdown", signed=True))
        large += sum(heap.column(data, "large_requests"))
    return small, large


def _nullify_fields(library: Library, requests: int) -> dict[str, int]:
    counts, seen, logger = Counter[str](), {0}, library.value("loggers")
    while logger not in seen:
        seen.add(logger)
        names = (f"counts[COUNT_{name}]" for name in LOGGER_COUNTS)
        logger, *values = library.members("logger", logger, "next", *names)
        counts.update(dict(zip(LOGGER_COUNTS, values, strict=True)))
    recent, data = library.structs["recent"], library.contents("recent")
    duplicates = counts["DUPLICATES"] + recent.column(data, "overwritten")[0]
    locations = library.structs["store"].column(recent.part(data, "stores"), "location")
    waiting = sum(map(bool, locations[: recent.column(data, "count")[0]]))
    return {
        "nullify_objects": requests,
        "nullify_hash_tables": counts["TABLES"],
        "nullify_pointers": counts["LOGGED"] + duplicates + waiting,
        "nullify_duplicates": duplicates,
        "nullify_invalidated": counts["INVALIDATED"],
        "nullify_stale": counts["STALE"],
        "nullify_dropped": library.value("dropped"),
        "nullify_bytes": library.value("stock_bytes"),
    }


def read_statistics(library: Library, settings: Settings) -> Statistics:
    value, rulings = library.value, Rulings(library)
    census = Census(library)
    small, large = _requests(library)
    sites = Sites(library)
    kinds = sites.counts() if settings.options["pools"] else Counter(plain_sites=1)
    trapping_bytes = value("custom_small_bytes") + value("custom_large_bytes")
    fields = {
        "sites": kinds["plain_sites"] + kinds["unwound_sites"],
        "plain_sites": kinds["plain_sites"],
        "wrappers": kinds["wrappers"],
        "unwound_sites": kinds["unwound_sites"],
        "sites_over_limit": value("overflows"),
        "pools": value("pools"),
        "requests": small + large,
        "small_requests": small,
        "large_requests": large,
        "small_frees": max(small - census.small_objects - value("custom_small"), 0),
        "large_frees": max(large - census.large_objects - value("custom_large"), 0),
        "live_bytes": sum(census.usage.sizes.values()) + trapping_bytes,
        "resident_bytes": census.resident_bytes + trapping_bytes,
        "hot_bytes": value("hot_bytes"),
        "address_space_bytes": value("carved") - value("lowest", True) + value("used_outside"),
        "metadata_bytes": census.descriptor_bytes + value("meta_bytes"),
        "probes": min(value("probes"), library.constants["PROBE_COUNT"]),
        **{name: value(name) for name in COLLECTOR_FIELDS},
    }
    if value("trapping"):
        marked = (name for name in library.variables if name.startswith(TRAP_FIELD))
        fields |= {name.removeprefix(TRAP_FIELD): value(name) for name in marked}
    if value("nullify"):
        fields |= _nullify_fields(library, small + large)
    return Statistics(fields, rulings.objects_by_rule(sites, census.held))
