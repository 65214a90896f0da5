"""Where things are, and the generated inputs and compiled tools kept under the build folder."""

import hashlib
import inspect
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from .errors import BenchError, Unavailable
from .inputs import Generator

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parent

# The distribution's programs only, whatever version managers the user has on PATH.
SEARCH_PATH = "/usr/bin:/usr/sbin:/usr/games:/bin:/sbin"
ENVIRONMENT = {"PATH": SEARCH_PATH, "LC_ALL": "C", "HOME": "/nonexistent"}


def find_program(name: str) -> str:
    path = shutil.which(name, path=SEARCH_PATH)
    if path is None:
        raise Unavailable(f"{name} is not installed (bench/run --install)")
    return path


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


@dataclass(frozen=True)
class Workspace:
    """A cached file's name holds a digest of what made it, so none is ever stale."""

    build: Path

    @property
    def library(self) -> Path:
        return self.build / "libcling.so"

    def folder(self, name: str) -> Path:
        path = self.build / "bench" / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def input(self, generator: Generator, count: float, suffix: str) -> str:
        count = max(1, round(count))
        version = digest(Path(inspect.getfile(generator)).read_bytes())
        path = self.folder("inputs") / f"{generator.__name__}-{count}-{version}{suffix}"
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_text("".join(generator(Random(1), count)))
            partial.replace(path)
        return str(path)

    def compile(self, name: str, sources: Sequence[Path], flags: Sequence[str] = ()) -> str:
        """Build a C program. Headers may be among the sources."""
        version = digest(*(s.read_bytes() for s in sources), *(f.encode() for f in flags))
        path = self.folder(f"tools/{version}") / name
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            command = [
                find_program("gcc"),
                "-O2",
                "-g",
                "-D_GNU_SOURCE",
                "-Wall",
                "-Wextra",
                "-Werror",
            ]
            command += ["-o", str(partial), *(str(s) for s in sources if s.suffix == ".c"), *flags]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode != 0:
                raise BenchError(f"cannot build {name}:\n{result.stderr}")
            partial.replace(path)
        return str(path)

    def tool(self, name: str, flags: Sequence[str] = ()) -> str:
        return self.compile(name, [BENCH / "tools" / f"{name}.c"], flags)
