"""clingctl symbolize: copies text, and adds function, file and line to libcling's addresses."""

import os
import select
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .reports.lines import Line
from .reports.report import Report
from .reports.view import render
from .symbols import Location, Module, Symbolizer

READ_SIZE = 1 << 20
# A report's summary comes first, so a live log waits this long for the rest of the report.
PATIENCE_SECONDS = 0.5


class _Resolver:
    """Asks about each address once, and about all that are new in one go."""

    def __init__(self, symbolizer: Symbolizer) -> None:
        self._symbolizer = symbolizer
        self._known: dict[Module, dict[int, list[Location]]] = defaultdict(dict)

    def resolve(self, reports: list[Report]) -> None:
        references = [found for r in reports for line in r.lines for found in line.references]
        # Backwards, since a site has no build id but the frames that follow it do.
        build_ids: dict[str, str] = {}
        wanted = defaultdict(set)
        for reference in reversed(references):
            if reference.is_site:
                reference.build_id = build_ids.get(reference.module, "")
            build_ids[reference.module] = reference.build_id
            wanted[Module(reference.module, reference.build_id)].add(reference.address)
        for module, addresses in wanted.items():
            if new := addresses - self._known[module].keys():
                self._known[module] |= self._symbolizer.locate(module, new)
        for reference in references:
            module = Module(reference.module, reference.build_id)
            reference.locations = self._known[module][reference.address]


def _batches(descriptor: int) -> Iterator[list[Report]]:
    """Whole reports as they arrive, so that a live log is not held back."""
    pending = bytearray()
    reports: list[Report] = []

    def add(text: bytes | bytearray) -> None:
        line = Line(os.fsdecode(bytes(text)))
        if not (reports and reports[-1].take(line)):
            reports.append(Report(line))

    while chunk := os.read(descriptor, READ_SIZE):
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for text in lines:
                add(text + b"\n")
        unfinished = [reports.pop()] if reports and reports[-1].may_grow else []
        yield reports
        reports = unfinished
        if reports and not select.select([descriptor], [], [], PATIENCE_SECONDS)[0]:
            yield reports
            reports = []
    if pending:
        add(pending)
    yield reports


def filter_files(names: Sequence[str], symbolizer: Symbolizer, full: bool = False) -> None:
    resolver = _Resolver(symbolizer)
    for name in names or ["-"]:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            for reports in _batches(file.fileno()):
                resolver.resolve(reports)
                text = "".join(render(report, full) for report in reports)
                sys.stdout.buffer.write(os.fsencode(text))
                sys.stdout.buffer.flush()
