"""What a rule's target means, whether it was typed or pasted from a report."""

import re
from pathlib import PurePath
from typing import NamedTuple

from ..errors import Error

# What a logger, a stack trace or the audit's table puts before and after a frame.
LEAD = re.compile(r"(?:.*?(?<!\S)#\d+ +|cling: +|[\d,]+ +\d\S* +\d\S* +|(?:via|from) +)")
REMARK = re.compile(r"  \[[a-z ,]+\]$")
SITE = re.compile(r"\(site (.*)\)")
BUILD_ID = re.compile(r" build-id ((?:[0-9a-f]{2})+)$")
OFFSET = re.compile(r"\+0x([0-9a-f]{1,16})(?![0-9a-z])")
LINE = re.compile(r":(\d{1,9})(?::\d+)?(?: \(discriminator \d+\))?$")


class Target(NamedTuple):
    """A name or a line or both, an address, or all that a symbolized frame has."""

    name: str = ""  # of a function or module
    file: str = ""
    line: int = 0
    module: str = ""
    offset: int = 0
    build_id: str = ""

    @property
    def is_address(self) -> bool:
        return bool(self.module and not self.file)

    def __str__(self) -> str:
        if self.is_address:
            return f"{PurePath(self.module).name}+{self.offset:#x}"
        place = f"{self.file}:{self.line}" if self.file else ""
        return " at ".join(filter(None, [self.name, place]))


def _named(text: str) -> Target:
    if not (line := LINE.search(text)):
        return Target(text)
    name, at, file = text[: line.start()].partition(" at ")
    name, file = (name, file) if at else ("", name)
    is_whole = name != "??" and not name.endswith("...")  # The audit cuts long names short.
    return Target(name if is_whole else "", file, int(line[1]))


def _split_address(before: str, after: str) -> tuple[str, str]:
    """The words and the module, of `MODULE`, `WORDS (MODULE` or `WORDS, MODULE`."""
    if after.startswith(")"):
        depth = 0
        for index in reversed(range(len(before))):  # The module's path may have brackets too.
            depth += {")": 1, "(": -1}.get(before[index], 0)
            if depth < 0:
                return before[:index].rstrip(), before[index + 1 :]
    if before.startswith("/"):
        return "", before
    words, slash, module = before.partition(", /")
    return (words, f"/{module}") if slash else before.rpartition(", ")[::2]


def parse(text: str) -> Target:
    text = text.strip()
    if "\n" in text or "\r" in text:
        raise Error("a target is one line; give one frame of the report")
    if (start := text.find("(site ")) >= 0 and (site := SITE.match(text, start)):
        text = site[1]
    elif lead := LEAD.match(text):
        text = text[lead.end() :]
    text = REMARK.sub("", text).removesuffix(" (inlined)")
    if build_id := BUILD_ID.search(text):
        text = text[: build_id.start()]
    if not (offset := OFFSET.search(text)):
        return _named(text)
    words, module = _split_address(text[: offset.start()], text[offset.end() :])
    return _named(words.rpartition(" inlined in ")[2])._replace(
        module=module, offset=int(offset[1], 16), build_id=build_id[1] if build_id else ""
    )
