"""Where the parts of this build or installation are. The launcher script fills it in."""

from pathlib import Path
from typing import NamedTuple


class Layout(NamedTuple):
    version: str
    library: Path
    options_table: Path
    rule_sets: Path
