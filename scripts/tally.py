"""Sums the JUnit reports of meson and pytest into the closing line of scripts/test."""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def is_unexpected_skip(case: ElementTree.Element, expected: list[str]) -> bool:
    skip = case.find("skipped")
    if skip is None:
        return False
    reason = skip.get("message", "")
    if any(re.match(pattern, reason) for pattern in expected):
        return False
    print(f"test: unexpected skip of {case.get('classname')}.{case.get('name')}: {reason}")
    return True


def read_patterns(path: Path) -> list[str]:
    return [line for line in path.read_text().splitlines() if line and not line.startswith("#")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+")
    parser.add_argument(
        "--expected-skips",
        type=Path,
        metavar="FILE",
        help="a skip fails unless its reason starts with one of this file's regular expressions",
    )
    arguments = parser.parse_args()
    expected = read_patterns(arguments.expected_skips) if arguments.expected_skips else [""]

    counts: Counter[str] = Counter()
    for report in arguments.reports:
        try:
            for case in ElementTree.parse(report).iter("testcase"):
                counts["failed" if is_unexpected_skip(case, expected) else outcome(case)] += 1
        except (OSError, ElementTree.ParseError) as error:
            print(f"test: a runner left no usable report in {report}: {error}")
            counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
