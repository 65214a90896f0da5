"""The command line of each command. Every module here lists its own in COMMANDS, and imports the
code that does the work only when that is used, for a quick start."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from ..layout import Layout


class Command(NamedTuple):
    name: str
    about: str
    usage: str
    examples: list[str]
    status: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    handle: Callable[[Layout, argparse.Namespace], int]
