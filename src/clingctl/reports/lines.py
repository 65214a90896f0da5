"""Finds libcling's addresses in a line of a log. That takes time in proportion to its length."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..symbols import Location

PREFIX = re.compile(r"cling: ")
# A frame's offset lies inside the call; a site's is past it. A logger may have joined lines.
FRAME = re.compile(
    r"cling: +#\d+ (?P<module>\S.*?)\+0x(?P<offset>[0-9a-f]{1,16})"
    r"(?: \(\S*\))?(?: build-id (?P<build_id>[0-9a-f]+))?(?=\s*$|\\[nr]|\"|#012)"
)
SITE_MARK = "(site "
SITE = re.compile(r"(?P<module>.+?)\+0x(?P<offset>[0-9a-f]{1,16})(?=\))")
QUOTE = re.compile(r'\\.|"')


@dataclass
class Reference:
    """A frame or a site, and the part of its line that names it."""

    start: int
    end: int
    is_site: bool
    is_quoted: bool
    module: str
    offset: int
    build_id: str
    locations: list[Location] = field(default_factory=list)

    @property
    def address(self) -> int:
        """Inside the instruction."""
        return max(self.offset - self.is_site, 0)

    def __str__(self) -> str:
        return f"{self.module}+{self.offset:#x}"


def _unquote(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text


def _references(text: str, is_quoted: bool) -> Iterator[Reference]:
    # Each search keeps to one of libcling's own lines.
    starts = [prefix.start() for prefix in PREFIX.finditer(text)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        match = FRAME.match(text, start, end)
        if not match and (mark := text.find(SITE_MARK, start, end)) >= 0:
            match = SITE.match(text, mark + len(SITE_MARK), end)
        if match:
            yield Reference(
                start=match.start("module"),
                end=match.end(),
                is_site=match.re is SITE,
                is_quoted=is_quoted,
                module=_unquote(match["module"]) if is_quoted else match["module"],
                offset=int(match["offset"], 16),
                build_id=match.groupdict().get("build_id") or "",
            )


class Line:
    """`message` is libcling's own line, without a logger's prefix. It is empty if there is none, or
    if the logger has quoted it or joined it to others, so that no line may be added or taken out.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        before, prefix, _ = text.partition(PREFIX.pattern)
        is_quoted = bool(prefix) and QUOTE.findall(before).count('"') % 2 == 1
        self.references = list(_references(text, is_quoted))
        is_alone = prefix and not is_quoted and len(self.references) <= 1
        self.message = text[text.rfind(prefix) :].rstrip() if is_alone else ""

    @property
    def frame(self) -> Reference | None:
        is_frame = self.message and self.references and not self.references[0].is_site
        return self.references[0] if is_frame else None
