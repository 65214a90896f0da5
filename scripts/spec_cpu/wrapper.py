"""The script that stands in front of each benchmark command, and the records that it leaves.

For each command it keeps the run folder, which names the benchmark, the peak RSS, and the dynamic
loader's log of symbol bindings. That log shows whose malloc the benchmark really called: a library
that is merely mapped proves nothing. Both runs go through the same script.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from . import SpecError

GNU_TIME = Path("/usr/bin/time")
RUN_FOLDER = re.compile(r".*/(\d{3}\.\w+)/run/run_(base|peak)_")
BINDING = re.compile(r"binding file .* to (.*) \[\d+\]: normal symbol `malloc'")

SCRIPT = """#!/bin/sh
record=$(mktemp -d {records}/XXXXXXXX) || exit
pwd >"$record/folder"
exec {time} -q -f %M -o "$record/peak-rss" /usr/bin/env \\
    LD_DEBUG=bindings LD_DEBUG_OUTPUT="$record/bindings" {settings} "$@"
"""


@dataclass(frozen=True)
class Record:
    key: tuple[str, str]  # tune and benchmark
    peak_rss: int  # KiB; 0 if the command did not finish
    mallocs: frozenset[str]  # the files that malloc was bound to; none in a static program


def write(script: Path, records: Path, library: Path | None, options: str) -> None:
    settings = ""
    if library:
        settings = f"LD_PRELOAD={shlex.quote(str(library))}" + '"${LD_PRELOAD:+:$LD_PRELOAD}"'
        settings += f" CLING_OPTIONS={shlex.quote(options)}" if options else ""
    records.mkdir()
    script.write_text(
        SCRIPT.format(records=shlex.quote(str(records)), time=GNU_TIME, settings=settings)
    )
    script.chmod(0o755)


def read_record(record: Path) -> Record:
    folder = (record / "folder").read_text().strip()
    place = RUN_FOLDER.match(folder)
    if not place:
        raise SpecError(f"cannot tell which benchmark ran in {folder}")
    peak = (record / "peak-rss").read_text().strip()
    logs = (log.read_text(errors="replace") for log in record.glob("bindings.*"))
    mallocs = frozenset(name for log in logs for name in BINDING.findall(log))
    return Record((place[2], place[1]), int(peak) if peak.isdigit() else 0, mallocs)


def read_records(records: Path) -> list[Record]:
    return [read_record(record) for record in sorted(records.iterdir())]
