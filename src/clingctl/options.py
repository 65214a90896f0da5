"""CLING_OPTIONS, validated against the library's own table, options.def."""

import ast
import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .errors import Error
from .files import map_file

VARIABLE = "CLING_OPTIONS"

# The grammar of values, as src/os/options.c has it.
OFF, ON = ("0", "false", "no"), ("1", "true", "yes")
SIZE_SUFFIXES = "KMGT"
PATH_BYTES = 1024
SETTING = re.compile(
    r"""([^:,= \t\n][^:,=]*|(?==))(?:=(?:"([^"]*)"|'([^']*)'|([^:,]*)))?(?![^:,])"""
)
ROW = re.compile(r'^([A-Z]+)\((\w+),((?:"(?:[^"\\]|\\.)*"|[^"()])*)\)', re.M)


class Option(NamedTuple):
    kind: str
    name: str
    help: str
    default: str = ""
    bounds: range = range(2**64)
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        return {
            "FLAG": "0|1",
            "NUMBER": f"{self.bounds.start}..{self.bounds.stop - 1}",
            "SIZE": "a number of bytes, with K, M, G or T if wanted",
            "CHOICE": "|".join(self.choices),
            "PATH": f"a file name of under {PATH_BYTES} bytes",
        }[self.kind]

    def accepts(self, value: str) -> bool:
        if self.kind == "PATH":
            return 0 < len(value.encode(errors="surrogateescape")) < PATH_BYTES
        if self.choices:
            return value in self.choices
        number = re.fullmatch(f"0*([0-9]{{1,20}})([{SIZE_SUFFIXES}]?)", value, re.I | re.A)
        if not number or number[2] and self.kind != "SIZE":
            return False
        power = SIZE_SUFFIXES.index(number[2].upper()) + 1 if number[2] else 0
        return int(number[1]) << 10 * power in self.bounds


def _option(kind: str, name: str, arguments: str) -> Option:
    match kind, ast.literal_eval(f"[{arguments}]"):
        case "FLAG", [default, about]:
            return Option(kind, name, about, str(default), choices=OFF + ON)
        case "NUMBER", [default, least, most, about]:
            return Option(kind, name, about, str(default), range(least, most + 1))
        case "SIZE", [default, about]:
            return Option(kind, name, about, str(default))
        case "CHOICE", [names, about]:
            choices = tuple(names.split("|"))
            return Option(kind, name, about, choices[0], choices=choices)
        case "PATH", [about]:
            return Option(kind, name, about)
    raise ValueError(f"the row of {name} has an unknown form")


def read_table(path: Path) -> dict[str, Option]:
    try:
        rows = ROW.findall(map_file(path)[:].decode())
        return {name: _option(kind, name, arguments) for kind, name, arguments in rows}
    except (ValueError, SyntaxError) as cause:
        raise Error(f"{path}: not a table of options: {cause}") from None


def parse(text: str) -> Iterator[tuple[str, str]]:
    """The names and values in a value of CLING_OPTIONS."""
    for name, *forms in SETTING.findall(text):
        yield name, "".join(forms)


def format_setting(name: str, value: str) -> str:
    for quote in ("", '"', "'"):
        setting = f"{name}={quote}{value}{quote}"
        if list(parse(f"{setting}:{setting}")) == [(name, value)] * 2:
            return setting
    raise Error(f"the value of {name} has both kinds of quote, and {VARIABLE} cannot carry it")


def validate(table: dict[str, Option], name: str, value: str) -> None:
    if name not in table:
        guess = "".join(f"did you mean {n}? " for n in difflib.get_close_matches(name, table, 1))
        raise Error(f"unknown option '{name}' ({guess}allowed: {', '.join(table)})")
    if not table[name].accepts(value):
        raise Error(f"bad value '{value}' for {name} (allowed: {table[name].allowed})")


def pools_are_off(text: str) -> bool:
    values = [value for name, value in parse(text) if name == "pools" and value in OFF + ON]
    return bool(values) and values[-1] in OFF
