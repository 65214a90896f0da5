"""Sums the JUnit reports of meson and pytest into the closing line of scripts/test."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main() -> int:
    counts: Counter[str] = Counter()
    for report in sys.argv[1:]:
        try:
            counts.update(map(outcome, ElementTree.parse(report).iter("testcase")))
        except (OSError, ElementTree.ParseError) as error:
            print(f"test: a runner left no usable report in {report}: {error}")
            counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
