"""The text of rule files and of CLING_RULES. The grammar is the library's, in src/rule."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import Error, file_error

VARIABLE = "CLING_RULES"
VERSION = "1"
POLICIES = ("once", "trap", "context")
MOST_BYTES = 1 << 20
MOST_RULES = 1024
SPANS_PER_LINE = 8

BLANKS = " \t"
COMMENT = re.compile(r"(?:^|[ \t])(#.*)", re.S)
NUMBER = r"0x([0-9a-fA-F]{1,16})"
SPAN = re.compile(rf"{NUMBER}(?:-{NUMBER})?")


class Span(NamedTuple):
    """Offsets in a module, from `start` up to `end`. An empty span is a function's entry."""

    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.start:#x}" + (f"-{self.end:#x}" if self.end > self.start else "")


class Code(NamedTuple):
    build_id: str
    spans: list[Span]
    module: str


class Rule(NamedTuple):
    policy: str
    target: str
    code: list[Code]
    comments: list[str]
    line: int = 0

    @property
    def lacks_code(self) -> bool:
        """Whether its target is of a kind that the library cannot find by itself."""
        return not self.code and bool(re.search(r"[:(<]|\+0x", self.target))

    def __str__(self) -> str:
        return f"{self.policy}:{self.target}"


class Problem(NamedTuple):
    line: int
    reason: str


def split_rule(text: str) -> tuple[str, str]:
    policy, colon, target = (part.strip(BLANKS) for part in text.partition(":"))
    if not colon or policy not in POLICIES:
        raise Error(f"a rule is POLICY:TARGET, with one of the policies {', '.join(POLICIES)}")
    if not target:
        raise Error("the rule names no function, line or module")
    return policy, target


def _span(text: str) -> Span:
    match = SPAN.fullmatch(text)
    if not match or match[2] and int(match[2], 16) <= int(match[1], 16):
        raise Error("the offsets must be like 0x1200-0x1260,0x1400")
    return Span(int(match[1], 16), int(match[2] or match[1], 16))


def _code(text: str) -> Code:
    _, build_id, spans, module = [*re.split(r"[ \t]+", text, maxsplit=3), "", "", ""][:4]
    if not re.fullmatch(r"(?:[0-9a-fA-F]{2})+", build_id):
        raise Error("the build id must be pairs of hexadecimal digits")
    return Code(build_id.lower(), [_span(span) for span in spans.split(",")], module)


def _statements(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each line that is not empty, with its number and the comments since the last."""
    comments: list[str] = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line = line.removeprefix("\ufeff")  # on any line, since files may have been joined
        if comment := COMMENT.search(line):
            comments.append(comment[1])
            line = line[: comment.start()]
        if line := line.strip(BLANKS):
            yield number, line, comments
            comments = []


def parse(text: str) -> tuple[list[Rule], list[Problem]]:
    """The rules that the library takes from this text, and the lines that it rejects."""
    rules: list[Rule] = []
    problems: list[Problem] = []
    comments: list[str] = []
    code: list[Code] | None = None  # of the rule above
    is_below_bad_rule = False
    for number, line, above in _statements(text):
        comments += above
        word, rest = [*re.split(r"[ \t]+", line, maxsplit=1), ""][:2]
        try:
            if word == "code":
                if code is not None:
                    code.append(_code(line))
                elif not is_below_bad_rule:
                    raise Error("a 'code' line needs a rule above it")
                continue
            code, is_below_bad_rule = None, word != "version"
            if word == "version":
                if rest == VERSION:
                    continue
                problems.append(Problem(number, "only version 1 is known; ignoring the rest"))
                break
            policy, target = split_rule(line)
            if len(rules) == MOST_RULES:
                problems.append(Problem(number, f"over {MOST_RULES:,} rules; ignoring the rest"))
                break
            rules.append(Rule(policy, target, code := [], comments, number))
            comments = []
        except Error as cause:
            problems.append(Problem(number, str(cause)))
    return rules, problems


def read(path: Path) -> str:
    """The text of a file, which may be a pipe."""
    try:
        with open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as cause:
        raise file_error(path, cause) from None
    if len(data) > MOST_BYTES:
        raise Error(f"{path}: larger than the limit of 1 MiB")
    if b"\0" in data:
        raise Error(f"{path}: it has zero bytes, as UTF-16 has; save it as UTF-8")
    return os.fsdecode(data)


def _lines(rule: Rule) -> Iterator[str]:
    yield from rule.comments
    yield str(rule)
    builds: dict[tuple[str, str], set[Span]] = {}
    for code in rule.code:
        builds.setdefault((code.build_id, code.module), set()).update(code.spans)
    for build_id, module in builds:
        spans = sorted(builds[build_id, module])
        name = module if module.isprintable() and not COMMENT.search(module) else ""
        for first in range(0, len(spans), SPANS_PER_LINE):
            offsets = ",".join(map(str, spans[first : first + SPANS_PER_LINE]))
            yield f"  code {build_id} {offsets} {name}".rstrip()


def compose(rules: Iterable[Rule]) -> str:
    lines = [f"version {VERSION}", *(line for rule in rules for line in _lines(rule))]
    return "".join(f"{line}\n" for line in lines)
