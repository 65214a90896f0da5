"""The command line of clingctl symbolize."""

import argparse

from ..arguments import add_symbol_arguments, symbolizer_for
from ..layout import Layout
from . import Command


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    about = "show every frame and whole names; fold and shorten nothing"
    parser.add_argument("--full", action="store_true", help=about)
    add_symbol_arguments(parser)


def _symbolize(_: Layout, arguments: argparse.Namespace) -> int:
    from .. import symbolize

    symbolize.filter_files(arguments.files, symbolizer_for(arguments), arguments.full)
    return 0


COMMANDS = [
    Command(
        name="symbolize",
        about="add functions, files and lines to libcling's reports",
        usage="[OPTION]... [FILE]...",
        examples=[
            "./server 2>&1 | clingctl symbolize",
            "clingctl symbolize --debug-dir ./symbols /tmp/cling.1234",
        ],
        status="0 done, 2 bad usage or input",
        add_arguments=_add_arguments,
        handle=_symbolize,
    )
]
