"""The arguments that several commands take."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .errors import Error

if TYPE_CHECKING:
    from .symbols import Symbolizer

LAUNCH_USAGE = "[OPTION]... -- COMMAND [ARGUMENT]..."


class RuleRequest(NamedTuple):
    """The rules on a command line, and where else to look for their code."""

    rules: list[str]
    files: list[str]
    modules: list[Path]
    debug_folders: list[Path]

    @property
    def is_empty(self) -> bool:
        return not (self.rules or self.files or self.modules)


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


def rule_request(arguments: argparse.Namespace) -> RuleRequest:
    return RuleRequest(arguments.rule, arguments.rules, arguments.module, arguments.debug_dir)


def command_words(arguments: argparse.Namespace) -> list[str]:
    words: list[str] = arguments.command
    words = words[1:] if words[:1] == ["--"] else words
    if not words or not words[0]:
        raise Error(f"no command was given (see 'clingctl {arguments.name} --help')")
    return words


def symbolizer_for(arguments: argparse.Namespace) -> "Symbolizer":
    from .symbols import Symbolizer

    return Symbolizer(arguments.symbolizer, arguments.debug_dir)


def add_rule_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "once, trap or context for a function, FILE:LINE, module or frame; may be repeated"
    add("--rule", action="append", default=[], metavar="POLICY:TARGET", help=about)
    about = "a shipped set of rules, such as python, or a file of rules; may be repeated"
    add("--rules", action="append", default=[], metavar="NAME|FILE", help=about)
    about = "also look for the rules' code in this plugin or child program; may be repeated"
    add("--module", action="append", default=[], type=Path, metavar="FILE", help=about)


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
    add_rule_arguments(parser)
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="a program and its arguments")


def add_debug_argument(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "look for debug files in DIR/.build-id, and for modules under DIR; may be repeated"
    add("--debug-dir", action="append", default=[], type=Path, metavar="DIR", help=about)


def add_symbol_arguments(parser: argparse.ArgumentParser) -> None:
    add_debug_argument(parser)
    about = "the addr2line or llvm-symbolizer to use"
    parser.add_argument("--symbolizer", metavar="PROGRAM", help=about)
