"""A SPEC CPU installation, and one run of its harness."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import SpecError

HARNESSES = ("runcpu", "runspec")  # CPU2017, CPU2006


class Kit:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.configs = self.root / "config"
        found = [name for name in HARNESSES if (self.root / "bin" / name).is_file()]
        if not found or not (self.root / "shrc").is_file():
            raise SpecError(
                f"{root} is not a SPEC CPU installation: it lacks shrc or bin/runcpu|runspec"
            )
        self.harness = found[0]

    def find_config(self, name: str) -> Path:
        for path in (Path(name), self.configs / name, self.configs / f"{name}.cfg"):
            if path.is_file():
                return path
        raise SpecError(f"there is no config '{name}', neither here nor in {self.configs}")

    @contextmanager
    def temporary_config(self, text: str) -> Iterator[str]:
        """Yields its name. The harness writes into a config, and leaves backups beside it."""
        path = self.configs / f"spec-cpu-{os.getpid()}.cfg"
        with open(path, "x", errors="surrogateescape") as file:
            file.write(text)
        try:
            yield path.name
        finally:
            for leftover in self.configs.glob(f"{path.name}*"):
                leftover.unlink()

    def result_files(self) -> set[Path]:
        return {path.resolve() for path in (self.root / "result").glob("*.csv")}

    def run(self, config: str, arguments: Sequence[str], log: Path) -> list[Path]:
        """Runs the harness, with its output on standard error, and returns its new CSV files."""
        before = self.result_files()
        harness = [self.harness, f"--config={config}", "--output_format=csv", *arguments]
        command = ["bash", "-c", 'words=("$@"); set --; . ./shrc && exec "${words[@]}"', "bash"]
        with (
            open(log, "w") as copy,
            subprocess.Popen(
                command + harness,
                cwd=self.root,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
            ) as process,
        ):
            for line in process.stdout or ():
                sys.stderr.write(line)
                copy.write(line)
        # With output_root the results lie elsewhere, and only the harness's own word finds them.
        named = [self.root / name for name in re.findall(r"/\S+\.csv\b", log.read_text())]
        files = ({path.resolve() for path in named if path.is_file()} - before) or (
            self.result_files() - before
        )
        if not files:
            raise SpecError(
                f"{self.harness} exited {process.returncode} with no CSV result; see {log}"
            )
        return sorted(files)
