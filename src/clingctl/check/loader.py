"""Predicts which libraries the dynamic loader will load for a program, and in which order."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from ..elf import Elf
from ..errors import Error
from ..processors import NATIVE

SYSTEM_PRELOADS = Path("/etc/ld.so.preload")
DEFAULT_FOLDERS = [f"/lib/{NATIVE.TRIPLET}", f"/usr/lib/{NATIVE.TRIPLET}", "/lib64", "/usr/lib64"]
DEFAULT_FOLDERS += ["/lib", "/usr/lib"]


def split_preloads(text: str) -> list[str]:
    return [name for name in re.split(r"[ \t\n:]", text) if name]


def _system_preloads() -> list[str]:
    try:
        return split_preloads(re.sub("#.*", "", os.fsdecode(SYSTEM_PRELOADS.read_bytes())))
    except OSError:
        return []


@cache
def _loader_cache() -> dict[str, str]:
    try:
        listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, env={}).stdout
    except OSError:
        return {}
    row = rf"^\t(\S+) \(libc6,{NATIVE.LOADER_CACHE_TAG}.*?\) => (.*)$"
    rows = re.findall(row, os.fsdecode(listing), re.M)
    return dict(reversed(rows))


def _folders(search_paths: Iterable[str], owner: Elf) -> Iterator[str]:
    origin = str(owner.path.resolve().parent)
    for search_path in filter(None, search_paths):
        for folder in search_path.split(":"):
            yield folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)


def _candidates(name: str, chain: list[Elf], library_path: str) -> Iterator[Path]:
    """Where the loader looks. `chain` leads from the program to the module that needs `name`."""
    if "/" in name:
        yield Path(name)
        return
    for module in [] if chain[-1].runpath else reversed(chain):
        yield from (Path(folder, name) for folder in _folders(module.rpath, module))
    yield from (Path(folder, name) for folder in _folders([library_path], chain[0]))
    yield from (Path(folder, name) for folder in _folders(chain[-1].runpath, chain[-1]))
    if name in _loader_cache():
        yield Path(_loader_cache()[name])
    yield from (Path(folder, name) for folder in DEFAULT_FOLDERS)


def _find(name: str, chain: list[Elf], library_path: str) -> Elf | None:
    for path in _candidates(name, chain, library_path):
        try:
            library = Elf(path)
        except Error:
            continue
        if not library.foreign:
            return library
    return None


def load_order(program: Elf, environment: Mapping[str, str]) -> tuple[list[Elf], list[str]]:
    """The modules in the order of symbol lookup, and the needed names that were not found."""
    preloads = split_preloads(environment.get("LD_PRELOAD", "")) + _system_preloads()
    queue = [(name, [program]) for name in preloads + program.needed]
    modules, missing, seen = [program], [], set[str]()
    for name, chain in queue:
        if name in seen:
            continue
        seen.add(name)
        library = _find(name, chain, environment.get("LD_LIBRARY_PATH", ""))
        if library:
            modules.append(library)
            seen.add(library.soname)
            queue += [(needed, [*chain, library]) for needed in library.needed]
        elif name not in preloads:
            missing.append(name)
    return modules, missing
