"""Reads cells and numbers from a CSV file, as the harness wrote it or a spreadsheet saved it."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import SpecError

WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
GROUP_SPACES = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3})")


@dataclass(frozen=True)
class Line:
    number: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def first(self) -> str:
        return next(cell for cell in self.cells if cell)


def decode(data: bytes) -> str:
    if data.startswith(WORKBOOK_MAGIC):
        raise SpecError("this is a spreadsheet workbook; save it as CSV")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", errors="replace")
    # Only the notes can hold anything but ASCII, and they are not read.
    return data.decode("utf-8-sig", errors="replace")


def read_lines(path: Path) -> list[Line]:
    """The lines that are not empty. The tables' own header shows which separator is in use."""
    text = decode(path.read_bytes())
    header = re.search(r'(?i)Base[ _]Status["\' ]*([,;\t|])|\bBenchmark["\' ]*([,;\t|])', text)
    if not header:
        raise SpecError("there is no table with a 'Benchmark' column; is it a result .csv?")
    separator = header[1] or header[2]
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        lines = [Line(reader.line_num, [" ".join(c.split()) for c in cells]) for cells in reader]
    except csv.Error as error:
        raise SpecError(f"line {reader.line_num}: {error}") from error
    return [line for line in lines if any(line.cells)]


def parse_number(text: str, decimal_mark: str) -> float | None:
    point, group = (r"\.", ",") if decimal_mark == "." else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    text = GROUP_SPACES.sub("", text)
    if not re.fullmatch(rf"\+?{whole}({point}\d+)?([eE][-+]?\d+)?", text, re.ASCII):
        return None
    return float(re.sub(group, "", text).replace(",", "."))


def decimal_marks(texts: Iterable[str]) -> list[str]:
    """The marks that the figures allow. Both are left if every figure is like 1,234 or 56."""
    readable = [[m for m in ".," if parse_number(text, m) is not None] for text in texts]
    certain = {marks[0] for marks in readable if len(marks) == 1}
    return list(certain) if len(certain) == 1 else [".", ","]
