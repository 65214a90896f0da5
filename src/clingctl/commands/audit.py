"""The command line of clingctl audit."""

import argparse
from pathlib import Path

from ..arguments import (
    LAUNCH_USAGE,
    add_launch_arguments,
    add_symbol_arguments,
    command_words,
    rule_request,
    settings,
    symbolizer_for,
    whole_number,
)
from ..errors import Error
from ..layout import Layout
from . import Command


def _percentage(text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) <= 100:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a percentage from 0 to 100")


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_arguments(parser)
    add = parser.add_argument
    about = "show a saved audit, or the files that the option audit_path wrote"
    add("--load", nargs="+", type=Path, metavar="PATH", help=about)
    add("--save", type=Path, metavar="FILE", help="also write the audit to FILE, as JSON")
    add("--json", action="store_true", help="print JSON; the command's output goes to stderr")
    about = "list the N busiest sites (default 10; 0 lists all, and every weak one)"
    add("--top", type=whole_number, default=10, metavar="N", help=about)
    about = (
        "fail unless this share of allocations and of bytes is well separated, and none is hidden"
    )
    add("--fail-under", type=_percentage, metavar="PERCENT", help=about)
    about = "fail on weak spots that this saved audit does not have"
    add("--baseline", type=Path, metavar="FILE", help=about)
    add_symbol_arguments(parser)


def _audit(layout: Layout, arguments: argparse.Namespace) -> int:
    from ..audit import command

    baseline = command.read_baseline(arguments.baseline) if arguments.baseline else None
    output = command.Output(
        arguments.json, arguments.save, arguments.top, arguments.fail_under, baseline
    )
    symbolizer, rules = symbolizer_for(arguments), rule_request(arguments)
    if not arguments.load:
        words = command_words(arguments)
        return command.run(layout, settings(arguments), rules, words, symbolizer, output)
    if arguments.command or settings(arguments) or not rules.is_empty:
        raise Error("--load runs nothing, so it takes no command, policy, options or rules")
    return command.load(arguments.load, symbolizer, output)


COMMANDS = [
    Command(
        name="audit",
        about="show how well libcling separates a command's allocations",
        usage=f"{LAUNCH_USAGE} | --load PATH...",
        examples=[
            "clingctl audit -- sqlite3 shop.db '.read report.sql'",
            "clingctl audit --save audit.json --fail-under 90 -- make check",
            "clingctl audit --baseline audit.json -- make check",
            "clingctl audit --load audit.json --top 50",
        ],
        status="the command's if it fails; else 1 if the audit does, 2 bad usage or input",
        add_arguments=_add_arguments,
        handle=_audit,
    )
]
