"""The arguments that several commands take."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import Error

if TYPE_CHECKING:
    from .symbols import Symbolizer

LAUNCH_USAGE = "[OPTION]... -- COMMAND [ARGUMENT]..."


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return name, value


def settings(arguments: argparse.Namespace) -> dict[str, str]:
    policy = {} if arguments.policy is None else {"policy": arguments.policy}
    return dict(arguments.option) | policy


def command_words(arguments: argparse.Namespace) -> list[str]:
    words: list[str] = arguments.command
    words = words[1:] if words[:1] == ["--"] else words
    if not words or not words[0]:
        raise Error(f"no command was given (see 'clingctl {arguments.name} --help')")
    return words


def symbolizer_for(arguments: argparse.Namespace) -> "Symbolizer":
    from .symbols import Symbolizer

    return Symbolizer(arguments.symbolizer, arguments.debug_dir)


def add_launch_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", metavar="NAME", help="short for -o policy=NAME")
    about = "an option of libcling(7), added to CLING_OPTIONS; may be repeated"
    add(
        "-o",
        "--option",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help=about,
    )
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="a program and its arguments")


def add_symbol_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "look for debug files in DIR/.build-id, before /usr/lib/debug; may be repeated"
    add("--debug-dir", action="append", default=[], type=Path, metavar="DIR", help=about)
    add("--symbolizer", metavar="PROGRAM", help="the addr2line or llvm-symbolizer to use")
