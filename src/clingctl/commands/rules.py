"""The command line of clingctl rules."""

import argparse
from pathlib import Path

from ..arguments import add_debug_argument, add_rule_arguments, rule_request
from ..errors import Error
from ..layout import Layout
from . import Command


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("program", nargs="?", metavar="PROGRAM", help="the program to look in; it is not run")
    add_rule_arguments(parser)
    add_debug_argument(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="write to FILE, not to standard output")
    add("--check", metavar="FILE", help="report bad lines, stale builds and names that are missing")
    add("--list", action="store_true", help="list the shipped sets")


def _rules(layout: Layout, arguments: argparse.Namespace) -> int:
    from ..rules import command

    request = rule_request(arguments)
    is_writing = arguments.check is None and not arguments.list
    if is_writing != bool(request.rules or request.files):
        raise Error("give rules to write, or --check, or --list (see 'clingctl rules --help')")
    if arguments.list:
        return command.list_sets(layout)
    if is_writing:
        return command.write(layout, request, arguments.program, arguments.output)
    return command.check(layout, request, arguments.program, arguments.check)


COMMANDS = [
    Command(
        name="rules",
        about="write or check a file of rules, which give single sites a stricter policy",
        usage="[OPTION]... PROGRAM | --check FILE [PROGRAM] | --list",
        examples=[
            "clingctl rules --rule once:session_open -o server.rules ./server",
            "clingctl rules --check server.rules ./server",
            "clingctl rules --list",
        ],
        status="0 done, 1 a line is bad or a rule is stale or not found, 2 bad usage or input",
        add_arguments=_add_arguments,
        handle=_rules,
    )
]
