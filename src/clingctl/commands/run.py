"""The command line of clingctl run."""

import argparse

from ..arguments import LAUNCH_USAGE, add_launch_arguments, command_words, settings
from ..layout import Layout
from . import Command


def _run(layout: Layout, arguments: argparse.Namespace) -> int:
    from .. import launch

    launch.run(layout, settings(arguments), command_words(arguments))


COMMANDS = [
    Command(
        name="run",
        about="run a command under libcling",
        usage=LAUNCH_USAGE,
        examples=[
            "clingctl run -- nginx -g 'daemon off;'",
            "clingctl run --policy trap -o log_path=/tmp/cling.%p -- ./server",
            "clingctl run -o help=1 -- true      # lists the options",
        ],
        status="the command's; 2 bad usage, 126 cannot be run, 127 not found",
        add_arguments=add_launch_arguments,
        handle=_run,
    )
]
