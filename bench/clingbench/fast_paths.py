"""Counts the instructions of malloc's and free's fast paths, and checks them against the record."""

import argparse
import json
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from .errors import BenchError, Unavailable
from .tables import table
from .workspace import BENCH, ENVIRONMENT, ROOT, Workspace, find_program

RECORD = BENCH / "fast-paths.json"
VERSION = 1
SHAPES = (
    "plain site",
    "1 wrapper",
    "2 wrappers",
    "3 wrappers",
    "8K frame",
    "frame pointer",
    "as memalign",
    "as calloc",
    "as realloc",
)
ROUNDS = 9
DUMPS_PER_ROUND = ("between", "malloc", "free")

Counts = dict[str, int]


def compiler_of(library: Path) -> str:
    """From its comment section. Clang comes first, since it links GCC's start files."""
    contents = library.read_bytes()
    for name, mark in (("clang", rb"clang version ([\d.]+)"), ("gcc", rb"GCC: \(.*?\) ([\d.]+)")):
        if match := re.search(mark, contents):
            return f"{name} {match[1].decode()}"
    raise BenchError(f"{library} does not say which compiler built it")


def toolchain(build: Path) -> str:
    """What the counts depend on, besides the source."""
    info = build / "meson-info"
    if not info.is_dir():
        raise BenchError(f"{build} is not a meson build folder")
    options = json.loads((info / "intro-buildoptions.json").read_text())
    level = next(option["value"] for option in options if option["name"] == "optimization")
    system = platform.freedesktop_os_release()["ID"]  # distributions differ in default hardening
    return f"{system} {platform.machine()} {compiler_of(Workspace(build).library)} -O{level}"


def instructions_outside(program: str, dump: str) -> int:
    """The instructions of a callgrind dump that were not the program's own."""
    total, foreign = 0, False
    lines = iter(dump.splitlines())
    for line in lines:
        if line.startswith("ob="):
            foreign = line[3:] != program
        elif line.startswith("calls="):
            next(lines)  # the callee's cost, which is listed again under the callee
        elif foreign and line[:1].isdigit():
            total += sum(map(int, line.split()[1:]))
    return total


def measure(space: Workspace, library: Path) -> Counts:
    """The median call is the fast path, even if a refill falls among the rounds."""
    program = space.tool("fast_paths", ["-fno-builtin", "-fno-plt"])
    command = [find_program("valgrind"), "-q", "--tool=callgrind", "--callgrind-out-file=dump"]
    command += ["--dump-before=checkpoint", "--compress-strings=no", "--compress-pos=no"]
    with tempfile.TemporaryDirectory(prefix="cling-bench-") as folder:
        # Older valgrinds give up on Clang's debug information.
        stripped = Path(folder, library.name)
        subprocess.run([find_program("strip"), "-g", "-o", stripped, library], check=True)
        result = subprocess.run(
            [*command, program, str(ROUNDS)],
            env={**ENVIRONMENT, "LD_PRELOAD": str(stripped)},
            cwd=folder,
            capture_output=True,
            text=True,
        )
        if result.returncode != 0 or "cannot be preloaded" in result.stderr:
            raise BenchError(f"callgrind failed:\n{result.stderr}")
        calls = [f"{c}, {s}" for s in SHAPES for _ in range(ROUNDS) for c in DUMPS_PER_ROUND]
        costs: dict[str, list[int]] = {}
        for number, call in enumerate(calls, 1):
            if not call.startswith("between"):
                dump = Path(folder, f"dump.{number}").read_text()
                costs.setdefault(call, []).append(instructions_outside(program, dump))
    return {call: statistics.median_low(values) for call, values in sorted(costs.items())}


def load_record(path: Path) -> dict[str, Counts]:
    document = json.loads(path.read_text())
    if document.get("version") != VERSION:
        raise BenchError(f"{path} has format version {document.get('version')}, not {VERSION}")
    return dict(document["toolchains"])


def grown(counts: Counts, recorded: Counts) -> list[str]:
    return [call for call, count in counts.items() if count > recorded.get(call, 0)]


def check(build: Path, path: Path, update: bool) -> int:
    space, key, record = Workspace(build), toolchain(build), load_record(path)
    counts = measure(space, space.library)
    recorded = record.get(key, {})
    body = [[call, str(recorded.get(call, "-")), str(count)] for call, count in counts.items()]
    print(table(f"Instructions with {key}", ["", "Recorded", "Now"], body))
    if update:
        document = {"version": VERSION, "toolchains": record | {key: counts}}
        path.write_text(json.dumps(document, indent=2) + "\n")
    elif not recorded:
        raise BenchError(f"{path} has no counts for {key}; --update adds them")
    elif worse := grown(counts, recorded):
        print(f"\nGrown: {'; '.join(worse)}. If that is meant, run bench/fast-paths --update.")
        return 1
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/fast-paths", description=__doc__)
    parser.add_argument("--update", action="store_true", help="record the present counts")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--record", type=Path, default=RECORD, help="the file of counts")
    given = parser.parse_args()
    try:
        return check(given.build.resolve(), given.record, given.update)
    except (BenchError, Unavailable, OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"bench/fast-paths: {error}", file=sys.stderr)
        return 2
