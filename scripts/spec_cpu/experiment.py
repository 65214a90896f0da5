"""Runs the harness on the system allocator and under the preload, and checks both runs."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import SpecError, config, result_file, wrapper
from .comparison import Side
from .kit import Kit
from .result_file import Runs
from .wrapper import Record


def note(text: str) -> None:
    print(f"spec-cpu: {text}", file=sys.stderr)


def names(keys: Iterable[tuple[str, str]]) -> str:
    return ", ".join(sorted({f"{benchmark} ({tune})" for tune, benchmark in keys}))


def read_results(files: Sequence[Path]) -> Runs:
    runs: Runs = {}
    for file in files:
        more = result_file.read(file)
        if repeated := runs.keys() & more.keys():
            raise SpecError(f"several results for {names(repeated)}; run one input size at a time")
        runs |= more
    return runs


def peaks(runs: Runs, records: Sequence[Record]) -> dict[tuple[str, str], int]:
    """Each benchmark's largest process, over its commands, copies and iterations."""
    peak_rss = {
        key: max((record.peak_rss for record in records if record.key == key), default=0)
        for key, run in runs.items()
        if run.seconds
    }
    if unseen := [key for key, peak in peak_rss.items() if not peak]:
        raise SpecError(
            f"the harness ran {names(unseen)} without the wrapper, so the library cannot be "
            "loaded there; each submit line in effect must contain $command"
        )
    return peak_rss


@dataclass(frozen=True)
class Experiment:
    kit: Kit
    arguments: Sequence[str]
    library: Path
    options: str
    output: Path

    @property
    def script(self) -> Path:
        return self.output / "wrapper"

    def check(self) -> None:
        if not self.library.is_file():
            raise SpecError(f"there is no library at {self.library}; build it or give --library")
        if re.search(r"[\s:]", str(self.library)):
            raise SpecError(f"LD_PRELOAD cannot hold the space or colon in '{self.library}'")
        if not re.fullmatch(r"[\w/.+-]+", str(self.output)):
            raise SpecError(f"a submit line cannot hold the path '{self.output}'; give --output")
        if self.output.exists() and any(self.output.iterdir()):
            raise SpecError(f"{self.output} is not empty; give another --output")
        if not wrapper.GNU_TIME.is_file():
            raise SpecError(f"{wrapper.GNU_TIME} is missing; install GNU time")

    def check_options(self) -> None:
        """libcling goes on with its default, and its complaint would lie in a benchmark's log."""
        settings = {"CLING_OPTIONS": self.options} if self.options else {}
        variables = os.environ | settings | {"LD_PRELOAD": str(self.library)}
        said = subprocess.run(["true"], env=variables, capture_output=True, errors="replace").stderr
        if complaint := re.search(r"(?m)^cling: (CLING_OPTIONS: .*)", said):
            raise SpecError(complaint[1])

    def run_side(self, name: str, config_name: str, preload: bool) -> tuple[Side, list[Record]]:
        note(f"the {name} run")
        folder = self.output / name
        folder.mkdir()
        wrapper.write(
            self.script, folder / "records", self.library if preload else None, self.options
        )
        files = self.kit.run(config_name, self.arguments, folder / "harness.log")
        runs = read_results([Path(shutil.copy(file, folder)) for file in files])
        records = wrapper.read_records(folder / "records")
        return Side(f"the {name} run", runs, peaks(runs, records)), records

    def check_system(self, side: Side, records: Sequence[Record]) -> None:
        """Finds out now what would spoil the second run hours later."""
        if not side.peak_rss:
            raise SpecError(f"no benchmark succeeded on the system allocator; see {self.output}")
        if static := [r.key for r in records if r.key in side.peak_rss and not r.mallocs]:
            raise SpecError(
                f"the library cannot be loaded in {names(static)}: a statically linked program "
                "ignores a preload"
            )
        files = {Path(name) for record in records for name in record.mallocs}
        if any(file.resolve() == self.library for file in files):
            raise SpecError(f"the system run already used {self.library}; remove that preload")
        for file in sorted(files):
            if ".so" in file.name and not file.name.startswith(("libc.so", "libc-")):
                note(f"the system run took its malloc from {file}, not from the C library")

    def check_preload(self, side: Side, records: Sequence[Record]) -> None:
        wanted = str(self.library)
        if without := [
            r.key for r in records if r.key in side.peak_rss and wanted not in r.mallocs
        ]:
            raise SpecError(
                f"{self.library} was not loaded as the malloc of {names(without)}: the program has "
                "a malloc of its own, or the loader refused the library"
            )

    def run(self, user_config: Path) -> tuple[Side, Side]:
        self.check()
        self.check_options()
        text, notes = config.derive(user_config, self.kit.configs, self.script)
        for line in notes:
            note(line)
        self.output.mkdir(parents=True, exist_ok=True)
        (self.output / "derived.cfg").write_text(text, errors="surrogateescape")
        # One config for both runs, so that the second uses the binaries of the first.
        with self.kit.temporary_config(text) as config_name:
            system, records = self.run_side("system", config_name, preload=False)
            self.check_system(system, records)
            preloaded, records = self.run_side("preload", config_name, preload=True)
            self.check_preload(preloaded, records)
        return system, preloaded
