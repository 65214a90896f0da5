"""A command to be measured."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Command:
    """It runs in an empty folder of its own. Its standard output is its result."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str | None = None
    # A regular expression for the parts of the output that differ from run to run.
    volatile: bytes | None = None

    def words(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.env.items()] + list(self.argv)

    def shell_line(self) -> str:
        line = shlex.join(["env", *self.words()] if self.env else self.argv)
        return f"{line} < {shlex.quote(self.stdin)}" if self.stdin else line
