"""Judges a running process from /proc, without stopping it."""

import os
import struct
from pathlib import Path

from ..elf import Elf
from ..errors import Error
from ..files import parse_environment
from . import findings, program
from .findings import Finding, Level

DELETED = " (deleted)"
R_DEBUG_MAP, LINK_MAP_DYNAMIC, LINK_MAP_NEXT = 8, 16, 24
MODULE_LIMIT = 65536


class Mapping:
    """A line of /proc/PID/maps."""

    def __init__(self, text: str) -> None:
        span, self.permissions, offset, _, _, *name = text.split(None, 5)
        self.start, self.end = (int(address, 16) for address in span.split("-"))
        self.offset = int(offset, 16)
        self.path = name[0].replace("\\012", "\n") if name else ""

    @property
    def is_libcling(self) -> bool:
        return Path(self.path).name.startswith(findings.SONAME_PREFIX)


class Process:
    def __init__(self, pid: int) -> None:
        self._folder = Path("/proc", str(pid))
        try:
            self.name = os.fsdecode((self._folder / "comm").read_bytes()).rstrip("\n")
            maps = os.fsdecode((self._folder / "maps").read_bytes())
            if not maps:
                raise Error(f"process {pid} has ended or is a kernel thread")
            self._environment = (self._folder / "environ").read_bytes()
            self._command = os.fsdecode((self._folder / "cmdline").read_bytes()).split("\0")
            self._program_path = os.readlink(self._folder / "exe")
        except PermissionError:
            raise Error(f"process {pid} cannot be examined by this user; try as root") from None
        except OSError:
            raise Error(f"there is no process {pid}") from None
        mappings = map(Mapping, maps.rstrip("\n").split("\n"))
        self._mappings = [mapping for mapping in mappings if mapping.path.startswith("/")]
        self._program = Elf(self._folder / "exe")
        if not self._program.foreign and not self._program.is_program:
            raise Error(
                f"process {pid} was started as an argument of the loader; start it directly"
            )

    def examine(self, library: Path) -> list[Finding]:
        """What limits the protection. `library` stands in for a libcling that was deleted."""
        if obstacle := findings.unloadable(self._program):
            return [obstacle]
        order = self._load_order()
        code = [m for m in self._mappings if "x" in m.permissions]
        files = {m.path: m for m in order or code if m.path != self._program_path}
        opened = [self._open(mapping, library) for mapping in files.values()]
        modules = [self._program, *filter(None, opened)]
        if not order:
            modules[1:] = sorted(modules[1:], key=_pessimistic_rank)
        if rival := findings.rival_malloc(modules):
            return [rival]
        if not any(map(findings.is_libcling, modules)):
            return [self._not_loaded()]

        environment = parse_environment(self._environment)
        heeded = findings.heeded(environment, Path(self._program_path), self._command[1:])
        found = list(findings.coverage(modules, heeded))
        if any(m.is_libcling and m.path.endswith(DELETED) for m in code):
            reason = "it runs a libcling that has since been replaced or removed"
            found.append(Finding(Level.PROTECTED, reason, "restart it to use the installed one"))
        if b"\0\0" in self._environment or self._environment and not environment:
            reason = "it has overwritten its environment, so its settings could not be read"
            found.append(Finding(Level.PROTECTED, reason, ""))
        if not order:
            reason = "its memory is not readable, so libcling is assumed to be loaded before libc"
            found.append(Finding(Level.PROTECTED, reason, "run this check as root to be sure"))
        return found

    def _not_loaded(self) -> Finding:
        if privileged := program.privilege(self._program.path, for_anyone=True):
            return findings.preload_ignored(privileged)
        preloads = parse_environment(self._environment).get("LD_PRELOAD", "")
        if findings.SONAME_PREFIX in preloads:
            reason = f"libcling is not loaded, although LD_PRELOAD is {preloads}"
            return findings.unprotected(reason, "make that path readable where the process runs")
        return findings.unprotected("libcling is not loaded", "restart it under `clingctl run`")

    def _open(self, mapping: Mapping, library: Path) -> Elf | None:
        # Only root may follow map_files; the root link also works for a process in a container.
        paths = [self._folder / "map_files" / f"{mapping.start:x}-{mapping.end:x}"]
        paths.append(self._folder / "root" / mapping.path.removesuffix(DELETED).lstrip("/"))
        for path in [*paths, library] if mapping.is_libcling else paths:
            try:
                return Elf(path, mapping.path)
            except Error:
                continue
        return None

    def _load_order(self) -> list[Mapping]:
        """A mapping of each module, in the order of the loader's list; empty if unreadable."""
        first = next((m for m in self._mappings if m.path == self._program_path), None)
        slot = self._program.debug_slot
        if first is None or slot is None:
            return []
        order: list[Mapping] = []
        try:
            with open(self._folder / "mem", "rb", buffering=0) as memory:

                def word(address: int) -> int:
                    return int(struct.unpack("<Q", os.pread(memory.fileno(), 8, address))[0])

                bias = first.start - first.offset - self._program.first_address
                link_map = word(word(bias + slot) + R_DEBUG_MAP)
                for _ in range(MODULE_LIMIT):
                    if not link_map:
                        return order
                    dynamic = word(link_map + LINK_MAP_DYNAMIC)
                    order += [m for m in self._mappings if m.start <= dynamic < m.end]
                    link_map = word(link_map + LINK_MAP_NEXT)
        except (OSError, OverflowError, struct.error):
            pass
        return []


def _pessimistic_rank(module: Elf) -> int:
    """With the true order unknown, any allocator but libc's counts as ahead of libcling."""
    if findings.is_libcling(module):
        return 1
    return 2 if module.soname.startswith("libc.so") else 0
