"""Names the function, file and line at a module's offset, through binutils or LLVM."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import terminal
from .elf import Elf
from .errors import Error, file_error

SYSTEM_DEBUG_FOLDER = Path("/usr/lib/debug")
ADDR2LINE = ("addr2line", "llvm-addr2line", "llvm-symbolizer")
# A function's line and then its file's, whose name may itself hold a newline.
ANSWER = re.compile(r"([^\n]*)\n(.*?):(\d+|\?)(?: \(discriminator \d+\))?\n", re.S)


class Module(NamedTuple):
    path: str
    build_id: str


@dataclass(frozen=True)
class Location:
    function: str | None
    file: str | None
    line: int | None

    def __str__(self) -> str:
        where = f" at {self.file}:{self.line}" if self.file else ""
        return f"{self.function or '??'}{where}"


def _ask(command: list[str], questions: Iterable[str]) -> subprocess.CompletedProcess[bytes]:
    text = "".join(f"{question}\n" for question in questions)
    try:
        return subprocess.run(command, input=os.fsencode(text), capture_output=True)
    except OSError as cause:
        raise file_error(command[0], cause) from None


def debug_folders_with(given: Sequence[Path]) -> list[Path]:
    """The user's folders, and then the system's."""
    for folder in given:
        if not folder.is_dir():
            raise Error(f"{folder}: not a directory")
    return [*given, SYSTEM_DEBUG_FOLDER]


def paths_by_build_id(build_id: str, folders: Sequence[Path]) -> Iterator[Path]:
    for folder in folders if build_id else []:
        yield folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def demangler() -> str | None:
    return shutil.which("c++filt") or shutil.which("llvm-cxxfilt")


def demangle(names: Iterable[str]) -> dict[str, str]:
    """The readable form of each name that is mangled."""
    mangled = sorted({name for name in names if re.fullmatch(r"_[ZR][\w.$]+", name)})
    tool = demangler()
    if not mangled or not tool:
        return {}
    return dict(zip(mangled, os.fsdecode(_ask([tool], mangled).stdout).splitlines(), strict=False))


def _location(function: str, file: str, line: str) -> Location | None:
    # With no line, the tools offer the nearest symbol before the address, which is often wrong.
    if line in ("?", "0") or file == "??":
        return None
    return Location(None if function == "??" else function, os.path.normpath(file), int(line))


class Symbolizer:
    def __init__(self, tool: str | None = None, debug_folders: Sequence[Path] = ()) -> None:
        if tool and not shutil.which(tool):
            raise Error(f"{tool}: command not found")
        self._tool = tool or next(filter(None, map(shutil.which, ADDR2LINE)), None)
        self._debug_folders = debug_folders_with(debug_folders)
        self._files: dict[Module, list[Elf]] = {}
        self._warned: set[str] = set()

    def locate(self, module: Module, addresses: Iterable[int]) -> dict[int, list[Location]]:
        """For each address its location, followed by those of the functions it is inlined into.

        The list is empty where nothing is known.
        """
        files, wanted = self._files_of(module), sorted(set(addresses))
        found = self._lines(files[0], wanted) if files else {}
        names = {a: self._function(files, a) for a in wanted if not found.get(a)}
        demangled = demangle(filter(None, names.values()))
        for address, name in names.items():
            found[address] = [Location(demangled.get(name, name), None, None)] if name else []
        return found

    def locate_calls(self, module: Module, returns: Iterable[int]) -> dict[int, list[Location]]:
        """The same for return addresses, which lie just past the call that is wanted."""
        found = self.locate(module, (address - 1 for address in returns if address))
        return {address + 1: locations for address, locations in found.items()}

    def own_file(self, module: Module) -> list[Elf]:
        """The module itself, unless it is gone or has been rebuilt."""
        return [file for file in self._files_of(module) if file.path == Path(module.path)]

    def _files_of(self, module: Module) -> list[Elf]:
        """The module's separate debug file and the module itself, those that can be read."""
        if module not in self._files:
            files = self._debug_files(module.build_id)
            try:
                own = self._copy_of(module) or Elf(Path(module.path))
                if module.build_id and own.build_id != module.build_id:
                    raise Error(f"{module.path}: not the build that ran ({module.build_id})")
                files = [*(files or self._debug_files(own.build_id)), own]
            except Error as cause:
                if not files:
                    self._warn(f"{cause}; its frames keep their offsets")
            self._files[module] = files
        return self._files[module]

    def _copy_of(self, module: Module) -> Elf | None:
        """The first file of the same build at the module's path, here or in a debug folder that is
        a container's root, or by its name in a debug folder."""
        path = Path(module.path)
        names = (module.path.lstrip("/"), path.name)
        copies = (folder / name for folder in self._debug_folders for name in names)
        for candidate in [path, *copies] if module.build_id else []:
            with contextlib.suppress(Error):
                if (file := Elf(candidate)).build_id == module.build_id:
                    return file
        return None

    def _debug_files(self, build_id: str) -> list[Elf]:
        for path in paths_by_build_id(build_id, self._debug_folders):
            try:
                if os.path.exists(path):
                    return [Elf(path)]
            except Error as cause:
                self._warn(str(cause))
        return []

    def _function(self, files: list[Elf], address: int) -> str | None:
        for file in files:
            try:
                name = file.static_symbols.function_at(address)
                if name := name or file.dynamic_symbols.function_at(address):
                    return name
            except Error:
                continue  # A separate debug file has only the outline of a dynamic section.
        return None

    def _lines(self, file: Elf, addresses: list[int]) -> dict[int, list[Location]]:
        if not self._tool:
            self._warn("no addr2line was found, so there are no file names; install binutils")
            return {}
        command = [self._tool, "-a", "-f", "-i", "-C", "-e", str(file.path.absolute())]
        if "symbolizer" in Path(self._tool).name:
            command.append("--output-style=GNU")
        result = _ask(command, map(hex, addresses))
        if result.returncode:
            self._warn(f"{self._tool} failed on {file.path}, so file names are missing")
        parts = re.split(r"^0x([0-9a-f]+)\n", os.fsdecode(result.stdout), flags=re.M)
        return {
            int(address, 16): list(filter(None, (_location(*a) for a in ANSWER.findall(answers))))
            for address, answers in zip(parts[1::2], parts[2::2], strict=True)
        }

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            terminal.warn(text)
