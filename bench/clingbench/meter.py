"""Runs one command under tools/meter.c and collects what it used and what it printed."""

import hashlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .command import Command
from .workspace import ENVIRONMENT, Workspace

Sample = dict[str, float]

KILLED_BY_SIGNAL = 128
# A program reports figures of its own on standard error, as "metric NAME VALUE".
METRIC = re.compile(r"^metric (\w+) (\S+)$", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    sample: Sample
    output: str = ""  # a digest
    errors: str = ""
    failure: str | None = None


def describe_exit(status: int, errors: str) -> str:
    killed = status - KILLED_BY_SIGNAL in signal.valid_signals()
    cause = signal.strsignal(status - KILLED_BY_SIGNAL) if killed else f"exit status {status}"
    return ": ".join([str(cause), *errors.strip().splitlines()[-1:]])[:200]


class Metered:
    """A running command. Leaving the `with` block kills whatever is left of it."""

    def __init__(
        self, space: Workspace, command: Command, core: int | None = None, pss: bool = False
    ) -> None:
        meter = space.tool("meter")
        self.command = command
        self.scratch = tempfile.TemporaryDirectory(prefix="cling-bench-")
        self.folder = Path(self.scratch.name)
        self.started = time.monotonic()
        settings = ["report", "any" if core is None else str(core), "pss" if pss else "rss"]
        with (
            open(command.stdin or os.devnull, "rb") as stdin,
            open(self.folder / "stdout", "wb") as stdout,
            open(self.folder / "stderr", "wb") as stderr,
        ):
            self.process = subprocess.Popen(
                [meter, *settings, *command.words()],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=self.folder,
                env=ENVIRONMENT,
            )

    def __enter__(self) -> "Metered":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.scratch.cleanup()

    def finish(self, timeout: float) -> Outcome:
        """Wait until `timeout` seconds after the start."""
        try:
            status = self.process.wait(max(0, self.started + timeout - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.process.kill()
            return Outcome({}, failure=f"not finished after {timeout:.0f} s")
        errors = (self.folder / "stderr").read_text(errors="replace")
        if "cannot be preloaded" in errors:
            return Outcome({}, failure="the loader could not preload the library")
        if status != 0:
            return Outcome({}, errors=errors, failure=describe_exit(status, errors))
        sample = json.loads((self.folder / "report").read_text())
        sample |= {name: float(value) for name, value in METRIC.findall(errors)}
        output = (self.folder / "stdout").read_bytes()
        if self.command.volatile:
            output = re.sub(self.command.volatile, b"", output)
        return Outcome(sample, hashlib.sha256(output).hexdigest(), errors)
