"""The command line of clingctl check."""

import argparse

from ..arguments import whole_number
from ..layout import Layout
from . import Command


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("file", nargs="?", metavar="FILE", help="a program, which is not run")
    subject.add_argument("--pid", type=whole_number, help="a running process")


def _check(layout: Layout, arguments: argparse.Namespace) -> int:
    from ..check import command

    if arguments.pid is not None:
        return command.check_process(layout, arguments.pid)
    return command.check_file(layout, arguments.file)


COMMANDS = [
    Command(
        name="check",
        about="say whether a program will be protected, or a process is",
        usage="FILE | --pid PID",
        examples=[
            "clingctl check /usr/sbin/nginx",
            "PYTHONMALLOC=malloc clingctl check ./app.py",
            "clingctl check --pid 1234",
        ],
        status="0 protected, 1 not or only partly protected, 2 could not tell",
        add_arguments=_add_arguments,
        handle=_check,
    )
]
