"""Starts and stops the long-running processes of a test, and reads their state from /proc."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120


def wait_until(
    condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS
) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)


def session_members(session: int) -> dict[int, str]:
    """The live processes of a session: the name that the kernel keeps for each, by pid."""
    members = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            head, _, tail = path.read_text(errors="replace").rpartition(") ")
            state, _, _, owner = tail.split()[:4]
            if int(owner) == session and state != "Z":
                members[int(path.parent.name)] = head.partition(" (")[2]
    return members


class Background:
    """A command in a session of its own. Nothing in that session outlives the `with` block."""

    def __init__(
        self, command: Sequence[str | Path], env: Mapping[str, str], log: Path, **popen: Any
    ) -> None:
        self.name = Path(command[0]).name
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **popen,
            )
        self.pid = self.process.pid

    def __enter__(self) -> "Background":
        return self

    def __exit__(self, *exception: object) -> None:
        for pid in session_members(self.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_until(
        self, condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS
    ) -> None:
        """Like the function, but gives up as soon as the command has ended."""
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: self.process.poll() is not None or condition(), what, seconds)
        if not condition():
            status = self.process.poll()
            state = f"hung for {seconds} s" if status is None else f"ended with status {status}"
            raise RuntimeError(f"{self.name} {state} before {what}:\n{self.output()}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Asks the command to end, waits for its children too, and returns its status."""
        self.process.send_signal(how)
        status = self.process.wait(PATIENCE_SECONDS)
        wait_until(lambda: not session_members(self.pid), f"the children of {self.name} to end")
        return status


@contextlib.contextmanager
def virtual_display(xvfb: str, directory: Path) -> Iterator[str]:
    """Runs an X server that draws nowhere, and yields the value for DISPLAY."""
    number = directory / "display"
    with number.open("w") as file:
        command = [xvfb, "-displayfd", str(file.fileno()), "-nolisten", "tcp"]
        server = Background(command, os.environ, directory / "xvfb.log", pass_fds=[file.fileno()])
    with server:
        server.wait_until(lambda: number.read_text().endswith("\n"), "it chose a display")
        try:
            yield f":{number.read_text().strip()}"
        finally:
            server.stop()
