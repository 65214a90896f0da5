"""Checks that the folders of src/ include one another in one direction only."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself, include/ and the folders before it.
LAYERS = [
    "base",
    "arch",
    "os",
    "space",
    "pool",
    "rule",
    "site",
    "thread",
    "report",
    "policy",
    "collect",
    "core",
    "api",
]
# These run in another process than the allocator, and share only include/ with it.
STANDALONE = ["compiler"]
SUFFIXES = {".c", ".cc", ".cpp", ".h", ".hpp", ".def", ".inc", ".S"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def included_files(source: Path, src: Path) -> Iterator[tuple[int, Path]]:
    """Yields the line and the path below src/ of each file of src/ that `source` includes."""
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            candidates = [(base / match[1]).resolve() for base in (source.parent, src)]
            target = next((path for path in candidates if path.is_file()), None)
            if target and target.is_relative_to(src):
                yield number, target.relative_to(src)


def policy_of(path: Path) -> str:
    """A policy is the files of one stem, or one folder, directly in src/policy/."""
    return Path(path.parts[1]).stem


def objection(source: Path, target: Path) -> str | None:
    """Says why `source` may not include `target`, or None if it may."""
    here, there = source.parts[0], target.parts[0]
    if here == there == "policy" and policy_of(target) not in (policy_of(source), "policy"):
        return "policies never include each other"
    if here == there:
        return None
    if here in LAYERS and there in LAYERS[: LAYERS.index(here)]:
        return None
    return f"{here}/ may not depend on {there}/"


def violations(root: Path) -> Iterator[str]:
    src = root / "src"
    for source in sorted(path for path in root.glob("src/*/**/*") if path.suffix in SUFFIXES):
        relative = source.relative_to(src)
        if relative.parts[0] not in LAYERS + STANDALONE:
            yield f"src/{relative}: its folder has no place in scripts/check_layers.py"
            continue
        for number, target in included_files(source, src):
            if reason := objection(relative, target):
                yield f"src/{relative}:{number}: includes {target}, but {reason}"
    for header in sorted(root.glob("include/**/*.h")):
        for number, target in included_files(header, src):
            yield f"{header.relative_to(root)}:{number}: a public header includes src/{target}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    found = list(violations(root.resolve()))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
