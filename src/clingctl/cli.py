"""The command line. Each command's module is imported only when it is used, for a quick start."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from . import terminal
from .errors import USAGE_OR_INPUT, Error
from .layout import Layout

if TYPE_CHECKING:
    from .symbols import Symbolizer

Handler = Callable[[Layout, argparse.Namespace], int]

EXAMPLES = {
    "run": [
        "clingctl run -- nginx -g 'daemon off;'",
        "clingctl run --policy trap -o log_path=/tmp/cling.%p -- ./server",
        "clingctl run -o help=1 -- true      # lists the options",
    ],
    "check": [
        "clingctl check /usr/sbin/nginx",
        "PYTHONMALLOC=malloc clingctl check ./app.py",
        "clingctl check --pid 1234",
    ],
    "audit": [
        "clingctl audit -- sqlite3 shop.db '.read report.sql'",
        "clingctl audit --save audit.json --fail-under 90 -- make check",
        "clingctl audit --load audit.json --top 50",
    ],
    "symbolize": [
        "./server 2>&1 | clingctl symbolize",
        "clingctl symbolize --debug-dir ./symbols /tmp/cling.1234",
    ],
}
STATUS = {
    "run": "the command's; 2 bad usage, 126 cannot be run, 127 not found",
    "check": "0 protected, 1 not or only partly protected, 2 could not tell",
    "audit": "the command's if it fails; else 1 below --fail-under, 2 bad usage or input",
    "symbolize": "0 done, 2 bad usage or input",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"{message} (see '{self.prog} --help')")


def _epilog(examples: list[str], status: str) -> str:
    return "examples:\n" + "".join(f"  {e}\n" for e in examples) + f"\nexit status: {status}"


def _percent(text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) <= 100:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a percentage from 0 to 100")


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return name, value


def _settings(arguments: argparse.Namespace) -> dict[str, str]:
    policy = {} if arguments.policy is None else {"policy": arguments.policy}
    return dict(arguments.option) | policy


def _command(arguments: argparse.Namespace) -> list[str]:
    words: list[str] = arguments.command
    words = words[1:] if words[:1] == ["--"] else words
    if not words or not words[0]:
        raise Error(f"no command was given (see 'clingctl {arguments.name} --help')")
    return words


def _symbolizer(arguments: argparse.Namespace) -> "Symbolizer":
    from .symbols import Symbolizer

    return Symbolizer(arguments.symbolizer, arguments.debug_dir)


def _run(layout: Layout, arguments: argparse.Namespace) -> int:
    from . import launch

    launch.run(layout, _settings(arguments), _command(arguments))


def _check(layout: Layout, arguments: argparse.Namespace) -> int:
    from .check import command

    if arguments.pid is not None:
        return command.check_process(layout, arguments.pid)
    return command.check_file(layout, arguments.file)


def _audit(layout: Layout, arguments: argparse.Namespace) -> int:
    from .audit import command

    output = command.Output(arguments.json, arguments.save, arguments.top, arguments.fail_under)
    symbolizer = _symbolizer(arguments)
    if not arguments.load:
        return command.run(layout, _settings(arguments), _command(arguments), symbolizer, output)
    if arguments.command or _settings(arguments):
        raise Error("--load runs nothing, so it takes no command, policy or options")
    return command.load(arguments.load, symbolizer, output)


def _symbolize(_: Layout, arguments: argparse.Namespace) -> int:
    from . import symbolize

    symbolize.filter_files(arguments.files, _symbolizer(arguments))
    return 0


def _add_launch_arguments(parser: Parser) -> None:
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


def _add_symbol_arguments(parser: Parser) -> None:
    add = parser.add_argument
    about = "look for debug files in DIR/.build-id, before /usr/lib/debug; may be repeated"
    add("--debug-dir", action="append", default=[], type=Path, metavar="DIR", help=about)
    add("--symbolizer", metavar="PROGRAM", help="the addr2line or llvm-symbolizer to use")


def _add_audit_arguments(parser: Parser) -> None:
    add = parser.add_argument
    about = "show a saved audit, or the files that the option audit_path wrote"
    add("--load", nargs="+", type=Path, metavar="PATH", help=about)
    add("--save", type=Path, metavar="FILE", help="also write the audit to FILE, as JSON")
    add("--json", action="store_true", help="print JSON; the command's output goes to stderr")
    about = "list the N busiest sites (default 10; 0 lists all)"
    add("--top", type=_whole_number, default=10, metavar="N", help=about)
    about = "fail unless this share of allocations is well separated and none is hidden"
    add("--fail-under", type=_percent, metavar="PERCENT", help=about)


def _parser(version: str) -> Parser:
    style = argparse.RawDescriptionHelpFormatter
    parser = Parser(
        prog="clingctl",
        description="Run, check and audit programs under libcling, and explain its reports.",
        epilog=_epilog([examples[0] for examples in EXAMPLES.values()], "see each command's help"),
        formatter_class=style,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"clingctl {version}")
    commands = parser.add_subparsers(dest="name", required=True, title="commands")

    def add(name: str, handler: Handler, about: str, usage: str) -> Parser:
        command = commands.add_parser(
            name,
            help=about,
            description=f"{about[0].upper()}{about[1:]}.",
            usage=f"%(prog)s {usage}",
            epilog=_epilog(EXAMPLES[name], STATUS[name]),
            formatter_class=style,
            allow_abbrev=False,
        )
        command.set_defaults(handler=handler)
        return command

    launch_usage = "[OPTION]... -- COMMAND [ARGUMENT]..."
    _add_launch_arguments(add("run", _run, "run a command under libcling", launch_usage))

    about = "say whether a program will be protected, or a process is"
    subject = add("check", _check, about, "FILE | --pid PID").add_mutually_exclusive_group(
        required=True
    )
    subject.add_argument("file", nargs="?", metavar="FILE", help="a program, which is not run")
    subject.add_argument("--pid", type=_whole_number, help="a running process")

    about = "show how well libcling separates a command's allocations"
    audit = add("audit", _audit, about, f"{launch_usage} | --load PATH...")
    _add_launch_arguments(audit)
    _add_audit_arguments(audit)
    _add_symbol_arguments(audit)

    about = "add functions, files and lines to libcling's reports"
    symbolize = add("symbolize", _symbolize, about, "[OPTION]... [FILE]...")
    symbolize.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    _add_symbol_arguments(symbolize)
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
        handler: Handler = arguments.handler
        return handler(layout, arguments)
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
