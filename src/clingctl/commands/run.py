"""The command line of clingctl run."""

import argparse

from ..arguments import (
    LAUNCH_USAGE,
    add_debug_argument,
    add_launch_arguments,
    command_words,
    rule_request,
    settings,
)
from ..layout import Layout
from . import Command


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_arguments(parser)
    add_debug_argument(parser)


def _run(layout: Layout, arguments: argparse.Namespace) -> int:
    from .. import launch

    launch.run(layout, settings(arguments), rule_request(arguments), command_words(arguments))


COMMANDS = [
    Command(
        name="run",
        about="run a command under libcling",
        usage=LAUNCH_USAGE,
        examples=[
            "clingctl run -- nginx -g 'daemon off;'",
            "clingctl run --policy trap -o log_path=/tmp/cling.%p -- ./server",
            "clingctl run --rule once:session_open --rule trap:cache.c:88 -- ./server",
            "clingctl run -o help=1 -- true      # lists the options",
        ],
        status="the command's; 2 bad usage, 126 cannot be run, 127 not found",
        add_arguments=_add_arguments,
        handle=_run,
    )
]
