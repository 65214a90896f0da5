"""Output for people. Names from files and processes are data, and never control the terminal."""

import os
import sys
import textwrap
from typing import Literal, TextIO

Style = Literal["good", "weak", "bad", "strong"]
STYLES: dict[Style, str] = {"good": "1;32", "weak": "1;33", "bad": "1;31", "strong": "1"}
WIDTH = 100
UNDECODABLE = range(0xDC80, 0xDD00)


def _escape(character: str) -> str:
    if ord(character) in UNDECODABLE:
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes written as backslash escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escape(c) for c in text)


def line(text: str = "", style: Style | None = None, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    text = printable(text)
    wants_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if style and wants_colour and stream.isatty():
        text = f"\033[{STYLES[style]}m{text}\033[0m"
    print(text, file=stream)


def paragraph(text: str, indent: str = "") -> None:
    """Wraps prose. `indent` leads the first line, and as many spaces lead the others."""
    wrapper = textwrap.TextWrapper(
        WIDTH, indent, " " * len(indent), break_long_words=False, break_on_hyphens=False
    )
    for part in wrapper.wrap(printable(text)):
        line(part)


def sink() -> TextIO:
    """Stands in for a stream that cannot be written. A command that we start does not get it."""
    return open(os.devnull, "w")


def complain(text: str, style: Style | None = None) -> None:
    """A message that cannot be written changes neither what happens next nor the exit status."""
    try:
        line(f"clingctl: {text}", style, sys.stderr)
    except OSError:
        sys.stderr = sink()


def warn(text: str) -> None:
    complain(f"warning: {text}", "weak")


def size(count: int) -> str:
    """A byte count in at most five characters, with the suffixes that CLING_OPTIONS takes."""
    if count < 10_000:
        return str(count)
    scaled = float(count)
    for suffix in "KMGTPE":
        scaled /= 1024
        if scaled < 1000:
            return f"{scaled:.1f}{suffix}" if scaled < 9.95 else f"{scaled:.0f}{suffix}"
    return str(count)


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
