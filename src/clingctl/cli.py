"""The command line: finds the command, runs it, and turns its errors into one line."""

import argparse
import importlib
import io
import os
import pkgutil
import signal
import sys
from typing import NoReturn

from . import commands, terminal
from .commands import Command
from .errors import USAGE_OR_INPUT, Error
from .layout import Layout


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"{message} (see '{self.prog} --help')")


def _epilog(examples: list[str], status: str) -> str:
    return "examples:\n" + "".join(f"  {e}\n" for e in examples) + f"\nexit status: {status}"


def _commands() -> list[Command]:
    found = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    return [each for module in found for each in importlib.import_module(module.name).COMMANDS]


def _parser(version: str) -> Parser:
    style, known = argparse.RawDescriptionHelpFormatter, _commands()
    parser = Parser(
        prog="clingctl",
        description="Run, check and audit programs under libcling, and explain its reports.",
        epilog=_epilog([command.examples[0] for command in known], "see each command's help"),
        formatter_class=style,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"clingctl {version}")
    choices = parser.add_subparsers(dest="name", required=True, title="commands")
    for command in known:
        choice = choices.add_parser(
            command.name,
            help=command.about,
            description=f"{command.about[0].upper()}{command.about[1:]}.",
            usage=f"%(prog)s {command.usage}",
            epilog=_epilog(command.examples, command.status),
            formatter_class=style,
            allow_abbrev=False,
        )
        choice.set_defaults(handle=command.handle)
        command.add_arguments(choice)
    return parser


def main(layout: Layout) -> int:
    # Like any filter, end quietly by the signal when interrupted or when the reader goes away.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout, sys.stderr = sys.stdout or terminal.sink(), sys.stderr or terminal.sink()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    parser = _parser(layout.version)
    if len(sys.argv) == 1:
        parser.print_help(sys.stderr)
        return USAGE_OR_INPUT
    try:
        arguments = parser.parse_args()
        return int(arguments.handle(layout, arguments))
    except Error as error:
        terminal.complain(str(error))
        return error.status
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.raise_signal(signal.SIGPIPE)
        terminal.complain(f"{error.filename or 'input or output'}: {error.strerror}")
        # Otherwise Python would try the failed write again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return USAGE_OR_INPUT
