"""Fetches source packages from the Debian mirror that this machine already uses.

apt gets a list and a state folder of its own under the build folder, so this needs no root and
leaves the system's configuration alone.
"""

import fcntl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import Unavailable
from ..workspace import Workspace, find_program

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def output_of(tool: str, *arguments: str, folder: Path) -> str:
    command = [find_program(tool), *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        raise Unavailable(f"cannot get Debian's sources: {tool}: {result.stderr.strip()}")
    return result.stdout


def source_list(folder: Path) -> str:
    query = ["--format", "$(REPO_URI) $(RELEASE)", "Label: Debian", "Identifier: Packages"]
    for line in output_of("apt-get", "indextargets", *query, folder=folder).splitlines():
        mirror, release = line.split()
        if "-" not in release:
            return f"deb-src [signed-by={KEYRING}] {mirror} {release} main\n"
    raise Unavailable("apt knows no Debian mirror (run apt-get update)")


def apt(folder: Path, *arguments: str) -> None:
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": folder / "empty",
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder / "cache",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    output_of("apt-get", "-qq", *options, *arguments, folder=folder)


def download(space: Workspace, package: str) -> Path:
    """Returns the package's .dsc file."""
    folder = space.folder("sources")
    with locked(folder / "lock"):
        done = folder / f"{package}.done"
        if not done.exists():
            for name in ("empty", "lists/partial", "cache/archives/partial"):
                (folder / name).mkdir(parents=True, exist_ok=True)
            (folder / "sources.list").write_text(source_list(folder))
            apt(folder, "update")
            apt(folder, "source", "--download-only", package)
            done.touch()
        return max(folder.glob(f"{package}_*.dsc"))


def unpack(space: Workspace, package: str, target: Path) -> None:
    """Without Debian's patches, so that it builds by its authors' own build files."""
    description = str(download(space, package))
    arguments = ["--skip-patches", "--no-copy", "-x", description, str(target)]
    output_of("dpkg-source", *arguments, folder=target.parent)
