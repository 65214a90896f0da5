"""clingctl symbolize: copies text, and adds function, file and line to libcling's addresses."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .symbols import Location, Module, Symbolizer
from .terminal import printable

# Either may follow a logger's prefix. A frame's offset lies inside the call; a site's is past it.
FRAME = re.compile(
    r"(?P<head>cling: +#\d+ )(?P<module>.+?)\+0x(?P<offset>[0-9a-f]{1,16})"
    r"(?P<symbol> \(.*\))?(?: build-id (?P<build_id>[0-9a-f]+))?(?=\s*$)"
)
SITE = re.compile(r"(?P<head>cling: .*?\(site )(?P<module>.+?)\+0x(?P<offset>[0-9a-f]{1,16})(?=\))")
READ_SIZE = 1 << 16


class Reference(NamedTuple):
    match: re.Match[str]
    module: Module
    address: int


def _references(lines: list[str]) -> list[Reference | None]:
    """Read backwards, since a site has no build id but the frames that follow it do."""
    build_ids: dict[str, str] = {}
    references: list[Reference | None] = []
    for line in reversed(lines):
        if match := FRAME.search(line) or SITE.search(line):
            path, address = match["module"], int(match["offset"], 16)
            if match.re is FRAME:
                build_ids[path] = match["build_id"] or ""
            else:
                address = max(address - 1, 0)
            references.append(Reference(match, Module(path, build_ids.get(path, "")), address))
        else:
            references.append(None)
    return references[::-1]


def _rewrite(line: str, match: re.Match[str], locations: list[Location]) -> str:
    lead, rest = line[: match.end("head")], line[match.end() :]
    address = printable(f"{match['module']}+0x{match['offset']}")
    *inlined, outer = (printable(str(location)) for location in locations)
    if match.re is SITE:
        return f"{lead}{' inlined in '.join([*inlined, outer])}, {address}{rest}"
    lines = [f"{lead}{text} (inlined)\n" for text in inlined]
    return "".join(lines) + f"{lead}{outer} ({address}){rest}"


def _symbolize(lines: list[str], symbolizer: Symbolizer) -> Iterator[str]:
    references = _references(lines)
    wanted = defaultdict(list)
    for _, module, address in filter(None, references):
        wanted[module].append(address)
    found = {module: symbolizer.locate(module, wanted[module]) for module in wanted}
    for line, reference in zip(lines, references, strict=True):
        locations = found[reference.module][reference.address] if reference else []
        yield _rewrite(line, reference.match, locations) if reference and locations else line


def _batches(descriptor: int) -> Iterator[list[str]]:
    """Whole lines as they arrive, so that a live log is not held back."""
    pending = bytearray()
    while chunk := os.read(descriptor, READ_SIZE):
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield [os.fsdecode(bytes(line)) + "\n" for line in lines]
    yield [os.fsdecode(bytes(pending))]


def _filter(descriptor: int, symbolizer: Symbolizer) -> None:
    for lines in _batches(descriptor):
        sys.stdout.buffer.write(os.fsencode("".join(_symbolize(lines, symbolizer))))
        sys.stdout.buffer.flush()


def filter_files(names: Sequence[str], symbolizer: Symbolizer) -> None:
    for name in names or ["-"]:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            _filter(file.fileno(), symbolizer)
