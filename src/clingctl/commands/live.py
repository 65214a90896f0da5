"""The command lines of clingctl stats, top and profile."""

import argparse
import os
import re
from pathlib import Path

from ..arguments import add_symbol_arguments, whole_number
from ..errors import Error
from ..layout import Layout
from . import Command

SUBJECT = "(--pid PID | --core FILE)"
STATUS = "0 done, 2 bad usage, or it could not be read"
INTERVAL = 1.0
LONGEST_INTERVAL = 86400


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds")
    if float(text) > LONGEST_INTERVAL:
        raise argparse.ArgumentTypeError(f"{text} seconds are more than a day")
    return float(text)


def _add_subject(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--pid", dest="subject", type=whole_number, metavar="PID", help="a running process")
    add("--core", dest="subject", type=Path, metavar="FILE", help="a core dump")


def _interval(arguments: argparse.Namespace, wanted: float | None) -> float:
    if not isinstance(arguments.subject, Path):
        return INTERVAL if wanted is None else wanted
    if wanted:
        raise Error("a core dump does not change; leave out --interval and --watch")
    return 0


def _add_stats_arguments(parser: argparse.ArgumentParser) -> None:
    _add_subject(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", dest="form", action="store_const", const="json", help="print JSON")
    about = "print Prometheus's text format"
    add("--prometheus", dest="form", action="store_const", const="prometheus", help=about)
    add = parser.add_argument
    about = "measure the spending of the address budget for this long; default 1, and 0 not at all"
    add("--interval", type=_seconds, metavar="SECONDS", help=about)
    about = "print again after each interval, or after so many seconds, until interrupted"
    add("--watch", nargs="?", default=False, type=_seconds, metavar="SECONDS", help=about)


def _stats(_: Layout, arguments: argparse.Namespace) -> int:
    from ..live import command

    repeats, wanted = arguments.watch is not False, arguments.interval
    if repeats:
        wanted = next(each for each in (arguments.watch, wanted, INTERVAL) if each is not None)
        if not wanted:
            raise Error("--watch needs an interval of more than 0 seconds")
    interval = _interval(arguments, wanted)
    with command.reading(arguments.subject) as library:
        command.show_statistics(library, arguments.form or "text", interval, repeats)
    return 0


def _add_top_arguments(parser: argparse.ArgumentParser) -> None:
    _add_subject(parser)
    add = parser.add_argument
    about = "measure growth for this long; default 1, and 0 not at all"
    add("--interval", type=_seconds, metavar="SECONDS", help=about)
    add("--sort", choices=["bytes", "growth", "dangling"], default="bytes", help="default: bytes")
    about = "list this many sites; default 10, and 0 lists all"
    add("--top", type=whole_number, default=10, metavar="N", help=about)
    add("--json", action="store_true", help="print JSON")
    add_symbol_arguments(parser)


def _top(_: Layout, arguments: argparse.Namespace) -> int:
    from ..live import command

    interval = _interval(arguments, arguments.interval)
    if arguments.sort == "growth" and not interval:
        raise Error("--sort growth needs a running process, and an interval of more than 0 seconds")
    naming = command.Naming(arguments.symbolizer, arguments.debug_dir)
    with command.reading(arguments.subject) as library:
        command.show_top(library, naming, interval, arguments.sort, arguments.top, arguments.json)
    return 0


def _add_profile_arguments(parser: argparse.ArgumentParser) -> None:
    _add_subject(parser)
    about = "the file to write"
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help=about)
    add_symbol_arguments(parser)


def _profile(_: Layout, arguments: argparse.Namespace) -> int:
    from ..live import command

    subject = arguments.subject
    if isinstance(subject, Path) and os.path.realpath(subject) == os.path.realpath(
        arguments.output
    ):
        raise Error(f"{arguments.output}: that is the core dump; give -o another name")
    naming = command.Naming(arguments.symbolizer, arguments.debug_dir)
    with command.reading(subject) as library:
        command.write_profile(library, naming, arguments.output)
    return 0


COMMANDS = [
    Command(
        name="stats",
        about="show the statistics, settings and address budget of a process",
        usage=f"{SUBJECT} [OPTION]...",
        examples=[
            "clingctl stats --pid 1234",
            "clingctl stats --pid 1234 --json --watch 10",
            "clingctl stats --pid 1234 --prometheus",
        ],
        status=STATUS,
        add_arguments=_add_stats_arguments,
        handle=_stats,
    ),
    Command(
        name="top",
        about="list the sites of a process by live bytes, with their growth",
        usage=f"{SUBJECT} [OPTION]...",
        examples=[
            "clingctl top --pid 1234",
            "clingctl top --pid 1234 --interval 60 --sort growth",
            "clingctl top --core core.1234",
        ],
        status=STATUS,
        add_arguments=_add_top_arguments,
        handle=_top,
    ),
    Command(
        name="profile",
        about="write a heap profile of a process, for pprof",
        usage=f"{SUBJECT} -o FILE [OPTION]...",
        examples=["clingctl profile --pid 1234 -o heap.pb.gz && go tool pprof -top heap.pb.gz"],
        status=STATUS,
        add_arguments=_add_profile_arguments,
        handle=_profile,
    ),
]
